//! Stores that are too new, or that someone has damaged.

use tool_core::RunStatus;
use tool_core::approval::Page;
use tool_core::store::{AuditQuery, Phase, RunQuery, Store as _, Tenants};
use tool_core_tests::stores::SaveWhole;

use crate::bank::{self, ALL_DONE};
use crate::place::{Place, Store, stored};

on_both!(
    a_newer_store_is_refused,
    a_store_without_a_version_is_refused,
    a_failed_migration_leaves_nothing,
    a_corrupt_run_is_reported_and_hides_no_other,
    a_corrupt_row_is_shown_only_within_its_tenant,
    a_corrupt_id_does_not_stop_the_paging,
    a_corrupt_audit_record_is_named_and_can_be_passed,
    a_write_does_not_run_without_its_audit_record,
    a_save_and_its_records_stand_or_fall_together,
    every_name_has_the_prefix,
);

async fn names(place: &Place) -> Vec<String> {
    let postgres = "SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace";
    place.texts(if place.is_postgres() { postgres } else { "SELECT name FROM sqlite_schema" }).await
}

async fn a_newer_store_is_refused(place: Place) {
    place.open().await.close().await;
    place.execute("INSERT INTO tool_core_migrations VALUES (4); DROP TABLE tool_core_audit").await;
    let before = names(&place).await;

    let error = Store::open(&place.address).await.unwrap_err().to_string();

    assert!(error.contains("has version 4") && error.contains("upgrade tool-core"), "{error}");
    assert_eq!(names(&place).await, before);
    assert_eq!(
        place.texts("SELECT CAST(version AS TEXT) FROM tool_core_migrations ORDER BY 1").await,
        ["1", "2", "3", "4"]
    );
}

async fn a_store_without_a_version_is_refused(place: Place) {
    place.open().await.close().await;
    place.execute("DELETE FROM tool_core_migrations").await;
    assert!(Store::open(&place.address).await.unwrap_err().to_string().contains("names no version"));
}

async fn a_failed_migration_leaves_nothing(place: Place) {
    place.execute("CREATE TABLE tool_core_audit (mine TEXT)").await;
    assert!(Store::open(&place.address).await.unwrap_err().to_string().contains("already exists"));
    assert_eq!(names(&place).await, ["tool_core_audit"]);

    place.execute("DROP TABLE tool_core_audit").await;
    assert!(place.open().await.save(&stored("a", 1, "{}")).await.unwrap());
}

/// SQL for text that no store writes: bytes that are not UTF-8 or, where those cannot be stored, a broken escape.
fn garbage(place: &Place) -> &'static str {
    if place.is_postgres() { "chr(1) || 'x'" } else { "CAST(x'ff' AS TEXT)" }
}

