//! Filters as people type them.

use dvdelta::filter::{Condition, FieldValue, Filter, Term};
use dvdelta::model::ColumnType;
use dvdelta::query::{Query, Scope, complete};
use itertools::Itertools;

use super::Asker;
use crate::support::Rig;

/// Birch Cycles gets a credit limit and a legacy number, Alder Foods an owner, and Tomas Berg is saved as he was.
async fn three_changes() -> (Rig, Asker) {
    let rig = Rig::new();
    rig.baseline("account", &["creditlimit", "cr1_legacynumber", "ownerid", "statecode", "cr1_customersince"]).await;
    rig.baseline("contact", &["donotemail", "jobtitle"]).await;
    rig.service.set_user("# ERP Sync");
    let birch = [("creditlimit", "2500.5000"), ("cr1_legacynumber", "9007199254740995")];
    rig.service.update("account", &rig.service.id_of("account", "Birch Cycles"), &birch);
    rig.service.set_user("O'Brien (Sales)");
    let team = format!("\"{}\"", rig.service.id_of("team", "Sales West"));
    rig.service.update("account", &rig.service.id_of("account", "Alder Foods"), &[("_ownerid_value", &team)]);
    rig.service.touch("contact", &rig.service.id_of("contact", "Tomas Berg"));
    rig.fetch("account").await;
    rig.fetch("contact").await;
    let asker = Asker::new(rig.session());
    (rig, asker)
}

#[tokio::test]
async fn a_term_can_be_typed_in_many_ways() {
    let (rig, asker) = three_changes().await;
    let id = rig.service.id_of("account", "Birch Cycles").to_uppercase();
    let birch = [
        "Credit limit",
        "by = \"ERP Sync\"",
        "BY==# erp sync",
        "by = “# ERP Sync”",
        "\u{feff}changed = 'Credit Limit'\r\n",
        "old.\"Credit Limit\" = 1000 and Credit Limit ≥ 2500.5",
        "cr1_legacynumber = 9007199254740995 and old.cr1_legacynumber < 9007199254740994",
        "Customer Since = 2020-02-12",
        "row ~ BIRCH",
        "creditlimit = 2,500.50 and old.creditlimit = 1,000",
        &format!("id = {{{id}}}"),
        &format!("accountid = {id}"),
        &format!("{{{id}}}"),
    ];
    for filter in birch {
        assert_eq!(asker.names(filter), ["Birch Cycles"], "{filter}");
    }
    for filter in ["Owner = Sales West", "old.ownerid = Dana Ruiz and changed ~ owner", "Dana Ruiz → Sales"] {
        assert_eq!(asker.names(filter), ["Alder Foods"], "{filter}");
    }
    for filter in ["Do not allow Emails = false", "by = O'Brien (Sales) and table <> account", "reason ~ written"] {
        assert_eq!(asker.names(filter), ["Tomas Berg"], "{filter}");
    }
    assert_eq!(asker.names("Brien (Sal"), ["Alder Foods", "Tomas Berg"]);
    assert_eq!(asker.names("creditlimit != 0"), ["Birch Cycles", "Alder Foods"]);
    assert_eq!(asker.names("not creditlimit != 0"), ["Tomas Berg"]);
    for filter in ["cr1_legacynumber = 9007199254740996", "creditlimit = 2,500", "Not Started", "time < -2h"] {
        assert_eq!(asker.names(filter), [""; 0], "{filter}");
    }
}

#[tokio::test]
async fn an_error_points_at_its_place_and_names_the_next_step() {
    let (_rig, asker) = three_changes().await;
    let deep = format!("{}kind = created", "(".repeat(5000));
    for (text, place, says) in [
        ("kind = updated and creditlimt > 5", "creditlimt", "creditlimit (Credit Limit)"),
        ("knd = updated", "knd", "kind"),
        ("kind = changed", "changed", "created, updated"),
        ("table = acount", "acount", "account"),
        ("changed = ownr", "ownr", "ownerid"),
        ("kind > created", "kind", "no order"),
        ("creditlimit > 1,000", "1,000", "no separators"),
        ("time > 3/1/2027", "3/1/2027", "2027-01-03"),
        ("fetch = last", "last", "not a number"),
        ("creditlimit < null", "null", "= null"),
        ("name = \"Birch", "\"Birch", "closing quote"),
        ("(kind = created", "(", "not closed"),
        ("kind = created)", ")", "closes nothing"),
        ("kind = created by = Dana", "=", "`and` or `or`"),
        ("kind = created and", "", "term is missing"),
        ("kind =", "", "value is missing"),
        (&deep, "(", "32 deep"),
    ] {
        let query = Filter::parse(text).and_then(|filter| Query::new(&asker.tables, Scope::All).filtered(&filter));
        let error = query.expect_err(text);
        assert_eq!(&text[error.span.clone()], place, "{text}");
        let problem = error.into_problem(text).to_string();
        assert!(problem.contains(says) && problem.contains(&format!("»{place}«")), "{problem}");
    }
}

