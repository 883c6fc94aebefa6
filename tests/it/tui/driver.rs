//! Plays the user: presses keys, lets the loop come to rest, and reads the screen.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use dvdelta::dataverse::Connector;
use dvdelta::home::Home;
use dvdelta::tui::{Clipboard, EventLoop, Platform, Start, Theme, event_loop};
use itertools::Itertools;
use jiff::tz::{Offset, TimeZone};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::{Buffer, Cell};

use crate::sign_in::rig::Keys;
use crate::support::Rig;

/// Only there so that a test fails instead of hanging.
const DEADLINE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Copied(pub Rc<RefCell<String>>);

impl Clipboard for Copied {
    fn paste(&self) -> Option<String> {
        Some(self.0.borrow().clone())
    }

    fn copy(&self, text: &str) -> bool {
        self.0.replace(text.to_owned());
        true
    }
}

pub struct Driver {
    ui: EventLoop<TestBackend>,
    pub copied: Copied,
    pub opened: Arc<Mutex<Vec<String>>>,
    pub rings: Rc<std::cell::Cell<u32>>,
    pub running: bool,
}

/// Touches neither the system's credential store nor a browser.
pub fn connector(home: &Path) -> Connector {
    let keys = Arc::new(Keys::default());
    Connector::new(Home::within(home)).equipped(move |it| it.with_key_store(keys.clone()).with_browser(|_| false))
}

impl Driver {
    pub async fn start(connector: Connector, start: Start, theme: Theme, (width, height): (u16, u16)) -> Self {
        let copied = Copied::default();
        let opened = Arc::new(Mutex::new(Vec::new()));
        let browser = Arc::clone(&opened);
        // Noon, so that no test runs into the next day.
        let hour = TimeZone::UTC.to_datetime(jiff::Timestamp::now()).hour();
        let rings = Rc::new(std::cell::Cell::new(0));
        let bell = Rc::clone(&rings);
        let platform = Platform {
            connector,
            theme,
            clipboard: Box::new(copied.clone()),
            open_url: Arc::new(move |url| {
                browser.lock().unwrap().push(url.to_owned());
                true
            }),
            capture_mouse: Box::new(|_| {}),
            ring_bell: Box::new(move || bell.update(|rings| rings + 1)),
            in_vs_code: false,
            zone: Offset::from_hours(12 - hour).unwrap().to_time_zone(),
        };
        let ui = event_loop(Terminal::new(TestBackend::new(width, height)).unwrap(), platform, start);
        let mut driver = Self { ui, copied, opened, rings, running: true };
        driver.settle().await;
        driver
    }

    pub async fn demo(home: &Path) -> Self {
        Self::start(connector(home), Start::Demo, Theme::Dark, (120, 30)).await
    }

    /// On the rig's session, signed in to its service.
    pub async fn on(rig: &Rig) -> Self {
        let connector = connector(rig.folder.path()).with_token(&rig.service.token());
        Self::start(connector, Start::Session(rig.path.clone()), Theme::Dark, (120, 30)).await
    }

    async fn step_until(&mut self, wanted: &str, done: impl Fn(&Self) -> bool) {
        let stepping = async {
            while self.running && !done(self) {
                self.running = self.ui.step().await.unwrap();
            }
        };
        if tokio::time::timeout(DEADLINE, stepping).await.is_err() {
            panic!("waited in vain for {wanted}:\n{}", self.screen());
        }
    }

    pub async fn settle(&mut self) -> &mut Self {
        self.send(Event::FocusGained);
        self.step_until("the loop to rest", |driver| driver.ui.is_idle()).await;
        self
    }

    /// For work that is still going on.
    pub async fn wait_for(&mut self, text: &str) -> &mut Self {
        self.step_until(text, |driver| driver.screen().contains(text)).await;
        self
    }

    /// Takes one turn of the loop, whatever is still running.
    pub async fn nudge(&mut self, event: Event) {
        self.send(event);
        self.step_until("the input to be taken", |driver| driver.ui.has_taken_input()).await;
    }

    pub fn send(&mut self, event: Event) {
        self.ui.input().send(Some(event)).unwrap();
    }

