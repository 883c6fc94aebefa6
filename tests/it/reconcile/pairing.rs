//! Keys, column names and other sessions.

use dvdelta::demo::VENDORS;
use serde_json::json;

use super::*;
use crate::support::Start;

#[tokio::test]
async fn keys_that_repeat_or_are_empty_are_reported_once_each() {
    let numbers = [Some("ours"), Some("OURS"), Some("theirs"), Some("lone"), Some("lone"), Some("fine"), None, None];
    let (rig, _) = with_accounts(&numbers.map(|number| json!({"accountnumber": number, "fax": "0"})));
    rig.baseline("account", &["accountnumber", "fax"]).await;
    let target = "accountnumber,fax\nours,1\ntheirs,0\ntheirs,1\nalien,0\nalien,0\n FINE ,0\n,0";
    let found =
        reconcile(&rig, target, BY_NUMBER).briefly().iter().map(|line| line.to_lowercase()).sorted().collect_vec();
    assert_eq!(
        found,
        ["alien duplicate", "extra", "lone duplicate", "missing", "missing", "ours duplicate", "theirs duplicate"]
    );
    run(&rig, &["reconcile", "target.csv", "--key", "accountnumber"])
        .says(4, "2 rows in Dataverse and 1 row in the target");
}

#[tokio::test]
async fn columns_match_by_any_name_or_by_the_map() {
    let (rig, _) =
        with_accounts(&[json!({"accountnumber": "A1", "fax": "1", "telephone1": "2", "statecode": 0, "name": "N"})]);
    rig.baseline("account", &["accountnumber", "fax", "telephone1", "statecode"]).await;
    let target = "[ACCOUNT_NUMBER],Main Phone,statecodename,Telefax,Notes\nA1,9,Inactive,8,x";
    reconcile(&rig, target, &[]).says(2, "such as --key accountnumber");
    let ran = reconcile(&rig, target, &["--key", "ACCOUNT_NUMBER", "--map", "telefax=Fax"]);
    let changes = &ran.says(4, "only in the target, and not compared: Notes.").lines()[0]["changes"];
    assert_eq!(changes.as_object().unwrap().keys().sorted().collect_vec(), ["fax", "statecode", "telephone1"]);
    assert_eq!(
        changes["statecode"],
        json!({"dataverse": 0, "dataverse_label": "Active", "target": 1, "target_label": "Inactive"})
    );

    for (options, says) in [
        (["--key", "acountnumber"], "The nearest are: accountnumber"),
        (["--key", "name"], "--map THEIRS=name"),
        (["--map", "fax=Telefax"], "theirs comes first"),
        (["--map", "Notes=fax,Telefax=fax"], "mapped twice"),
        (["--map", "Notes"], "not a pair"),
        (["--zone", "Mars/Olympus"], "no time zone"),
    ] {
        reconcile(&rig, target, &options).says(2, says);
    }
    let own_id = "Id,Acc No,Fax No\n1,A1,1";
    reconcile(&rig, own_id, &["--key", "accountnumber", "--map", "Acc No=accountnumber Fax No=fax"])
        .says(0, "not compared: Id.");
    reconcile(&rig, "accountnumber,Kundenname\nA1,x", BY_NUMBER).says(0, "only keys were compared").says(0, "--map");
    reconcile(&rig, "accountnumber\n0A1", BY_NUMBER).says(4, "keys such as A1, and the target such as 0A1");
}

#[tokio::test]
async fn a_key_can_be_a_company_and_a_number() {
    let rig = Rig::new();
    rig.start(Start { all_columns: true, ..Start::new(VENDORS, &[]) }).await;
    let number = "mserp_vendoraccountnumber";
    let rows = rig.service.rows(VENDORS);
    let lines =
        rows.values().map(|row| format!("{},{}", row["mserp_dataareaid"].to_uppercase(), row[number])).collect_vec();
    let target = format!("mserp_dataareaid,{number}\n{}", lines[1..].join("\n"));
    let key = format!("mserp_dataareaid,{number}");
    reconcile(&rig, &target, &[]).says(2, &key);
    let first = rows.values().next().unwrap();
    let expected = format!("{}|{} missing", first["mserp_dataareaid"], first[number]).replace('"', "");
    assert_eq!(reconcile(&rig, &target, &["--key", &key]).briefly(), [expected]);
}

#[tokio::test]
async fn two_environments_compare_without_their_ids_and_stamps() {
    let rigs = [Rig::new(), Rig::new()];
    for (rig, (fax, owner)) in rigs.iter().zip([("", "Dana Ruiz"), ("null", "Sam Okoye")]) {
        rig.service.ids("account").iter().for_each(|id| rig.service.remove_silently("account", id));
        let random = || uuid::Uuid::new_v4().to_string();
        let user = |name: &str| {
            json!(rig.service.create_with_id("systemuser", &random(), &[("fullname", &json!(name).to_string())]))
                .to_string()
        };
        rig.service.skip_versions(fax.len() as u64);
        for (number, column, value) in [
            ("same", "_ownerid_value", user("Kofi Mensah")),
            ("owner", "_ownerid_value", user(owner)),
            ("empty", "fax", if fax.is_empty() { r#""""#.to_owned() } else { fax.to_owned() }),
        ] {
            rig.service.create_with_id(
                "account",
                &random(),
                &[("accountnumber", &json!(number).to_string()), (column, &value)],
            );
        }
        rig.baseline("account", &["accountnumber", "fax", "ownerid", "createdon"]).await;
    }
    let other = rigs[1].path.to_str().unwrap();
    let ran = reconcile_file(&rigs[0], other, BY_NUMBER);
    assert_eq!(
        ran.says(4, "Columns left out: accountid").briefly(),
        ["empty different fax", "owner different _ownerid_value"]
    );
    assert!(!ran.err.contains("only in the target"), "{}", ran.err);
    reconcile_file(&rigs[0], other, &[]).says(4, "No key is on both sides");
    reconcile_file(&rigs[0], "test.dvdelta", &[]).says(0, "no mismatches");

    rigs[0].baseline("contact", &["jobtitle"]).await;
    reconcile_file(&rigs[0], other, &[]).says(2, "--table");
    reconcile_file(&rigs[0], other, &["--table", "contact"]).says(1, "does not track contact");
}
