//! The reason on each unchanged row.

use dvdelta::demo::{CUSTOMERS, Experiment, VENDORS};
use dvdelta::insight::Explainer;
use dvdelta::model::{Detail, Kind};
use itertools::Itertools;

use crate::support::{Rig, Start};

#[derive(Debug)]
pub struct Worded {
    pub short: String,
    sentence: String,
    suggests_all_columns: bool,
}

/// Reads as an export does, without the earlier copy of a row in which nothing differs.
pub fn reasons(rig: &Rig, tracker: &str, fetch: u32) -> Vec<Worded> {
    let session = rig.session();
    let history = rig.history(tracker);
    let fetch = history.fetch(fetch).unwrap();
    let explainer = Explainer::new(&session, &history, fetch).unwrap();
    let mut reasons = Vec::new();
    let explain = |change| {
        let reason = explainer.reason(&session, &history, &change)?;
        assert_eq!(reason.is_some(), change.kind == Kind::Unchanged);
        reasons.extend(reason.map(|it| Worded {
            short: it.short(),
            sentence: it.sentence(),
            suggests_all_columns: it.suggests_all_columns(),
        }));
        Ok::<_, dvdelta::session::SessionError>(())
    };
    session.for_each_change(&history, fetch, |_| true, explain).unwrap();
    reasons
}

async fn only_reason(rig: &Rig, tracker: &str) -> Worded {
    let fetch = rig.fetch(tracker).await.number;
    reasons(rig, tracker, fetch).into_iter().exactly_one().unwrap()
}

#[tokio::test]
async fn an_ignored_column_comes_before_the_bookkeeping() {
    let rig = Rig::new();
    rig.start(Start { ignored: &["fax"], ..Start::new("account", &["telephone1"]) }).await;
    let ids = rig.service.ids("account");
    rig.service.set_user("Noor Haddad");
    rig.service.update("account", &ids[0], &[("fax", "\"1\"")]);
    rig.service.update("account", &ids[1], &[("telephone1", "\"1\"")]);
    let reason = only_reason(&rig, "account").await;
    assert_eq!(reason.short, "ignored: Fax");
    assert!(reason.sentence.starts_with("Ignored column differs: Fax. The row was written by Noor Haddad ("));
    assert!(!reason.suggests_all_columns);

    rig.service.touch("account", &ids[2]);
    let reason = only_reason(&rig, "account").await;
    assert_eq!(reason.short, "written by Noor Haddad; no other difference");
    assert!(reason.suggests_all_columns && reason.sentence.contains("fetch every column as ignored"));
}

#[tokio::test]
async fn a_cascade_explains_its_own_rows_only() {
    let rig = Rig::new();
    rig.baseline(VENDORS, &["mserp_dataareaid", "mserp_defaultpaymenttermsname"]).await;
    let is_other_net30 = |row: &std::collections::BTreeMap<String, String>| {
        row["mserp_dataareaid"] == "\"demf\"" && row["mserp_defaultpaymenttermsname"] == "\"Net30\""
    };
    let (other, _) = rig.service.rows(VENDORS).into_iter().find(|(_, row)| is_other_net30(row)).unwrap();
    rig.service.run(Experiment::RenameTerms, None);
    rig.service.touch(VENDORS, &other);
    rig.fetch(VENDORS).await;
    let shorts = reasons(&rig, VENDORS, 1).into_iter().map(|reason| reason.short).counts();
    assert_eq!((shorts.len(), shorts["likely cascade: Payment terms = Net30 in usmf"]), (2, 30));
}

#[tokio::test]
async fn with_no_evidence_the_reason_names_the_step_that_would_tell() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["mserp_customergroupid"]).await;
    rig.service.run(Experiment::EditAddress, None);
    let reason = only_reason(&rig, CUSTOMERS).await;
    assert!(reason.suggests_all_columns, "{reason:?}");

    let session = rig.session();
    let history = rig.history(CUSTOMERS);
    let mut change = rig.changes(CUSTOMERS, 1).remove(0);
    let shorts = [Some(Detail::NewVersion), Some(Detail::SameVersion), None].map(|detail| {
        change.detail = detail;
        Explainer::quick().reason(&session, &history, &change).unwrap().unwrap().short()
    });
    assert_eq!(
        shorts,
        ["newer version, no visible difference", "same version sent again", "cause unknown, no fetched column differs"]
    );
}

#[tokio::test]
async fn a_row_written_during_a_long_baseline_was_already_read() {
    let rig = Rig::new();
    let mut written = false;
    rig.service.on_request(move |service, request| {
        if format!("{request:?}").contains("skiptoken") && !std::mem::replace(&mut written, true) {
            service.ids("account").iter().for_each(|id| service.touch("account", id));
        }
    });
    rig.start(Start::new("account", &["fax"]).pages_of(10)).await;
    rig.fetch("account").await;
    let shorts = reasons(&rig, "account", 1).into_iter().map(|reason| reason.short).counts();
    assert_eq!(shorts["already read by the baseline"], rig.service.ids("account").len() - 10, "{shorts:?}");
}
