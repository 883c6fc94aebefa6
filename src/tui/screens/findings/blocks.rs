//! The findings as one page of blocks. Each shows its heading, and the selected one its body too.

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::insight::{Finding, Section, Summary};
use crate::model::{TrackerId, text};
use crate::tui::kit::{Canvas, Motion, Reader, Target, Theme, wrapped};

/// The marker and a finding's number stand in this many cells.
const GUTTER: u16 = 5;
const BLOCKS_IN_A_PAGE: usize = 5;

#[derive(Default)]
pub struct Block {
    number: Option<usize>,
    heading: String,
    /// What to do, which stands out from the body.
    action: Option<String>,
    body: Vec<String>,
    look: Look,
    pub filter: Option<String>,
    pub ignorable: Option<(TrackerId, Vec<usize>)>,
    pub table_to_add: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Look {
    #[default]
    Finding,
    /// Its body always shows.
    Chart,
    Bar,
    Section,
}

pub struct Page {
    headline: String,
    blocks: Vec<Block>,
    selected: usize,
    /// How many lines are scrolled out of view.
    top: usize,
}

/// One wrapped text of a block.
struct Paragraph {
    block: usize,
    is_heading: bool,
    line: Line<'static>,
    top: usize,
    height: usize,
}

impl Block {
    fn of_finding((finding, number): (&Finding, usize)) -> Self {
        Self {
            number: Some(number),
            heading: finding.heading(),
            action: Some(format!("Do: {}", finding.action)),
            body: finding.evidence.clone(),
            look: Look::Finding,
            filter: finding.filter.clone(),
            ignorable: finding.ignorable.clone(),
            table_to_add: finding.table_to_add.clone(),
        }
    }

    fn new(look: Look, heading: String, body: Vec<String>) -> Self {
        Self { look, heading, body, ..Self::default() }
    }

    pub fn text(&self) -> String {
        [&self.heading].into_iter().chain(&self.body).chain(&self.action).map(|line| text::visible(line)).join("\n")
    }

    pub fn reader(&self) -> Reader {
        let mut reader = Reader::new(&self.heading);
        self.body.iter().chain(&self.action).for_each(|line| reader.write(line, Style::new()));
        reader
    }

    fn lines(&self, is_selected: bool, theme: Theme) -> Vec<Line<'static>> {
        let line = |words: &String, style| Line::styled(text::visible(words).into_owned(), style);
        let heading = match self.look {
            Look::Finding if is_selected => Style::new().bold(),
            Look::Finding | Look::Bar => Style::new(),
            Look::Chart | Look::Section => theme.accent(),
        };
        let mut lines = vec![line(&self.heading, heading)];
        if is_selected || self.look == Look::Chart {
            lines.extend(self.body.iter().map(|words| line(words, Style::new())));
            lines.extend(self.action.iter().map(|words| line(words, theme.good())));
        }
        lines
    }
}

impl Page {
    pub fn of(summary: &Summary) -> Self {
        let mut blocks = summary.findings.iter().zip(1..).map(Block::of_finding).collect_vec();
        if let Some(timeline) = &summary.timeline {
            blocks.push(Block::new(Look::Chart, format!("Timeline. {}", timeline.caption), timeline.lines()));
        }
        if !summary.rest.is_empty() {
            blocks.push(Block::new(Look::Chart, Summary::title_of_the_rest(&summary.findings).to_owned(), Vec::new()));
        }
        for (bar, line) in summary.rest.iter().zip(summary.lines_of_the_rest()) {
            blocks.push(Block { filter: bar.filter.clone(), ..Block::new(Look::Bar, line, Vec::new()) });
        }
        for suggestion in &summary.suggestions {
            let body = [suggestion.explanation.clone()].into_iter().chain(suggestion.lines()).collect();
            blocks.push(Block::new(Look::Section, format!("Column lists to paste: {}", suggestion.table), body));
        }
        let section = |Section { title, lines }: &Section| {
            Block::new(Look::Section, format!("{title} ({})", lines.len()), lines.clone())
        };
        blocks.extend(summary.sections.iter().map(section));
        Self { headline: summary.headline.clone(), blocks, selected: 0, top: 0 }
    }

    /// Keeps the place, as far as the new page has it.
    pub fn replace(&mut self, summary: &Summary) {
        let selected = self.selected;
        *self = Self::of(summary);
        self.go(Motion::To(selected));
    }

    pub fn selected(&self) -> Option<&Block> {
        self.blocks.get(self.selected)
    }

    pub fn go(&mut self, motion: Motion) {
        self.selected = motion.from(self.selected, BLOCKS_IN_A_PAGE).min(self.blocks.len().saturating_sub(1));
    }

    fn lay_out(&self, width: u16, theme: Theme) -> Vec<Paragraph> {
        let mut paragraphs = Vec::new();
        let mut top = 0;
        let mut previous = None;
        for (index, block) in self.blocks.iter().enumerate() {
            let runs_on = block.look == Look::Bar || block.look == Look::Section && previous == Some(Look::Section);
            top += usize::from(!runs_on);
            previous = Some(block.look);
            for (rank, line) in block.lines(index == self.selected, theme).into_iter().enumerate() {
                let height = wrapped(line.clone()).line_count(width);
                paragraphs.push(Paragraph { block: index, is_heading: rank == 0, line, top, height });
                top += height;
            }
        }
        paragraphs
    }

    /// Returns whether some of it is out of view.
    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) -> bool {
        let mut area = area.inner(ratatui::layout::Margin::new(1, 0));
        canvas.paragraph(&mut area, Line::styled(text::visible(&self.headline).into_owned(), Style::new().bold()), 3);
        let Some(width) = area.width.checked_sub(GUTTER).filter(|width| *width > 0) else { return false };
        let paragraphs = self.lay_out(width, canvas.theme);
        let room = usize::from(area.height);
        let end_of = |paragraph: &Paragraph| paragraph.top + paragraph.height;
        let length = paragraphs.last().map_or(0, end_of);
        let own = paragraphs.iter().filter(|paragraph| paragraph.block == self.selected).collect_vec();
        if let Some((first, last)) = own.first().zip(own.last()) {
            self.top = self.top.min(length.saturating_sub(room)).max(end_of(last).saturating_sub(room)).min(first.top);
        }
        if self.selected == 0 && own.last().is_some_and(|last| end_of(last) <= room) {
            self.top = 0;
        }

        for paragraph in paragraphs.iter().filter(|it| end_of(it) > self.top && it.top < self.top + room) {
            let hidden = self.top.saturating_sub(paragraph.top);
            let y = area.y + paragraph.top.saturating_sub(self.top) as u16;
            let place = Rect { y, height: (paragraph.height - hidden).min(room) as u16, ..area }.intersection(area);
            canvas.frame.render_widget(
                wrapped(paragraph.line.clone()).scroll((hidden as u16, 0)),
                Rect { x: area.x + GUTTER, width, ..place },
            );
            canvas.target(place, Target::Row(None, paragraph.block));
            if paragraph.is_heading && hidden == 0 {
                let marker = if paragraph.block == self.selected { '▸' } else { ' ' };
                let number = self.blocks[paragraph.block].number.map(|number| format!("{number}.")).unwrap_or_default();
                canvas.line(
                    Rect { width: GUTTER, ..place },
                    Line::styled(format!("{marker} {number}"), canvas.theme.accent()),
                );
            }
        }
        length > room
    }
}
