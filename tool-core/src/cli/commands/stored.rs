//! The commands that list and delete stored runs.

use std::time::Duration;

use serde::Serialize;

use super::{approval, settle};
use crate::agent::{Listing, Page};
use crate::cli::Error;
use crate::cli::options::key_and_value;
use crate::cli::session::Session;
use crate::cli::terminal::{TextTable, count};
use crate::store::Store;
use crate::support::{Timestamp, UnknownName};

/// Which runs to list.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(in crate::cli) struct Selection {
    /// List this many at most, oldest first [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Start after this run, the last of the page before
    #[arg(long, value_name = "RUN")]
    after: Option<String>,
    /// Only runs with such a call of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only runs with this metadata; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    metadata: Vec<(String, String)>,
}

impl Selection {
    /// A run may wait for a tool that has since been removed, so an unknown one is only warned of.
    fn page(self, session: &Session) -> Page {
        let tools = || session.gate.tools().iter().map(|tool| tool.name());
        if let Some(tool) = self.tool.as_deref().filter(|&tool| !tools().any(|known| known == tool)) {
            session.terminal.warn(UnknownName::new("tool", tool, tools()));
        }
        let page = Page::new().with_limit(self.limit.unwrap_or(u32::MAX)).after(self.after.unwrap_or_default());
        let page = self.tool.iter().fold(page, |page, tool| page.with_tool(tool));
        self.metadata.iter().fold(page, |page, (key, value)| page.with_metadata(key, value))
    }
}

pub(super) async fn pending(session: &Session, selection: Selection) -> Result<(), Error> {
    let agent = session.agent(session.store.open_existing().await?);
    let listing = agent.pending(&session.options.overseer(), &selection.page(session)).await?;
    show(session, &listing, approval::describe_run, "No run waits for approval.")
}

pub(super) async fn unsettled(session: &Session, selection: Selection) -> Result<(), Error> {
    let agent = session.agent(session.store.open_existing().await?);
    let listing = agent.unsettled(&session.options.overseer(), &selection.page(session)).await?;
    show(session, &listing, settle::describe, "No run needs settling.")
}

fn show<T: Serialize>(
    session: &Session,
    listing: &Listing<T>,
    describe: fn(&T) -> TextTable,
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
    if let Some(next) = &listing.next {
        terminal.note(format!("there are more; `--after {next}` lists them"));
    }
    listing.unreadable.iter().for_each(|error| terminal.error(error));
    if listing.unreadable.is_empty() { Ok(()) } else { Err(Error::Reported) }
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Purge {
    /// The age, such as 30d or 12h. Unsettled runs, releases that have not ended and the audit trail stay
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Duration,
}

#[derive(Serialize)]
struct Purged {
    purged: u64,
}

impl Purge {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let (store, before) = (session.store.open_existing().await?, Timestamp::now().minus(self.older_than));
        let purged = store.purge(&session.tenants(), before).await?;
        if session.options.json {
            return session.terminal.json(&Purged { purged });
        }
        session.terminal.line(format!("Deleted {}.", count(purged, "run")));
        Ok(())
    }
}
