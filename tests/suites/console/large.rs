//! Large calls, and many runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tool_core::approval::Page;
use tool_core::store::{Commit, MemoryStore, RunChange, RunQuery, RunRow, Store, StoreError, StoredRun};

use crate::client::Client;
use crate::shop::{App, owner};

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

#[tokio::test]
async fn the_inbox_counts_no_further_than_a_thousand() {
    let app = App::new();
    let client = Client::new(app.router());
    let StoredRun { row, head, entries } = app.store.load(app.refund(1).await.run()).await.unwrap().unwrap();
    for number in 1..=1000 {
        let row = RunRow { id: format!("{number:04}"), revision: 1, summary: "copy\n".to_owned(), ..row.clone() };
        let run = Some(RunChange { row, head: head.clone(), keep: 0, append: entries.clone() });
        assert!(app.store.commit(&Commit { run, ..Commit::default() }).await.unwrap());
    }
    client.get("/").await.says(200, &["More than 1000 runs wait."]);
    client.get("/inbox?q=copy").await.says(200, &["1000 runs match."]).lacks(&["More than"]);
    assert_eq!(app.agent.count_pending(&owner(), &Page::new(), u64::MAX).await.unwrap(), 1001);
}
