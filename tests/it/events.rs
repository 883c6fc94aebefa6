//! Importing Service Bus and webhook messages, and what they then explain.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use dvdelta::insight::{EventError, Imported, MESSAGE_FILE_LIMIT, import_events};
use dvdelta::model::Event;
use dvdelta::problem::Problem;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::insight_reasons::reasons;
use crate::support::Rig;
use crate::support::insights::checked;

fn save(rig: &Rig, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = rig.folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

fn import(rig: &Rig, content: impl AsRef<[u8]>) -> Result<Imported, EventError> {
    import_events(&rig.session(), &[save(rig, "messages.json", content)], &Default::default())
}

fn events_of(rig: &Rig, id: &str) -> Vec<Event> {
    rig.session().events_of("account", id.parse().unwrap()).unwrap()
}

/// A baseline, then three writes.
async fn rig_with_writes() -> (Rig, Vec<String>) {
    let rig = Rig::new();
    rig.baseline("account", &["telephone1"]).await;
    let ids = rig.service.ids("account");
    rig.service.update("account", &ids[0], &[("fax", "\"Müller 東京\""), ("creditlimit", "1500.0000")]);
    rig.service.update("account", &ids[1], &[("telephone1", "\"1\"")]);
    rig.service.delete("account", &ids[2]);
    (rig, ids)
}

fn message(name: &str, id: &str, at: Timestamp) -> String {
    let time = format!("/Date({}-0700)/", at.as_millisecond());
    json!({"MessageName": name, "PrimaryEntityName": "account", "PrimaryEntityId": id, "OperationCreatedOn": time})
        .to_string()
}

#[tokio::test]
async fn messages_are_stored_once_however_they_were_saved() {
    let (rig, ids) = rig_with_writes().await;
    let lines = rig.service.messages();
    let mut values: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    values.iter_mut().for_each(Value::sort_all_objects);
    let pretty = values.iter().map(|value| format!("{value:#}")).join("").replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{pretty}").encode_utf16().flat_map(bytes).collect_vec();
    let dates = regex::Regex::new(r"\\/Date\((\d+)\)\\/").unwrap();
    let iso = |found: &regex::Captures<'_>| Timestamp::from_millisecond(found[1].parse().unwrap()).unwrap().to_string();

    assert_eq!(import(&rig, &lines).unwrap().in_words(), "Imported 3 new messages from 1 file.");
    for content in [
        lines.clone().into_bytes(),
        format!("\u{feff}{}\r\n", lines.replace('\n', "\r\n")).into_bytes(),
        format!("{:#}", json!(values)).into_bytes(),
        dates.replace_all(&lines, iso).replace("1500.0000", "1500").replace('ü', "\\u00fc").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(import(&rig, content).unwrap(), Imported { files: 1, repeated: 3, ..Imported::default() });
    }
    for (name, line) in ["saved/1.JSON", "saved/day 2/2.txt", "saved/3"].into_iter().zip(lines.lines()) {
        save(&rig, name, line);
    }
    save(&rig, "saved/desktop.ini", "[ViewState]");
    let imported = import_events(&rig.session(), &[rig.folder.path().join("saved")], &Default::default()).unwrap();
    assert_eq!(imported, Imported { files: 3, repeated: 3, passed_over: 1, ..Imported::default() });

    assert_eq!(import(&rig, lines.replace("1500.0000", "1501")).unwrap().added, 1);
    let layout = rig.history("account").tracker.layout;
    let words = |id| events_of(&rig, id).iter().map(|event| event.in_words(&layout)).collect_vec();
    assert_eq!(words(&ids[1]), ["Update by Dana Ruiz wrote Main Phone"]);
    assert_eq!(words(&ids[2]), ["Delete by Dana Ruiz"]);
}

#[tokio::test]
async fn a_bad_file_imports_nothing_and_says_where() {
    let (rig, ids) = rig_with_writes().await;
    let lines = rig.service.messages();
    let good = save(&rig, "good.jsonl", &lines);
    let first = lines.lines().next().unwrap();
    let cases: [(Vec<u8>, &str); 7] = [
        (format!("{lines}{}", &first[..90]).into(), "bad.json, line 4, is not valid JSON"),
        (
            format!("[\n{first},\n{{\"a\": 1}}]").into(),
            "line 3, is not a RemoteExecutionContext message: missing field",
        ),
        (format!("{lines}\n7").into(), "line 5, is not a RemoteExecutionContext message: it is not a JSON object"),
        (first.replace("Date(", "Day(").into(), "is not a time"),
        ("<RemoteExecutionContext xmlns=\"x\"/>".into(), "bad.json holds XML"),
        (b"@\x16RemoteExecutionContext\x08\x99\x01".into(), "line 1, is binary"),
        ([lines.as_bytes(), b"{\"MessageName\":\"M\xfcller\"}"].concat(), "line 4, is binary or is text in neither"),
    ];
    for (content, expected) in cases {
        let paths = [good.clone(), save(&rig, "bad.json", content)];
        let problem = Problem::from(import_events(&rig.session(), &paths, &Default::default()).unwrap_err());
        assert!(problem.cause.contains(expected) && problem.hint.starts_with("Nothing was imported."), "{problem}");
    }
    let huge = save(&rig, "huge.json", "");
    fs::File::options().write(true).open(&huge).unwrap().set_len(MESSAGE_FILE_LIMIT + 1).unwrap();
    assert!(matches!(
        import_events(&rig.session(), &[good.clone(), huge], &Default::default()),
        Err(EventError::TooLarge(_))
    ));
    assert!(matches!(
        import_events(&rig.session(), &[good, "absent.json".into()], &Default::default()),
        Err(EventError::Io { .. })
    ));
    assert!(matches!(import(&rig, " []\n"), Err(EventError::NoMessages(_))));
    assert_eq!(events_of(&rig, &ids[0]), []);
}

#[tokio::test]
async fn messages_for_no_row_or_another_table_are_counted() {
    let (rig, ids) = rig_with_writes().await;
    let no_row = message("cr1_Recalculate", &uuid::Uuid::nil().to_string(), Timestamp::now());
    let lead = message("Update", &ids[0], Timestamp::now()).replace("account", "lead");
    assert_eq!(
        import(&rig, no_row + &lead).unwrap().in_words(),
        "Imported 1 new message from 1 file. Left out 1 message that named no row. Some are for tables that this \
         session does not track: lead."
    );
}

#[tokio::test]
async fn a_message_explains_its_own_fetch_even_when_the_clocks_disagree() {
    let rig = Rig::new();
    rig.baseline("account", &["telephone1"]).await;
    let ids = rig.service.ids("account");
    rig.service.advance_clock(Duration::from_secs(600));
    rig.service.set_user("Noor Haddad");
    for column in ["fax", "description"] {
        rig.service.update("account", &ids[0], &[(column, "\"1\"")]);
        rig.service.delete("account", &rig.service.ids("account")[5]);
        rig.fetch("account").await;
    }
    import(&rig, rig.service.messages()).unwrap();
    let shorts = [1, 2].map(|fetch| reasons(&rig, "account", fetch).remove(0).short);
    assert_eq!(shorts, ["message: fax written by Noor Haddad", "message: description written by Noor Haddad"]);
    assert_eq!(events_of(&rig, &ids[0])[0].user.as_ref().unwrap().label(), "Noor Haddad");
    let messages = &checked(&rig, None).1["messages"][0];
    let counts = ["events", "events_not_returned", "rows_without_event"].map(|key| &messages[key]);
    assert_eq!(json!(counts), json!([4, 0, 0]));
}

#[tokio::test]
async fn insights_set_events_against_returned_rows() {
    let (rig, ids) = rig_with_writes().await;
    // Just after the baseline, and never on a whole second, which would stand for any moment of it.
    let lost_at =
        Timestamp::from_millisecond((rig.history("account").fetches[0].fetched_at.as_millisecond() + 1) | 1).unwrap();
    rig.fetch("account").await;
    assert_eq!(checked(&rig, None).1["messages"], json!([]));

    let day = Duration::from_secs(86_400);
    let lines = rig.service.messages();
    let others = [
        message("Update", &ids[7], lost_at),
        message("Retrieve", &ids[8], lost_at),
        message("Update", &ids[8], lost_at - day),
        message("Update", &ids[9], lost_at + day),
    ];
    import(&rig, lines.lines().filter(|line| !line.contains(&ids[1])).join("\n") + &others.join("\n")).unwrap();
    let (insights, json) = checked(&rig, None);
    let keys = ["events", "events_outside_fetches", "events_not_returned", "rows_without_event"];
    assert_eq!(json!(keys.map(|key| &json["messages"][0][key])), json!([3, 2, 1, 1]));
    assert_eq!(json["messages"][0]["not_returned"][0]["id"], ids[7]);
    assert!(insights.findings[0].title.contains("1 row came back with no"), "{insights:?}");
}

#[tokio::test]
async fn rows_outside_the_time_of_the_messages_are_not_held_against_them() {
    let (rig, ids) = rig_with_writes().await;
    rig.fetch("account").await;
    import(&rig, message("Update", &ids[0], Timestamp::now() - Duration::from_secs(3600))).unwrap();
    assert_eq!(checked(&rig, None).1["messages"][0]["rows_without_event"], 0);
    assert!(reasons(&rig, "account", 1)[0].short.starts_with("written by"));
}

#[tokio::test]
async fn a_message_is_the_same_inside_any_wrapping() {
    let (rig, ids) = rig_with_writes().await;
    let plain = message("Update", &ids[0], Timestamp::now());
    let object: Value = plain.parse().unwrap();
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &plain);
    assert_eq!(import(&rig, &plain).unwrap().added, 1);
    for wrapped in [
        json!(plain),
        json!({"headers": {"Host": "a.invalid"}, "body": object}),
        json!({"Body": plain}),
        json!([{"ContentData": encoded, "ContentType": "application/json"}]),
        json!({"statusCode": 200, "body": [{"ContentData": encoded}]}),
        json!({"body": {"$content-type": "application/octet-stream", "$content": encoded}}),
    ] {
        assert_eq!(import(&rig, wrapped.to_string()).unwrap().repeated, 1, "{wrapped}");
    }
    assert!(matches!(import(&rig, r#"{"body": "hello"}"#), Err(EventError::NotAMessage { .. })));
}

#[tokio::test]
async fn bulk_fno_and_unbound_messages_are_filed_under_their_rows() {
    let (rig, ids) = rig_with_writes().await;
    let nil = uuid::Uuid::nil().to_string();
    let pairs = |object: Value| {
        object.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": value})).collect_vec()
    };
    let row =
        |id: &str| json!({"Id": id, "LogicalName": "account", "Attributes": pairs(json!({"fax": "7", "name": "A"}))});
    let reference = |id: &str| json!({"Id": id, "LogicalName": "account"});
    let send = |name: &str, table: &str, input: Value, output: Value| {
        let mut context: Value = message(name, &nil, Timestamp::now()).parse().unwrap();
        context["PrimaryEntityName"] = json!(table);
        context["InputParameters"] = json!(pairs(input));
        context["OutputParameters"] = json!(pairs(output));
        assert_eq!(import(&rig, context.to_string()).unwrap(), Imported { files: 1, added: 1, ..Imported::default() });
    };
    send("UpdateMultiple", "account", json!({"Targets": {"Entities": [row(&ids[0]), row(&ids[1])]}}), json!({}));
    send("CreateMultiple", "account", json!({"Targets": {"Entities": [row(&nil)]}}), json!({"Ids": [ids[2]]}));
    send("DeleteMultiple", "account", json!({"Targets": [reference(&ids[3])]}), json!({}));
    send("OnExternalUpdated", "account", json!({"Target": row(&ids[4]), "ChangedFields": ["name"]}), json!({}));
    send("OnExternalUpdated", "account", json!({"Target": row(&ids[5])}), json!({}));
    send("OnExternalDeleted", "account", json!({"Target": row(&ids[6])}), json!({}));
    send("Disassociate", "none", json!({"Target": reference(&ids[7])}), json!({}));

    let describe = |id: &String| {
        let event = events_of(&rig, id).remove(0);
        format!("{} {} {}", event.message, event.is_write(), event.columns.unwrap_or_default().join(","))
    };
    let expected = [
        "Update true fax,name",
        "Update true fax,name",
        "Create true fax,name",
        "Delete true ",
        "Update true name",
        "Update true ",
        "Delete true ",
        "Disassociate false ",
    ];
    assert_eq!(ids[..8].iter().map(describe).collect_vec(), expected);
}
