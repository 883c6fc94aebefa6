//! What surrounds every screen: the header, the status line and the footer.

use itertools::Itertools;
use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::actions::{Action, Screen, bindings};
use super::app::App;
use super::errands::Work;
use super::widgets::{Canvas, Hits, Target, wrapped};
use super::{Theme, explorer};
use crate::model::text;

const SMALLEST: (u16, u16) = (40, 10);
const HINT_GAP: u16 = 2;

pub type Hint = (Line<'static>, Option<Target>);

pub fn hint(theme: Theme, key: &str, label: &str, target: Option<Target>) -> Hint {
    (Line::from(vec![Span::styled(key.to_owned(), theme.accent()), Span::raw(format!(" {label}"))]), target)
}

pub fn draw(app: &mut App, frame: &mut Frame<'_>) {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        app.hits = Hits::default();
        return frame.render_widget(wrapped("Make the window larger. Ctrl+Q quits."), area);
    }
    let canvas = &mut Canvas { frame, theme: app.edges.theme, hits: Hits::default(), caret: None, focus: None };
    let status = status(app).map(wrapped);
    let most = if area.height < 20 { 1 } else { 4 };
    let status_height = status.as_ref().map_or(0, |status| status.line_count(area.width - 2).min(most)) as u16;
    let heights =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(status_height), Constraint::Length(1)];
    let [header, body, status_area, footer] = Layout::vertical(heights).areas(area);
    let inset = |area: Rect| area.inner(Margin::new(1, 0));

    draw_header(app, canvas, inset(header));
    match app.screen() {
        Screen::Home => app.home.draw(canvas, body, &app.edges.zone),
        Screen::Connect => app.connect.draw(canvas, body),
        Screen::Tables => app.tables.draw(canvas, body),
        Screen::Columns => app.columns.iter_mut().for_each(|columns| columns.draw(canvas, body)),
        Screen::Explorer => app.explorer.iter_mut().for_each(|it| explorer::draw(it, canvas, body, &app.edges.zone)),
        Screen::Insights => app.insights.draw(canvas, body),
    }
    canvas.frame.render_widget(status, inset(status_area));

    if app.is_held_by_work() || !app.overlays.is_empty() {
        (canvas.hits, canvas.caret) = (Hits::default(), None);
    }
    if !app.overlays.is_empty() || app.work.as_ref().is_some_and(Work::shows_popup) {
        canvas.frame.buffer_mut().set_style(body, Style::reset().patch(canvas.theme.faded()));
    }
    let hints = match (app.overlays.last_mut(), &app.work) {
        (Some(overlay), _) => overlay.draw(canvas, body),
        (None, Some(work)) if work.shows_popup() => work.draw(canvas, body),
        _ => screen_hints(app, footer.width - 2),
    };
    canvas.pieces(inset(footer), HINT_GAP, hints);
    if let Some(caret) = canvas.caret {
        canvas.frame.set_cursor_position(caret);
    }
    app.hits = std::mem::take(&mut canvas.hits);
}

fn draw_header(app: &App, canvas: &mut Canvas<'_, '_>, area: Rect) {
    let theme = canvas.theme;
    let session = app.explorer.as_ref();
    let place = match (&app.connection, session) {
        (Some(connection), _) if app.is_in_demo() => format!("demo environment · {}", connection.user.label()),
        (Some(connection), _) => {
            format!("{} · {}", connection.profile.environment.short_name(), connection.user.label())
        }
        (None, Some(session)) if session.file.demo => "saved demo · offline".to_owned(),
        (None, Some(session)) => format!("{} · offline", session.file.environment.short_name()),
        (None, None) => "what does the change feed really send?".to_owned(),
    };
    let age = session.filter(|it| app.screen() == Screen::Explorer && !it.file.demo || app.is_in_demo());
    let age = age.map(|it| it.tab()).and_then(|tab| {
        Some(match tab.history.link_age(Timestamp::now())? {
            _ if tab.link_refused => Span::styled("token refused", theme.bad().bold()),
            age if age.runs_out_soon() => Span::styled(age.in_words(), theme.warning().bold()),
            age => Span::styled(age.in_words(), theme.muted()),
        })
    });
    let left = Line::from(vec![
        Span::styled("dvdelta  ", theme.accent()),
        Span::raw(text::clip(&place, usize::from(area.width) - 9)),
    ]);
    let room = usize::from(area.width).saturating_sub(left.width() + 2);
    canvas.line(area, left);
    if let Some(age) = age.filter(|age| age.width() <= room) {
        canvas.line(Rect { x: area.right() - age.width() as u16, width: age.width() as u16, ..area }, age);
    }
}

