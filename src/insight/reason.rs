//! Putting in words why an unchanged row came back, from the best evidence there is.

use itertools::Itertools;

use super::{Cascade, Mask};
use crate::model::Stamps;
use crate::model::text::few;
use crate::model::{Change, Column, Detail, Event, Layout, Row, text};

const FETCH_ALL: &str = "To see whether another column sends it, fetch every column as ignored.";

/// Each form of words is made only when it is asked for, since an export needs one of them for a million rows.
#[derive(Clone, Debug)]
pub struct Reason<'a> {
    pub(super) layout: &'a Layout,
    /// Columns that the table gained after a start with every column.
    pub(super) new_columns: &'a [Column],
    pub(super) change: &'a Change,
    pub(super) row: Row<'a>,
    /// The imported messages that wrote the row, oldest first.
    pub(super) messages: Vec<Event>,
    pub(super) cascade: Option<&'a Cascade>,
}

/// The evidence that makes the headline.
enum Cause<'a> {
    AlreadyRead,
    IgnoredColumns,
    Message(&'a Event),
    Cascade(&'a Cascade),
    Written,
    NewVersion,
    SameVersion,
    Unknown,
}

impl Reason<'_> {
    pub fn short(&self) -> String {
        self.short_through(&Mask::off())
    }

    pub fn short_through(&self, mask: &Mask) -> String {
        match self.cause() {
            Cause::AlreadyRead => format!("already read by {}", self.reader()),
            Cause::IgnoredColumns => format!("ignored: {}", few(&self.ignored().collect_vec())),
            Cause::Message(last) => self.messages_in_short(last, mask),
            Cause::Cascade(cascade) => cascade.short(mask),
            Cause::Written | Cause::NewVersion if !self.new_columns.is_empty() => {
                format!("written{}; perhaps the new column {}", self.by_writer(mask), self.new_column_names())
            }
            Cause::Written => format!("written{}; no other difference", self.by_writer(mask)),
            Cause::NewVersion => "newer version, no visible difference".to_owned(),
            Cause::SameVersion => "same version sent again".to_owned(),
            Cause::Unknown => "cause unknown, no fetched column differs".to_owned(),
        }
    }

    /// Shorter still, where there is such a form.
    pub fn brief(&self) -> Option<String> {
        if let Cause::Cascade(cascade) = self.cause() { Some(cascade.brief()) } else { None }
    }

    pub fn sentence(&self) -> String {
        let sentence = match self.cause() {
            Cause::AlreadyRead => format!(
                "This is likely a write that {} already read: that read was newer than the saved delta link.",
                self.reader()
            ),
            Cause::IgnoredColumns | Cause::Message(_) | Cause::Cascade(_) => self.all_evidence(),
            Cause::Written => format!(
                "{} No other fetched column differs, so it may have been saved with the same values.",
                self.all_evidence()
            ),
            Cause::NewVersion => "The row has a newer version, and no fetched column differs. It was saved with the \
                                  same values, changed and changed back, or changed where dvdelta does not look."
                .to_owned(),
            Cause::SameVersion => "The service sent the version that the snapshot already holds: its etag and every \
                                   fetched column are the same."
                .to_owned(),
            Cause::Unknown => {
                "No fetched column differs, and the row has no etag to say whether it was written.".to_owned()
            }
        };
        match self.suggests_all_columns() {
            true if self.new_columns.is_empty() => format!("{sentence} {FETCH_ALL}"),
            true => format!(
                "{sentence} The table has gained {}, which is not fetched. {FETCH_ALL}",
                self.new_column_names()
            ),
            false => sentence,
        }
    }

    fn new_column_names(&self) -> String {
        few(&self.new_columns.iter().map(|column| column.display_name.as_str()).collect_vec())
    }

    /// Whether fetching every column as ignored is the step that would tell more.
    pub fn suggests_all_columns(&self) -> bool {
        matches!(self.cause(), Cause::Written | Cause::NewVersion | Cause::Unknown)
    }

    fn cause(&self) -> Cause<'_> {
        match (self.messages.last(), self.cascade, self.change.detail) {
            _ if self.change.already_read => Cause::AlreadyRead,
            _ if self.ignored().next().is_some() => Cause::IgnoredColumns,
            // A write alone does not say what was written, so a message or a cascade makes the better headline.
            (Some(last), ..) => Cause::Message(last),
            (_, Some(cascade), _) => Cause::Cascade(cascade),
            _ if self.bookkeeping().next().is_some() => Cause::Written,
            (.., Some(Detail::NewVersion)) => Cause::NewVersion,
            (.., Some(Detail::SameVersion)) => Cause::SameVersion,
            _ => Cause::Unknown,
        }
    }

    fn all_evidence(&self) -> String {
        let mask = Mask::off();
        let ignored = self.ignored().collect_vec();
        let bookkeeping = self.bookkeeping().join(", ");
        let verb = if ignored.len() == 1 { "column differs" } else { "columns differ" };
        let sentences = [
            (!ignored.is_empty()).then(|| format!("Ignored {verb}: {}.", ignored.join(", "))),
            (!bookkeeping.is_empty()).then(|| format!("The row was written{} ({bookkeeping}).", self.by_writer(&mask))),
            self.messages.last().map(|last| self.messages_in_a_sentence(last)),
            self.cascade.map(|cascade| cascade.sentence(&mask)),
        ];
        sentences.into_iter().flatten().join(" ")
    }

    /// The names of the columns that differ, other than those that every write moves.
    fn ignored(&self) -> impl Iterator<Item = &str> {
        self.differing(false)
    }

    fn bookkeeping(&self) -> impl Iterator<Item = &str> {
        self.differing(true)
    }

    fn differing(&self, is_bookkeeping: bool) -> impl Iterator<Item = &str> {
        let columns = self.change.differing.iter().filter_map(|position| self.layout.columns.get(position));
        columns.filter(move |column| column.is_bookkeeping() == is_bookkeeping).map(|column| &*column.display_name)
    }

    /// " by Dana Ruiz", or nothing.
    fn by_writer(&self, mask: &Mask) -> String {
        let stamps = Stamps::of(self.layout);
        let writer = stamps.moved(|column| self.change.differing.contains(column)).then(|| stamps.user(self.row));
        writer.flatten().map(|user| format!(" by {}", mask.text("User", &user.label()))).unwrap_or_default()
    }

    fn reader(&self) -> String {
        match self.change.before_fetch {
            Some(0) => "the baseline".to_owned(),
            Some(number) => format!("fetch {number}"),
            None => "an earlier fetch".to_owned(),
        }
    }

    fn messages_in_short(&self, last: &Event, mask: &Mask) -> String {
        let layout = self.layout;
        let name = |name| layout.position(name).map_or(name, |position| layout.columns[position].display_name.as_str());
        let written = self.messages.iter().flat_map(|event| event.written(layout)).unique().map(name).collect_vec();
        let by = last
            .user
            .as_ref()
            .and_then(|user| user.name.as_ref())
            .map(|name| format!(" by {}", mask.text("User", name)));
        let what = if written.is_empty() { last.message.clone() } else { format!("{} written", few(&written)) };
        format!("message: {what}{}", by.unwrap_or_default())
    }

    fn messages_in_a_sentence(&self, last: &Event) -> String {
        let which = match self.messages.len() {
            1 => "An imported message".to_owned(),
            several => format!("The last of {}", text::count(several as u64, "imported message")),
        };
        format!("{which} since the fetch before, at {:.0}: {}.", last.at, last.in_words(self.layout))
    }
}
