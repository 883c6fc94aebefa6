//! What surrounds every screen: the header, the status line and the footer.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::commands::{Command, Commands};
use super::stack::Stack;
use crate::model::text;
use crate::tui::kit::{Canvas, Chrome, Hint, Hits, Ui, wrapped};

const NARROWEST: u16 = 40;
const LOWEST: u16 = 10;
const HINT_GAP: u16 = 2;

/// Returns what the mouse can now hit.
pub fn draw(ui: &Ui, stack: &mut Stack, frame: &mut Frame<'_>) -> Hits {
    let area = frame.area();
    if area.width < NARROWEST || area.height < LOWEST {
        frame.render_widget(wrapped("Make the window larger. Ctrl+C twice quits."), area);
        return Hits::default();
    }
    let zone = &ui.platform().zone;
    let mut canvas = Canvas { frame, theme: ui.theme(), zone, hits: Hits::default(), caret: None, focus: None };
    let chrome = stack.chrome(ui);
    let status = status(ui, &chrome).map(wrapped);
    let most = if area.height < 20 { 1 } else { 4 };
    let status_height = status.as_ref().map_or(0, |status| status.line_count(area.width - 2).min(most)) as u16;
    let heights =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(status_height), Constraint::Length(1)];
    let [header, body, status_area, footer] = Layout::vertical(heights).areas(area);
    let inset = |area: Rect| area.inner(Margin::new(1, 0));

    draw_header(chrome, &mut canvas, inset(header));
    stack.top().draw(&mut canvas, body);
    canvas.frame.render_widget(status, inset(status_area));

    let dialog = ui.top_dialog();
    if dialog.is_some() {
        canvas.hits = Hits::default();
        canvas.caret = None;
        canvas.focus = None;
    }
    let hints = match dialog.filter(|dialog| dialog.borrow().is_visible()) {
        Some(dialog) => {
            canvas.frame.buffer_mut().set_style(body, Style::reset().patch(canvas.theme.faded()));
            dialog.borrow_mut().draw(&mut canvas, body)
        }
        None => screen_hints(&Commands::of(stack.top(), ui.platform().in_vs_code), &canvas, footer.width - 2),
    };
    canvas.clickable_row(inset(footer), HINT_GAP, hints);
    if let Some(caret) = canvas.caret {
        canvas.frame.set_cursor_position(caret);
    }
    canvas.hits
}

fn draw_header(chrome: Chrome, canvas: &mut Canvas<'_, '_>, area: Rect) {
    let place = chrome.place.as_deref().unwrap_or("what does the change feed really send?");
    let left = Line::from(vec![
        Span::styled("dvdelta  ", canvas.theme.accent()),
        Span::raw(text::clip(place, usize::from(area.width) - 9)),
    ]);
    let room = usize::from(area.width).saturating_sub(left.width() + 2);
    let mut right = Line::default().right_aligned();
    for badge in chrome.badges {
        let joint = Span::styled(if right.spans.is_empty() { "" } else { " · " }, canvas.theme.muted());
        if right.width() + joint.width() + badge.width() <= room {
            right.extend([joint, badge]);
        }
    }
    canvas.line(area, left);
    canvas.line(area, right);
}

/// The one thing most worth saying now.
fn status(ui: &Ui, chrome: &Chrome) -> Option<Line<'static>> {
    let (message, style) = match (ui.toasted(), &chrome.activity) {
        (Some(toast), _) => (toast, Style::new().bold()),
        (None, Some(activity)) => (activity.clone(), ui.theme().accent()),
        (None, None) => (chrome.guidance.clone()?, ui.theme().warning()),
    };
    Some(Line::styled(text::visible(&message).into_owned(), style))
}

/// The hints that fit. The screen's least important go first, and the way to help always stays.
fn screen_hints(commands: &Commands, canvas: &Canvas<'_, '_>, width: u16) -> Vec<Hint> {
    let ready = commands.offers.iter().filter(|it| it.disabled_reason.is_none() && !it.binding.hint.is_empty());
    let hint = |binding| Some((binding, commands.key_of(binding)?));
    let hints = ready.filter_map(|offer| hint(&offer.binding));
    let mut hints = hints.map(|(binding, key)| (binding.action, canvas.hint(key, binding.hint))).collect_vec();
    let has_help = hints.iter().any(|(command, _)| *command == Command::Help);
    // Where a field takes q, Esc is the way out that matters, and the palette has nothing that the footer lacks.
    let stays = |command: Command| match command {
        Command::Help | Command::Back => true,
        Command::Palette => !(commands.typing && has_help),
        Command::Quit => !commands.typing,
        _ => false,
    };
    while hints.iter().map(|(_, hint)| hint.line.width() + usize::from(HINT_GAP)).sum::<usize>()
        > usize::from(width + HINT_GAP)
    {
        let spare = hints.iter().rposition(|(command, _)| !stays(*command));
        let Some(index) = spare.or_else(|| hints.iter().position(|(it, _)| *it != Command::Help)) else { break };
        hints.remove(index);
    }
    hints.into_iter().map(|(_, hint)| hint).collect()
}
