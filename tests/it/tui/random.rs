//! Seeded random keys, pastes, clicks and resizes never panic.

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use dvdelta::auth::Settings;
use dvdelta::home::Home;

use super::driver::{Driver, key};

/// Enter is there often enough to get through prompts and menus. Quitting and discovery are left out.
const KEYS: &str = "Enter Enter Enter Enter Enter Enter Esc Esc Tab BackTab Space Up Down Down Down Left Right Home End \
    PgUp PgDn Del Backspace F1 F2 F4 F5 F5 ^a ^l ^t ^u ^f e e e i c s l d n y p t u o R C P a w 1 + - f f v S N [ ] h b M = , . / ? 東 é";
const PASTES: [&str; 8] = [
    "",
    "name,fax",
    "\u{1b}[2J\u{202e}\t\r\n",
    "東京 👩\u{200d}💻 e\u{301} مرحبا",
    "0 1",
    "kind = updated and (fax ~",
    "1s",
    "5!01/02/2027 10:00:00",
];
/// From these, Enter could quit or write outside the test's folder, so they are left at once.
const OUTWARD: [&str; 4] = [" Export ", " Save a copy ", " All actions ", " Help "];

#[tokio::test]
async fn random_input_never_panics() {
    let rounds = std::env::var("DVDELTA_RANDOM_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let keys: Vec<&str> = KEYS.split_whitespace().collect();
    let mut in_explorer = 0;
    for seed in 0..rounds {
        let home = tempfile::tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut ui = Driver::demo(home.path()).await;
        ui.press(&"Down ".repeat(seed as usize % 9)).await.press("Enter Enter e Enter F5").await;
        // Broken settings keep Connect from opening, so that random text is never taken for a host.
        std::fs::write(Settings::path(&Home::within(home.path())), "broken").unwrap();
        for _ in 0..400 {
            let screen = ui.screen();
            in_explorer += u64::from(screen.contains(" Fetches "));
            let event = match random.u8(..20) {
                _ if screen.contains("Make the") || screen.len() < 200 => ui.set_size(100, 30),
                _ if OUTWARD.iter().any(|title| screen.contains(title)) => key("Esc"),
                0 => ui.set_size(random.u16(..140), random.u16(..40)),
                1 => Event::Paste(PASTES[random.usize(..PASTES.len())].to_owned()),
                2 | 3 => {
                    let kinds =
                        [MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown, MouseEventKind::ScrollUp];
                    let column = random.u16(..140);
                    let row = random.u16(..ui.buffer().area.height.max(2) - 1);
                    Event::Mouse(MouseEvent {
                        kind: kinds[random.usize(..3)],
                        column,
                        row,
                        modifiers: KeyModifiers::NONE,
                    })
                }
                _ => key(keys[random.usize(..keys.len())]),
            };
            ui.nudge(event).await;
            assert!(ui.running, "seed {seed} quit");
        }
    }
    assert!(in_explorer > rounds * 50, "the input hardly reached the explorer");
}
