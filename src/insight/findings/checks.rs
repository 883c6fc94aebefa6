//! Findings that something is wrong with the feed itself. They come before those about its volume.

use itertools::Itertools;

use super::{Finding, Wording, filters};
use crate::filter::Condition;
use crate::model::causes::Period;
use crate::model::text::count;

const NAMED: usize = 3;

impl Wording<'_> {
    /// At most two.
    pub(super) fn failed_checks(self) -> Vec<Finding> {
        self.missed_by_the_feed().into_iter().chain(self.messages_disagree()).collect()
    }

    fn missed_by_the_feed(self) -> Option<Finding> {
        let missed = &self.insights.missed_by_feed;
        let changes = missed.iter().map(|entry| entry.changes).sum();
        let each = missed.iter().map(|it| filters::tracker(&it.table).and(filters::fetch(it.subject.fetch)));
        let filter = self.filter(Some(Condition::any(each)?));
        let evidence = missed.iter().take(NAMED).map(|entry| {
            let rows = count(entry.changes, "row");
            format!(
                "Fetch {} read {} in full, and found {rows} that no delta had brought.",
                entry.subject.fetch,
                self.label(&entry.table)
            )
        });
        Some(Finding {
            title: format!("A resync found {} that the feed never reported.", count(changes, "difference")),
            changes,
            evidence: evidence.collect(),
            action: "An integration on this feed lacks these too. Have it compare the whole table from time to time."
                .to_owned(),
            filter,
            samples: self.insights.missed_examples.clone(),
            ..Finding::default()
        })
    }

    fn messages_disagree(self) -> Option<Finding> {
        let all = &self.insights.messages;
        let unreturned: u64 = all.iter().map(|it| it.events_not_returned).sum();
        let unannounced: u64 = all.iter().map(|it| it.rows_without_event).sum();
        let title = match (unreturned, unannounced) {
            (0, 0) => return None,
            (_, 0) => format!("No fetch returned the row of {}.", count(unreturned, "imported event")),
            (0, _) => format!("{} came back with no imported event.", count(unannounced, "row")),
            _ => format!(
                "No fetch returned the row of {}, and {} came back with no event.",
                count(unreturned, "imported event"),
                count(unannounced, "row")
            ),
        };
        let events = all.iter().flat_map(|messages| messages.not_returned.iter().map(move |event| (messages, event)));
        let mut evidence = Vec::new();
        for (messages, event) in events.take(NAMED) {
            let when = super::pace::dated(Period { from: event.at, to: event.at }, self.zone);
            let row = self.mask.text("Row", &event.id.to_string()).into_owned();
            evidence.push(format!(
                "Not returned: {} of {row} in {}, {when}.",
                event.message,
                self.label(&messages.table)
            ));
        }
        for messages in all.iter().filter(|it| it.rows_without_event > 0).take(NAMED) {
            let rows = count(messages.rows_without_event, "row");
            evidence.push(format!(
                "{rows} of {} came back in the time that its events cover, with none.",
                self.label(&messages.table)
            ));
        }
        let without = all.iter().flat_map(|messages| &messages.without_event).collect_vec();
        Some(Finding {
            title,
            changes: unreturned + unannounced,
            evidence,
            action: "Check the step's message and filtering attributes, and whether the export of messages is whole."
                .to_owned(),
            filter: self.filter(filters::ids(without.iter().map(|row| row.id).unique())),
            samples: without.iter().take(NAMED).map(|row| row.change).collect(),
            ..Finding::default()
        })
    }
}
