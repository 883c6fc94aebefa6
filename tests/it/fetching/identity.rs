//! A session goes on as the same user, in the same organization, unless it is told otherwise.

use crate::support::Rig;

#[test]
fn another_user_must_confirm_where_rows_or_values_could_differ_and_that_is_recorded() {
    for options in ["bike --mode compare", "bike --mode modifiedon", "account --columns cr1_bankaccount"] {
        let rig = Rig::new();
        rig.succeeds(&format!("baseline {options} --env ENV"));
        rig.service.set_user("Noor Haddad");
        rig.service.clear_requests();
        for command in ["fetch", "resync"] {
            rig.fails(command, 1, "Dana Ruiz fetched last, and you are Noor Haddad");
        }
        assert!(rig.service.requests().iter().all(|request| request.table.is_none()), "it read rows");

        assert!(rig.succeeds("fetch --accept-user").err.contains("Noor Haddad"));
        assert_eq!(rig.succeeds("fetch").err, "");
        let history = rig.session().histories().unwrap().remove(0);
        assert_eq!(history.fetches[1].new_user.as_ref().unwrap().label(), "Noor Haddad");
        rig.service.set_user("Dana Ruiz");
        rig.fails("fetch", 1, "--accept-user");
    }
}

#[test]
fn a_colleague_goes_on_with_a_tracked_table_beside_one_that_is_refused() {
    let rig = Rig::new();
    rig.succeeds("baseline account --columns fax --env ENV");
    rig.succeeds("baseline bike --mode compare");
    rig.service.set_user("Noor Haddad");
    rig.service.add_rows("account", 2);
    let ran = rig.run("fetch --format summary");
    assert!(ran.code == 1 && ran.out.contains("2 created") && ran.err.contains("error: cr1_bike"), "{}", ran.err);
    assert_eq!(rig.session().last_user().unwrap().unwrap().label(), "Noor Haddad");
}

#[test]
fn another_organization_at_the_same_address_is_refused() {
    let rig = Rig::new();
    rig.succeeds("baseline account --env ENV");
    let before = rig.session().histories().unwrap();
    rig.service.replace_organization();
    for command in ["fetch", "fetch --watch 1s", "resync --accept-user", "baseline contact"] {
        rig.fails(command, 1, "start a new session");
    }
    assert_eq!(rig.session().histories().unwrap(), before);
}
