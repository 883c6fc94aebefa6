//! Help, the command palette and the manual's key list: three views of the bindings.

use std::fmt::Write;

use itertools::Itertools;

use super::commands::{Command, Commands, common_keys};
use crate::model::Kind;
use crate::tui::kit::{Binding, Choice, Menu, Offer, Theme};

const WORDS: [(&str, &str); 10] = [
    ("filter", "Any text, or terms: kind = updated and by ~ sync and time > -2h"),
    ("•", "Changes that you have not read yet"),
    ("baseline", "The first full read of a table. Its rows are not changes"),
    ("fetch", "One round of asking for changes"),
    ("snapshot", "Every row as known after a fetch"),
    ("tracker", "One table, its columns and its delta link"),
    ("compared", "A column that decides the verdict"),
    ("ignored", "A column that is fetched and shown, and decides nothing"),
    ("missed", "A difference that a resync found and the feed never reported"),
    ("∅ \"\" · → ↵", "Null, empty text, a space, a tab, a line break"),
];

fn choices(commands: &Commands, except: Command) -> impl Iterator<Item = Choice<Command>> {
    // What only a key can do, and only at another moment, is left out.
    let belongs = |it: &&Offer<Command>| it.disabled_reason.is_none() || !it.binding.is_only_while_typing();
    let offered = commands.offers.iter().filter(belongs).filter(move |offer| offer.binding.action != except);
    offered.map(|Offer { binding, disabled_reason }| {
        let key = commands.key_of(binding).map(|key| key.to_string()).unwrap_or_default();
        Choice::new(binding.description, binding.action).led_by(key, None).unless(*disabled_reason)
    })
}

pub fn palette(commands: &Commands) -> Menu<Command> {
    Menu::new("All actions", "", choices(commands, Command::Palette))
}

pub fn help(commands: &Commands, theme: Theme) -> Menu<Command> {
    let verdicts = Kind::ALL.map(|kind| {
        Choice::text(kind.meaning()).led_by(format!("{} {}", kind.mark(), kind.word()), Some(theme.kind(kind)))
    });
    let moving = Choice::text("Move. So do Home, End, the wheel and a click").led_by("↑↓ PgUp PgDn", None);
    let words = WORDS.map(|(word, meaning)| Choice::text(meaning).led_by(word, None));
    let lines = verdicts.into_iter().chain([moving]).chain(choices(commands, Command::Help)).chain(words);
    Menu::new("Help", "dvdelta only reads from Dataverse, and saves every step as it happens.", lines)
}

pub fn key_reference(screens: Vec<(&'static str, Vec<Binding<()>>)>) -> String {
    let mut page = String::new();
    for (title, bindings) in std::iter::once(("Everywhere", common_keys())).chain(screens) {
        let _ = write!(page, "\n## {title}\n\n| Key | Action |\n|---|---|\n");
        for Binding { keys, description, .. } in bindings {
            let keys = keys.iter().map(|key| format!("`{key}`")).join(" or ");
            let _ = writeln!(page, "| {} | {description} |", if keys.is_empty() { "From `Ctrl+P`" } else { &keys });
        }
    }
    page
}
