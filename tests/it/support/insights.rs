//! The insights of a rig's session, as `insights --format json` gives them.

use dvdelta::export::insights_json;
use dvdelta::filter::Filter;
use dvdelta::insight::{Extent, Insights, Mask, Summary};
use dvdelta::query::{Query, Scope, Tables};
use jiff::tz::TimeZone;
use serde_json::Value;

use super::Rig;

pub fn gathered(rig: &Rig, fetch: Option<u32>) -> (Summary, Value) {
    let session = rig.session();
    let extent = Extent { fetch, ..Extent::default() };
    let insights = Insights::gather(&session, &session.histories().unwrap(), extent, &Default::default()).unwrap();
    let json = serde_json::from_str(&insights_json(&insights, &TimeZone::UTC)).unwrap();
    (insights.summary(&Mask::off(), &TimeZone::UTC), json)
}

/// The same, after checking that each finding's and each bar's filter lists as many changes as it counts.
pub fn checked(rig: &Rig, fetch: Option<u32>) -> (Summary, Value) {
    let (summary, json) = gathered(rig, fetch);
    let session = rig.session();
    let tables = Tables::new(session.histories().unwrap());
    let findings = summary.findings.iter().filter(|it| !it.title.contains("event")).map(|it| (&it.filter, it.changes));
    for (filter, changes) in findings.chain(summary.rest.iter().map(|bar| (&bar.filter, bar.changes))) {
        let filter = filter.as_deref().unwrap();
        let query = Query::new(&tables, Scope::All).filtered(&Filter::parse(filter).unwrap()).unwrap();
        let listed = query.timeline(&session, None, &Default::default()).unwrap().entries().len();
        assert_eq!(listed as u64, changes, "{filter}");
    }
    (summary, json)
}