    /// Presses keys named like `Enter`, `F5`, `^p` or `x`, and waits for nothing.
    pub fn hit(&mut self, keys: &str) -> &mut Self {
        keys.split_whitespace().for_each(|name| self.send(key(name)));
        self
    }

    /// Presses each key once the loop has come to rest.
    pub async fn press(&mut self, keys: &str) -> &mut Self {
        for name in keys.split_whitespace() {
            self.hit(name).settle().await;
        }
        self
    }

    pub async fn write(&mut self, text: &str) -> &mut Self {
        text.chars().for_each(|character| self.send(Event::Key(KeyCode::Char(character).into())));
        self.settle().await
    }

    pub async fn paste(&mut self, text: &str) -> &mut Self {
        self.send(Event::Paste(text.to_owned()));
        self.settle().await
    }

    /// Opens a menu with `key`, and picks the entry that `search` finds.
    pub async fn choose(&mut self, key: &str, search: &str) -> &mut Self {
        self.press(key).await.write(search).await.press("Enter").await
    }

    pub async fn point(&mut self, kind: MouseEventKind, text: &str) -> &mut Self {
        let (column, row) = self.places(text)[0];
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        self.settle().await
    }

    pub async fn click(&mut self, text: &str) -> &mut Self {
        self.point(MouseEventKind::Down(MouseButton::Left), text).await
    }

    pub fn set_size(&mut self, width: u16, height: u16) -> Event {
        self.ui.terminal.backend_mut().resize(width, height);
        Event::Resize(width, height)
    }

    pub async fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        let event = self.set_size(width, height);
        self.send(event);
        self.settle().await
    }

    pub fn buffer(&self) -> &Buffer {
        self.ui.terminal.backend().buffer()
    }

    pub fn screen(&self) -> String {
        let Buffer { area, content, .. } = self.buffer();
        let rows = content.chunks(usize::from(area.width).max(1));
        rows.map(|row| row.iter().map(Cell::symbol).collect::<String>().trim_end().to_owned()).join("\n")
    }

    /// Never empty.
    #[track_caller]
    fn places(&self, text: &str) -> Vec<(u16, u16)> {
        let screen = self.screen();
        let place = |(y, line): (u16, &str)| Some((line[..line.find(text)?].chars().count() as u16, y));
        let places = (0..).zip(screen.lines()).filter_map(place).collect_vec();
        assert!(!places.is_empty(), "{text:?} is not on screen:\n{screen}");
        places
    }

    /// The cell in which `text` begins.
    #[track_caller]
    pub fn cell(&self, text: &str) -> &Cell {
        &self.buffer()[self.places(text)[0]]
    }

    /// As [`Driver::cell`], in the lowest line that has `text`.
    #[track_caller]
    pub fn last_cell(&self, text: &str) -> &Cell {
        &self.buffer()[*self.places(text).last().unwrap()]
    }

    /// Ignores how much space lies between the words.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        assert!(self.shows(text), "{text:?} is not on screen:\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn sees_no(&mut self, text: &str) -> &mut Self {
        assert!(!self.shows(text), "{text:?} is on screen:\n{}", self.screen());
        self
    }

    fn shows(&self, text: &str) -> bool {
        self.screen().split_whitespace().join(" ").contains(text)
    }
}

pub fn key(name: &str) -> Event {
    let code = match name {
        "Enter" => KeyCode::Enter,
        "Esc" => KeyCode::Esc,
        "Tab" => KeyCode::Tab,
        "BackTab" => KeyCode::BackTab,
        "Space" => KeyCode::Char(' '),
        "Up" => KeyCode::Up,
        "Down" => KeyCode::Down,
        "Left" => KeyCode::Left,
        "Right" => KeyCode::Right,
        "Home" => KeyCode::Home,
        "End" => KeyCode::End,
        "PgUp" => KeyCode::PageUp,
        "PgDn" => KeyCode::PageDown,
        "Del" => KeyCode::Delete,
        "Backspace" => KeyCode::Backspace,
        _ => match name.chars().collect_vec()[..] {
            [character] => KeyCode::Char(character),
            ['^', letter] => return Event::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)),
            _ => KeyCode::F(name[1..].parse().unwrap()),
        },
    };
    Event::Key(code.into())
}
