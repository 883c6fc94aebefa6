//! What is compared with what: the user's options, and the pairs of columns that follow from them.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::comparer::{guid, has_labels};
use super::target::{Names, is_annotation, simplified};
use super::{DateOrder, DecimalMark, ReconcileError, Result, Target};
use crate::model::names::{self, split_list};
use crate::model::{Cell, Column, ColumnType, Layout, Row, Value};

/// How many rows are looked at to suggest a key.
const SAMPLE_ROWS: usize = 1000;
/// What differs between two environments even where the same data was entered in both.
const RECORD_KEEPING: [&str; 11] = [
    "createdon",
    "createdby",
    "createdonbehalfby",
    "overriddencreatedon",
    "importsequencenumber",
    "mserp_createddatetime",
    "mserp_createdby",
    "mserp_modifieddatetime",
    "mserp_modifiedby",
    "mserp_recid",
    "mserp_recversion",
];

/// Lists of columns are as the user typed them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `None` for the primary key.
    pub key: Option<String>,
    pub map: Vec<Mapping>,
    pub ignore: Vec<String>,
    /// Columns whose differences are listed even if they are in nearly every row.
    pub compare: Vec<String>,
    /// Of the times that name none. `None` for UTC.
    pub zone: Option<String>,
    pub dates: Option<DateOrder>,
    pub decimal: Option<DecimalMark>,
    pub sheet: Option<String>,
}

/// A heading of the target's, and the name of the table's column that it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub theirs: String,
    pub ours: String,
}

impl Mapping {
    /// Reads `theirs=ours,theirs=ours`.
    pub fn parse_list(list: &str) -> Result<Vec<Self>> {
        let pairs = list.split([',', ';', '\n']).filter(|pair| !pair.trim().is_empty());
        // PowerShell passes `a=b,c=d` to a program as `a=b c=d`.
        let pairs = pairs.flat_map(|pair| match pair.matches('=').count() {
            2.. => after_each_column(pair),
            _ => vec![pair],
        });
        let mapping = |pair: &str| {
            let (theirs, ours) = pair.split_once('=').ok_or_else(|| ReconcileError::NotAPair(pair.to_owned()))?;
            Ok(Self { theirs: names::tidy(theirs).to_owned(), ours: names::tidy(ours).to_owned() })
        };
        pairs.map(mapping).collect()
    }
}

impl Options {
    pub fn time_zone(&self) -> Result<TimeZone> {
        match self.zone.as_deref().map(names::tidy) {
            None | Some("") => Ok(TimeZone::UTC),
            Some(name) if name.eq_ignore_ascii_case("local") => Ok(TimeZone::system()),
            Some(name) => jiff::fmt::temporal::DateTimeParser::new()
                .parse_time_zone(name)
                .map_err(|_| ReconcileError::UnknownZone(name.to_owned())),
        }
    }
}

/// One of the table's columns, and the target's that holds the same.
#[derive(Clone, Debug)]
pub struct Pair {
    pub column: Column,
    /// In the layout. `None` for the primary key.
    pub position: Option<usize>,
    /// In the target's header.
    pub target: usize,
    /// Where the target has the value's label.
    pub(super) label: Option<usize>,
    /// The user asked for its differences.
    pub(super) is_confirmed: bool,
}

impl Pair {
    pub fn cell_in<'a>(&self, row: Row<'a>) -> Cell<'a> {
        let id = || Cell { value: Value::from_json(row.id()), ..Cell::default() };
        self.position.map_or_else(id, |position| row.cell(position))
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// Empty where the target lacks the primary key and no other was named.
    pub key: Vec<Pair>,
    /// In the order of the layout.
    pub compared: Vec<Pair>,
    /// Matched, but ignored by the user or meaningless between two environments.
    pub left_out: Vec<Pair>,
    pub(super) zone: TimeZone,
    pub(super) dates: Option<DateOrder>,
    pub(super) decimal: Option<DecimalMark>,
}

