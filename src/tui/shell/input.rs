//! Evening out what terminals send, Windows' above all, before the rest of the explorer sees it.

use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};
use itertools::Itertools;

/// Nobody types this many different keys in one instant.
const SHORTEST_PASTE: usize = 4;

pub struct InputNormaliser {
    pastes_come_as_keys: bool,
    pressed: Vec<char>,
    /// The first burst may be the terminal's late answer, and comes while the program is busy starting.
    is_first: bool,
}

impl InputNormaliser {
    pub fn new(pastes_come_as_keys: bool) -> Self {
        Self { pastes_come_as_keys, pressed: Vec::new(), is_first: true }
    }

    /// How long to wait for more of `burst`. Windows hands over a paste key by key, and stalls in it on a busy machine.
    pub fn wait_for_more(&self, burst: &[Event]) -> Duration {
        let typed = burst.iter().filter_map(as_text).dedup();
        Duration::from_millis(match self.pastes_come_as_keys {
            false => 0,
            true if !self.is_first && typed.take(SHORTEST_PASTE).count() < SHORTEST_PASTE => 15,
            true => 100,
        })
    }

    /// `burst` is what arrived in one go.
    pub fn clean(&mut self, burst: Vec<Event>) -> Vec<Event> {
        self.is_first = false;
        let events = burst.into_iter().filter_map(|event| self.clean_one(event)).collect_vec();
        // A late answer to the question about the background colour would otherwise act as keys.
        if events.first() == Some(&Event::Key(KeyEvent::new(KeyCode::Char(']'), KeyModifiers::ALT)))
            || ends_in_device_attributes(&events)
        {
            return Vec::new();
        }
        let text: Option<String> = events.iter().map(as_text).collect();
        match text {
            Some(text) if self.pastes_come_as_keys && text.chars().dedup().count() >= SHORTEST_PASTE => {
                vec![Event::Paste(text)]
            }
            _ => events,
        }
    }

    fn clean_one(&mut self, event: Event) -> Option<Event> {
        let key = match event {
            Event::Key(key) => key,
            Event::Mouse(mouse) if matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Drag(_)) => {
                return None;
            }
            other => return Some(other),
        };
        let KeyCode::Char(character) = key.code else {
            return (key.kind != KeyEventKind::Release).then(|| Event::Key(KeyEvent::new(key.code, key.modifiers)));
        };
        let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
        let modifiers = if key.modifiers.contains(alt_gr) { KeyModifiers::NONE } else { key.modifiers };
        let typed = Event::Key(KeyEvent::new(key.code, modifiers - KeyModifiers::SHIFT));
        if key.kind != KeyEventKind::Release {
            self.pressed.push(character);
            self.pressed.drain(..self.pressed.len().saturating_sub(8));
            return Some(typed);
        }
        // Alt with digits on the number pad gives only a release, and so does a pasted character that the keyboard
        // lacks. A release can also name another character than its press did (A then a, or € then e), but it then
        // finds a press outstanding, or is ASCII.
        (self.pressed.pop().is_none() && !character.is_ascii()).then_some(typed)
    }
}

/// The terminal ends its answer with these, such as `?61;4c`. Windows passes them on as keys, at times without the `?`.
fn ends_in_device_attributes(events: &[Event]) -> bool {
    let text: String = events.iter().filter_map(as_text).collect();
    let attributes = text.strip_suffix('c').and_then(|text| text.rsplit('?').next());
    attributes.is_some_and(|codes| codes.contains(';') && codes.split(';').all(|code| code.parse::<u8>().is_ok()))
}

fn as_text(event: &Event) -> Option<char> {
    match event
        .as_key_event()
        .filter(|key| (key.modifiers - KeyModifiers::SHIFT).is_empty() || key.code == KeyCode::Enter)?
        .code
    {
        KeyCode::Char(character) => Some(character),
        KeyCode::Enter => Some('\n'),
        KeyCode::Tab => Some('\t'),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(code: KeyCode, modifiers: KeyModifiers, kind: KeyEventKind) -> Event {
        Event::Key(KeyEvent::new_with_kind(code, modifiers, kind))
    }

    fn stroke(character: char) -> [Event; 2] {
        let code = if character == '\n' { KeyCode::Enter } else { KeyCode::Char(character) };
        [KeyEventKind::Press, KeyEventKind::Release].map(|kind| key(code, KeyModifiers::NONE, kind))
    }

    fn typed(character: char) -> Vec<Event> {
        vec![Event::Key(KeyCode::Char(character).into())]
    }

    #[test]
    fn a_key_counts_once_though_windows_reports_its_release() {
        assert_eq!(InputNormaliser::new(true).clean(stroke('ü').into()), typed('ü'));
    }

    #[test]
    fn alt_gr_and_the_number_pad_give_plain_characters() {
        let mut normaliser = InputNormaliser::new(true);
        let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
        assert_eq!(normaliser.clean(vec![key(KeyCode::Char('@'), alt_gr, KeyEventKind::Press)]), typed('@'));
        assert_eq!(normaliser.clean(vec![key(KeyCode::Char('q'), KeyModifiers::NONE, KeyEventKind::Release)]), []);
        assert_eq!(
            normaliser.clean(vec![key(KeyCode::Char('é'), KeyModifiers::NONE, KeyEventKind::Release)]),
            typed('é')
        );
    }

    #[test]
    fn the_terminals_late_answer_is_not_typed() {
        let escape = key(KeyCode::Esc, KeyModifiers::NONE, KeyEventKind::Press);
        let answer = [escape].into_iter().chain("[?61;4;22c".chars().flat_map(stroke));
        assert_eq!(InputNormaliser::new(true).clean(answer.collect()), []);
        assert_eq!(InputNormaliser::new(true).clean("1;2c".chars().flat_map(stroke).collect()), []);
        assert_eq!(InputNormaliser::new(true).clean("21c".chars().flat_map(stroke).collect()).len(), 3);
        assert_eq!(
            InputNormaliser::new(true).clean("x?a=1c".chars().flat_map(stroke).collect()),
            [Event::Paste("x?a=1c".into())]
        );
    }

    #[test]
    fn only_a_paste_and_the_first_burst_are_waited_for() {
        let mut normaliser = InputNormaliser::new(true);
        let at_first = normaliser.wait_for_more(&stroke('?'));
        normaliser.clean(stroke('?').into());
        let wait_for_more = |text: &str| normaliser.wait_for_more(&text.chars().flat_map(stroke).collect_vec());
        assert!(wait_for_more("name") > wait_for_more("jjjjjj") && at_first > wait_for_more("?"));
        assert_eq!(wait_for_more("jjjjjj"), wait_for_more("j"));
    }

    #[test]
    fn a_burst_of_text_is_a_paste_and_a_held_key_is_not() {
        let mut normaliser = InputNormaliser::new(true);
        assert_eq!(
            normaliser.clean("name\nfax".chars().flat_map(stroke).collect()),
            [Event::Paste("name\nfax".into())]
        );
        assert_eq!(normaliser.clean("jjjjjj".chars().flat_map(stroke).collect()).len(), 6);
    }
}
