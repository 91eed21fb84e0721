//! The command that serves the review page.

use std::net::SocketAddr;

use super::follow;
use super::serving::{self, follow_policy};
use crate::agent::{Outcome, RunError};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::Terminal;
use crate::console::{self, Decided};

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct ConsoleCommand {
    /// The loopback address to serve it at, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDR", value_parser = serving::address)]
    http: SocketAddr,
}

impl ConsoleCommand {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let (actor, terminal) = (session.options.overseer(), session.terminal.clone());
        let json = session.options.json;
        let file = session.load_any_policy()?;
        if file.is_none() {
            terminal.warn("there is no policy file, so no run can be continued; name it with `--policy FILE`");
        }
        let listener = serving::listen(self.http).await?;
        let address = listener.local_addr()?;
        let announcement = match actor.id() {
            Some(id) => format!("serving the review page on http://{address}/ as {id}"),
            None => format!("serving the review page on http://{address}/ but showing nothing; add `--as admin`"),
        };
        // Other processes may yet store the first run, so the file is created.
        let agent = session.agent(session.store.open().await?);
        let console = console::Console::new(agent.clone(), move |_| std::future::ready(Some(actor.clone())))
            .only_hosts(["localhost", "127.0.0.1", "[::1]", &address.to_string()])
            .on_decided(move |Decided { result, .. }| {
                show(&terminal, &result, json);
                std::future::ready(())
            });

        let (ctrl_c, sigterm) = (session.ctrl_c(), session.sigterm());
        session.terminal.note(announcement);
        tokio::select! {
            served = axum::serve(listener, console.router()) => served?,
            () = ctrl_c => agent.cancel_all(),
            () = sigterm => {}
            () = follow_policy(session, file) => {}
        }
        // After Ctrl-C too, since a connection that is still open can bring one more decision.
        session.shut_down(&agent).await;
        console.idle().await;
        Ok(())
    }
}

/// The page shows an approver no answer, so it appears here.
fn show(terminal: &Terminal, result: &Result<Outcome, RunError>, json: bool) {
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(error) => return terminal.warn(format!("run {} failed: {error}", error.run())),
    };
    terminal.note(format!("run {} is {}", outcome.run(), outcome.status()));
    if json {
        let _always_serializes = follow::show_json(terminal, outcome);
    } else {
        terminal.prose(outcome.answer().unwrap_or_default());
        terminal.end_prose();
    }
}
