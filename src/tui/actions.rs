//! The one table of actions. Keys, the footer, help, the palette and the manual's key list all come from it.

use std::fmt::{self, Write};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use itertools::Itertools;

use crate::model::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Home,
    Connect,
    Tables,
    Columns,
    Explorer,
    Insights,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Help,
    Palette,
    Quit,
    Back,
    Confirm,
    Filter,
    SwitchTheme,
    SwitchMouse,
    NewSession,
    NewLikeThis,
    StartDemo,
    OpenPath,
    Rename,
    SaveCopy,
    Delete,
    Discover,
    EditProfile,
    SignOut,
    FromToken,
    CycleRole,
    CompareShown,
    IgnoreTheRest,
    PasteList,
    Fetch,
    Experiments,
    Watch,
    Insights,
    Export,
    NextPane,
    PreviousPane,
    NextTable,
    PreviousTable,
    OlderFetch,
    NewerFetch,
    ToggleKind(Kind),
    Unfold,
    ToggleCompared,
    Snapshot,
    AllFetches,
    NetDifference,
    Note,
    Copy,
    Pending,
    Requests,
    Audit,
    OpenInBrowser,
    Resync,
    AddTable,
    ChangeColumns,
    FetchAllColumns,
    Pause,
    ImportMessages,
    SwitchAccount,
    InsightsScope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Plain(KeyCode),
    Ctrl(char),
}

impl Key {
    pub fn of(event: KeyEvent) -> Option<Self> {
        match (event.code, event.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char(letter), KeyModifiers::CONTROL) => Some(Self::Ctrl(letter.to_ascii_lowercase())),
            (code, KeyModifiers::NONE) => Some(Self::Plain(code)),
            _ => None,
        }
    }

    /// Whether a text field would take it. Space is no text in the one field where it is bound.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Plain(KeyCode::Char(character)) if character != ' ')
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ctrl(letter) => write!(f, "Ctrl+{}", letter.to_ascii_uppercase()),
            Self::Plain(KeyCode::Char(letter)) if letter.is_uppercase() => write!(f, "Shift+{letter}"),
            Self::Plain(KeyCode::BackTab) => f.write_str("Shift+Tab"),
            Self::Plain(KeyCode::Enter) => f.write_str("Enter"),
            Self::Plain(KeyCode::Delete) => f.write_str("Del"),
            Self::Plain(KeyCode::Left) => f.write_str("←"),
            Self::Plain(KeyCode::Right) => f.write_str("→"),
            Self::Plain(code) => write!(f, "{code}"),
        }
    }
}

pub struct Binding {
    pub action: Action,
    pub screens: &'static [Screen],
    pub keys: &'static [Key],
    /// The word for the footer. Empty for an action that the footer leaves to help and the palette.
    pub hint: &'static str,
    pub description: &'static str,
}

impl Binding {
    /// The key to advertise. While a text field has the keyboard, that is one which does not print.
    pub fn key(&self, typing: bool) -> Option<Key> {
        self.keys.iter().copied().find(|key| !(typing && key.is_text()))
    }
}

const fn on(
    screens: &'static [Screen],
    keys: &'static [Key],
    action: Action,
    hint: &'static str,
    description: &'static str,
) -> Binding {
    Binding { action, screens, keys, hint, description }
}

const fn key(character: char) -> Key {
    Key::Plain(KeyCode::Char(character))
}

const fn f(number: u8) -> Key {
    Key::Plain(KeyCode::F(number))
}

const ENTER: Key = Key::Plain(KeyCode::Enter);
const TAB: Key = Key::Plain(KeyCode::Tab);
const DELETE: Key = Key::Plain(KeyCode::Delete);
const HOME: &[Screen] = &[Screen::Home];
const CONNECT: &[Screen] = &[Screen::Connect];
const TABLES: &[Screen] = &[Screen::Tables];
const COLUMNS: &[Screen] = &[Screen::Columns];
const EXPLORER: &[Screen] = &[Screen::Explorer];
const INSIGHTS: &[Screen] = &[Screen::Insights];
const EVERYWHERE: &[Screen] =
    &[Screen::Home, Screen::Connect, Screen::Tables, Screen::Columns, Screen::Explorer, Screen::Insights];

