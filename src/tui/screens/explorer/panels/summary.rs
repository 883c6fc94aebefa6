//! The lines above the rows: how many there are of each kind, and how they spread over time.

use itertools::Itertools;
use jiff::Timestamp;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::model::{Counts, Kind, text};
use crate::query::{Histogram, Times};
use crate::session::Session;
use crate::tui::kit::{Canvas, Latest, Pane, Target, Ui};
use crate::tui::screens::explorer::current::Current;
use crate::tui::screens::explorer::selection::clock;

pub const HISTOGRAM: Pane = Pane("histogram");
const LEVELS: [&str; 7] = ["▂", "▃", "▄", "▅", "▆", "▇", "█"];
const NOT_WATCHED: &str = "░";

#[derive(Default)]
pub struct Summary {
    counts: Counts,
    has_histogram: bool,
    /// With the number of the rows that they are for.
    times: Option<(u64, Times)>,
    histogram: Option<Histogram>,
    drawn_width: u16,
    load: Latest<u64, Times>,
}

impl Summary {
    pub fn update(&mut self, ui: &Ui, current: Current<'_>) {
        let rows = current.list.rows();
        if let Some((serial, rows)) = rows {
            self.counts = rows.timeline.counts();
            self.has_histogram = current.selection.period.spans_time() && self.counts.total() > 0;
            if self.times.take_if(|(made_for, _)| *made_for != serial).is_some() {
                self.histogram = None;
            }
        }
        let serial = rows.filter(|_| self.has_histogram).map(|(serial, _)| serial);
        let timeline = rows.map(|(_, rows)| rows.timeline.clone());
        let path = current.session.workspace.file().path.clone();
        let read = move |cancel: &_| {
            let times = timeline.map(|timeline| timeline.times(&Session::open(&path)?, cancel));
            Ok(times.transpose()?.unwrap_or_default())
        };
        if let Some(times) = self.load.request(ui, serial, read) {
            self.times = serial.map(|serial| (serial, times));
            self.histogram = None;
        }
    }

    pub fn height(&self) -> u16 {
        u16::from(self.counts.total() > 0) + u16::from(self.has_histogram)
    }

    pub fn unchanged_share(&self) -> Option<String> {
        (self.counts.unchanged > 0).then(|| format!("{}% unchanged", self.counts.percent_unchanged()))
    }

    pub fn can_jump(&self) -> bool {
        self.histogram.is_some()
    }

    /// The first row of a bar.
    pub fn row_at(&self, bar: usize) -> Option<usize> {
        self.histogram.as_ref()?.buckets.get(bar)?.first
    }

    /// The first row of the next bar that has any, after or before the one for `time`.
    pub fn row_beside(&self, time: Timestamp, later: bool) -> Option<usize> {
        let histogram = self.histogram.as_ref()?;
        let (before, from_here) = histogram.buckets.split_at(bar_of(histogram, time));
        if later {
            from_here.iter().skip(1).find_map(|it| it.first)
        } else {
            before.iter().rev().find_map(|it| it.first)
        }
    }

    /// Takes its lines off the top of `area`. `selected` is the selected row's time.
    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: &mut Rect, selected: Option<Timestamp>) {
        if self.counts.total() > 0 {
            self.draw_kinds(canvas, Canvas::take_line(area).inner(Margin::new(2, 0)));
        }
        if self.has_histogram {
            self.draw_histogram(canvas, Canvas::take_line(area).inner(Margin::new(2, 0)), selected);
        }
    }

    /// The words explain the marks in the rows, and go only where they do not fit.
    fn draw_kinds(&self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let line = |with_words: bool, gap: &'static str| {
            let present = Kind::ALL.into_iter().filter(|kind| self.counts[*kind] > 0).map(|kind| {
                let word = if with_words { format!(" {}", kind.word()) } else { String::new() };
                Span::styled(format!("{}{}{word}", kind.mark(), text::grouped(self.counts[kind])), theme.kind(kind))
            });
            Line::from_iter(Itertools::intersperse(present, Span::raw(gap)))
        };
        let fitting = [line(true, "   "), line(true, " ")].into_iter().find(|line| line.width() <= area.width.into());
        canvas.line(area, fitting.unwrap_or_else(|| line(false, "  ")));
    }

    fn draw_histogram(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect, selected: Option<Timestamp>) {
        let theme = canvas.theme;
        let Some((_, times)) = &self.times else { return };
        let zone = canvas.zone;
        let labels = |histogram: &Histogram| {
            let time = |time| clock(time, zone, "%H:%M");
            let has_gap = histogram.buckets.iter().any(|bucket| !bucket.watched);
            let legend =
                if has_gap && area.width >= 80 { format!("  {NOT_WATCHED} not watched") } else { String::new() };
            [format!("{} ", time(histogram.start)), format!(" {}{legend}", time(histogram.end))]
                .map(|it| Span::styled(it, theme.muted()))
        };
        if std::mem::replace(&mut self.drawn_width, area.width) != area.width {
            self.histogram = None;
        }
        let histogram = &*self.histogram.get_or_insert_with(|| {
            let taken = labels(&times.histogram(area.width.into())).iter().map(Span::width).sum();
            times.histogram(usize::from(area.width).saturating_sub(taken))
        });
        let [start, end] = labels(histogram);
        let highest = histogram.buckets.iter().map(|bucket| bucket.count).max().unwrap_or(0);
        let here = selected.map(|time| bar_of(histogram, time));
        let bars = histogram.buckets.iter().enumerate().map(|(index, bucket)| {
            let style = if here == Some(index) { theme.accent().underlined() } else { Style::new() };
            match bucket.count {
                _ if !bucket.watched => Span::styled(NOT_WATCHED, theme.warning().patch(style)),
                0 => Span::styled("▁", theme.muted()),
                count => Span::styled(LEVELS[(count * LEVELS.len() as u64).div_ceil(highest) as usize - 1], style),
            }
        });
        let left = area.x + start.width() as u16;
        canvas.line(area, Line::from_iter(std::iter::once(start).chain(bars).chain([end])));
        for (index, x) in (left..).take(histogram.buckets.len()).enumerate() {
            canvas.target(Rect { x, width: 1, ..area }, Target::Row(Some(HISTOGRAM), index));
        }
    }
}

fn bar_of(histogram: &Histogram, time: Timestamp) -> usize {
    histogram.buckets.partition_point(|bucket| bucket.start <= time).saturating_sub(1)
}
