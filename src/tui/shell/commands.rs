//! The actions that every screen has.

use crate::tui::kit::{AnyScreen, Binding, Key, Offer, bind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// One of the top screen's own, by its position.
    Screen(usize),
    Back,
    Palette,
    Help,
    Quit,
    SwitchTheme,
    SwitchMouse,
}

fn bindings() -> [Binding<Command>; 6] {
    use Command::*;
    [
        bind(&[Key::ESC], Back, "back", "Go back one step, or cancel the work"),
        bind(&[Key::Ctrl('p'), Key::char(':'), Key::Ctrl('o')], Palette, "actions", "Search all actions"),
        bind(&[Key::char('?'), Key::f(1)], Help, "help", "Show help"),
        bind(&[Key::char('q'), Key::Ctrl('q')], Quit, "quit", "Quit. Everything is already saved"),
        bind(&[], SwitchTheme, "", "Switch colours: dark, light or none"),
        bind(&[], SwitchMouse, "", "Turn the mouse off or on (Shift+drag also selects text)"),
    ]
}

pub fn common_keys() -> Vec<Binding<()>> {
    bindings().map(|binding| binding.map(drop)).into()
}

/// Everything that can be done on one screen, as it stands now.
pub struct Commands {
    pub offers: Vec<Offer<Command>>,
    pub typing: bool,
    in_vs_code: bool,
}

impl Commands {
    pub fn of(screen: &mut dyn AnyScreen, in_vs_code: bool) -> Self {
        let own = screen
            .offers()
            .into_iter()
            .map(|Offer { binding, disabled_reason }| Offer { binding: binding.map(Command::Screen), disabled_reason });
        let common = bindings().map(|mut binding| {
            if binding.action == Command::Back {
                binding.hint = screen.back_hint();
            }
            Offer { binding, disabled_reason: None }
        });
        Self { offers: own.chain(common).collect(), typing: screen.field().is_some(), in_vs_code }
    }

    pub fn bound_to(&self, key: Key, typing: bool) -> Option<Command> {
        let mut bindings = self.offers.iter().map(|offer| &offer.binding);
        bindings.find(|binding| binding.live_keys(typing).any(|live| live == key)).map(|binding| binding.action)
    }

    /// The key to advertise: one that works here and now.
    pub fn key_of(&self, binding: &Binding<Command>) -> Option<Key> {
        let mut keys = binding.live_keys(self.typing).filter(|key| !(self.in_vs_code && key.is_taken_by_vs_code()));
        keys.find(|key| self.bound_to(*key, self.typing) == Some(binding.action))
    }
}