#[test]
fn a_time_without_a_zone_is_local() {
    let now = "2027-01-04T08:00:00+01:00[+01:00]".parse().unwrap();
    let holds = |text: &str, value: &str| {
        let value = FieldValue::Typed { kind: ColumnType::Date, value: value.into(), label: None };
        let filter = Filter::parse_at(text, &now).unwrap();
        let tests = filter.bind(|term| Ok(matches!(term, Term::Comparison(it) if it.matches(&value)))).unwrap();
        tests.matches(|holds| *holds)
    };
    for (filter, first, last) in [
        ("t = 2027-01-03", "2027-01-02T23:00:00Z", "2027-01-03T22:59:59Z"),
        ("t = yesterday", "2027-01-02T23:00:00Z", "2027-01-03T22:59:59Z"),
        ("t = 22:05", "2027-01-03T21:05:00Z", "2027-01-03T21:05:59Z"),
        ("t = 2027-01-03T22", "2027-01-03T21:00:00Z", "2027-01-03T21:59:59Z"),
        ("t >= 2027-01-03 22:00 and t < -2h", "2027-01-03T21:00:00Z", "2027-01-04T04:59:59Z"),
        ("t > 22:00 and t <= 7:30", "2027-01-03T21:00:01Z", "2027-01-04T06:30:00Z"),
        ("t >= 2027-01-03T22:00Z and t < -1h30m", "2027-01-03T22:00:00Z", "2027-01-04T05:29:59Z"),
    ] {
        let beside =
            |time: &str, seconds| time.parse::<jiff::Timestamp>().unwrap() + jiff::SignedDuration::from_secs(seconds);
        let times = [beside(first, -1), beside(first, 0), beside(last, 0), beside(last, 1)];
        assert_eq!(times.map(|time| holds(filter, &time.to_string())), [false, true, true, false], "{filter}");
    }
    assert!(holds("t = 2027-01-03", "2027-01-03") && !holds("t < 2027-01-03", "2027-01-03"));
}

#[test]
fn adding_a_condition_keeps_what_the_filter_meant() {
    let condition = Condition::equals("by", Some("say \"or\"")).negated();
    for (filter, expected) in [
        (" ", r#"by != "say ""or""""#),
        ("a = 1 or b = 2", r#"(a = 1 or b = 2) and by != "say ""or""""#),
        ("(425", r#""(425" and by != "say ""or""""#),
    ] {
        assert_eq!(Filter::parse(filter).unwrap().and(&condition), expected);
    }
}

#[tokio::test]
async fn completion_offers_fields_and_then_their_values() {
    let (_rig, asker) = three_changes().await;
    let completed = |text: &str| {
        let mut completion = complete(&asker.tables, text, text.len());
        if let Some(field) = completion.values_of.clone() {
            completion.add_values(&asker.query(Scope::All, "").count(&asker.session, &[field], &asker.cancel).unwrap());
        }
        let start = &text[..completion.replace.start];
        completion.suggestions.iter().map(|it| format!("{start}{}", it.text)).collect_vec()
    };
    assert_eq!(completed("")[0], "kind");
    assert_eq!(completed("kind = created and credit l"), ["kind = created and creditlimit"]);
    assert_eq!(completed("(old.job"), ["(old.jobtitle"]);
    assert_eq!(completed("kind = u"), ["kind = updated", "kind = unchanged"]);
    assert_eq!(completed("table="), ["table=account", "table=contact"]);
    assert_eq!(completed("Status = ina"), ["Status = Inactive"]);
    assert_eq!(completed("by = "), ["by = \"O'Brien (Sales)\"", "by = \"# ERP Sync\""]);
    assert_eq!(completed("by = \"erp"), ["by = \"# ERP Sync\""]);
}

#[tokio::test]
async fn a_search_finds_escaped_values_labels_and_deleted_rows_in_any_case() {
    let rig = Rig::new();
    rig.baseline("account", &["fax", "industrycode"]).await;
    let ids = rig.service.ids("account");
    let fax = r#""M\u00fcller \"a\/b\" \ud83d\ude00""#;
    rig.service.update("account", &ids[1], &[("fax", fax), ("industrycode", "2")]);
    rig.service.delete("account", &ids[0]);
    rig.fetch("account").await;
    let asker = Asker::new(rig.session());
    for typed in ["MÜLLER \"A/B\" 😀", "manufact", "retail"] {
        assert_eq!(asker.names(typed), ["Alder Foods"], "{typed}");
    }
    for typed in ["birch", &format!("{{{}}}", ids[0].to_uppercase()), "last seen"] {
        assert_eq!(asker.names(typed), ["Birch Cycles"], "{typed}");
    }
    assert_eq!(asker.names("u00fc"), [""; 0]);
}
