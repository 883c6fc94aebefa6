//! Sessions on Home, and exports.

use std::fs;

use dvdelta::demo::{CUSTOMERS, Experiment};
use dvdelta::session::Session;

use super::driver::Driver;
use crate::support::Rig;

#[tokio::test]
async fn a_session_is_copied_while_open_then_found_renamed_and_deleted() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["Phone"]).await;
    let copy = rig.folder.path().join("für Zoë");
    let mut ui = Driver::on(&rig).await;
    ui.press("F5 ^s").await.paste(copy.to_str().unwrap()).await.press("Enter").await.sees("Saved a copy");
    let copy = copy.with_extension("dvdelta");
    assert_eq!(Session::open(&copy).unwrap().histories().unwrap(), [rig.history(CUSTOMERS)]);
    ui.press("^s").await.paste(copy.to_str().unwrap()).await.press("Enter").await.sees("already exists");

    ui.press("Esc H o").await.paste(&format!("\"{}\"", copy.display())).await.press("Enter").await.sees("no changes");
    ui.press("H /").await.write("zoë").await.sees("▸ für Zoë").press("F2").await.write("Gold/case").await;
    ui.press("Enter Esc /").await.write("gold").await.sees("▸ Gold-case");
    let renamed = copy.with_file_name("Gold-case.dvdelta");
    ui.choose("^p", "Delete the session").await.press("Enter").await;
    assert!(renamed.exists() && !copy.exists());
    ui.choose("^p", "Delete the session").await.press("Down Enter").await.sees("No session matches");
    assert!(!renamed.exists() && rig.path.exists());
}

#[tokio::test]
async fn an_export_holds_what_the_list_shows_and_replaces_a_file_only_when_told() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["Phone"]).await;
    rig.service.run(Experiment::BusyMorning, None);
    let out = rig.folder.path().join("rows.jsonl");
    fs::write(&out, "precious").unwrap();
    let mut ui = Driver::on(&rig).await;
    ui.press("F5 /").await.write("kofi").await.press("Enter").await;
    for (answer, expected) in [("Enter", "precious"), ("Down Enter", "Kofi Mensah")] {
        ui.choose("x", "What the list").await.paste(out.to_str().unwrap()).await.press("Enter").await;
        ui.sees("Replace the file?").press(answer).await;
        let written = fs::read_to_string(&out).unwrap();
        assert!(written.contains(expected) && written.lines().count() == 1, "{written}");
    }
    ui.press("Esc").await;
    let report = rig.folder.path().join("report");
    ui.choose("x", "without the data").await.paste(report.to_str().unwrap()).await.press("Enter").await.sees("Wrote");
    let report = fs::read_to_string(report.with_extension("html")).unwrap();
    assert!(report.contains("2 of them (40%)") && !report.contains("Kofi"));
}

#[tokio::test]
async fn a_read_only_session_can_be_browsed_and_rejudged() {
    let rig = Rig::new();
    rig.baseline(CUSTOMERS, &["Phone"]).await;
    rig.service.run(Experiment::BusyMorning, None);
    rig.fetch(CUSTOMERS).await;
    let bytes = fs::read(&rig.path).unwrap();
    let writable = fs::metadata(&rig.path).unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(&rig.path, read_only).unwrap();
    let mut ui = Driver::on(&rig).await;
    ui.press("Down c").await.sees("= unchanged Tomas Berg").press("F5").await.sees("the file is read-only");
    assert_eq!(fs::read(&rig.path).unwrap(), bytes);
    fs::set_permissions(&rig.path, writable).unwrap();
}

#[tokio::test]
async fn reading_a_session_of_format_1_leaves_it_in_that_format() {
    let rig = Rig::new();
    fs::write(&rig.path, include_bytes!("../../fixtures/format-1.dvdelta")).unwrap();
    Driver::on(&rig).await.sees("•").press("M").await.sees_no("•").press("q").await;
    assert!(rig.session().has_earlier_format());
}
