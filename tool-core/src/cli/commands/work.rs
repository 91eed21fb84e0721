//! The command that continues the runs that a process has left.

use serde::Serialize;

use super::serving::follow_policy;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::count;
use crate::store::{Phase, RunQuery, Store};

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Work {
    /// Try each run that is midway now once, and then end
    #[arg(long)]
    until_idle: bool,
}

#[derive(Serialize)]
struct Worked {
    continued: u64,
    midway: u64,
    unsettled: u64,
}

impl Work {
    /// Ctrl-C hands runs back as SIGTERM does: they are other people's, who have not asked for them to stop.
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        if session.options.tenant.is_some() {
            return Err(Error::usage("`work` continues the runs of every tenant; leave out `--tenant`"));
        }
        let file = session.load_policy()?;
        if self.until_idle {
            return until_idle(session).await;
        }
        // Other processes may yet store the first run, so the file is created.
        let (agent, interrupted) = (session.agent(session.store.open().await?), session.interrupted());
        session.terminal.note("continuing the runs that other processes leave");
        tokio::select! {
            () = agent.work() => {}
            () = interrupted => {}
            () = follow_policy(session, Some(file)) => {}
        }
        session.shut_down(&agent).await;
        Ok(())
    }
}

async fn until_idle(session: &Session) -> Result<(), Error> {
    let (store, terminal) = (session.store.open_existing().await?, &session.terminal);
    let agent = session.agent(store);
    let continued = session.shutting_down_on(session.interrupted(), &agent, agent.work_until_idle()).await?;
    let midway = store.count(&RunQuery::new(Phase::Running)).await?;
    let unsettled = store.count(&RunQuery::new(Phase::Unsettled)).await?;
    if session.options.json {
        return terminal.json(&Worked { continued, midway, unsettled });
    }
    terminal.line(format!("Took up {}.", count(continued, "run")));
    if midway > 0 {
        terminal.note(format!("working elsewhere, or to be tried again: {}", count(midway, "run")));
    }
    if unsettled > 0 {
        terminal.warn(format!("left to a person: {}; see `unsettled`", count(unsettled, "run")));
    }
    Ok(())
}
