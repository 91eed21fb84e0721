//! Two replicas on one PostgreSQL, under load, while each is killed and the database crashes.
//!
//! Every chat refunds an order of its own, with room for that refund twice. A client whose request breaks sends it
//! again, to the other replica, so only the library prevents a double.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlx::PgPool;
use tokio::process::Command;
use tool_core::approval::Page;
use tool_core::store::{Phase, PostgresStore, RunQuery, Store};
use tool_core::testing::ScriptedModel;
use tool_core::thread::StepKind;
use tool_core::{Actor, Agent, CallStatus, Caller, Gate, Policy, RunStatus, registry};

use super::{new_database, until};
use crate::service::{Service, Visitor};

const ORDERS: std::ops::Range<i64> = 10_000..60_000;
const CLIENTS: usize = 16;
const ROUNDS: usize = 2;

/// A clerk and a supervisor at one replica.
fn staff(replica: &Service) -> (Visitor, Visitor) {
    (replica.visitor("acme.clerk"), replica.visitor("acme.supervisor"))
}

#[derive(Default)]
struct Load {
    staff: Mutex<Vec<(Visitor, Visitor)>>,
    requests: AtomicI64,
    stop: AtomicBool,
    /// The refunds that each replica carried through.
    served: [AtomicUsize; 2],
    /// How many messages were sent again, and found their first try's run midway.
    cut_off: AtomicUsize,
    /// The run that each order's message was accepted for.
    told: Mutex<BTreeMap<i64, String>>,
    /// The orders whose refund a client was told had been paid.
    paid: Mutex<BTreeSet<i64>>,
}

impl Load {
    async fn client(self: Arc<Self>, replica: usize) {
        while !self.stop.load(SeqCst) {
            let order = ORDERS.start + self.requests.fetch_add(1, SeqCst);
            assert!(ORDERS.contains(&order));
            let mut replica = replica;
            while self.refund(replica, order).await.is_none() {
                tokio::time::sleep(Duration::from_millis(50)).await;
                replica = 1 - replica;
            }
        }
    }

    /// A rule releases the even orders. The odd ones are approved on both replicas at once. `None` is a broken request.
    async fn refund(&self, replica: usize, order: i64) -> Option<()> {
        let staff = self.staff.lock().unwrap().clone();
        let prompt = format!("Refund {} euros of order {order}", if order % 2 == 0 { 10 } else { 100 });
        let events = staff[replica].0.send(&order.to_string(), &prompt, "once").await.ok()?.rest().await;
        let run = events.first().filter(|event| event["type"] == "accepted")?["run"].as_str().unwrap();
        let earlier = self.told.lock().unwrap().insert(order, run.to_owned());
        assert!(earlier.is_none_or(|earlier| earlier == run), "order {order} has two runs");
        let ended = events.last().filter(|event| event["type"] == "ended")?;
        self.cut_off.fetch_add((ended["status"] == "busy").into(), SeqCst);
        let is_served = if ended["status"] == "suspended" {
            let statuses = tokio::join!(staff[0].1.approve(&ended["pending"]), staff[1].1.approve(&ended["pending"]));
            assert!(!matches!(statuses, (Ok(200), Ok(200))), "order {order} was approved twice");
            matches!(statuses, (Ok(200), _) | (_, Ok(200)))
        } else {
            let is_paid = ended["answer"].as_str().is_some_and(|answer| answer.starts_with("Refunded"));
            self.paid.lock().unwrap().extend(is_paid.then_some(order));
            is_paid
        };
        self.served[replica].fetch_add(is_served.into(), SeqCst);
        Some(())
    }

    /// Waits until each replica has carried more refunds through than its clients had under way.
    async fn both_serve(&self) {
        for served in &self.served {
            let goal = served.load(SeqCst) + CLIENTS;
            until("a replica to recover", async || served.load(SeqCst) >= goal).await;
        }
    }
}

struct Chat {
    run: String,
    status: RunStatus,
    /// Whether a result in it says that the refund was paid.
    says_paid: bool,
}

/// Each has one message, and no call or result twice.
async fn chats_by_order(agent: &Agent, load: &Load) -> BTreeMap<i64, Chat> {
    let mut chats = BTreeMap::new();
    for order in ORDERS.take(load.requests.load(SeqCst) as usize) {
        let thread = agent.thread(Caller::new(Actor::user("clerk").in_tenant("acme")), order.to_string());
        let view = thread.read().await.unwrap();
        let (mut messages, mut calls, mut results) = (0, 0, Vec::new());
        for step in view.steps() {
            match &step.kind {
                StepKind::Message { .. } => messages += 1,
                StepKind::Reply { calls: made, .. } => calls += made.len(),
                StepKind::Result { result, .. } => results.push(result.status()),
                _ => {}
            }
        }
        assert!((messages, calls) == (1, 1) && results.len() <= 1, "order {order}: {view:?}");
        let (run, status) = (view.run().unwrap().to_owned(), view.status().unwrap());
        chats.insert(order, Chat { run, status, says_paid: results == [CallStatus::Ok] });
    }
    chats
}

