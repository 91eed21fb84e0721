//! The commands that list and delete stored runs.

use std::time::Duration;

use serde::Serialize;

use super::approval;
use crate::agent::{Listing, UnsettledRun};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, Table, count, time};
use crate::store::{Phase, RunStore};
use crate::support::Timestamp;

pub(super) async fn pending(session: &Session) -> Result<(), Error> {
    let listing = session.agent(session.store.open_existing().await?).pending(&session.options.actor()).await?;
    show(session, &listing, approval::describe_run, "No run waits for approval.")
}

pub(super) async fn unsettled(session: &Session) -> Result<(), Error> {
    let listing = session.agent(session.store.open_existing().await?).unsettled(&session.options.actor()).await?;
    show(session, &listing, describe_unsettled, "No run needs settling.")
}

fn show<T: Serialize>(
    session: &Session,
    listing: &Listing<T>,
    describe: fn(&T) -> Table,
    none: &str,
) -> Result<(), Error> {
    let terminal = &session.terminal;
    let is_anonymous = session.options.actor().id().is_none();
    if is_anonymous {
        terminal.note("the anonymous actor sees no run; add `--as user` or `--as admin`");
    }
    if session.options.json {
        terminal.json(&listing.runs)?;
    } else if let Some((first, rest)) = listing.runs.split_first() {
        terminal.table(&describe(first));
        for run in rest {
            terminal.line("");
            terminal.table(&describe(run));
        }
    } else if !is_anonymous && listing.unreadable.is_empty() {
        terminal.line(none);
    }
    listing.unreadable.iter().for_each(|error| terminal.error(error));
    if listing.unreadable.is_empty() { Ok(()) } else { Err(Error::Reported) }
}

fn describe_unsettled(run: &UnsettledRun) -> Table {
    let mut table = Table::default();
    table.field("Run", Cell::new(run.run()));
    table.field("Digest", Cell::new(run.digest()));
    table.field("Owner", Cell::new(run.owner().unwrap_or("anonymous")));
    let caution =
        if run.phase() == Phase::Running { " (make sure that its process is gone before you settle it)" } else { "" };
    table.field("Phase", Cell::new(format!("{}{caution}", run.phase())));
    table.field("Last saved", Cell::new(time(run.saved())));
    for write in run.unknown_writes() {
        table.field("Unknown write", Cell::styled(DOUBTFUL, write.tool()));
        table.field("  Arguments", Cell::json(write.arguments()));
    }
    table
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Purge {
    /// The age, such as 30d or 12h. Unsettled runs and the audit trail stay
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Duration,
}

#[derive(Serialize)]
struct Purged {
    purged: u64,
}

impl Purge {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let purged = session.store.open_existing().await?.purge(Timestamp::now().minus(self.older_than)).await?;
        if session.options.json {
            return session.terminal.json(&Purged { purged });
        }
        session.terminal.line(format!("Deleted {}.", count(purged, "run")));
        Ok(())
    }
}
