//! Help and the command palette: two views of the action table.

use itertools::Itertools;

use super::{Choice, Menu};
use crate::model::Kind;
use crate::tui::actions::{Action, Screen, bindings};
use crate::tui::app::App;

const WORDS: [(&str, &str); 8] = [
    ("baseline", "The first full read of a table. Its rows are not changes"),
    ("fetch", "One round of asking for changes"),
    ("snapshot", "Every row as known after a fetch"),
    ("tracker", "One table, its columns and its delta link"),
    ("compared", "A column that decides the verdict"),
    ("ignored", "A column that is fetched and shown, and decides nothing"),
    ("missed", "A difference that a resync found and the feed never reported"),
    ("∅ \"\" · → ↵", "Null, empty text, a space, a tab, a line break"),
];

impl App {
    fn action_choices(&mut self) -> impl Iterator<Item = Choice> {
        let typing = self.field().is_some();
        let offered =
            bindings(self.screen()).filter(|binding| !matches!(binding.action, Action::Help | Action::Palette));
        offered.map(move |binding| Choice {
            lead: binding.key(typing).map(|key| key.to_string()).unwrap_or_default(),
            ..Choice::new(binding.description, |app| app.act(binding.action)).unless(self.obstacle(binding.action))
        })
    }

    pub(in crate::tui) fn open_palette(&mut self) {
        let choices = self.action_choices().collect();
        self.open(Menu::new("All actions", "", choices));
    }

    pub(in crate::tui) fn open_help(&mut self) {
        let theme = self.edges.theme;
        let entry = |lead: String, label: &str| Choice { lead, label: label.to_owned(), ..Choice::default() };
        let verdicts = Kind::ALL.map(|kind| Choice {
            lead_style: Some(theme.kind(kind)),
            ..entry(format!("{} {}", kind.mark(), kind.word()), kind.meaning())
        });
        let moving = entry("↑↓ PgUp PgDn".into(), "Move. So do Home, End, the wheel and a click");
        let words = WORDS.map(|(word, meaning)| entry(word.to_owned(), meaning));
        let in_explorer = self.screen() == Screen::Explorer;
        let keys = std::iter::once(moving).chain(self.action_choices()).collect_vec();
        let verdicts = Vec::from(verdicts);
        let mut choices =
            if in_explorer { [verdicts, keys] } else { [keys, verdicts] }.into_iter().flatten().collect_vec();
        choices.extend(words);
        self.open(Menu::new("Help", "dvdelta only reads from Dataverse, and saves every step as it happens.", choices));
    }
}
