//! Scopes, order and wording, and lists long enough to be shared between threads.

use dvdelta::query::{Field, Names, Query, Scope, Timeline};
use dvdelta::session::{Session, SessionError};
use itertools::Itertools;

use super::Asker;
use crate::support::Rig;
use crate::support::made_up::{MadeUp, Spread, value_text};

#[tokio::test]
async fn each_scope_gives_its_rows_in_the_order_of_their_fetches() {
    let rig = Rig::new();
    rig.baseline("account", &["fax", "creditlimit"]).await;
    rig.baseline("contact", &["fax"]).await;
    let set_fax = |table, name, fax| rig.service.update(table, &rig.service.id_of(table, name), &[("fax", fax)]);
    set_fax("account", "Birch Cycles", "\"1\"");
    set_fax("account", "Alder Foods", "\"1\"");
    let first = rig.fetch("account").await.number;
    set_fax("contact", "Tomas Berg", "\"2\"");
    rig.fetch("contact").await;
    set_fax("account", "Birch Cycles", "\"3\"");
    let last = rig.fetch("account").await.number;

    let asker = Asker::new(rig.session());
    let account = rig.history("account").tracker.id;
    let lines = |scope, filter, names| {
        let timeline = asker.query(scope, filter).timeline(&asker.session, None, &asker.cancel).unwrap();
        let rows = timeline.rows(&asker.session, timeline.entries(), &[], names).unwrap();
        rows.into_iter().map(|row| format!("{} | {} | {}", row.table, row.name, row.change)).collect_vec()
    };
    let all = [
        r#"Account | Birch Cycles | Fax: null → "1""#,
        r#"Account | Alder Foods | Fax: null → "1""#,
        r#"Contact | Tomas Berg | Fax: null → "2""#,
        r#"Account | Birch Cycles | Fax: "1" → "3""#,
    ];
    assert_eq!(lines(Scope::All, "", Names::Display), all);
    assert_eq!(lines(Scope::After([(account, first)].into()), "", Names::Display), all[2..]);
    assert_eq!(lines(Scope::Fetches(last..=last), "", Names::Logical), [r#"account | Birch Cycles | fax: "1" → "3""#]);
    let net = lines(Scope::Net { from: 0, to: last }, "changed = fax and old.fax = null and birch", Names::Display);
    assert_eq!(net, [r#"Account | Birch Cycles | Fax: null → "3""#]);
    assert_eq!(lines(Scope::Snapshot(Some(first)), "fax = 1", Names::Display).len(), 2);
    assert_eq!(lines(Scope::Snapshot(None), "fax = 1", Names::Display), ["Account | Alder Foods | $18,500.00 · 1"]);

    let limits = |descending| {
        let timeline = asker.sorted(Scope::Snapshot(None), "", "Credit Limit", descending);
        let rows = asker.rows(&timeline, &[asker.tables.field("creditlimit").unwrap()]);
        let limit = |text: &String| text.replace(|it: char| !it.is_ascii_digit(), "").parse::<u64>().unwrap();
        rows.iter().map(|row| row.cells[0].as_ref().map(limit)).collect_vec()
    };
    let ascending = limits(false);
    let with_limit = ascending.iter().flatten().count();
    assert!(with_limit > 30 && ascending.len() == 100 && ascending[..with_limit].is_sorted(), "{ascending:?}");
    assert!(limits(true)[..with_limit].iter().eq(ascending[..with_limit].iter().rev()));
}

#[test]
fn a_list_of_many_batches_and_fetches_is_filtered_sorted_and_counted_whole() {
    let dice = &mut fastrand::Rng::with_seed(14);
    let mut made_up = MadeUp::new(12_000, &[Spread::Even(3), Spread::Even(5), Spread::Even(400), Spread::Unique], dice);
    let sizes = [12_000, 1, 0, 12_000, 11_000].into_iter().chain([7; 40]).collect_vec();
    for size in &sizes {
        made_up.fetch(&(0..*size).map(|row| (row, row % 3 == 0)).collect_vec());
    }
    let returned = sizes.iter().flat_map(|size| &made_up.rows[..*size]).collect_vec();
    let asker = Asker::new(Session::open(made_up.session.path()).unwrap());
    let everything = asker.list("");
    let kept = |keep: &dyn Fn(&[u32]) -> bool| {
        everything
            .entries()
            .iter()
            .zip_eq(&returned)
            .filter(|(_, row)| keep(row))
            .map(|(entry, _)| *entry)
            .collect_vec()
    };
    let dense = asker.list("kind = updated or c2 = value 7");
    assert_eq!(dense.entries(), kept(&|row| row[3] % 3 == 0 || row[2] == 7));
    assert_eq!(asker.list("c2 = value 7").entries(), kept(&|row| row[2] == 7));

    // Reading a few scattered rows takes another path than reading most.
    let scattered = asker.query(Scope::All, "c3 ~ 1").within(asker.list("c2 = value 7").versions().into());
    let scattered = scattered.timeline(&asker.session, None, &asker.cancel).unwrap();
    assert_eq!(scattered.entries(), kept(&|row| row[2] == 7 && row[3].to_string().contains('1')));

    let by_value = everything.entries().iter().zip(&returned).sorted_by_key(|(_, row)| value_text(row[2]));
    assert!(asker.sorted(Scope::All, "", "c2", false).entries().iter().eq(by_value.map(|(entry, _)| entry)));

    let query = Query::new(&asker.tables, Scope::All);
    let counted = query.count(&asker.session, &[asker.tables.field("c2").unwrap()], &asker.cancel).unwrap();
    let groups = counted.groups.iter().map(|it| (it.values[0].text().unwrap().to_owned(), it.count as usize));
    assert_eq!(
        groups.collect::<std::collections::HashMap<_, _>>(),
        returned.iter().map(|row| value_text(row[2])).counts()
    );

    let in_histogram = |timeline: &Timeline| {
        let histogram = timeline.times(&asker.session, &asker.cancel).unwrap().histogram(40);
        histogram.buckets.iter().map(|bucket| bucket.count as usize).sum::<usize>()
    };
    assert_eq!(in_histogram(&dense), dense.entries().len());

    asker.cancel.cancel();
    assert!(matches!(query.count(&asker.session, &[Field::Kind], &asker.cancel), Err(SessionError::Cancelled)));
}
