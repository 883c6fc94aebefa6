//! One list for all tables: what is unread, the filter, counts, the grid, and the bell.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEventKind};
use dvdelta::demo::{Experiment, Fault};

use super::driver::Driver;
use crate::support::Rig;

/// Birch Cycles got a fax number in fetch 1. In fetch 2 a contact was created, and in fetch 3 an account deleted.
async fn three_fetches() -> Rig {
    let rig = Rig::new();
    rig.baseline("account", &["fax", "telephone1"]).await;
    rig.baseline("contact", &["fax"]).await;
    rig.service.update("account", &rig.service.id_of("account", "Birch Cycles"), &[("fax", "\"555-1\"")]);
    rig.fetch("account").await;
    rig.service.create("contact", &[("fullname", "\"Nia Park\"")]);
    rig.fetch("contact").await;
    rig.service.run(Experiment::Delete, Some("account"));
    rig.fetch("account").await;
    rig
}

#[tokio::test]
async fn a_table_that_changed_among_many_comes_first_and_stays_unread_until_it_is_read() {
    let rig = Rig::new();
    let tables = rig.service.add_small_tables(30, 1);
    for table in &tables {
        rig.baseline(table, &[]).await;
    }
    rig.service.add_rows(&tables[29], 50);
    let mut ui = Driver::on(&rig).await;
    ui.press("F5").await.sees("All tables 50 •").sees("29 quiet tables").sees("1 of 50 rows");
    ui.press("F5").await.sees("All tables 50 •").sees("No changes in 30 tables").press("q").await;

    let mut ui = Driver::on(&rig).await;
    ui.sees("All tables 50 •").sees("1 of 50 rows").press("End Up").await.sees_no("•");
    // As when its window is closed.
    drop(ui);
    let mut ui = Driver::on(&rig).await;
    ui.sees_no("•").sees("1 of 50 rows");
    ui.click("29 quiet tables").await.press("Enter").await.sees_no("quiet tables").sees("The service returned no rows");
}

#[tokio::test]
async fn a_session_opens_on_what_is_new_since_the_last_look() {
    let rig = three_fetches().await;
    Driver::on(&rig).await.sees("All tables · Since you last looked").sees("1 of 3 rows").press("q").await;
    for name in ["\"Omar Aziz\"", "\"Pia Holm\""] {
        rig.service.create("contact", &[("fullname", name)]);
        rig.fetch("contact").await;
    }
    let mut ui = Driver::on(&rig).await;
    ui.sees("Since you last looked").sees("Contact 2 •").sees("1 of 2 rows").sees_no("Nia Park");
    ui.click("All fetches").await.sees("1 of 5 rows").sees("Nia Park").sees("Dana Ruiz");
}

#[tokio::test]
async fn a_filter_is_checked_and_completed_as_it_is_typed_and_remembered() {
    let rig = three_fetches().await;
    let mut ui = Driver::on(&rig).await;
    ui.press("/").await.write("fxa = 1 and kind = created").await.sees("no field or fetched column named \"fxa\"");
    assert!(ui.cell("fxa = 1").modifier.contains(ratatui::style::Modifier::UNDERLINED));
    ui.sees("1 of 3 rows").press("Enter").await.sees("Esc cancel").press("^u").await;
    ui.write("ki").await.press("Tab").await.write(" = cr").await.press("Tab").await;
    ui.sees("/ kind = created").sees("1 of 1 row").sees("Nia Park").press("^u").await;
    ui.write("by = da")
        .await
        .press("Tab Enter")
        .await
        .sees("/ by = \"Dana Ruiz\"")
        .sees("1 of 2 rows")
        .press("q")
        .await;

    let mut ui = Driver::on(&rig).await;
    ui.press("/").await.sees("recent: by = \"Dana Ruiz\"").press("Tab").await.sees("No row matches the filter");
}

#[tokio::test]
async fn keeping_and_hiding_write_the_filter_and_esc_undoes_each_step() {
    let rig = three_fetches().await;
    let mut ui = Driver::on(&rig).await;
    ui.click("Birch Cycles").await.press("Left Left Left +").await.sees("/ table = account").sees("of 2 rows");
    ui.press("Right -").await.sees("/ table = account and kind != updated").sees("1 of 1 row");
    ui.press("Esc").await.sees("of 2 rows").sees_no("kind !=").press("Esc").await.sees("of 3 rows");
    ui.click("Birch Cycles").await.press("Tab +").await.sees("/ changed = fax").sees("1 of 1 row");
    ui.press("Esc Esc Esc Esc").await.sees("Shift+H closes").sees("of 3 rows");
}

#[tokio::test]
async fn a_count_by_two_fields_leads_to_a_groups_rows_and_back() {
    let rig = three_fetches().await;
    let mut ui = Driver::on(&rig).await;
    ui.choose("f", "table").await.press("Enter").await.sees("Account 2 66.7% ■■■■■■■■■■■■■■■■ ~1 -1");
    ui.press("Down Enter").await.sees("/ table = contact").sees("1 of 1 row");
    ui.press("Esc").await.sees("▸ Contact").press("Esc").await.sees("of 3 rows");
    ui.choose("f", "table").await.write("kind").await.press("Enter").await.sees("3 rows in 3 groups");
}

