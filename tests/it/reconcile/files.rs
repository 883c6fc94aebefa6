//! Files as people save them give the result of a clean one.

use dvdelta::reconcile::MAX_COLUMNS;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::json;

use super::*;
use crate::support::Start;

const COLUMNS: [&str; 8] = [
    "accountnumber",
    "name",
    "creditlimit",
    "lastonholdtime",
    "creditonhold",
    "statecode",
    "cr1_channels",
    "cr1_customersince",
];
const CLEAN: &str =
    "accountnumber,name,creditlimit,lastonholdtime,creditonhold,statecode,cr1_channels,cr1_customersince
00042,\"Müller, \"\"Zoë\"\"\",1234.5,2026-01-25T08:00:00Z,true,0,\"3,7\",2020-02-13
00043,=Sum,1000,2026-05-01T22:30:00Z,false,1,,
";

/// The second account's limit is 2,500, where every target has 1,000.
async fn two_accounts() -> Rig {
    let (rig, _) = with_accounts(&[
        json!({"accountnumber": "00042", "name": "Müller, \"Zoë\"", "creditlimit": 1234.5, "creditonhold": true, "statecode": 0,
            "lastonholdtime": "2026-01-25T08:00:00Z", "cr1_channels": "3,7", "cr1_customersince": "2020-02-13"}),
        json!({"accountnumber": "00043", "name": "=Sum", "creditlimit": 2500, "creditonhold": false, "statecode": 1,
            "lastonholdtime": "2026-05-01T22:30:00Z"}),
    ]);
    rig.baseline("account", &COLUMNS).await;
    rig
}

#[track_caller]
fn assert_only_the_limit_differs(ran: &Ran) {
    let changes = ran.lines().iter().map(|line| (line["key"].clone(), line["changes"].clone())).collect_vec();
    assert_eq!(changes, [(json!("00043"), json!({"creditlimit": {"dataverse": 2500, "target": 1000}}))], "{}", ran.err);
    assert!(ran.err.contains("compared in 7 columns"), "{}", ran.err);
}

#[tokio::test]
async fn text_files_in_every_dress() {
    let rig = two_accounts().await;
    let header = |delimiter| COLUMNS.join(delimiter);
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    let german = format!(
        "sep=;\r\nKunden, Stand Mai;;\r\n;;\r\n{}\r\n=\"00042\";\"Müller, \"\"Zoë\"\"\";1.234,50 €;25.01.2026 08:00;WAHR;active;7, 3;13.02.2020\r\n;;;;;;;\r\n\
         00043;'=Sum;1.000;01.05.2026 22:30;FALSCH;Inactive;;\r\n",
        header(";")
    );
    let sql = format!(
        "{}\n{}\n00042  \tMüller, \"Zoë\"\t1234.5000\t2026-01-25 08:00:00.0000000\t1\t0\t3,7\t2020-02-13 00:00:00.000\n\
         00043  \t=Sum\t1000.0000\t2026-05-01 22:30:00.0000000\t0\t1\tNULL\tNULL\n\n(2 Zeilen betroffen)\n",
        header("\t").to_uppercase(),
        ["-----"; 8].join("\t")
    );
    let american = CLEAN
        .replace("2026-01-25T08:00:00Z", "1/25/2026 8:00:00 AM")
        .replace("2026-05-01T22:30:00Z", "5/1/2026 10:30:00 PM");
    let american = american.replace("1234.5", "\"$1,234.50\"").replace(",1000,", ",\"$1,000\",");
    for content in
        [CLEAN.into(), format!("\u{feff}{CLEAN}").into(), utf16(&sql), sql.into(), german.into(), american.into()]
    {
        assert_only_the_limit_differs(&reconcile(&rig, content, BY_NUMBER));
    }
    let with_total = format!("{}Total,,2234.5,,,,,\n", CLEAN.replace('ü', "u\u{308}"));
    assert_only_the_limit_differs(reconcile(&rig, with_total, BY_NUMBER).says(4, "Line 4 of the target is a total"));
    let in_india = CLEAN.replace("T08:00:00Z", " 13:30:00").replace("01T22:30:00Z", "02 04:00:00");
    assert_only_the_limit_differs(&reconcile(&rig, &in_india, &["--key", "accountnumber", "--zone", "+05:30"]));
    assert_eq!(reconcile(&rig, &in_india, BY_NUMBER).lines().len(), 2);
}

