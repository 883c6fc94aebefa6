//! Routing input to an overlay, a text field or an action.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};

use super::actions::{Action, Key, Screen, bindings};
use super::app::App;
use super::widgets::{Field, Motion, Target};

impl App {
    pub fn receive(&mut self, event: Option<Event>) {
        match event {
            None => self.quit(),
            Some(Event::Key(key)) => self.press(key),
            Some(Event::Mouse(mouse)) => self.point(mouse),
            Some(Event::Paste(text)) => self.paste(&text),
            Some(_) => {}
        }
    }

    fn press(&mut self, event: KeyEvent) {
        let key = Key::of(event);
        let ctrl_c_again = std::mem::take(&mut self.ctrl_c_pressed);
        self.toast = None;
        match key {
            Some(Key::Ctrl('q')) => return self.quit(),
            Some(Key::Ctrl('c')) if self.is_working() => return self.cancel_work(),
            Some(Key::Ctrl('c')) if ctrl_c_again => return self.quit(),
            // Windows users press it to copy.
            Some(Key::Ctrl('c')) => {
                self.ctrl_c_pressed = true;
                return self.say("Press Ctrl+C again to quit.");
            }
            _ if !self.overlays.is_empty() => return self.press_in_overlay(event),
            _ if self.is_held_by_work() => return self.press_while_held(event),
            _ => {}
        }
        let typing = self.field().is_some();
        if let Some(motion) = Motion::of(event, self.field().is_some_and(|field| field.wants(event))) {
            return self.go(motion);
        }
        let is_filtering = typing && matches!(self.screen(), Screen::Home | Screen::Explorer);
        let stays_in_field = |key: &Key| {
            use KeyCode::{Char, Delete, Left, Right};
            typing && (key.is_text() || (is_filtering && matches!(key, Key::Plain(Char(_) | Left | Right | Delete))))
        };
        let bound = key.filter(|key| !stays_in_field(key));
        match bound.and_then(|key| bindings(self.screen()).find(|binding| binding.keys.contains(&key))) {
            Some(binding) => self.act(binding.action),
            None if self.screen() == Screen::Connect => self.connect.press(event),
            None => self.edit(|field| field.press(event)),
        }
    }

    fn paste(&mut self, text: &str) {
        self.toast = None;
        match self.screen() {
            _ if !self.overlays.is_empty() => self.paste_in_overlay(text),
            _ if self.is_held_by_work() => self.paste_while_held(text),
            Screen::Connect => self.paste_on_connect(text),
            Screen::Tables if self.take_pasted_token(text) => {}
            Screen::Columns if self.take_pasted_list(text) => {}
            // Pasted text never acts as keys. Where there is a filter, that is the likeliest aim.
            Screen::Home | Screen::Explorer if self.field().is_none() => {
                self.act(Action::Filter);
                self.edit(|field| field.paste(text));
            }
            _ => self.edit(|field| field.paste(text)),
        }
    }

    /// The text field that has the keyboard.
    pub fn field(&mut self) -> Option<&mut Field> {
        match self.screen() {
            Screen::Home => self.home.searching.then_some(&mut self.home.search),
            Screen::Connect => Some(self.connect.field()),
            Screen::Tables => Some(&mut self.tables.picker.query),
            Screen::Columns => Some(&mut self.columns.as_mut()?.picker.query),
            Screen::Explorer => self.explorer.as_mut().filter(|it| it.filtering).map(|it| &mut it.filter),
            Screen::Insights => None,
        }
    }

    fn edit(&mut self, change: impl FnOnce(&mut Field)) {
        self.field().map(change);
        match self.screen() {
            Screen::Home => self.home.refilter(),
            Screen::Tables => self.tables.picker.refilter(),
            Screen::Columns => self.columns.iter_mut().for_each(|columns| columns.picker.refilter()),
            _ => {}
        }
    }

    fn go(&mut self, motion: Motion) {
        match self.screen() {
            Screen::Home => self.home.go(motion),
            Screen::Connect => self.connect.go(motion),
            Screen::Tables => self.tables.picker.go(motion),
            Screen::Columns => self.columns.iter_mut().for_each(|columns| columns.picker.go(motion)),
            Screen::Explorer => self.explorer.iter_mut().for_each(|explorer| explorer.go(explorer.pane, motion)),
            Screen::Insights => self.insights.go(motion),
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let target = self.hits.at(mouse.column, mouse.row);
        let motion = match (mouse.kind, target) {
            (MouseEventKind::ScrollUp, _) => Motion::By(-1),
            (MouseEventKind::ScrollDown, _) => Motion::By(1),
            (MouseEventKind::Down(MouseButton::Left), Some(target)) => return self.click(target),
            _ => return,
        };
        match (self.overlays.last_mut(), target.and_then(Target::pane), &mut self.explorer) {
            (Some(overlay), ..) => overlay.go(motion),
            (None, Some(pane), Some(explorer)) => explorer.go(pane, motion),
            _ => self.go(motion),
        }
    }

    fn click(&mut self, target: Target) {
        self.toast = None;
        match (target, &mut self.explorer) {
            (Target::Key(key), _) => self.press(key.into()),
            (Target::Row(index), _) => match self.overlays.last_mut() {
                Some(overlay) => overlay.go(Motion::To(index)),
                None => self.go(Motion::To(index)),
            },
            (Target::Action(action), _) => self.act(action),
            (Target::Tab(index), Some(explorer)) => explorer.switch_to(index),
            (Target::Pane(pane), Some(explorer)) => explorer.pane = pane,
            (Target::PaneRow(pane, index), Some(explorer)) => {
                explorer.pane = pane;
                explorer.go(pane, Motion::To(index));
            }
            _ => {}
        }
    }

    /// Why an action cannot be done now.
    pub fn obstacle(&self, action: Action) -> Option<&'static str> {
        match self.screen() {
            Screen::Home => self.home.obstacle(action),
            Screen::Connect => self.connect.obstacle(action),
            Screen::Explorer => self.explorer_obstacle(action),
            _ => None,
        }
    }

    pub fn act(&mut self, action: Action) {
        if let Some(obstacle) = self.obstacle(action) {
            return self.say(format!("Not now: {obstacle}."));
        }
        match (action, self.screen()) {
            (Action::Help, _) => self.open_help(),
            (Action::Palette, _) => self.open_palette(),
            (Action::Quit, _) => self.quit(),
            (Action::SwitchTheme, _) => self.edges.theme = self.edges.theme.next(),
            (Action::SwitchMouse, _) => {
                self.mouse = !self.mouse;
                (self.edges.capture_mouse)(self.mouse);
                self.say(if self.mouse { "The mouse is on." } else { "The mouse is off, so dragging selects text." });
            }
            (Action::Back, Screen::Tables | Screen::Columns)
                if self.field().is_some_and(|it| !it.text().is_empty()) =>
            {
                self.edit(Field::clear);
            }
            (_, Screen::Home) => self.act_on_home(action),
            (_, Screen::Explorer) => self.act_in_explorer(action),
            (_, Screen::Connect) => self.act_on_connect(action),
            (Action::Back, _) => self.leave_screen(),
            (_, Screen::Tables) => self.act_on_tables(action),
            (_, Screen::Columns) => self.act_on_columns(action),
            (_, Screen::Insights) => self.act_on_insights(action),
        }
    }
}