async fn a_corrupt_run_is_reported_and_hides_no_other(place: Place) {
    let (agent, admin) = (place.open().await.agent(&place.ledger()), bank::admin());
    let garbage = garbage(&place);
    let damages = [
        ("UPDATE tool_core_runs SET head = substr(head, 1, 20) WHERE id".to_owned(), "corrupt"),
        (r#"UPDATE tool_core_runs SET head = '{"version": 4}' WHERE id"#.to_owned(), "upgrade tool-core"),
        (format!("UPDATE tool_core_runs SET head = head || {garbage} WHERE id"), "corrupt"),
        ("UPDATE tool_core_runs SET owner_id = 'someone else' WHERE id".to_owned(), "corrupt"),
        (format!("UPDATE tool_core_runs SET owner_id = {garbage} WHERE id"), "corrupt"),
        ("UPDATE tool_core_runs SET search_keys = 'nonsense' WHERE id".to_owned(), "corrupt"),
    ];
    let mut damaged = Vec::new();
    for (damage, cause) in damages {
        let pending = bank::suspend(&agent).await;
        place.execute(&format!("{damage} = '{}'", pending.run())).await;
        damaged.push((pending, cause));
    }
    let rows =
        "FROM tool_core_runs LEFT JOIN tool_core_pieces ON run = id WHERE phase = 'suspended' ORDER BY id, number";
    let rows = &match place.is_postgres() {
        true => format!("SELECT concat(tool_core_runs, body) {rows}"),
        false => format!("SELECT hex(concat(revision, owner_id, head, body)) {rows}"),
    };
    let before = place.texts(rows).await;
    let sound = bank::suspend(&agent).await;

    let listing = agent.pending(&admin, &Page::new()).await.unwrap();

    assert_eq!((listing.runs, listing.unreadable.len()), (vec![sound.clone()], damaged.len()));
    for (pending, cause) in damaged {
        let explains = |error: String| error.contains(pending.run()) && error.contains(cause);
        assert!(listing.unreadable.iter().any(|error| explains(error.to_string())), "{:?}", listing.unreadable);
        assert!(explains(agent.approve(pending.run(), pending.digest(), &admin).await.unwrap_err().to_string()));
    }
    assert_eq!(agent.approve(sound.run(), sound.digest(), &admin).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(place.ledger().lines(), ALL_DONE);
    assert_eq!(place.texts(rows).await, before);
}

async fn a_corrupt_row_is_shown_only_within_its_tenant(place: Place) {
    let (store, mut run) = (place.open().await, stored("a", 1, "{}"));
    run.row.tenant = Some("acme".to_owned());
    assert!(store.save(&run).await.unwrap());
    let tenants_listed = async |tenants| {
        let mut query = RunQuery::new(Phase::Suspended);
        query.tenants = tenants;
        Vec::from_iter(store.list(&query).await.unwrap().into_iter().map(|run| run.row.tenant))
    };

    place.execute("UPDATE tool_core_runs SET search_keys = 'nonsense'").await;
    assert_eq!(tenants_listed(Tenants::Only(run.row.tenant.clone())).await, std::slice::from_ref(&run.row.tenant));

    place.execute(&format!("UPDATE tool_core_runs SET tenant = {}", garbage(&place))).await;
    assert_eq!(tenants_listed(Tenants::Only(run.row.tenant.clone())).await, []);
    assert_eq!(tenants_listed(Tenants::All).await, [None]);
}

async fn a_corrupt_id_does_not_stop_the_paging(place: Place) {
    let store = place.open().await;
    for id in ["a", "b", "c", "d", "e"] {
        store.save(&stored(id, 1, "{}")).await.unwrap();
    }
    place
        .execute(&format!("UPDATE tool_core_runs SET id = id || {} WHERE id IN ('b', 'c', 'e')", garbage(&place)))
        .await;

    let mut query = RunQuery::new(Phase::Suspended);
    query.limit = 1;
    for (after, page) in [("", &["a"][..]), ("a", &["d"]), ("d", &[])] {
        query.after = after.to_owned();
        assert_eq!(store.list(&query).await.unwrap().iter().map(|run| &run.row.id).collect::<Vec<_>>(), page);
    }
}

async fn a_corrupt_audit_record_is_named_and_can_be_passed(place: Place) {
    let store = place.open().await;
    bank::suspend(&store.agent(&place.ledger())).await;
    place.execute("UPDATE tool_core_audit SET class = 'nonsense' WHERE position = 1").await;

    let mut query = AuditQuery::default();
    assert!(store.audit(&query).await.unwrap_err().to_string().contains("audit record 1 is corrupt"));
    query.after = 1;
    assert_eq!(store.audit(&query).await.unwrap().len(), 1);
}

async fn a_write_does_not_run_without_its_audit_record(place: Place) {
    let (agent, admin) = (place.open().await.agent(&place.ledger()), bank::admin());
    let pending = bank::suspend(&agent).await;
    place.execute("ALTER TABLE tool_core_audit RENAME TO elsewhere").await;

    let error = agent.approve(pending.run(), pending.digest(), &admin).await.unwrap_err();
    assert!(error.to_string().contains("tool_core_audit") && place.ledger().lines().is_empty(), "{error}");

    // The decision was not stored either, so the run still waits for it.
    place.execute("ALTER TABLE elsewhere RENAME TO tool_core_audit").await;
    assert_eq!(agent.approve(pending.run(), pending.digest(), &admin).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(place.ledger().lines(), ALL_DONE);
}

async fn a_save_and_its_records_stand_or_fall_together(place: Place) {
    let agent = place.open().await.agent(&place.ledger());
    place.execute("ALTER TABLE tool_core_audit RENAME TO elsewhere").await;

    let caller = tool_core::Caller::new(bank::owner()).with_configuration("accounts");
    assert!(agent.run(caller, "Pay.").await.unwrap_err().to_string().contains("tool_core_audit"));
    assert_eq!(agent.pending(&bank::admin(), &Page::new()).await.unwrap().runs, []);
}

async fn every_name_has_the_prefix(place: Place) {
    place.open().await.close().await;
    let names = names(&place).await;
    assert!(names.len() >= 9 && names.iter().all(|name| name.starts_with("tool_core_")), "{names:?}");
}