impl Plan {
    pub fn new(layout: &Layout, target: &Target, options: &Options) -> Result<Self> {
        let columns = Self::columns(layout);
        let mut pairs = match_columns(layout, &columns, target, options)?;
        let named = |list: &String| named_columns(&columns, &pairs, target, list);
        let all_named = |lists: &[String]| lists.iter().map(named).flatten_ok().try_collect::<_, Vec<_>, _>();
        let ignored = all_named(&options.ignore)?;
        let confirmed = all_named(&options.compare)?;
        let key_names = match options.key.as_ref().map(named).transpose()?.filter(|names| !names.is_empty()) {
            Some(names) => names.into_iter().unique().collect(),
            None if pairs.iter().any(|pair| pair.position.is_none()) => {
                let partition = layout.partition_column().filter(|at| pairs.iter().any(|it| it.position == Some(*at)));
                let partition = partition.map(|position| layout.columns[position].logical_name.clone());
                std::iter::once(layout.table.key.clone()).chain(partition).collect()
            }
            None => Vec::new(),
        };
        let is_across_environments = !target.is_file() && !key_names.contains(&layout.table.key);
        for pair in &mut pairs {
            pair.is_confirmed = confirmed.contains(&pair.column.logical_name);
            if is_across_environments && pair.column.kind == ColumnType::Lookup {
                pair.target = pair.label.take().unwrap_or(pair.target);
            }
        }
        let mut take = |name: String| match pairs.iter().position(|pair| pair.column.logical_name == name) {
            Some(index) => Ok(pairs.remove(index)),
            None => Err(ReconcileError::KeyNotInTarget(name)),
        };
        let key = key_names.into_iter().map(&mut take).try_collect()?;
        let (left_out, compared) = pairs.into_iter().partition(|pair| {
            let is_meaningless = is_across_environments && is_particular_to_an_environment(&pair.column);
            ignored.contains(&pair.column.logical_name) || (is_meaningless && !pair.is_confirmed)
        });
        Ok(Self { key, compared, left_out, zone: options.time_zone()?, dates: options.dates, decimal: options.decimal })
    }

    /// The primary key, then the layout's columns.
    pub fn columns(layout: &Layout) -> Vec<Column> {
        let key = &layout.table.key;
        let id = Column {
            logical_name: key.clone(),
            schema_name: key.clone(),
            display_name: "Id".to_owned(),
            property: key.clone(),
            kind: ColumnType::Guid,
            computed: None,
            secured: false,
            choices: Vec::new(),
            dropped: false,
        };
        std::iter::once(id).chain(layout.columns.iter().cloned()).collect()
    }

    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.key.iter().chain(&self.compared).chain(&self.left_out)
    }

    /// The target's columns that match none of the table's.
    pub fn unmatched(&self, target: &Target) -> Vec<usize> {
        let matched: HashSet<&str> = self.pairs().filter_map(|it| target.header[it.target].split('@').next()).collect();
        let is_used = |index: usize| self.pairs().any(|pair| pair.target == index || pair.label == Some(index));
        let is_unmatched = |index: &usize| {
            let name = &target.header[*index];
            // Across environments a lookup is matched by its label's column, which speaks for both.
            let is_spoken_for = !target.is_file() && matched.contains(name.as_str());
            !name.is_empty() && !is_annotation(name) && !is_used(*index) && !is_spoken_for
        };
        (0..target.header.len()).filter(is_unmatched).collect()
    }

    /// A business key whose values are all filled and different in the target's first rows, as `--key` takes it.
    pub fn suggest_key(&self, target: &Target) -> Result<Option<String>> {
        let company = self.pairs().find(|pair| pair.column.is_company());
        let is_candidate = |pair: &&Pair| pair.column.kind == ColumnType::Text && !pair.column.is_company();
        let hints = ["number", "account", "code", "key", "id", "name"];
        let likelihood =
            |pair: &&Pair| hints.iter().position(|hint| pair.column.logical_name.contains(hint)).unwrap_or(hints.len());
        let mut reader = target.spool.reader();
        'candidates: for candidate in self.pairs().filter(is_candidate).sorted_by_key(likelihood) {
            let parts = company.into_iter().chain([candidate]).collect_vec();
            let mut seen = HashSet::new();
            for row in 0..target.rows().min(SAMPLE_ROWS) {
                let record = reader.get(row)?;
                let values: Option<Vec<_>> =
                    parts.iter().map(|it| record.cell(it.target).filled().map(str::to_lowercase)).collect();
                seen.extend(values);
                // A target that is worth reconciling may have a few rows twice.
                if row + 1 - seen.len() > 2 + row / 20 {
                    continue 'candidates;
                }
            }
            return Ok(Some(parts.iter().map(|pair| &pair.column.logical_name).join(",")));
        }
        Ok(None)
    }
}

