//! Colours. They are never the only signal, and the terminal keeps its own foreground and background.

use std::time::Duration;

use ratatui::style::{Color, Style};
use terminal_colorsaurus::{QueryOptions, ThemeMode};

use crate::model::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Dark,
    Light,
    /// Sets no colour at all.
    Plain,
}

impl Theme {
    /// Asks the terminal, so call it before reading any input.
    pub fn detect() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default().trim().to_lowercase();
        let mut options = QueryOptions::default();
        options.timeout = Duration::from_millis(100);
        match variable("DVDELTA_THEME").as_str() {
            _ if !variable("NO_COLOR").is_empty() => Self::Plain,
            "light" => Self::Light,
            "dark" => Self::Dark,
            _ if terminal_colorsaurus::theme_mode(options).is_ok_and(|mode| mode == ThemeMode::Light) => Self::Light,
            _ => Self::Dark,
        }
    }

    pub fn next(self) -> Self {
        match self {
            Self::Dark => Self::Light,
            Self::Light => Self::Plain,
            Self::Plain => Self::Dark,
        }
    }

    /// Named colours are too pale on most light backgrounds, so those get fixed, darker ones.
    fn colour(self, dark: Color, light: u8) -> Style {
        match self {
            Self::Dark => Style::new().fg(dark),
            Self::Light => Style::new().fg(Color::Indexed(light)),
            Self::Plain => Style::new(),
        }
    }

    pub fn kind(self, kind: Kind) -> Style {
        match kind {
            Kind::Created => self.good(),
            Kind::Updated => self.warning(),
            Kind::Deleted => self.bad(),
            // Windows Terminal's own magentas are too dark to read.
            Kind::Unchanged => self.colour(Color::Indexed(213), 127).bold(),
            Kind::Returned => self.colour(Color::Cyan, 30),
        }
    }

    pub fn good(self) -> Style {
        self.colour(Color::Green, 28)
    }

    pub fn warning(self) -> Style {
        self.colour(Color::Yellow, 130)
    }

    pub fn bad(self) -> Style {
        self.colour(Color::LightRed, 160)
    }

    pub fn accent(self) -> Style {
        self.colour(Color::LightCyan, 25).bold()
    }

    /// For what lies behind a popup.
    pub fn faded(self) -> Style {
        if self == Self::Plain { Style::new().dim() } else { self.colour(Color::Indexed(240), 250) }
    }

    pub fn muted(self) -> Style {
        self.colour(Color::Indexed(246), 241)
    }
}
