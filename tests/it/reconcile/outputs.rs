//! The filter, and what is printed and written.

use serde_json::json;

use super::*;

const TARGET: &str = "accountnumber,name,creditlimit\na,<b>Alder,1\nb,=Birch,20\nd,Dune,400\n";

async fn three_accounts() -> Rig {
    let row = |(number, name, limit)| json!({"accountnumber": number, "name": name, "creditlimit": limit});
    let (rig, ids) = with_accounts(&[("a", "Alder", 1), ("b", "=Birch", 20), ("c", "Cedar", 3)].map(row));
    rig.baseline("account", &["accountnumber", "creditlimit"]).await;
    rig.service.update("account", &ids[1], &[("creditlimit", "200")]);
    rig.fetch("account").await;
    save(&rig, "target.csv", TARGET);
    rig
}

#[tokio::test]
async fn the_filter_knows_both_sides_and_decides_the_exit_code() {
    let rig = three_accounts().await;
    let filtered = |filter| reconcile_file(&rig, "target.csv", &["--key", "accountnumber", "--where", filter]);
    for (filter, keys) in [
        ("status = missing or status = extra", "cd"),
        ("cause = not-applied and fetch = 1", "b"),
        ("cause = null and status = different", "a"),
        ("changed = \"Credit Limit\"", "b"),
        ("creditlimit > 100", "bd"),
        ("target.creditlimit = 20 and dataverse.creditlimit = 200", "b"),
        ("dune", "d"),
        ("status = duplicate", ""),
    ] {
        assert_eq!(filtered(filter).briefly().iter().map(|line| &line[..1]).join(""), keys, "{filter}");
    }
    for filter in ["status = mising", "credit = 1", "changed = credit", "creditlimit > many"] {
        assert_eq!(filtered(filter).code, 2, "{filter}");
    }
}

#[tokio::test]
async fn text_starts_with_the_summary_and_explains_each_row() {
    let rig = three_accounts().await;
    let ran = run(&rig, &["reconcile", "target.csv", "--key", "accountnumber"]);
    assert!(
        ran.out.starts_with("account against target.csv: 4 mismatches (1 missing, 1 extra, 2 different)\n"),
        "{}",
        ran.out
    );
    ran.says(4, "as of fetch 1").says(4, "By cause: not-applied 1, unexplained 3.");
    ran.says(4, "~ different  =Birch  b  line 3\n    Credit Limit: Dataverse 200, target 20\n    The feed sent this change in fetch 1, ");
}

#[tokio::test]
async fn each_report_keeps_text_as_text_and_spares_the_target() {
    let rig = three_accounts().await;
    let write = |name| reconcile_file(&rig, "target.csv", &["--key", "accountnumber", "--out", name]);
    let read = |name| fs::read(rig.folder.path().join(name)).unwrap();
    let text = |name| String::from_utf8(read(name)).unwrap();
    assert_eq!(write("out.jsonl").out, text("out.jsonl"));
    write("out.jsonl").says(1, "already exists");
    write("out.csv").says(4, "1 cell");
    assert!(
        text("out.csv").contains(",'=Birch,not-applied,1,")
            && text("out.csv").contains(",3,creditlimit,Credit Limit,200,20,,")
    );
    write("out.html");
    assert!(text("out.html").contains("did not apply it") && !text("out.html").contains("<b>Alder"));
    write("out.xlsx");
    let mut workbook: calamine::Xlsx<_> = calamine::Reader::new(std::io::Cursor::new(read("out.xlsx"))).unwrap();
    assert_eq!(calamine::Reader::worksheet_range(&mut workbook, "Mismatches").unwrap().height(), 5);

    reconcile_file(&rig, "target.csv", &["--key", "accountnumber", "--out", "./target.csv", "--force"])
        .says(1, "never replaces");
    assert_eq!(text("target.csv"), TARGET);
}
