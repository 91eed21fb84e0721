//! A folder with a policy and a SQLite store that has been in use, and the two servers that its runs reach.

use std::fs;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use futures_util::future::join_all;
use sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};
use tempfile::TempDir;
use tokio::sync::Barrier;
use tool_core::approval::Grant;
use tool_core::context::Context;
use tool_core::store::SqliteStore;
use tool_core::testing::SimulatedWeb;
use tool_core::upstream::{self, HttpServer, Servers};
use tool_core::{
    Actor, Agent, Caller, Gate, HttpModel, Model, ModelError, ModelRequest, Outcome, Policy, PolicyFile, Registry,
    Reply, RunBuilder, mcp,
};

use super::desk::{self, DESK};
use crate::growth::registry::{FEW, MANY};
use crate::loopback::Server;

/// The waiting run numbered `n` closes this ticket plus `n`.
pub const FIRST_TICKET: usize = 7_000_000;

pub const PROMPT: &str = "When are you open on weekdays, and can I bring the parcel back without its box?";

/// A store beside the main one, whose runs a process has left midway.
pub const MIDWAY: &str = "midway.db";

pub struct Site {
    /// 1 for the small site, and 10 for the large one. Each number in this file's comments is multiplied by it.
    pub scale: usize,
    pub folder: TempDir,
    pub agent: Agent,
    /// How many of the 10,000 waiting runs are left.
    pub waiting: usize,
    /// How many messages the thread `long` has, which starts with 100.
    pub messages: usize,
    /// A run that waits with 100 hidden values in its call.
    pub forwarding: Outcome,
    /// One that waits with 6,000 words in its call.
    pub thanking: Outcome,
    /// One that waits, and holds 100 grants.
    pub granted: Outcome,
    /// One that has made 30 writes, and ended.
    pub ended: Outcome,
    _servers: [Server; 2],
}

impl Site {
    pub async fn seed(scale: usize) -> Self {
        eprintln!("Storing {} waiting runs", 10_000 * scale);
        let (folder, model) = (TempDir::new().expect("a folder"), Server::start(Router::new().fallback(desk::reply)));
        fs::write(folder.path().join("policy.toml"), policy(&model)).expect("a policy file");
        let (gate, file) = (gate(&DESK, folder.path()), folder.path().join("tool-core.db"));
        let crm = serve_crm(searches(scale), &gate);
        leave_midway(&gate, &folder.path().join(MIDWAY), 20 * scale).await;
        let agent = Agent::new(gate, HttpModel::new())
            .with_store(SqliteStore::open(&file).await.expect("a store"))
            .on_resume(|owner, _| async { Ok((owner, Context::new().with(servers()))) });

        let send = async |name: &str| {
            assert!(agent.thread(caller(), name).send(PROMPT).await.expect("a run").answer().is_some());
        };
        join_all((1..100 * scale).map(async |number| send(&format!("T-{number}")).await)).await;
        for _ in 0..100 * scale {
            send("long").await;
        }
        let run = async |prompt: String, grants: usize| {
            let grants = (1..=grants).map(|ticket| Grant::new("close").pin("ticket", ticket));
            grants.fold(agent.run(caller(), prompt), RunBuilder::with_grant).await.expect("a run")
        };
        let forwarding = run(format!("forward {}", 100 * scale), 0).await;
        let thanking = run(format!("thank {}", 6000 * scale), 0).await;
        let granted = run("close 0".to_owned(), 100 * scale).await;
        let ended = run(format!("close all {}", 30 * scale), 30 * scale).await;
        let (waiting, messages) = (10_000 * scale, 100 * scale);
        copy_run(&file, run(format!("close {FIRST_TICKET}"), 0).await.run(), waiting).await;
        Self { scale, folder, agent, waiting, messages, forwarding, thanking, granted, ended, _servers: [model, crm] }
    }

    /// The last of the 50 tools that the server `crm` has, and its version.
    pub async fn last_search(&self) -> (&'static str, String) {
        let tool = searches(self.scale).tools().last().expect("a tool").name();
        let access = self.agent.gate().access(caller()).expect("a configuration");
        (tool, upstream::version_of(&access, "crm", tool).await.expect("a list").expect("a listed tool"))
    }

    /// The id, the digest and the ticket of the last copy that still waits. It counts as decided from now on.
    pub async fn take_waiting(&mut self) -> (String, String, usize) {
        let (run, ticket) = (format!("{:027x}", self.waiting), FIRST_TICKET + self.waiting);
        self.waiting -= 1;
        let pending = self.agent.pending_run(&run, &admin()).await.expect("a store").expect("a waiting run");
        (run, pending.digest().to_owned(), ticket)
    }
}

/// The actor of the commands' `--as admin`.
pub fn admin() -> Actor {
    Actor::admin("cli:admin")
}

