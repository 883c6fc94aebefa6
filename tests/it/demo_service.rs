//! The demo environment over plain HTTP, with none of dvdelta's own client in between.

use std::collections::BTreeMap;
use std::time::Duration;

use dvdelta::demo::{
    CUSTOMERS, Conflict, Controls, Experiment, Fault, FaultKind, Gate, NumberForm, Quirks, Service, TokenStamp,
};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

const TRACK: &str = "odata.track-changes";
const LABELS: &str = "odata.track-changes,odata.include-annotations=\"*\"";

struct Demo {
    service: Service,
    client: Client,
}

impl Demo {
    async fn start() -> Self {
        Self { service: Service::start_sync().unwrap(), client: Client::builder().no_proxy().build().unwrap() }
    }

    fn request(&self, path: &str, prefer: &str) -> RequestBuilder {
        let url = if path.starts_with("http") {
            path.to_owned()
        } else {
            format!("{}/api/data/v9.2/{path}", self.service.url())
        };
        self.client.get(url).bearer_auth(self.service.token()).header("Prefer", prefer)
    }

    async fn text(&self, path: &str, prefer: &str) -> (u16, String) {
        let response = self.request(path, prefer).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    async fn json(&self, path: &str, prefer: &str) -> Value {
        let (status, body) = self.text(path, prefer).await;
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    async fn assert_refused(&self, path: &str, prefer: &str, status: u16, text: &str) {
        let answer = self.text(path, prefer).await;
        assert!(answer.0 == status && answer.1.contains(text), "{path}: {answer:?}");
    }

    /// The entries of all pages, and the delta link.
    async fn read(&self, path: &str, prefer: &str) -> (Vec<Value>, String) {
        let mut entries = Vec::new();
        let mut path = path.to_owned();
        loop {
            let page = self.json(&path, prefer).await;
            entries.extend(page["value"].as_array().unwrap().iter().cloned());
            match page["@odata.nextLink"].as_str() {
                Some(next) => path = next.to_owned(),
                None => return (entries, page["@odata.deltaLink"].as_str().unwrap_or_default().to_owned()),
            }
        }
    }
}

fn is_deletion(entry: &Value) -> bool {
    entry["reason"] == "deleted"
}

#[tokio::test]
async fn challenges_a_caller_without_the_current_token() {
    let demo = Demo::start().await;
    let stale = demo.request("WhoAmI", "");
    demo.service.rotate_token();
    let response = stale.send().await.unwrap();
    assert_eq!(response.status(), 401);
    assert!(response.headers()["www-authenticate"].to_str().unwrap().starts_with("Bearer authorization_uri=http"));
    assert!(response.headers().contains_key("x-ms-service-request-id"));

    let me = demo.json("WhoAmI", "").await;
    let user = demo.json(&format!("systemusers({})?$select=fullname", me["UserId"].as_str().unwrap()), "").await;
    assert_eq!(user["fullname"], "Dana Ruiz");
}

#[tokio::test]
async fn refuses_what_dataverse_refuses() {
    let demo = Demo::start().await;
    for (path, status, text) in [
        ("accounts?$filter=name eq 'x'", 400, "isn't supported when Change Tracking"),
        ("accounts?$top=1", 400, "isn't supported when Change Tracking"),
        ("accounts?$skip=1", 400, "$skip"),
        ("accounts?$select=ownerid", 400, "property named 'ownerid'"),
        ("accounts?$select=owneridname", 400, "property named 'owneridname'"),
        ("accounts?$deltatoken=latest", 400, "0x80040203"),
        ("mserp_custcustomerv3entities?$select=modifiedon", 400, "0x80060888"),
        ("cr1_bikes", 400, "0x80072491"),
        ("account", 404, "segment 'account'"),
        ("accounts(00000000-0000-0000-0000-000000000001)", 404, "0x80040217"),
        ("EntityDefinitions?$select=Nonsense", 400, "Nonsense"),
        ("EntityDefinitions?$filter=startswith(LogicalName,'a')", 501, "startswith"),
        ("EntityDefinitions(LogicalName='account')/Attributes?$select=Targets", 400, "Targets"),
        (&format!("accounts?$select={}name", "name,".repeat(7000)), 414, "<html>"),
    ] {
        demo.assert_refused(path, TRACK, status, text).await;
    }
    let delete = demo.client.delete(format!("{}/api/data/v9.2/accounts", demo.service.url()));
    assert_eq!(delete.bearer_auth(demo.service.token()).send().await.unwrap().status(), 405);
}

#[tokio::test]
async fn every_selectable_column_in_the_metadata_is_a_property_and_no_other() {
    let demo = Demo::start().await;
    let (tables, _) =
        demo.read("EntityDefinitions?$select=LogicalName,EntitySetName&$filter=IsPrivate eq false", "").await;
    assert_eq!(tables.len(), 17);
    for table in tables {
        let name = table["LogicalName"].as_str().unwrap();
        let path = format!("EntityDefinitions(LogicalName='{name}')/Attributes?$filter=IsValidODataAttribute eq true");
        let property = |column: &Value| match (column["LogicalName"].as_str().unwrap(), column.get("Targets")) {
            (name, Some(_)) => format!("_{name}_value"),
            (name, None) => name.to_owned(),
        };
        let listed: Vec<_> = demo.read(&path, "").await.0.iter().map(property).collect();
        demo.service.add_rows(name, 1);
        let (rows, _) = demo.read(table["EntitySetName"].as_str().unwrap(), "").await;
        let sent: Vec<_> = rows[0].as_object().unwrap().keys().filter(|key| !key.contains('@')).cloned().collect();
        assert_eq!(listed, sent, "{name}");
    }
    let cast = "Attributes/Microsoft.Dynamics.CRM.PicklistAttributeMetadata?$select=LogicalName&$expand=OptionSet";
    let (choices, _) = demo.read(&format!("EntityDefinitions(LogicalName='account')/{cast}"), "").await;
    assert_eq!(choices[0]["OptionSet"]["Options"][0]["Label"]["UserLocalizedLabel"]["Label"], "Retail");
}

#[tokio::test]
async fn rows_keep_their_digits_and_can_be_respelled() {
    let demo = Demo::start().await;
    let id = demo.service.id_of("account", "Birch Cycles");
    let path = format!("accounts({id})?$select=name,creditlimit,cr1_legacynumber,cr1_channels,_ownerid_value");
    let plain = [
        "\"creditlimit\":1000.0000",
        "9007199254740993",
        "9,007,199",
        "$1,000.00",
        "Shop; Online",
        "Dana Ruiz",
        "US Dollar",
    ];
    let (_, body) = demo.text(&path, LABELS).await;
    assert!(plain.iter().all(|text| body.contains(text)), "{body}");

    demo.service.set_quirks(Quirks {
        number_form: NumberForm::Exponent,
        multi_select_reversed: true,
        unicode_escapes: true,
        upper_case_guids: true,
        ..Quirks::default()
    });
    let (_, body) = demo.text(&path, "").await;
    assert!(
        ["10000000E-4", "\"7,3\"", "Birch\\u0020Cycles", &id.to_uppercase()].iter().all(|text| body.contains(text)),
        "{body}"
    );
}

#[tokio::test]
async fn a_next_link_works_only_byte_for_byte() {
    let demo = Demo::start().await;
    let page = demo.json("contacts?$select=fullname", "odata.track-changes,odata.maxpagesize=7").await;
    let link = page["@odata.nextLink"].as_str().unwrap();
    assert!(page.get("@odata.deltaLink").is_none());
    demo.assert_refused(&link.replace("%253c", "%3c"), TRACK, 400, "0x8004112a").await;
    demo.assert_refused(&format!("{link}&a=1"), TRACK, 400, "0x8004112a").await;
    assert_eq!(demo.read(link, TRACK).await.0.len(), 53);
}

#[tokio::test]
async fn a_delta_link_can_be_replayed_and_counted_until_it_expires() {
    let demo = Demo::start().await;
    let token = demo.service.token_for("account");
    let (_, link) = demo.read("accounts?$select=name", TRACK).await;
    demo.service.run(Experiment::BusyMorning, Some("account"));
    for path in [&link, &link, &format!("accounts?$select=fax&$deltatoken={token}")] {
        let deletions: Vec<_> = demo.read(path, "").await.0.iter().map(is_deletion).collect();
        assert_eq!(deletions, [false, false, false, false, true]);
    }
    assert_eq!(demo.text(&format!("accounts/$count?$deltatoken={token}"), "").await.1, "5");
    demo.service.advance_clock(Duration::from_hours(15 * 24));
    demo.assert_refused(&link, "", 400, "0x80044352").await;
}

fn write_at_random(controls: &Controls, random: &mut fastrand::Rng) {
    let id = random.choice(controls.ids("contact")).unwrap();
    let name = format!("\"{}\"", random.u32(..));
    match random.u8(..4) {
        0 => drop(controls.create("contact", &[("fullname", &name)])),
        1 => controls.delete("contact", &id),
        _ => controls.update("contact", &id, &[("fullname", &name)]),
    }
}

#[tokio::test]
async fn writes_between_pages_are_never_lost() {
    for seed in 0..8 {
        let demo = Demo::start().await;
        let token_stamp = if seed % 2 == 0 { TokenStamp::Start } else { TokenStamp::End };
        demo.service.set_quirks(Quirks {
            token_stamp,
            repeats_within_pages: seed & 2 > 0,
            repeats_across_pages: seed & 2 > 0,
            empty_pages: seed & 4 > 0,
            ..Quirks::default()
        });
        let mut random = fastrand::Rng::with_seed(seed);
        demo.service.on_request(move |controls, _| write_at_random(controls, &mut random));
        let mut copy = BTreeMap::new();
        let mut link = "contacts?$select=fullname".to_owned();
        for round in 0..4 {
            if round == 3 {
                demo.service.on_request(|_, _| ());
            }
            let entries;
            (entries, link) = demo.read(&link, "odata.track-changes,odata.maxpagesize=4").await;
            for entry in entries {
                match entry["id"].as_str() {
                    Some(id) => copy.remove(id),
                    None => copy.insert(entry["contactid"].as_str().unwrap().to_owned(), entry["fullname"].to_string()),
                };
            }
        }
        let truth = demo.service.rows("contact").into_iter().map(|(id, row)| (id, row["fullname"].clone())).collect();
        assert_eq!(copy, truth, "seed {seed}");
    }
}

#[tokio::test]
async fn an_id_can_come_as_row_and_deletion_in_either_order() {
    let demo = Demo::start().await;
    let (_, link) = demo.read("accounts?$select=name", TRACK).await;
    demo.service.run(Experiment::CreateThenDelete, None);
    for (row_and_deletion, expected) in [
        (None, &[true][..]),
        (Some(Conflict::RowFirst), &[false, true]),
        (Some(Conflict::DeletionFirst), &[true, false]),
    ] {
        demo.service.set_quirks(Quirks { row_and_deletion, ..Quirks::default() });
        assert_eq!(demo.read(&link, "").await.0.iter().map(is_deletion).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn experiments_send_what_they_promise() {
    use Experiment::*;
    let accounts = "accounts?$select=name,telephone1";
    let customers = "mserp_custcustomerv3entities";
    let vendors = "mserp_vendvendorv2entities";
    // New rows, differing rows, equal rows and deletions.
    for (experiment, table, path, expected) in [
        (BusyMorning, None, customers, [1, 1, 2, 1]),
        (BusyMorning, Some("account"), accounts, [1, 1, 2, 1]),
        (Edit, Some("contact"), "contacts?$select=donotemail", [0, 1, 0, 0]),
        (EditUnselected, None, accounts, [0, 0, 1, 0]),
        (RenameGroup, Some("account"), customers, [0, 0, 2, 0]),
        (EditAddress, None, customers, [0, 0, 1, 0]),
        (RenameTerms, None, vendors, [0, 0, 30, 0]),
        (TouchTable, None, vendors, [0, 0, 600, 0]),
        (BulkUpdate, None, accounts, [0, 25, 0, 0]),
        (OneAction, None, accounts, [0, 1, 0, 0]),
        (KeepsReturning, None, accounts, [0, 0, 1, 0]),
        (FormulaDrift, None, "accounts", [0; 4]),
        (SilentRemoval, None, customers, [0; 4]),
        (LateCommit, None, customers, [0; 4]),
    ] {
        let demo = Demo::start().await;
        let values = |mut entries: Vec<Value>| {
            entries.iter_mut().for_each(|entry| drop(entry.as_object_mut().unwrap().remove("@odata.etag")));
            entries
        };
        let (before, link) = demo.read(path, TRACK).await;
        let before = values(before);
        let key = before[0]
            .as_object()
            .unwrap()
            .keys()
            .find(|key| key.ends_with("entityid") || ["accountid", "contactid"].contains(&key.as_str()))
            .unwrap();
        demo.service.run(experiment, table);
        let mut counts = [0; 4];
        for entry in values(demo.read(&link, "").await.0) {
            let old = before.iter().find(|old| old[key] == entry[key]);
            counts[if is_deletion(&entry) { 3 } else { old.map_or(0, |old| 1 + usize::from(*old == entry)) }] += 1;
        }
        assert_eq!(counts, expected, "{experiment:?}");
        if expected == [0; 4] {
            assert_ne!(values(demo.read(path, "").await.0), before, "{experiment:?}");
        }
    }
}

#[tokio::test]
async fn every_experiment_can_be_repeated_on_every_table() {
    let demo = Demo::start().await;
    let (tables, _) = demo.read("EntityDefinitions?$select=LogicalName", "").await;
    for table in tables.iter().map(|table| table["LogicalName"].as_str()).chain([None, Some("missing")]) {
        for experiment in Experiment::ALL.repeat(3) {
            let did = demo.service.run(experiment, table);
            assert!(did.ends_with('.') && !did.contains("  "), "{experiment:?} on {table:?}: {did}");
            assert!(experiment.title().len() < 45);
        }
    }
}

#[tokio::test]
async fn plain_reads_filter_by_date_and_elastic_rows_need_their_partition() {
    let demo = Demo::start().await;
    let id = demo.service.id_of("cr1_bike", "Wren City");
    demo.service.touch("cr1_bike", &id);
    let since = demo.service.rows("cr1_bike")[&id]["modifiedon"].replace('"', "");
    assert_eq!(demo.read(&format!("cr1_bikes?$filter=modifiedon ge {since}"), "").await.0.len(), 1);
    assert_eq!(demo.read(&format!("cr1_bikes?$filter=modifiedon gt {since}"), "").await.0.len(), 0);

    let id = demo.service.id_of("cr1_sensorreading", "Cold room (north)").replace("/north", "");
    assert_eq!(
        demo.json(&format!("cr1_sensorreadings({id})?partitionId=south"), "").await["cr1_name"],
        "Cold room (south)"
    );
    demo.assert_refused(&format!("cr1_sensorreadings({id})"), "", 404, "0x80040217").await;
    assert_eq!(demo.service.id_of(CUSTOMERS, "Tomas Berg"), "00004e21-0000-0000-2a00-005001000000");
}

#[tokio::test]
async fn writes_leave_audit_entries_and_messages() {
    let demo = Demo::start().await;
    for slug in ["audited-edit", "edit?table=contact"] {
        let post = demo.client.post(format!("{}/demo/experiments/{slug}", demo.service.url()));
        assert_eq!(post.bearer_auth(demo.service.token()).send().await.unwrap().status(), 200);
    }
    let history = async |table: &str| {
        let target = json!({"@odata.id": format!("{table}s({})", demo.service.ids(table)[0])});
        let body = demo.json(&format!("RetrieveRecordChangeHistory(Target=@t)?@t={target}"), LABELS).await;
        body["AuditDetailCollection"]["AuditDetails"].clone()
    };
    let entry = &history("account").await[0];
    assert_eq!([&entry["OldValue"]["telephone1"], &entry["NewValue"]["telephone1"]], ["555-0100", "555-0142"]);
    assert_eq!(entry["AuditRecord"]["_userid_value@OData.Community.Display.V1.FormattedValue"], "Leila Farouk");
    assert_eq!(history("contact").await, json!([]));

    let (_, lines) = demo.text(&format!("{}/demo/messages", demo.service.url()), "").await;
    let tables: Vec<_> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["PrimaryEntityName"].clone()).collect();
    assert_eq!(tables, ["account", "contact"]);
}

#[tokio::test]
async fn faults_hit_the_scheduled_requests() {
    let demo = Demo::start().await;
    demo.service.inject(Fault::throttle(2).on(2).times(2));
    let mut statuses = Vec::new();
    for path in ["accounts", "WhoAmI", "accounts", "accounts", "accounts"] {
        statuses.push(demo.text(path, "").await.0);
    }
    assert_eq!(statuses, [200, 200, 429, 429, 200]);

    let send = async |kind| {
        demo.service.inject(Fault::new(kind));
        demo.request("accounts", TRACK).send().await
    };
    assert!(send(FaultKind::Reset).await.is_err());
    assert!(send(FaultKind::CutShort { content_length: true }).await.unwrap().text().await.is_err());
    let half = send(FaultKind::CutShort { content_length: false }).await.unwrap().text().await.unwrap();
    assert!(serde_json::from_str::<Value>(&half).unwrap_err().is_eof());
    let looping = send(FaultKind::LoopingLink).await.unwrap();
    assert_eq!(looping.url().to_string(), looping.json::<Value>().await.unwrap()["@odata.nextLink"]);
    let mut endless = send(FaultKind::EndlessBody).await.unwrap();
    let mut received = 0;
    while received < 4_000_000 {
        received += endless.chunk().await.unwrap().unwrap().len();
    }
    assert_eq!(send(FaultKind::TokenExpiry).await.unwrap().status(), 401);

    let gate = Gate::new();
    let (stalled, ()) = tokio::join!(send(FaultKind::Stall(gate.clone())), async {
        gate.reached().await;
        demo.service.create("account", &[("name", "\"Made while stalled\"")]);
        gate.release();
    });
    assert!(stalled.unwrap().text().await.unwrap().contains("Made while stalled"));
}

#[tokio::test]
async fn a_large_table_comes_in_pages_of_5000() {
    let demo = Demo::start().await;
    demo.service.add_rows("contact", 10_000);
    assert_eq!(
        demo.read("contacts?$select=fullname", "odata.track-changes,odata.maxpagesize=9999").await.0.len(),
        10_060
    );
    assert_eq!(
        demo.service.requests().iter().map(|request| request.page).collect::<Vec<_>>(),
        [Some(1), Some(2), Some(3)]
    );
}
