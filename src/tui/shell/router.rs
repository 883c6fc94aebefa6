//! Routing input to the top dialog, a text field or an action.

use std::collections::VecDeque;
use std::task::{Poll, Waker};
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use futures_util::FutureExt;
use ratatui::Frame;

use super::commands::{Command, Commands};
use super::stack::Stack;
use super::{chrome, help};
use crate::tui::kit::{self, Context, Hits, Key, Motion, Pace, Platform, Pointer, Response, Screen, Target, Ui};

pub struct Router {
    pub ui: Ui,
    stack: Stack,
    /// Runs help and the palette.
    cx: Context<Command>,
    /// Input that came during a job, to be acted on when it has ended.
    typed_ahead: VecDeque<Event>,
    hits: Hits,
    mouse: bool,
    ctrl_c_pressed: bool,
    times_quit: u8,
}

impl Router {
    pub fn new(platform: Platform, first: impl Screen) -> Self {
        let ui = Ui::new(platform);
        kit::open(&ui, first);
        Self {
            stack: Stack::new(&ui),
            cx: Context::new(&ui),
            ui,
            typed_ahead: VecDeque::new(),
            hits: Hits::default(),
            mouse: true,
            ctrl_c_pressed: false,
            times_quit: 0,
        }
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        self.hits = chrome::draw(&self.ui, &mut self.stack, frame);
    }

    /// Ready once a task has replied.
    pub fn poll(&mut self, task: &mut std::task::Context<'_>) -> Poll<()> {
        match self.cx.poll_reply(task) {
            Poll::Ready(command) => {
                self.run(command);
                Poll::Ready(())
            }
            Poll::Pending => self.stack.poll(task),
        }
    }

    /// Runs tasks and updates screens until nothing more can happen without waiting. Returns whether anything did.
    pub fn start_pending_work(&mut self) -> bool {
        let mut has_changed = false;
        loop {
            let replied = self.poll(&mut std::task::Context::from_waker(Waker::noop())).is_ready();
            self.stack.update(&self.ui, self.times_quit > 0);
            if self.times_quit > 0 {
                self.ui.dismiss_dialogs();
            }
            if self.ui.take_typed_ahead_is_stale() {
                self.typed_ahead.clear();
            }
            if !replied && self.ui.changed().notified().now_or_never().is_none() {
                return has_changed;
            }
            has_changed = true;
        }
    }

    pub fn take_typed_ahead(&mut self) -> Option<Event> {
        if self.is_held() { None } else { self.typed_ahead.pop_front() }
    }

    fn is_held(&self) -> bool {
        self.ui.top_dialog().is_some_and(|dialog| dialog.borrow().is_job())
    }

    pub fn is_busy(&self) -> bool {
        !self.ui.pending().is_empty() || self.stack.pace() == Pace::Working
    }

    /// How soon the screen would go stale by itself.
    pub fn next_tick(&self) -> Option<Duration> {
        match if self.is_held() || self.times_quit > 0 { Pace::Working } else { self.stack.pace() } {
            Pace::Still => None,
            Pace::Countdown => Some(Duration::from_secs(1)),
            Pace::Working => Some(Duration::from_millis(100)),
        }
    }

    pub fn quit(&mut self) {
        self.times_quit = self.times_quit.saturating_add(1);
        self.ui.toast("Finishing what is being saved. Quitting again ends at once.");
    }

    /// After a quit, the last changes are saved and cancelled work clears up after itself.
    pub fn has_ended(&self) -> bool {
        self.times_quit > u8::from(self.ui.is_writing() || self.is_held())
    }

    pub fn receive(&mut self, event: Event) {
        match event {
            _ if asks_to_paste(&event) => match self.ui.platform().clipboard.paste() {
                Some(text) => self.receive(Event::Paste(text)),
                None => self.ui.toast("The clipboard has no text that dvdelta can read. Use the terminal's own paste."),
            },
            Event::Key(key) => self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            Event::Paste(text) => {
                self.ui.toast("");
                match self.ui.top_dialog().map(|dialog| dialog.borrow_mut().paste(&text)) {
                    Some(response) => self.respond(response, Event::Paste(text)),
                    None => self.stack.top().paste(&text),
                }
            }
            _ => {}
        }
    }

