//! Two replicas on one PostgreSQL, under load, while each is killed and the database crashes.
//!
//! Every request refunds an order of its own, with room for that refund twice: only the loop prevents a double.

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
use tool_core::{Actor, Agent, CallStatus, Gate, Message, Policy, registry};

use crate::service::{LONGEST_WAIT, Service, Visitor};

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
    /// The runs that a client was told had finished or were waiting, by order.
    told: Mutex<BTreeMap<i64, String>>,
    /// The orders whose refund a client was told had been paid.
    paid: Mutex<BTreeSet<i64>>,
}

impl Load {
    async fn client(self: Arc<Self>, replica: usize) {
        while !self.stop.load(SeqCst) {
            let order = ORDERS.start + self.requests.fetch_add(1, SeqCst);
            assert!(ORDERS.contains(&order));
            if self.refund(replica, order).await.is_some() {
                self.served[replica].fetch_add(1, SeqCst);
            } else {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
    }

    /// A rule releases the even orders. The odd ones are approved on both replicas at once.
    async fn refund(&self, replica: usize, order: i64) -> Option<()> {
        let staff = self.staff.lock().unwrap().clone();
        let prompt = format!("Refund {} euros of order {order}", if order % 2 == 0 { 10 } else { 100 });
        let events = staff[replica].0.chat(&prompt, None).await.ok()?;
        let ended = events.last().filter(|event| event["type"] == "ended")?;
        self.told.lock().unwrap().insert(order, ended["run"].as_str().unwrap().to_owned());
        if ended["status"] == "finished" {
            ended["answer"].as_str()?.strip_prefix("Refunded")?;
            self.paid.lock().unwrap().insert(order);
            return Some(());
        }
        let statuses = tokio::join!(staff[0].1.approve(&ended["pending"]), staff[1].1.approve(&ended["pending"]));
        matches!(statuses, (Ok(200), _) | (_, Ok(200))).then_some(())
    }

    /// Waits until each replica has carried more refunds through than its clients had under way.
    async fn both_serve(&self) {
        for served in &self.served {
            let goal = served.load(SeqCst) + CLIENTS;
            let recovered = async {
                while served.load(SeqCst) < goal {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
            };
            tokio::time::timeout(LONGEST_WAIT, recovered).await.expect("a replica did not recover");
        }
    }
}

struct Run {
    id: String,
    phase: Phase,
    /// Whether its transcript says that the refund was paid.
    says_paid: bool,
}

async fn runs_by_order(store: &PostgresStore, agent: &Agent, admin: &Actor) -> BTreeMap<i64, Run> {
    let mut runs = BTreeMap::new();
    for phase in [Phase::Running, Phase::Suspended, Phase::Unsettled, Phase::Ended] {
        let mut query = RunQuery::new(phase);
        query.limit = u32::MAX;
        for stored in store.list(&query).await.unwrap() {
            let transcript = agent.transcript(&stored.row.id, admin).await.unwrap().unwrap();
            let Some(Message::User(prompt)) = transcript.messages().first() else { panic!("a prompt comes first") };
            let is_ok = |message: &Message| match message {
                Message::Model(turn) => turn.calls().any(|(_, result)| result.status() == CallStatus::Ok),
                _ => false,
            };
            let run = Run { id: stored.row.id, phase, says_paid: transcript.messages().iter().any(is_ok) };
            let order = prompt.text().rsplit(' ').next().unwrap().parse().unwrap();
            assert!(runs.insert(order, run).is_none(), "order {order} has two runs");
        }
    }
    runs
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

/// Puts the replicas under load and harms them. They are gone when this returns, so the store holds still.
async fn storm(url: &str, mut replicas: [Service; 2]) -> Arc<Load> {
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
    for replica in &mut replicas {
        replica.process.kill().await.unwrap();
    }
    load
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL that it may crash; run .ci/steps/replicas"]
async fn no_write_is_doubled_and_no_run_is_lost() {
    let url = std::env::var("TOOL_CORE_POSTGRES").unwrap() + "/postgres";
    let (replicas, pool) = (start_both(&url).await, PgPool::connect(&url).await.unwrap());
    let orders = "INSERT INTO orders (shop, id, item, paid) SELECT 'acme', generate_series($1, $2), 'box', 100000";
    sqlx::query(orders).bind(ORDERS.start).bind(ORDERS.end).execute(&pool).await.unwrap();
    let load = storm(&url, replicas).await;
    let replicas = start_both(&url).await;

    registry! { NO_TOOLS for (): [] }
    let (store, admin) = (PostgresStore::connect(&url).await.unwrap(), Actor::admin("test").in_tenant("acme"));
    let agent =
        Agent::new(Gate::new(&NO_TOOLS, (), Policy::new()).unwrap(), ScriptedModel::new()).with_store(store.clone());
    let (pending, unsettled) =
        (agent.pending(&admin, &Page::new()).await.unwrap(), agent.unsettled(&admin, &Page::new()).await.unwrap());
    let (runs, paid) = (runs_by_order(&store, &agent, &admin).await, refunded(&pool).await);
    assert!(pending.unreadable.is_empty() && unsettled.unreadable.is_empty());
    assert!(!unsettled.runs.is_empty(), "no kill hit a run, so this shows nothing");

    for (order, id) in load.told.lock().unwrap().iter() {
        assert_eq!(runs.get(order).map(|run| &run.id), Some(id), "the run of order {order} was lost");
    }
    assert!(load.paid.lock().unwrap().is_subset(&paid), "a refund that was reported is missing");
    assert!(paid.iter().all(|order| runs.contains_key(order)), "a refund has no run");
    for (order, run) in &runs {
        if pending.runs.iter().any(|it| it.run() == run.id) {
            assert!(!paid.contains(order), "order {order} was refunded before its approval");
        } else if !unsettled.runs.iter().any(|it| it.run() == run.id) {
            assert_eq!((run.phase, run.says_paid), (Phase::Ended, paid.contains(order)), "order {order}");
        }
    }

    // An operator clears up, on both replicas at once.
    let [one, other] = replicas.each_ref().map(|replica| staff(replica).1);
    let on_both = async |run: &str, form: &str, fields: String| {
        let (a, b) = tokio::join!(one.review(run, form, fields.clone()), other.review(run, form, fields));
        assert_eq!(BTreeSet::from([a.unwrap(), b.unwrap()]), BTreeSet::from([200, 409]), "{form} {run}");
    };
    for run in &unsettled.runs {
        let was_paid = runs.iter().any(|(order, it)| it.id == run.run() && paid.contains(order));
        let finding = if was_paid { "applied" } else { "notApplied" };
        on_both(run.run(), "settle", format!("digest={}&finding={finding}&gone=yes", run.digest())).await;
    }
    for run in agent.pending(&admin, &Page::new()).await.unwrap().runs {
        on_both(run.run(), "decide", format!("digest={}&call-0=approve", run.digest())).await;
    }
    let (runs, paid) = (runs_by_order(&store, &agent, &admin).await, refunded(&pool).await);
    for (order, run) in &runs {
        assert_eq!(run.phase, Phase::Ended, "order {order}");
        // A run that had ended keeps the unknown outcome that its model was told.
        assert!(!run.says_paid || paid.contains(order), "order {order}");
    }
    let unknown = unsettled.runs.iter().filter(|run| !run.unknown_writes().is_empty()).count();
    println!(
        "{} runs and {} refunds; the crashes left {} pending and {} unsettled, {unknown} of those with an unknown write",
        runs.len(),
        paid.len(),
        pending.runs.len(),
        unsettled.runs.len(),
    );
}
