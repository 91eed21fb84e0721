//! What must stay out of logs, errors and ended runs.

use tool_core::store::PostgresStore;
use tool_core_tests::stores::SaveWhole;

use crate::bank::{self, PAYEES, PROMPT};
use crate::place::{Place, stored};
use crate::worker::{Job, Worker};

on_both!(logs_and_ended_runs_hold_no_data, an_error_quotes_no_row);

async fn logs_and_ended_runs_hold_no_data(place: Place) {
    let mut worker = Worker::start(&place, &Job::Verbose);
    assert_eq!(worker.finish(), "finished");

    let log = worker.output.join("\n");
    assert!(log.contains("UPDATE tool_core_runs"), "statements are logged, so parameters could be: {log}");
    let kept = match place.is_postgres() {
        true => {
            let rows = "SELECT tool_core_runs::text FROM tool_core_runs UNION ALL SELECT body FROM tool_core_pieces \
                        UNION ALL SELECT tool_core_audit::text FROM tool_core_audit";
            place.texts(rows).await.concat()
        }
        // The whole file, free pages included.
        false => String::from_utf8_lossy(&std::fs::read(&place.address).unwrap()).into_owned(),
    };
    assert!(kept.contains(bank::owner().id().unwrap()));
    // An approved call's arguments stay in the run's receipt.
    assert!(!log.contains(PAYEES[0]) && kept.contains(PAYEES[0]));
    for secret in [PROMPT, "a-tidy-sum"] {
        assert!(!log.contains(secret) && !kept.contains(secret), "{secret}");
    }
    let left = "SELECT run FROM tool_core_pieces WHERE transcript = 1 UNION ALL SELECT run FROM tool_core_search";
    assert!(place.texts(left).await.is_empty());
    if place.is_postgres() {
        let debug = format!("{:?}", PostgresStore::connect(&place.address).await.unwrap());
        let password = crate::postgres::password();
        assert!(debug.contains("127.0.0.1") && !debug.contains(&password) && !log.contains(&password));
    }
}

async fn an_error_quotes_no_row(place: Place) {
    let store = place.open().await;
    place.execute("ALTER TABLE tool_core_runs ADD COLUMN extra TEXT CHECK (length(head) < 3)").await;

    let error = store.save(&stored("a", 1, "classified")).await.unwrap_err();

    let shown = format!("{error} {error:?} {:?}", std::error::Error::source(&error));
    assert!(shown.contains("constraint") && !shown.contains("classified"), "{shown}");
}