    fn respond(&mut self, response: Response, event: Event) {
        match response {
            Response::Later => self.typed_ahead.push_back(event),
            response => self.ui.respond(response),
        }
    }

    fn commands(&mut self) -> Commands {
        Commands::of(self.stack.top(), self.ui.platform().in_vs_code)
    }

    fn press(&mut self, event: KeyEvent) {
        let key = Key::of(event);
        let ctrl_c_again = std::mem::take(&mut self.ctrl_c_pressed);
        self.ui.toast("");
        match (key, self.ui.top_dialog()) {
            (Some(Key::Ctrl('q')), _) => self.quit(),
            (Some(Key::Ctrl('c')), _) if ctrl_c_again || self.times_quit > 0 => self.quit(),
            (Some(Key::Ctrl('c')), dialog) => {
                // With nothing to cancel it does not quit at once, since Windows users press it to copy.
                if !(dialog.is_some_and(|dialog| dialog.borrow().cancel_job()) || self.stack.cancel_work()) {
                    self.ctrl_c_pressed = true;
                    self.ui.toast("Press Ctrl+C again to quit.");
                }
            }
            (_, Some(dialog)) => {
                let response = dialog.borrow_mut().press(event);
                self.respond(response, Event::Key(event));
            }
            (key, None) => {
                let commands = self.commands();
                let screen = self.stack.top();
                let motion = Motion::of(event, screen.field().is_some_and(|field| field.wants(event)));
                match (motion, key.and_then(|key| commands.bound_to(key, commands.typing))) {
                    (Some(motion), _) => screen.go(motion),
                    (None, Some(command)) => self.run(command),
                    (None, None) => screen.press(event),
                }
            }
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let target = self.hits.at(mouse.column, mouse.row);
        let pointer = match (mouse.kind, target) {
            (MouseEventKind::ScrollUp, _) => Pointer::Wheel(Motion::By(-1)),
            (MouseEventKind::ScrollDown, _) => Pointer::Wheel(Motion::By(1)),
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Key(key))) => return self.click_key(key),
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Row(_, row))) => Pointer::Click(Some(row)),
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Pane(_))) => Pointer::Click(None),
            _ => return,
        };
        self.ui.toast("");
        match (self.ui.top_dialog(), pointer) {
            (None, _) => self.stack.top().point(target.and_then(Target::pane), pointer),
            (Some(dialog), Pointer::Wheel(motion)) => dialog.borrow_mut().go(motion),
            (Some(dialog), Pointer::Click(Some(row))) => dialog.borrow_mut().go(Motion::To(row)),
            (Some(_), Pointer::Click(None)) => {}
        }
    }

    /// A click is never text, even on the hint for a letter.
    fn click_key(&mut self, key: Key) {
        self.ui.toast("");
        match self.commands().bound_to(key, false).filter(|_| self.ui.top_dialog().is_none()) {
            Some(command) => self.run(command),
            None => self.press(key.into()),
        }
    }

    fn run(&mut self, command: Command) {
        match command {
            Command::Screen(position) => self.stack.top().act(position),
            Command::Back => self.stack.top().back(),
            Command::Palette | Command::Help => {
                let commands = self.commands();
                let is_help = command == Command::Help;
                let menu = if is_help { help::help(&commands, self.ui.theme()) } else { help::palette(&commands) };
                self.cx.spawn(async |ui| ui.choose(menu).await);
            }
            Command::Quit => self.quit(),
            Command::SwitchTheme => self.ui.switch_theme(),
            Command::SwitchMouse => {
                self.mouse = !self.mouse;
                (self.ui.platform().capture_mouse)(self.mouse);
                let state = if self.mouse { "on" } else { "off, so dragging selects text" };
                self.ui.toast(format!("The mouse is {state}."));
            }
        }
    }
}

/// The classic Windows console passes these on in raw mode, instead of pasting.
fn asks_to_paste(event: &Event) -> bool {
    match event {
        Event::Key(key) => {
            Key::of(*key) == Some(Key::Ctrl('v'))
                || (key.code == KeyCode::Insert && key.modifiers == KeyModifiers::SHIFT)
        }
        Event::Mouse(mouse) => mouse.kind == MouseEventKind::Down(MouseButton::Right),
        _ => false,
    }
}