pub fn caller() -> Caller {
    Caller::new(admin()).with_configuration("desk").with_context(servers())
}

/// A registry of 50 tools that search.
pub fn searches(scale: usize) -> &'static Registry<()> {
    if scale == 1 { &FEW } else { &MANY }
}

pub fn gate(registry: &'static Registry<()>, folder: &Path) -> Gate {
    let policy = PolicyFile::read(folder.join("policy.toml")).and_then(|file| file.policy(registry));
    Gate::new(registry, (), policy.expect("a valid policy")).expect("a gate")
}

fn policy(model: &Server) -> String {
    format!(
        r#"providers.scripted = {{ adapter = "openai-chat", url = "{}", trust_zone = "local" }}
configurations.desk = {{ provider = "scripted", model = "script" }}
configurations.deferring = {{ provider = "scripted", model = "script", deferred_groups = ["content"] }}"#,
        model.base_url()
    )
}

fn servers() -> Servers {
    Servers::new().with("crm", HttpServer::new("http://crm.test/mcp"))
}

/// Serves `registry` over MCP on 127.0.0.1, as the only host of the simulated web that `client` gets.
fn serve_crm(registry: &'static Registry<()>, client: &Gate) -> Server {
    let gate = Gate::new(registry, (), Policy::new()).expect("a gate");
    let service = mcp::Server::new(gate, Caller::default()).expect("a server").http().with_allowed_host("crm.test");
    let server = Server::start(Router::new().route_service("/mcp", service).layer(Extension(admin())));
    // Nothing connects to this address: the simulation has the server play it.
    let public = IpAddr::from([11, 0, 0, 1]);
    SimulatedWeb::new(move |_| vec![public]).with_server(public, server.port()).install(client);
    server
}

/// Starts a run in each of so many threads, and shuts the agent down once all have asked their model.
async fn leave_midway(gate: &Gate, file: &Path, runs: usize) {
    struct Silent(Arc<Barrier>);

    impl Model for Silent {
        async fn send(&self, _: ModelRequest<'_>) -> Result<Reply, ModelError> {
            self.0.wait().await;
            std::future::pending().await
        }
    }

    let (asked, store) = (Arc::new(Barrier::new(runs + 1)), SqliteStore::open(file).await.expect("a store"));
    let agent = Agent::new(gate.clone(), Silent(asked.clone())).with_store(store.clone());
    let send = |number| tokio::spawn(agent.thread(caller(), format!("T-{number}")).send(PROMPT).into_future());
    let running: Vec<_> = (0..runs).map(send).collect();
    asked.wait().await;
    agent.shutdown(Duration::ZERO).await;
    join_all(running).await;
    store.close().await;
}

/// Copies a waiting run until so many wait, each with an id and a ticket of its own. That is far quicker than the loop.
async fn copy_run(file: &Path, run: &str, waiting: usize) {
    let own = |column| format!("replace(replace({column}, '{run}', copy), '{FIRST_TICKET}', ticket)");
    let (head, summary, body) = (own("head"), own("summary"), own("body"));
    let script = format!(
        "PRAGMA cache_size = -65536;
        CREATE TEMP TABLE copies AS WITH RECURSIVE numbers (n) AS (
            SELECT count(*) + 1 FROM tool_core_runs WHERE phase = 'suspended'
            UNION ALL SELECT n + 1 FROM numbers WHERE n < {waiting}
        ) SELECT printf('%027x', n) AS copy, {FIRST_TICKET} + n AS ticket FROM numbers;
        INSERT INTO tool_core_runs (id, head, summary, revision, phase, owner_id, search_keys, saved, writers)
            SELECT copy, {head}, {summary}, revision, phase, owner_id, search_keys, saved, writers
            FROM copies CROSS JOIN tool_core_runs WHERE id = '{run}';
        INSERT INTO tool_core_pieces (run, body, number, transcript)
            SELECT copy, {body}, number, transcript FROM copies CROSS JOIN tool_core_pieces WHERE run = '{run}';
        INSERT INTO tool_core_search (run, term) SELECT copy, term FROM copies CROSS JOIN tool_core_search WHERE run = '{run}';
        INSERT INTO tool_core_audit (run, time, kind, actor, configuration, tool, class, zone, detail, call)
            SELECT copy, time, kind, actor, configuration, tool, class, zone, detail, call
            FROM copies CROSS JOIN tool_core_audit WHERE run = '{run}';
        PRAGMA wal_checkpoint(TRUNCATE);"
    );
    let options = SqliteConnectOptions::new().filename(file).synchronous(SqliteSynchronous::Normal);
    let mut connection = SqliteConnection::connect_with(&options).await.expect("a connection");
    sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut connection).await.expect("the copies");
    connection.close().await.expect("a closed connection");
}