/// In order of importance within each screen, which is the order of the footer and of help.
#[rustfmt::skip]
const BINDINGS: &[Binding] = {
    use Action::*;
    use Key::{Ctrl, Plain};
    &[
        on(HOME, &[ENTER], Confirm, "open", "Open what is selected"),
        on(HOME, &[key('n')], NewSession, "new", "Start a new session"),
        on(HOME, &[key('d')], StartDemo, "demo", "Try the demo"),
        on(HOME, &[key('/'), Ctrl('f')], Filter, "search", "Search the sessions"),
        on(HOME, &[key('o')], OpenPath, "", "Open a session file by its path"),
        on(HOME, &[key('l')], NewLikeThis, "new like this", "New session like this one, in any environment"),
        on(HOME, &[f(2)], Rename, "rename", "Rename the session"),
        on(HOME, &[DELETE], Delete, "delete", "Delete the session"),

        on(CONNECT, &[ENTER], Confirm, "sign in", "Sign in"),
        on(CONNECT, &[f(3)], Discover, "find my environments", "List your environments with Global Discovery"),
        on(CONNECT, &[f(2)], EditProfile, "edit", "Edit the selected profile"),
        on(CONNECT, &[f(8)], SignOut, "sign out", "Forget the selected profile's sign-in"),

        on(TABLES, &[ENTER], Confirm, "choose", "Choose the table"),
        on(TABLES, &[Ctrl('t')], FromToken, "start from a token", "Start from someone's delta link or token"),

        on(COLUMNS, &[ENTER], Confirm, "take baseline", "Take the baseline"),
        on(COLUMNS, &[key(' ')], CycleRole, "compare/ignore/off", "Make the column compared, ignored or off"),
        on(COLUMNS, &[Ctrl('a')], CompareShown, "all", "Compare all the columns shown, or none of them"),
        on(COLUMNS, &[f(4)], IgnoreTheRest, "", "Fetch all the others as ignored, to explain unchanged rows"),
        on(COLUMNS, &[Ctrl('l')], PasteList, "paste a $select", "Paste a $select or a list of columns"),

        on(EXPLORER, &[f(5), key('r')], Fetch, "fetch", "Fetch the changes of every active table"),
        on(EXPLORER, &[key('e')], Experiments, "experiments", "Run an experiment in the demo environment"),
        on(EXPLORER, &[key('c')], ToggleCompared, "ignore column", "Ignore or compare the selected column, and re-judge"),
        on(EXPLORER, &[key('i')], Insights, "insights", "Show insights: what the fetches have in common"),
        on(EXPLORER, &[key('x')], Export, "export", "Export to Excel, CSV or JSON Lines, or write a report"),
        on(EXPLORER, &[ENTER], Confirm, "history", "Show the row's history, or the column's whole value"),
        on(EXPLORER, &[TAB], NextPane, "pane", "Go to the next pane"),
        on(EXPLORER, &[key('/'), Ctrl('f')], Filter, "filter", "Filter the rows by text"),
        on(EXPLORER, &[key('w')], Watch, "watch", "Start or stop watching: fetch on an interval"),
        on(EXPLORER, &[key('a')], AddTable, "add table", "Add another table to this session"),
        on(EXPLORER, &[Plain(KeyCode::BackTab)], PreviousPane, "", "Go to the previous pane"),
        on(EXPLORER, &[Plain(KeyCode::Right)], NextTable, "", "Go to the next table"),
        on(EXPLORER, &[Plain(KeyCode::Left)], PreviousTable, "", "Go to the previous table"),
        on(EXPLORER, &[key(',')], OlderFetch, "", "Go to the older fetch"),
        on(EXPLORER, &[key('.')], NewerFetch, "", "Go to the newer fetch"),
        on(EXPLORER, &[key('1')], ToggleKind(Kind::Created), "", "Show or hide created rows"),
        on(EXPLORER, &[key('2')], ToggleKind(Kind::Updated), "", "Show or hide updated rows"),
        on(EXPLORER, &[key('3')], ToggleKind(Kind::Deleted), "", "Show or hide deleted rows"),
        on(EXPLORER, &[key('4')], ToggleKind(Kind::Unchanged), "", "Show or hide unchanged rows"),
        on(EXPLORER, &[key('5')], ToggleKind(Kind::Returned), "", "Show or hide returned rows"),
        on(EXPLORER, &[key(' ')], Unfold, "", "Show or fold the columns without a difference"),
        on(EXPLORER, &[key('s')], Snapshot, "", "Browse the snapshot after this fetch, or go back"),
        on(EXPLORER, &[key('l')], AllFetches, "", "List the changes of all fetches, or go back"),
        on(EXPLORER, &[key('d')], NetDifference, "", "Show the net difference between two fetches"),
        on(EXPLORER, &[key('n')], Note, "", "Put a note on this fetch"),
        on(EXPLORER, &[key('y')], Copy, "", "Copy a value, id, row, delta link, token or curl command"),
        on(EXPLORER, &[key('p')], Pending, "", "Count the pending changes, without moving the link"),
        on(EXPLORER, &[key('t')], Requests, "", "Show the token and this fetch's requests"),
        on(EXPLORER, &[key('u')], Audit, "", "Ask for the row's audit entries"),
        on(EXPLORER, &[key('o')], OpenInBrowser, "", "Open the row in the browser"),
        on(EXPLORER, &[key('R')], Resync, "", "Resync: read the whole table, to find what the feed missed"),
        on(EXPLORER, &[key('C')], ChangeColumns, "", "Change the fetched columns (starts a new tracker)"),
        on(EXPLORER, &[f(4)], FetchAllColumns, "", "Fetch every other column as ignored (starts a new tracker)"),
        on(EXPLORER, &[key('P')], Pause, "", "Pause or resume this tracker"),
        on(EXPLORER, &[key('m')], ImportMessages, "", "Import saved Service Bus or webhook messages"),
        on(EXPLORER, &[], SwitchAccount, "", "Sign in again, or as someone else"),
        on(&[Screen::Home, Screen::Explorer], &[Ctrl('s')], SaveCopy, "", "Save a copy of the session"),

        on(INSIGHTS, &[ENTER], Confirm, "show these rows", "Filter the change list to this line"),
        on(INSIGHTS, &[TAB], InsightsScope, "one fetch/all", "Switch between the selected fetch and all fetches"),
        on(INSIGHTS, &[key('x')], Export, "report", "Write a report, or export"),

        on(EVERYWHERE, &[Plain(KeyCode::Esc)], Back, "back", "Clear the filter, cancel the work, or go back"),
        on(EVERYWHERE, &[Ctrl('p')], Palette, "actions", "Search all actions"),
        on(EVERYWHERE, &[key('?'), f(1)], Help, "help", "Show help"),
        on(EVERYWHERE, &[key('q'), Ctrl('q')], Quit, "quit", "Quit. Everything is already saved"),
        on(EVERYWHERE, &[], SwitchTheme, "", "Switch colours: dark, light or none"),
        on(EVERYWHERE, &[], SwitchMouse, "", "Turn the mouse off or on (Shift+drag also selects text)"),
    ]
};

pub fn bindings(screen: Screen) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(move |binding| binding.screens.contains(&screen))
}

/// Every key as Markdown, for the manual.
pub fn key_reference() -> String {
    let own = EVERYWHERE.iter().map(|screen| {
        (format!("{screen:?}"), bindings(*screen).filter(|binding| binding.screens != EVERYWHERE).collect_vec())
    });
    let common = ("Everywhere".to_owned(), BINDINGS.iter().filter(|it| it.screens == EVERYWHERE).collect_vec());
    std::iter::once(common).chain(own).fold(String::new(), |mut out, (title, bindings)| {
        let _ = write!(out, "\n## {title}\n\n| Key | Action |\n|---|---|\n");
        for Binding { keys, description, .. } in bindings {
            let keys = keys.iter().map(|key| format!("`{key}`")).join(" or ");
            let _ = writeln!(out, "| {} | {description} |", if keys.is_empty() { "From `Ctrl+P`" } else { &keys });
        }
        out
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_on_one_screen() {
        for screen in EVERYWHERE {
            let keys = bindings(*screen).flat_map(|binding| binding.keys).map(Key::to_string);
            assert_eq!(keys.duplicates().collect_vec(), [""; 0], "{screen:?}");
        }
    }
}
