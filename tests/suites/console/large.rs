//! Large calls, and many runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tool_core::store::{MemoryStore, RunQuery, Store, StoreError, StoredRun};

use crate::client::Client;
use crate::shop::App;

fn points(count: usize) -> String {
    format!(r#"{{"points":[{}987654321]}}"#, "1,".repeat(count - 1))
}

/// Counts the bytes of the runs that are read.
struct Metered(MemoryStore, Arc<AtomicUsize>);

impl Metered {
    fn meter(&self, run: &StoredRun) {
        let bytes = run.head.len() + run.entries.iter().map(|entry| entry.body.len()).sum::<usize>();
        self.1.fetch_add(bytes, Ordering::Relaxed);
    }
}

impl Store for Metered {
    tool_core_tests::pass_on!(commit, count, renew, load_thread, threads, purge, audit);

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        Ok(self.0.load(id).await?.inspect(|run| self.meter(run)))
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        self.0.list(query).await.inspect(|runs| runs.iter().for_each(|run| self.meter(run)))
    }
}

#[tokio::test]
async fn no_list_and_no_poll_reads_a_calls_arguments() {
    let (mut app, read) = (App::new(), Arc::new(AtomicUsize::new(0)));
    app.agent = app.agent.with_store(Metered(app.store.clone(), read.clone()));
    let client = Client::new(app.router());
    let large = json!({"path": "a", "text": "x".repeat(1_000_000)}).to_string();
    let run = app.suspend(&[&[("write_file", &large)]]).await;
    let unsettled = app.suspend(&[&[("write_file", &large), ("refund", r#"{"cents":500}"#)]]).await;
    client.submit(&unsettled, "decide", &[("call-0", "deny"), ("call-1", "approve")]).await;

    read.store(0, Ordering::Relaxed);
    assert_eq!(client.get("/").await.says(200, &[r#"{"path":"a","text":"xxx"#]).runs(), [run.run()]);
    assert_eq!(client.get("/unsettled").await.runs(), [unsettled.run()]);
    assert!(!client.get(&format!("/runs/{}/stamp", run.run())).await.html.is_empty());
    assert!((1..10_000).contains(&read.load(Ordering::Relaxed)), "{read:?}");
}

#[tokio::test]
async fn a_page_is_bounded_however_large_and_many_its_calls_are() {
    let app = App::new();
    let client = Client::new(app.router());
    for (count, most) in [(20_000, 100_000), (8000, 1_600_000)] {
        let arguments = points(count);
        let run = app.suspend(&[&[("plot", arguments.as_str()); 30]]).await;
        let page = client.open(&run).await;
        assert!(page.says(200, &["Open it in full"]).html.len() < most, "{}", page.html.len());

        let names: Vec<_> = (0..30).map(|index| format!("call-{index}")).collect();
        let denials: Vec<_> = names.iter().map(|name| (name.as_str(), "deny")).collect();
        let receipt = client.submit(&run, "decide", &denials).await;
        assert!(receipt.says(200, &["Show all of it"]).html.len() < most, "{}", receipt.html.len());
        let whole = client.get(&format!("/runs/{}/arguments?call=1.30", run.run())).await;
        assert!(whole.says(200, &["987654321"]).html.len() < arguments.len() + 5000);
    }
}

#[tokio::test]
async fn what_is_not_shown_in_full_is_approved_only_once_it_has_been_opened() {
    let app = App::new();
    let (client, arguments) = (Client::new(app.router()), points(10_000));
    let run = app.suspend(&[&[("plot", &arguments)]]).await;
    assert!(!client.open(&run).await.lacks(&["987654321"]).offers("Approve"));
    client.approve(&run).await.says(400, &["Open it in full before you approve it"]);
    assert!(client.submit(&run, "open", &[("open", "0")]).await.says(200, &["987654321"]).offers("Approve"));
    assert!(app.ran().is_empty());
    client.submit(&run, "decide", &[("call-0", "approve"), ("opened-0", "yes")]).await.says(200, &["1 call ran."]);

    let run = app.suspend(&[&[("plot", arguments.as_str()); 3]]).await;
    let second = client.submit(&run, "open", &[("opened-0", "yes"), ("call-0", "approve"), ("open", "1")]).await;
    assert_eq!(second.quoted_after(r#"name="opened-"#), ["0", "1"]);
    assert_eq!([second.html.matches("987654321").count(), second.html.matches(" checked").count()], [1, 1]);
}

#[tokio::test]
#[ignore = "a measurement: it suspends 30 MB of calls, and prints a time"]
async fn the_cost_of_opening_30_calls_of_a_megabyte() {
    let (app, arguments) = (App::new(), points(500_000));
    let run = app.suspend(&[&[("plot", arguments.as_str()); 30]]).await;
    let began = std::time::Instant::now();
    let bytes = Client::new(app.router()).open(&run).await.says(200, &["Call 30 of 30"]).html.len();
    println!("{bytes} bytes in {:?}", began.elapsed());
    assert!(bytes < 100_000);
}

/// Times the inbox and its search. One stored run is copied, with an id and a summary of its own each time.
#[cfg(feature = "sqlite")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement: it stores 100,000 runs, and prints times"]
async fn the_cost_of_a_search_among_100_000() {
    use std::time::Instant;

    use tool_core::store::{Commit, RunChange, RunRow, SqliteStore};

    let (mut app, folder) = (App::new(), tempfile::tempdir().unwrap());
    let model = app.suspend(&[&[("pay", &crate::shop::payment(1001, 3000))]]).await;
    let StoredRun { row, head, entries } = app.store.load(model.run()).await.unwrap().unwrap();
    let store = SqliteStore::open(folder.path().join("runs.db")).await.unwrap();
    for start in (0..100_000).step_by(100) {
        let commits = (start..start + 100).map(|number| {
            let (id, order) = (format!("{number:027x}"), 5_000_000 + number);
            let arguments = crate::shop::payment(order, 3000);
            let summary = format!("pay\nt-1\nowner\nticket\n{id}\n{arguments}\nrefund €30.00 of order {order}.\n");
            let row = RunRow { id, summary, revision: 1, ..row.clone() };
            let run = Some(RunChange { row, head: head.clone(), keep: 0, append: entries.clone() });
            let store = &store;
            async move { assert!(store.commit(&Commit { run, ..Commit::default() }).await.unwrap()) }
        });
        futures_util::future::join_all(commits).await;
    }
    app.agent = app.agent.with_store(store);
    let client = Client::new(app.router());
    assert_eq!(client.get(&format!("/runs/{:027x}/stamp", 0x1230)).await.html, "1");
    for (words, found) in [("", "100000 runs wait"), ("Refund", "100000 runs match"), ("5099999", "1 run matches")] {
        let mut times = Vec::new();
        for _ in 0..5 {
            let began = Instant::now();
            client.get(&format!("/inbox?q={words}")).await.says(200, &[found]);
            times.push(began.elapsed());
        }
        times.sort();
        println!("{words:?}: {times:?}");
    }
}
