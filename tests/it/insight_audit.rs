//! A row's audit entries, and the reason when there are none.

use dvdelta::dataverse::Audit;
use dvdelta::demo::{CUSTOMERS, Quirks};

use crate::support::Rig;

async fn audit_of_oldest(rig: &Rig, table: &str) -> Audit {
    let id = rig.service.ids(table)[0].parse().unwrap();
    rig.client().audit(&rig.history(table).tracker.layout, id).await.unwrap()
}

#[tokio::test]
async fn entries_say_who_changed_what() {
    let rig = Rig::new();
    let layout = rig.baseline("account", &["fax"]).await.tracker.layout;
    let id = rig.service.ids("account").remove(0);
    rig.service.set_user("Noor Haddad");
    rig.service.update("account", &id, &[("fax", "\"555-0142\""), ("telephone1", "null")]);
    let audit = audit_of_oldest(&rig, "account").await;
    let values = "Fax (null) → 555-0142; telephone1 (not fetched) 555-0100 → (null)";
    assert_eq!(audit.entries[0].in_words(&layout), format!("Update by Noor Haddad: {values}"));
    assert!(audit.entries[0].at.is_some() && audit.why_empty.is_none() && !audit.more);

    rig.service.set_quirks(Quirks { audit_record_absent: true, ..Quirks::default() });
    let entry = audit_of_oldest(&rig, "account").await.entries.remove(0);
    assert_eq!(entry.in_words(&layout), format!("Write by a user whom the service does not name: {values}"));

    (0..60).for_each(|number| rig.service.update("account", &id, &[("fax", &format!("\"{number}\""))]));
    let audit = audit_of_oldest(&rig, "account").await;
    assert_eq!((audit.entries.len(), audit.more), (50, true));
    assert_eq!(audit.entries[0].values[0].new.as_deref(), Some("59"));
}

#[tokio::test]
async fn an_empty_history_says_why() {
    let rig = Rig::new();
    for (table, column, why) in [
        ("account", "fax", "Auditing is on"),
        ("contact", "telephone1", "off for the table"),
        (CUSTOMERS, "mserp_name", "virtual table"),
    ] {
        rig.baseline(table, &[column]).await;
        let audit = audit_of_oldest(&rig, table).await;
        assert!(audit.entries.is_empty() && audit.why_empty.as_ref().unwrap().contains(why), "{audit:?}");
    }
    rig.service.set_quirks(Quirks { audit_forbidden: true, ..Quirks::default() });
    assert!(audit_of_oldest(&rig, "account").await.why_empty.unwrap().contains("prvReadRecordAuditHistory"));
}