/// The orders that were refunded, each of them once.
async fn refunded(pool: &PgPool) -> BTreeSet<i64> {
    let rows: Vec<i64> = sqlx::query_scalar("SELECT order_id FROM refunds").fetch_all(pool).await.unwrap();
    let mut orders = BTreeSet::new();
    rows.into_iter().for_each(|order| assert!(orders.insert(order), "order {order} was refunded twice"));
    orders
}

async fn start_both(url: &str) -> [Service; 2] {
    tokio::join!(Service::start(url, &[]), Service::start(url, &[])).into()
}

/// Puts the replicas under load and harms them.
async fn storm(url: &str, replicas: &mut [Service; 2]) -> Arc<Load> {
    let crash = std::env::var("TOOL_CORE_POSTGRES_RESTART").unwrap();
    let load = Arc::new(Load { staff: Mutex::new(replicas.iter().map(staff).collect()), ..Load::default() });
    let clients: Vec<_> = (0..CLIENTS).map(|client| tokio::spawn(load.clone().client(client % 2))).collect();
    for _ in 0..ROUNDS {
        for (number, replica) in replicas.iter_mut().enumerate() {
            load.both_serve().await;
            replica.process.kill().await.unwrap();
            *replica = Service::start(url, &[]).await;
            load.staff.lock().unwrap()[number] = staff(replica);
        }
        load.both_serve().await;
        // Neither replica is restarted for this.
        assert!(Command::new("bash").arg(&crash).status().await.unwrap().success());
    }
    load.both_serve().await;
    load.stop.store(true, SeqCst);
    for client in clients {
        client.await.unwrap();
    }
    load
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL that it may crash; run .ci/steps/replicas"]
async fn no_write_is_doubled_and_only_an_unknown_one_needs_a_person() {
    let url = new_database("storm").await;
    let (mut replicas, pool) = (start_both(&url).await, PgPool::connect(&url).await.unwrap());
    let orders = "INSERT INTO orders (shop, id, item, paid) SELECT 'acme', generate_series($1, $2), 'box', 100000";
    sqlx::query(orders).bind(ORDERS.start).bind(ORDERS.end).execute(&pool).await.unwrap();
    let load = storm(&url, &mut replicas).await;

    registry! { NO_TOOLS for (): [] }
    let (store, admin) = (PostgresStore::connect(&url).await.unwrap(), Actor::admin("test").in_tenant("acme"));
    let agent =
        Agent::new(Gate::new(&NO_TOOLS, (), Policy::new()).unwrap(), ScriptedModel::new()).with_store(store.clone());
    let midway = async || store.count(&RunQuery::new(Phase::Running)).await.unwrap();
    let cut_off = load.cut_off.load(SeqCst);
    assert!(cut_off > 0, "no kill hit a run, so this shows nothing");
    until("the replicas to continue what was left", async || midway().await == 0).await;

    let all = Page::new().with_limit(500);
    let (pending, unsettled) =
        (agent.pending(&admin, &all).await.unwrap(), agent.unsettled(&admin, &all).await.unwrap());
    let (chats, paid) = (chats_by_order(&agent, &load).await, refunded(&pool).await);
    assert!(pending.unreadable.is_empty() && unsettled.unreadable.is_empty());
    assert!(unsettled.runs.iter().all(|run| !run.unknown_writes().is_empty()), "{unsettled:?}");
    assert!(load.paid.lock().unwrap().is_subset(&paid), "a refund that was reported is missing");
    for (order, chat) in &chats {
        assert_eq!(load.told.lock().unwrap()[order], chat.run, "the run of order {order} was lost");
        if pending.runs.iter().any(|it| it.run() == chat.run) {
            assert!(!paid.contains(order), "order {order} was refunded before its approval");
        } else if !unsettled.runs.iter().any(|it| it.run() == chat.run) {
            let found = (chat.status, chat.says_paid, paid.contains(order));
            assert_eq!(found, (RunStatus::Finished, true, true), "order {order}");
        }
    }

    // An operator clears up, on both replicas at once.
    let [one, other] = replicas.each_ref().map(|replica| staff(replica).1);
    let on_both = async |run: &str, form: &str, fields: String| {
        let (a, b) = tokio::join!(one.review(run, form, fields.clone()), other.review(run, form, fields));
        assert_eq!(BTreeSet::from([a.unwrap(), b.unwrap()]), BTreeSet::from([200, 409]), "{form} {run}");
    };
    for run in &unsettled.runs {
        let was_paid = paid.contains(&run.thread().unwrap().parse().unwrap());
        let finding = if was_paid { "applied" } else { "notApplied" };
        on_both(run.run(), "settle", format!("digest={}&finding={finding}", run.digest())).await;
    }
    for run in &pending.runs {
        on_both(run.run(), "decide", format!("digest={}&call-0=approve", run.digest())).await;
    }
    until("the decided runs to end", async || midway().await == 0).await;
    let (chats, paid) = (chats_by_order(&agent, &load).await, refunded(&pool).await);
    for (order, chat) in &chats {
        assert!(chat.status.has_ended(), "order {order}");
        // A run that had ended keeps the unknown outcome that its model was told.
        assert!(!chat.says_paid || paid.contains(order), "order {order}");
    }
    println!(
        "{} chats and {} refunds; a second try found {cut_off} midway, and {} needed a person for an unknown write",
        chats.len(),
        paid.len(),
        unsettled.runs.len(),
    );
}
