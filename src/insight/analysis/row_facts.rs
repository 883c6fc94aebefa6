//! The facts about each change that take its row to tell: who wrote it, and when.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use itertools::Itertools;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::window::{Context, Window};
use crate::insight::Private;
use crate::model::causes::Causes;
use crate::model::{Cell, Stamps, User, Version};
use crate::session::{Result, Session, SessionError};

/// Who made a write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Writer {
    /// The row's `modifiedby`.
    pub user: User,
    /// Its `modifiedonbehalfby`, who is the real caller under impersonation.
    pub caller: Option<User>,
}

impl Writer {
    pub fn name(&self) -> Private {
        Private::new("User", &self.user.label())
    }

    pub fn caller_name(&self) -> Option<Private> {
        self.caller.as_ref().map(|caller| Private::new("User", &caller.label()))
    }

    /// Whether the real caller is known not to be a person. Dataverse starts an application user's name with `#`.
    pub fn is_application(&self, causes: &Causes) -> bool {
        let User { id, name } = self.caller.as_ref().unwrap_or(&self.user);
        causes.application_users.contains(id)
            || name.as_deref().is_some_and(|name| name.starts_with("# ") || name == "SYSTEM")
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RowFact {
    /// An index into [`RowFacts::writers`].
    pub writer: Option<u32>,
    /// The row's `modifiedon`, in seconds.
    pub modified: Option<i64>,
    /// Whether that is the time of this change.
    pub is_stamped: bool,
}

#[derive(Default)]
pub struct RowFacts {
    /// One for each place in the window.
    pub facts: Vec<RowFact>,
    pub writers: Vec<Writer>,
    /// In order of version, for the changes that have a writer. Columns that the platform sets are left out.
    pub new_values: Vec<NewValue>,
}

/// What a write put into one column.
#[derive(Clone, Copy)]
pub struct NewValue {
    pub version: Version,
    pub column: u32,
    /// A hash, which is enough to see a value return.
    pub value: u32,
}

impl RowFacts {
    pub fn read(context: &mut Context<'_>, window: &Window<'_>) -> Result<Self> {
        let cancel = context.cancel;
        let parts = context
            .halves
            .read(window.versions.clone(), |session, part| Self::read_part(session, window, part, cancel))?;
        let mut all = Self::default();
        let mut numbers = HashMap::default();
        for part in parts {
            let mut number_of = |writer: Writer| {
                *numbers.entry(writer.clone()).or_insert_with(|| {
                    all.writers.push(writer);
                    all.writers.len() as u32 - 1
                })
            };
            let renumbered: Vec<_> = part.writers.into_iter().map(&mut number_of).collect();
            let renumber =
                |fact: RowFact| RowFact { writer: fact.writer.map(|number| renumbered[number as usize]), ..fact };
            all.new_values.extend(part.new_values);
            all.facts.extend(part.facts.into_iter().map(renumber));
        }
        Ok(all)
    }

    fn read_part(
        session: &Session,
        window: &Window<'_>,
        part: Range<Version>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let tracker = &window.history.tracker;
        let stamps = Stamps::of(&tracker.layout);
        let caller_column = tracker.layout.position("modifiedonbehalfby");
        let mut read =
            Self { facts: vec![RowFact::default(); part.end.index() - part.start.index()], ..Self::default() };
        if stamps.on.is_none() && stamps.by.is_none() {
            return Ok(read);
        }
        let columns = tracker.layout.columns.iter();
        let own_columns =
            columns.positions(|column| !column.is_bookkeeping() && column.computed.is_none()).collect_vec();
        let mut written = Vec::new();
        let mut numbers = HashMap::<u64, Option<u32>>::default();
        session.for_each_row(
            tracker.id,
            &part,
            |_| true,
            |version, row| {
                if version.0.is_multiple_of(4096) && cancel.is_cancelled() {
                    return Err(SessionError::Cancelled);
                }
                let Some(verdict) = window.verdicts.get(version) else { return Ok(()) };
                let kind = verdict.kind(&tracker.compared);
                let written_at = stamps.written_at(row, kind, |column| verdict.differs_in(column));
                let writer = stamps
                    .writer(row, kind, |column| verdict.differs_in(column))
                    .filter(|_| verdict.is_change())
                    .and_then(|by| {
                        let caller = caller_column
                            .map(|column| row.cell(column))
                            .filter(|caller| caller.value != by.value)
                            .unwrap_or_default();
                        let key = FixedState::default().hash_one((by.value, by.label, caller.value));
                        *numbers.entry(key).or_insert_with(|| {
                            read.writers.push(Writer { user: user_in(by)?, caller: user_in(caller) });
                            Some(read.writers.len() as u32 - 1)
                        })
                    });
                if writer.is_some() && verdict.differs_anywhere() {
                    written.clear();
                    written.extend(own_columns.iter().copied().filter(|column| verdict.differs_in(*column)));
                    read.new_values.extend(written.iter().zip(row.cells_at(written.iter().copied())).map(
                        |(column, cell)| NewValue {
                            version,
                            column: *column as u32,
                            value: FixedState::default().hash_one(cell.value) as u32,
                        },
                    ));
                }
                let modified = written_at.or_else(|| stamps.time(row)).map(Timestamp::as_second);
                read.facts[version.index() - part.start.index()] =
                    RowFact { writer, modified, is_stamped: written_at.is_some() };
                Ok(())
            },
        )?;
        Ok(read)
    }
}

fn user_in(cell: Cell<'_>) -> Option<User> {
    Some(User { id: Uuid::try_parse(&cell.value.text()?).ok()?, name: cell.label.text().map(Into::into) })
}

/// The newest `modifiedon` that was stored before the window, in seconds.
pub fn newest_before(context: &mut Context<'_>, window: &Window<'_>) -> Result<Option<i64>> {
    let tracker = &window.history.tracker;
    let stamps = Stamps::of(&tracker.layout);
    let parts = context.halves.read(Version::FIRST..window.versions.start, |session, part| {
        let mut newest = None;
        session.for_each_row(
            tracker.id,
            &part,
            |_| true,
            |_, row| {
                newest = newest.max(stamps.time(row));
                Ok::<_, SessionError>(())
            },
        )?;
        Ok(newest)
    })?;
    Ok(parts.into_iter().flatten().max().map(Timestamp::as_second))
}
