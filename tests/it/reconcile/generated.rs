//! Seeded targets whose faults are known, large enough for the work to be shared between threads.

use super::*;

#[tokio::test]
async fn every_planted_fault_is_found_and_nothing_else() {
    let rig = Rig::new();
    let ids = rig.service.add_rows("account", 2500);
    rig.baseline("account", &["fax"]).await;
    ids.iter().for_each(|id| rig.service.update("account", id, &[("fax", r#""old""#)]));
    rig.fetch("account").await;
    ids.iter().for_each(|id| rig.service.update("account", id, &[("fax", r#""new""#)]));
    rig.fetch("account").await;
    let rows = rig.service.rows("account");

    for seed in 0..2 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut lines = Vec::new();
        let mut expected = Vec::new();
        for (id, row) in &rows {
            let fax = row["fax"].as_str();
            let (written, found): (&[&str], _) = match dice.u8(..12) {
                0 => (&[], Some("missing")),
                1 => (&[fax, fax], Some("duplicate")),
                2 => (&["never"], Some("different fax")),
                3..=8 if fax == r#""new""# => (&["old"], Some("different fax not-applied 2")),
                _ => (&[fax], None),
            };
            lines.extend(written.iter().map(|fax| format!("{id},{fax}")));
            expected.extend(found.map(|found| format!("{id} {found}")));
        }
        for _ in 0..50 {
            let id = uuid::Uuid::from_u128(dice.u128(..));
            lines.push(format!("{id},"));
            expected.push(format!("{id} extra"));
        }
        dice.shuffle(&mut lines);
        expected.sort();
        assert!(
            reconcile(&rig, format!("accountid,fax\n{}", lines.join("\n")), &[]).briefly() == expected,
            "seed {seed}"
        );
    }
}