#[tokio::test]
async fn a_workbook_has_its_own_dates_numbers_and_sheets() {
    let rig = two_accounts().await;
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Exported on Monday").unwrap();
    let date = Format::new().set_num_format("dd/mm/yyyy hh:mm");
    let time = |text| ExcelDateTime::parse_from_str(text).unwrap();
    for (name, limit) in [("May", 1000), ("June", 2500)] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet.write(0, 1, "Customers").unwrap().write_row(2, 1, COLUMNS).unwrap();
        sheet.write_row(3, 1, ["00042", "Müller, \"Zoë\""]).unwrap().write(3, 3, 1234.5).unwrap();
        sheet.write_with_format(3, 4, time("2026-01-25T08:00:00"), &date).unwrap().write(3, 5, true).unwrap();
        sheet.write(3, 6, 0).unwrap().write(3, 7, "3; 7").unwrap().write(3, 8, 43874).unwrap();
        sheet.write_row(5, 1, ["00043", "=Sum"]).unwrap().write(5, 3, limit).unwrap();
        sheet
            .write_with_format(5, 4, time("2026-05-01T22:30:00"), &date)
            .unwrap()
            .write_row(5, 5, ["No", "Inactive"])
            .unwrap();
    }
    workbook.save(rig.folder.path().join("target.xlsx")).unwrap();
    reconcile_file(&rig, "target.xlsx", BY_NUMBER).says(2, "--sheet: May, June.");
    assert_only_the_limit_differs(&reconcile_file(&rig, "target.xlsx", &["--key", "accountnumber", "--sheet", "may"]));
    reconcile_file(&rig, "target.xlsx", &["--key", "accountnumber", "--sheet", "June"]).says(0, "no mismatches");
}

#[tokio::test]
async fn dvdeltas_own_exports_match_their_session() {
    let rig = Rig::new();
    for (id, text) in
        rig.service.ids("account").iter().zip(["=1+1", "a;@b\r\n-c", "", "NULL", "\u{1b}[2J", " padded ", "'=x"])
    {
        rig.service.update("account", id, &[("description", &json!(text).to_string())]);
    }
    rig.start(Start { all_columns: true, ..Start::new("account", &[]) }).await;
    rig.baseline("contact", &["jobtitle"]).await;
    for (name, only) in [("rows.csv", &["--table", "account"][..]), ("rows.xlsx", &[]), ("rows.jsonl", &[])] {
        run(&rig, &[&["export", "--snapshot", "--out", name], only].concat()).says(0, "Wrote");
        let ran = reconcile_file(&rig, name, &["--table", "account"]);
        assert!(!ran.says(0, "pairs 40 rows").err.contains("not compared"), "{name}: {}", ran.err);
    }
    run(&rig, &["export", "--out", "changes.csv"]).says(0, "Wrote");
    reconcile_file(&rig, "changes.csv", &["--table", "account"]).says(1, "--snapshot");
}

#[tokio::test]
async fn json_tells_null_from_empty_text_and_csv_cannot() {
    let (rig, _) = with_accounts(&[json!({"accountnumber": "a", "fax": ""}), json!({"accountnumber": "b"})]);
    rig.baseline("account", &["accountnumber", "fax"]).await;
    reconcile(&rig, "accountnumber,fax\na,NULL\nb,\"\"", BY_NUMBER).says(0, "no mismatches");
    save(&rig, "target.jsonl", "{\"accountnumber\":\"a\"}\n\n{\"fax\":\"\",\"accountnumber\":\"b\"}\n");
    assert_eq!(reconcile_file(&rig, "target.jsonl", BY_NUMBER).briefly(), ["a different fax", "b different fax"]);
}

