//! Random writes to one table, and random ways for the service to report them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use dvdelta::demo::{CUSTOMERS, Conflict, Controls, NumberForm, Quirks, Request, TokenStamp};
use fastrand::Rng;

use crate::support::{Rig, Start};

/// A table, and three of its columns: a text, a number, and one that is not fetched.
#[derive(Clone, Copy)]
pub struct Subject {
    pub table: &'static str,
    pub columns: [&'static str; 3],
}

const SUBJECTS: [Subject; 3] = [
    Subject { table: "account", columns: ["fax", "creditlimit", "numberofemployees"] },
    Subject { table: CUSTOMERS, columns: ["mserp_salesmemo", "mserp_creditlimit", "mserp_onholdstatus"] },
    Subject { table: "cr1_sensorreading", columns: ["cr1_unit", "cr1_value", "ttlinseconds"] },
];
/// Few, so that a value often returns to what it was.
const TEXTS: [&str; 6] = ["null", r#""""#, r#""a""#, r#""A""#, r#""a ""#, r#""Zoë \"😀\"\n""#];
const NUMBERS: [&str; 6] = ["null", "0", "1.5", "1.50", "9007199254740992", "9007199254740993"];

pub struct Writer {
    pub random: Rng,
    pub subject: Subject,
    pub page_size: u32,
    /// The rows that were written or deleted, until a test clears it.
    pub written: BTreeSet<String>,
    deleted: Vec<String>,
}

impl Writer {
    /// Every fourth table is large enough for its index to split.
    pub fn new(seed: u64, rig: &Rig) -> Self {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let subject = SUBJECTS[seed as usize % 3];
        let page_size = if seed.is_multiple_of(4) {
            rig.service.add_rows(subject.table, random.usize(130..500));
            random.u32(40..200)
        } else {
            random.u32(2..12)
        };
        Self { random, subject, page_size, written: BTreeSet::new(), deleted: Vec::new() }
    }

    pub fn start<'a>(&self, subject: &'a Subject) -> Start<'a> {
        Start::new(subject.table, &subject.columns[..2]).pages_of(self.page_size)
    }

    pub fn write(&mut self, service: &Controls, count: usize) {
        let Subject { table, columns } = self.subject;
        for _ in 0..count {
            let random = &mut self.random;
            let ids = service.ids(table);
            // Half the writes go to a few rows, so that they meet.
            let among = if random.bool() { ids.len().min(4) } else { ids.len() };
            let id = random.choice(&ids[..among]).cloned().unwrap_or_default();
            let values = [TEXTS[random.usize(..6)], NUMBERS[random.usize(..6)], ["1", "2"][random.usize(..2)]];
            let column = random.usize(..3);
            let written = match if ids.is_empty() { 0 } else { random.u8(..10) } {
                0 => service.add_rows(table, 1).remove(0),
                1 => {
                    let twin = id.split_once('/').map(|(guid, _)| format!("{guid}/{}", random.u8(..2)));
                    let again = twin.filter(|_| random.bool()).or_else(|| self.deleted.pop());
                    let Some(again) = again.filter(|id| !ids.contains(id)) else { continue };
                    service.create_with_id(table, &again, &[(columns[column], values[column])])
                }
                2 | 3 => {
                    service.delete(table, &id);
                    self.deleted.push(id.clone());
                    id
                }
                4 => {
                    service.touch(table, &id);
                    id
                }
                _ => {
                    service.update(table, &id, &[(columns[column], values[column])]);
                    id
                }
            };
            self.written.insert(written);
        }
    }

    /// Writes before some of the coming requests for rows: those that `is_due`, up to a dozen.
    pub fn write_between(
        writer: &Arc<Mutex<Self>>,
        service: &Controls,
        mut is_due: impl FnMut(&Request) -> bool + Send + 'static,
    ) {
        let writer = Arc::clone(writer);
        let mut left = 12;
        service.on_request(move |service, request| {
            let mut writer = writer.lock().unwrap();
            if request.table.is_some() && is_due(request) && left > 0 && writer.random.bool() {
                left -= 1;
                writer.write(service, 2);
            }
        });
    }

    pub fn quirks(&mut self) -> Quirks {
        use NumberForm::*;
        let random = &mut self.random;
        let mut sometimes = || random.u8(..3) == 0;
        Quirks {
            nulls_absent_in_deltas: sometimes(),
            no_annotations: sometimes(),
            upper_case_guids: sometimes(),
            unicode_escapes: sometimes(),
            etag_on_operations_rows: sometimes(),
            elastic_deletions_have_partition: sometimes(),
            links_after_value: sometimes(),
            empty_delta_without_link: sometimes(),
            empty_delta_without_value: sometimes(),
            repeats_within_pages: sometimes(),
            repeats_across_pages: sometimes(),
            empty_pages: sometimes(),
            deletions_in_baseline: sometimes(),
            tracking_needed_on_next_links: sometimes(),
            token_stamp: if sometimes() { TokenStamp::End } else { TokenStamp::Start },
            row_and_deletion: [None, Some(Conflict::RowFirst), Some(Conflict::DeletionFirst)][random.usize(..3)],
            number_form: [AsWritten, Trimmed, Padded, Exponent][random.usize(..4)],
            max_page_size: Some(random.usize(1..=self.page_size as usize).max(self.page_size as usize / 3)),
            ..Quirks::default()
        }
    }
}
