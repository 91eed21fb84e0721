//! A support desk for two shops. Read `tools.rs` first, then this file, then `web.rs`.

mod db;
mod demo_model;
mod demo_sign_in;
mod page;
mod tools;
mod web;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context as _;
use clap::Parser;
use tokio::net::TcpListener;
use tool_core::console::Console;
use tool_core::context::Context;
use tool_core::store::AnyStore;
use tool_core::{Agent, Gate, HttpModel, PolicyFile};

use crate::db::Db;
use crate::tools::{Shop, TOOLS};

/// How long the runs that are under way may take to end, before they are handed back for another replica.
const GRACE: Duration = Duration::from_secs(5);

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
    let console = Console::new(agent.clone(), |request| async move { demo_sign_in::actor(&request.headers) })
        .with_home("Helpdesk", "/")
        .showing_requests()
        .only_hosts(["localhost".to_owned(), options.http.to_string()]);
    let router = web::router(agent.clone(), db).nest_service("/review", console.router());

    let listener = TcpListener::bind(options.http).await.context("cannot listen; `--http` takes another address")?;
    let told_to_stop = stop_signal()?;
    println!("Open http://{}/", listener.local_addr()?);
    // Every replica continues the chats that another has left midway.
    tokio::spawn(agent.work());
    tokio::select! {
        served = axum::serve(listener, router) => served?,
        () = told_to_stop => agent.shutdown(GRACE).await,
    }
    Ok(())
}

fn agent(options: &Options, db: &Db) -> anyhow::Result<Agent> {
    let gate = |file: PolicyFile| Gate::new(&TOOLS, db.clone(), file.policy(&TOOLS)?);
    let agent = match &options.policy {
        Some(path) => Agent::new(gate(PolicyFile::read(path)?)?, HttpModel::new()),
        None => Agent::new(gate(PolicyFile::parse(include_str!("../policy.toml"))?)?, demo_model::Scripted),
    };
    // A run that is approved or taken over goes on with its owner's rights and shop of today.
    Ok(agent.on_resume(|owner, _| async move {
        let today = demo_sign_in::look_up(&demo_sign_in::account(&owner)).ok_or("the owner has no account")?;
        Ok((today, Context::new().with(Shop::of(&owner))))
    }))
}

/// Completes on Ctrl-C or SIGTERM.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
    })
}