#[tokio::test]
async fn a_snapshot_has_headers_and_any_column_can_be_shown_sorted_and_named_logically() {
    let rig = three_fetches().await;
    let mut ui = Driver::on(&rig).await;
    ui.choose("v", "Fax").await.sees("By Fax").press("S S").await.sees("↓ Fax");
    ui.press("N").await.sees("↓ fax").sees("account 2").press("N").await;
    ui.click("Birch Cycles").await.press("s").await.sees("Account · Snapshot after fetch 1").sees("Main Phone");
    ui.press("Esc").await.sees("Since you last looked");

    rig.service.create("account", &[("name", "\"Aaa first\"")]);
    rig.service.create("account", &[("name", "\"Zzz last\"")]);
    ui.press("F5 s Left Left Left Left S").await.sees("▸ Aaa first").press("S").await.sees("▸ Zzz last");
}

#[tokio::test]
async fn a_pasted_address_or_a_name_gives_a_rows_history() {
    let rig = three_fetches().await;
    let id = rig.service.id_of("account", "Birch Cycles");
    let mut ui = Driver::on(&rig).await;
    ui.paste(&id).await.sees("History of").sees("→ 555-1").press("Esc").await;
    ui.paste(&rig.service.id_of("contact", "Tomas Berg"))
        .await
        .sees("Not returned in")
        .sees("first read")
        .press("Esc")
        .await;
    ui.paste(&format!("{}/main.aspx?pagetype=entityrecord&etn=account&id={id}", rig.service.url())).await;
    ui.sees("→ 555-1").press("Esc").await.choose("h", "Nia Park").await.sees("Fetch 2 + created");
    let out = ui.press("x").await;
    let path = rig.folder.path().join("evidence.jsonl");
    out.paste(path.to_str().unwrap()).await.press("Enter").await.sees("Wrote");
    assert!(std::fs::read_to_string(path).unwrap().contains("Nia Park"));
}

#[tokio::test]
async fn the_bell_rings_only_for_a_match_and_esc_leaves_the_watch_running() {
    let rig = three_fetches().await;
    let mut ui = Driver::on(&rig).await;
    ui.press("/").await.write("kind = deleted").await.press("Enter b Esc").await.sees("bell on kind = deleted");
    rig.service.create("contact", &[("fullname", "\"Omar Aziz\"")]);
    ui.press("w").await.write("1s").await.hit("Enter").wait_for("Omar Aziz").await.settle().await;
    assert_eq!(ui.rings.get(), 0);
    ui.press("Esc Esc").await.sees("watching every 1s").sees("requests today");
    rig.service.run(Experiment::Delete, Some("account"));
    ui.wait_for("The bell rang for 1 new change").await;
    assert_eq!(ui.rings.get(), 1);
}

#[tokio::test]
async fn a_failed_fetch_stays_as_a_gap_with_its_cause() {
    let rig = three_fetches().await;
    rig.service.inject(Fault::throttle(3600).always());
    let mut ui = Driver::on(&rig).await;
    ui.press("F5")
        .await
        .sees("2 tables were not fetched")
        .sees("Account, Contact")
        .press("Esc")
        .await
        .sees_no("were not");
    rig.service.clear_faults();
    ui.press("F5").await.click("failed 1").await.sees("Not fetched from").sees("throttling");
}

#[tokio::test]
async fn another_processs_fetch_appears_by_itself() {
    let rig = three_fetches().await;
    let mut ui = Driver::on(&rig).await;
    rig.service.create("contact", &[("fullname", "\"Omar Aziz\"")]);
    rig.fetch("contact").await;
    ui.wait_for("Omar Aziz").await;
}

#[tokio::test]
async fn a_filter_over_many_rows_ends_with_all_its_matches_and_not_only_the_first() {
    let rig = Rig::new();
    let table = rig.service.add_generated_table("Ledger", 21_000);
    rig.baseline(&table, &[]).await;
    let mut ui = Driver::on(&rig).await;
    ui.paste("id != null").await.sees("1 of 21,000 rows").sees_no("searching");
}

#[tokio::test]
async fn the_histogram_jumps_from_bar_to_bar() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    rig.service.run(Experiment::BackdatedImport, Some("account"));
    rig.fetch("account").await;
    rig.service.advance_clock(std::time::Duration::from_secs(3600));
    rig.service.add_rows("account", 3);
    rig.fetch("account").await;
    let mut ui = Driver::on(&rig).await;
    ui.press("End [").await.sees("1 of 4 rows").press("]").await.sees("2 of 4 rows");
}

#[tokio::test]
async fn the_classic_consoles_ways_to_paste_read_the_clipboard() {
    let rig = three_fetches().await;
    let mut ui = Driver::on(&rig).await;
    ui.copied.0.replace("kind = created".into());
    ui.press("^v").await.sees("/ kind = created").sees("1 of 1 row").press("Esc").await.sees("of 3 rows");
    ui.send(Event::Key(KeyEvent::new(KeyCode::Insert, KeyModifiers::SHIFT)));
    ui.settle().await.sees("1 of 1 row").press("Esc").await.sees("of 3 rows");
    ui.point(MouseEventKind::Down(MouseButton::Right), "Fetches").await.sees("1 of 1 row");
}

#[tokio::test]
async fn a_name_gives_the_proof_that_its_row_was_not_sent() {
    let home = tempfile::tempdir().unwrap();
    let mut ui = Driver::demo(home.path()).await;
    ui.press("Enter Enter e Enter F5").await.choose("h", "Yuki Tanaka").await.sees("Not returned in fetch 1");
    let path = home.path().join("proof.html");
    ui.press("x").await.paste(path.to_str().unwrap()).await.press("Enter").await.sees("Wrote");
    assert!(std::fs::read_to_string(path).unwrap().contains("Not returned in fetch 1"));
}