/// Each of `columns` with the heading that is mapped to it, else the one that names it best.
fn match_columns(layout: &Layout, columns: &[Column], target: &Target, options: &Options) -> Result<Vec<Pair>> {
    let mut headings: Vec<Option<usize>> = vec![None; columns.len()];
    for Mapping { theirs, ours } in &options.map {
        let heading = find_heading(target, theirs)
            .ok_or_else(|| ReconcileError::NotInTarget { name: theirs.to_owned(), header: target.header_in_words() })?;
        let column = names::find(columns, ours)?;
        let index = columns.iter().position(|other| other.property == column.property).unwrap_or_default();
        if headings[index].replace(heading).is_some_and(|earlier| earlier != heading) {
            return Err(ReconcileError::MappedTwice(column.logical_name.clone()));
        }
    }
    let names = Names::new(layout, options);
    let unmapped = (0..target.header.len()).filter(|heading| !headings.contains(&Some(*heading)));
    let found = unmapped.filter_map(|heading| Some((names.find(&target.header[heading])?, heading))).sorted();
    // A staging table often has an `Id` of its own, which is a running number.
    let is_own_id = |heading: usize| {
        simplified(&target.header[heading]) == "id"
            && target.examples[heading].as_ref().is_some_and(|it| guid(it).is_none())
    };
    for ((_, position), heading) in found.filter(|((_, position), heading)| position.is_some() || !is_own_id(*heading))
    {
        headings[position.map_or(0, |position| position + 1)].get_or_insert(heading);
    }
    let pair = |(index, column): (usize, &Column)| {
        let heading = headings[index].filter(|_| !column.dropped)?;
        let suffixes = ["@label", "@OData.Community.Display.V1.FormattedValue", "name"];
        let is_label =
            |name: &String| name.strip_prefix(&target.header[heading]).is_some_and(|it| suffixes.contains(&it));
        let label = target.header.iter().position(is_label).filter(|_| has_labels(column.kind));
        let position = index.checked_sub(1);
        Some(Pair { column: column.clone(), position, target: heading, label, is_confirmed: false })
    };
    Ok(columns.iter().enumerate().filter_map(pair).collect())
}

/// Cuts `Acc Id=accountid Cust Name=name` after the word that follows each `=`.
fn after_each_column(mut rest: &str) -> Vec<&str> {
    let mut pairs = Vec::new();
    while !rest.trim().is_empty() {
        let equals = rest.find('=').unwrap_or(rest.len());
        let (pair, after) = rest.split_at(rest[equals..].find(' ').map_or(rest.len(), |length| equals + length));
        pairs.push(pair);
        rest = after;
    }
    pairs
}

fn find_heading(target: &Target, name: &str) -> Option<usize> {
    let exact = target.header.iter().position(|heading| heading == name);
    exact.or_else(|| target.header.iter().position(|heading| simplified(heading) == simplified(name)))
}

/// The logical names of a typed list, in which a column may also go by its heading in the target.
fn named_columns(columns: &[Column], pairs: &[Pair], target: &Target, list: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for name in split_list(list) {
        let by_heading = || pairs.iter().find(|pair| Some(pair.target) == find_heading(target, &name));
        match names::find_columns(columns, &name) {
            Ok(named) => found.extend(named.into_iter().map(|column| column.logical_name.clone())),
            Err(error) => found.push(by_heading().ok_or(error)?.column.logical_name.clone()),
        }
    }
    Ok(found)
}

fn is_particular_to_an_environment(column: &Column) -> bool {
    matches!(column.kind, ColumnType::Guid | ColumnType::File)
        || column.is_bookkeeping()
        || RECORD_KEEPING.contains(&column.logical_name.as_str())
}
