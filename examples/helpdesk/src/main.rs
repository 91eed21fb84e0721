//! A support desk for two shops. Read `tools.rs` first, then this file, then `web.rs`.

mod db;
mod demo_model;
mod demo_sign_in;
mod page;
mod tools;
mod web;

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context as _;
use clap::Parser;
use tokio::net::TcpListener;
use tool_core::console::{Console, Decided};
use tool_core::context::Context;
use tool_core::store::AnyStore;
use tool_core::{Agent, Gate, HttpModel, PolicyFile};

use crate::db::Db;
use crate::tools::{Shop, TOOLS};

/// A support desk for two shops, with a demo sign-in that lets anyone be anyone.
#[derive(Parser)]
struct Options {
    /// Where to listen
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:3000")]
    http: SocketAddr,
    /// A SQLite file or a postgres:// URL
    #[arg(long, env = "HELPDESK_DATABASE", hide_env_values = true, default_value = "helpdesk.db")]
    database: String,
    /// Ask the real model of this policy's configuration `support`, in place of the scripted one
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    anyhow::ensure!(options.http.ip().is_loopback(), "the demo sign-in lets anyone in, so `--http` must be loopback");

    let store = AnyStore::open(&options.database).await?;
    let db = Db::open(&options.database).await.context("cannot open the database")?;
    let agent = agent(&options, &db)?.with_store(store);
    let console = console(&agent, &db).only_hosts(["localhost".to_owned(), options.http.to_string()]);
    let router = web::router(agent, db).nest("/review", console.router());

    let listener = TcpListener::bind(options.http).await.context("cannot listen; `--http` takes another address")?;
    println!("Open http://{}/", listener.local_addr()?);
    axum::serve(listener, router).with_graceful_shutdown(async { drop(tokio::signal::ctrl_c().await) }).await?;
    console.idle().await;
    Ok(())
}

fn agent(options: &Options, db: &Db) -> anyhow::Result<Agent> {
    let gate = |file: PolicyFile| Gate::new(&TOOLS, db.clone(), file.policy(&TOOLS)?);
    let agent = match &options.policy {
        Some(path) => Agent::new(gate(PolicyFile::read(path)?)?, HttpModel::new()),
        None => Agent::new(gate(PolicyFile::parse(include_str!("../policy.toml"))?)?, demo_model::Scripted),
    };
    // A chat is its last run's transcript, so any replica can continue it. Context is never stored: a run that is
    // resumed gets its owner's afresh, whoever approved it.
    Ok(agent
        .with_transcripts(true)
        .with_context_for(|owner, _| async move { Ok(Context::new().with(Shop::of(&owner))) }))
}

/// The review page shows an approver no answer. It hands that over here, for the run's owner.
fn console(agent: &Agent, db: &Db) -> Console {
    let db = db.clone();
    Console::new(agent.clone(), |request| async move { demo_sign_in::actor(&request.headers) })
        .with_home("Helpdesk", "/")
        .on_decided(move |Decided { owner, result, .. }| {
            let db = db.clone();
            async move {
                let (run, text) = match &result {
                    Ok(outcome) => (outcome.run(), outcome.answer().unwrap_or("There is no answer yet.")),
                    Err(error) => (error.run(), "The run failed."),
                };
                if let Err(error) = db.notify(&owner, run, text).await {
                    eprintln!("the owner of run {run} could not be told: {error}");
                }
            }
        })
}
