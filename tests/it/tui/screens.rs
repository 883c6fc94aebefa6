//! What each screen of the main journey looks like.

use dvdelta::tui::{Start, Theme};
use itertools::Itertools;
use ratatui::style::{Color, Modifier};

use super::driver::{Driver, connector};

/// Each step's name, and the keys that lead to it.
const JOURNEY: [(&str, &str); 13] = [
    ("tables", ""),
    ("columns", "Enter"),
    ("baseline", "Enter"),
    ("experiments", "e"),
    ("updated", "Enter F5 Down"),
    ("history", "Enter"),
    ("unchanged", "Esc Down"),
    ("filter", "/ k i n d Space = Space"),
    ("counts", "Esc f Enter Enter"),
    ("insights", "Esc i"),
    ("help", "Esc ?"),
    ("export", "Esc x"),
    ("connect", "Esc H n"),
];

#[tokio::test]
async fn the_main_journey_looks_right_at_both_sizes() {
    for (width, height) in [(120, 30), (80, 24)] {
        let home = tempfile::tempdir().unwrap();
        let mut ui = Driver::start(connector(home.path()), Start::Demo, Theme::Dark, (width, height)).await;
        let mut pictures = String::new();
        for (name, keys) in JOURNEY {
            pictures += &format!("# {name}\n{}\n\n", ui.press(keys).await.screen());
        }
        let filters =
            vec![(r"\d{4}-\d\d-\d\d", "YYYY-MM-DD"), (r"1[23]:\d\d:\d\d", "hh:mm:ss"), (r"1[23]:\d\d", "hh:mm")];
        insta::with_settings!({ filters => filters, omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(format!("journey_{width}x{height}"), pictures);
        });
    }
}

#[tokio::test]
async fn each_kind_has_its_own_colour_and_no_color_has_none() {
    for theme in [Theme::Dark, Theme::Light, Theme::Plain] {
        let home = tempfile::tempdir().unwrap();
        let mut ui = Driver::start(connector(home.path()), Start::Demo, theme, (120, 30)).await;
        ui.press("Enter Enter e Enter F5 Down Tab").await;
        let colours = ["+ created", "~ updated", "- deleted", "= unchanged"].map(|kind| ui.cell(kind).fg);
        if theme == Theme::Plain {
            assert!(ui.buffer().content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
        } else {
            assert!(colours.iter().all_unique(), "{theme:?}");
        }
        // Only the word that differs is underlined, and the selection does not rely on colour.
        assert!(ui.last_cell("0142").modifier.contains(Modifier::UNDERLINED));
        assert!(!ui.last_cell("555-0142").modifier.contains(Modifier::UNDERLINED));
        assert!(ui.cell("▸ Credit limit").modifier.contains(Modifier::REVERSED));
    }
}

#[tokio::test]
async fn every_screen_survives_every_small_size() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    for (_, keys) in JOURNEY {
        ui.press(keys).await;
        for (width, height) in [(0, 0), (1, 1), (39, 30), (120, 9)] {
            ui.resize(width, height).await;
        }
        ui.sees("Make the window larger");
        for (width, height) in [(40, 10), (41, 17), (69, 24), (70, 16), (250, 11), (120, 30)] {
            ui.resize(width, height).await.sees("dvdelta");
        }
    }
}