#[tokio::test]
async fn an_ambiguous_column_stops_until_it_is_settled() {
    let rig = two_accounts().await;
    let dates = "accountnumber,lastonholdtime\n00042,\n00043,01/05/2026 22:30";
    reconcile(&rig, dates, BY_NUMBER)
        .says(2, "line 3 in the target's column lastonholdtime")
        .says(2, "--dates day-first");
    let differing = |text, option, value| reconcile(&rig, text, &["--key", "accountnumber", option, value]).briefly();
    assert_eq!(differing(dates, "--dates", "day-first"), ["00042 different lastonholdtime"]);
    assert_eq!(differing(dates, "--dates", "month-first").len(), 2);
    reconcile(&rig, format!("{dates}\nx,13/01/2026\ny,01/13/2026"), BY_NUMBER).says(2, "--dates");

    let short = "accountnumber,lastonholdtime\n00042,26-01-25\n00043,26-05-01";
    reconcile(&rig, short, BY_NUMBER).says(2, "year-first");
    assert_eq!(differing(short, "--dates", "year-first"), [""; 0]);

    let numbers = "accountnumber;creditlimit\n00042;\n00043;2,500";
    reconcile(&rig, numbers, BY_NUMBER).says(2, "column creditlimit").says(2, "--decimal point");
    assert_eq!(differing(numbers, "--decimal", "point"), ["00042 different creditlimit"]);
    assert_eq!(differing(numbers, "--decimal", "comma").len(), 2);
}

#[tokio::test]
async fn a_file_that_cannot_be_read_says_why() {
    let rig = two_accounts().await;
    let unmarked_utf16 = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    let wide = format!("accountnumber{}", ",x".repeat(MAX_COLUMNS));
    for (name, content, says) in [
        ("a.csv", &b"accountnumber,name\n1,a\n2,M\xfcller\n"[..], "Line 3 of the target is binary"),
        ("a.csv", &unmarked_utf16, "CSV UTF-8"),
        ("a.csv", b"\n \n", "no header"),
        ("a.csv", b"Title\r\naccountnumber,name\r\n1,a\r\n2,b, c\r\n", "Line 4 of the target has 3 cells"),
        ("a.csv", b"accountnumber,name\n1,\"a\n2,b\n", "A quote on line 2"),
        ("a.csv", wide.as_bytes(), "more than 4,000 columns"),
        ("a.jsonl", b"{\"accountnumber\":\"1\"}\n{\"acc", "Line 2 of the target is not one JSON object"),
        ("a.xlsx", b"accountnumber\n1", "Save it again from Excel"),
        ("a.dvdelta", b"accountnumber\n1", "not a dvdelta session"),
    ] {
        save(&rig, name, content);
        reconcile_file(&rig, name, BY_NUMBER).says(1, says);
    }
    reconcile_file(&rig, "absent.csv", BY_NUMBER).says(1, "Cannot read absent.csv");
}

#[tokio::test]
async fn a_workbook_that_would_unpack_too_large_is_refused_unread() {
    let rig = two_accounts().await;
    let mut workbook = Workbook::new();
    workbook.add_worksheet();
    let mut bytes = workbook.save_to_buffer().unwrap();
    // Each entry of the zip's directory is made to claim 2 GB.
    for entry in memchr::memmem::find_iter(&bytes.clone(), b"PK\x01\x02") {
        bytes[entry + 24..entry + 28].copy_from_slice(&(1_u32 << 31).to_le_bytes());
    }
    save(&rig, "huge.xlsx", bytes);
    reconcile_file(&rig, "huge.xlsx", BY_NUMBER).says(1, "larger than 4 GB");
}