/// The one thing most worth saying now.
fn status(app: &App) -> Option<Line<'static>> {
    let theme = app.edges.theme;
    let (message, style) = match (&app.toast, &app.fetching) {
        (Some(toast), _) => (toast.clone(), Style::new().bold()),
        (None, Some(work)) => (format!("{} (Esc cancels)", work.progress().join(" | ")), theme.accent()),
        _ if !app.overlays.is_empty() || app.is_held_by_work() => return None,
        _ => (app.guidance()?, theme.warning()),
    };
    Some(Line::styled(text::visible(&message).into_owned(), style))
}

/// The hints that fit. The screen's least important go first, and the way to help always stays.
fn screen_hints(app: &mut App, width: u16) -> Vec<Hint> {
    let (typing, screen) = (app.field().is_some(), app.screen());
    let hints = bindings(screen).filter(|binding| app.obstacle(binding.action).is_none()).filter_map(|binding| {
        let label = app.hint_for(binding.action).unwrap_or(binding.hint);
        let key = binding.key(typing).filter(|_| !label.is_empty())?;
        Some((binding.action, hint(app.edges.theme, &key.to_string(), label, Some(Target::Action(binding.action)))))
    });
    let mut hints = hints.collect_vec();
    // Where a field takes q, Esc is the way out that matters, and the palette has nothing that the footer lacks.
    let stays = |action: Action| match action {
        Action::Help => true,
        Action::Back => typing || screen == Screen::Insights,
        Action::Palette | Action::Quit => !typing,
        _ => false,
    };
    while hints.iter().map(|(_, (line, _))| line.width() + usize::from(HINT_GAP)).sum::<usize>()
        > usize::from(width + HINT_GAP)
    {
        let spare = hints.iter().rposition(|(action, _)| !stays(*action));
        let Some(index) = spare.or_else(|| hints.iter().position(|(action, _)| *action != Action::Help)) else { break };
        hints.remove(index);
    }
    hints.into_iter().map(|(_, hint)| hint).collect()
}

impl App {
    /// The next step, for a screen that does not show it by itself.
    fn guidance(&self) -> Option<String> {
        match self.screen() {
            Screen::Tables if self.is_in_demo() && self.explorer.is_none() => {
                Some("This environment is simulated. Press Enter to track its finance and operations customers.".into())
            }
            Screen::Explorer => self.explorer_guidance(),
            _ => None,
        }
    }

    /// A footer word that fits the moment better than the action table's. An empty one hides the hint.
    fn hint_for(&self, action: Action) -> Option<&'static str> {
        match self.screen() {
            Screen::Home if action == Action::Back => Some(if self.home.searching { "clear" } else { "" }),
            Screen::Home if matches!(action, Action::NewSession | Action::StartDemo) => {
                self.home.selected().map(|_| "")
            }
            Screen::Columns if action == Action::Confirm => self.columns.as_ref()?.confirm_hint(),
            Screen::Explorer if action == Action::Experiments && !self.is_in_demo() => Some("new demo"),
            Screen::Explorer => self.explorer.as_ref()?.hint_for(action),
            _ => None,
        }
    }
}
