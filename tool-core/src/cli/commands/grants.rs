//! Reading grants from the command line, and the commands that list and revoke those that are held.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;

use super::agents::overseeing_agent;
use super::receipt::{self, name_of};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, TextTable, count};
use crate::turn::{Grant, HeldGrant};

const FILE_BYTES: u64 = 1 << 20;

pub(super) fn parse(text: &str) -> Result<Grant, serde_json::Error> {
    serde_json::from_str(text)
}

pub(super) fn read(path: &Path) -> Result<Vec<Grant>, Error> {
    let fault = |why: &dyn std::fmt::Display| Error::Failed(format!("the grants in {path:?} cannot be read: {why}"));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| fault(&error))?;
    if bytes.len() as u64 > FILE_BYTES {
        return Err(fault(&"the file may have 1 MiB at most"));
    }
    serde_json::from_slice(&bytes).map_err(|error| fault(&error))
}

pub(super) fn describe(held: &HeldGrant, table: &mut TextTable) -> Result<(), Error> {
    let (grant, left) = (held.grant(), count(held.left(), "more call"));
    table.field(&format!("Grant {}", held.id()), Cell::styled(DOUBTFUL, format!("{}, for {left}", grant.tool())));
    table.field("  Covers", Cell::json(&serde_json::to_string(grant)?));
    table.field("  Given by", Cell::new(held.given_by().map_or("the application", name_of)));
    table.field("  Expires", Cell::new(held.expires().to_rfc3339()));
    Ok(())
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct ListGrants {
    /// The run's id
    run: String,
}

impl ListGrants {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let (agent, viewer) = (overseeing_agent(session).await?, session.options.overseer());
        // "No grants" must not be the answer to a mistyped id.
        agent.receipt(&self.run, &viewer).await?.ok_or_else(|| receipt::no_such_run(&self.run))?;
        let grants = agent.grants(&self.run, &viewer).await?;
        if session.options.json {
            return session.terminal.json(&grants);
        }
        let mut table = TextTable::default();
        grants.iter().try_for_each(|held| describe(held, &mut table))?;
        session.terminal.table(&table);
        if grants.is_empty() {
            session.terminal.line("No grant can release a call.");
        }
        Ok(())
    }
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Revoke {
    /// The run's id
    run: String,
    /// The grant's number, as `grants` lists it
    grant: u32,
}

impl Revoke {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = overseeing_agent(session).await?;
        let was_held = agent.revoke(&self.run, &session.options.overseer(), self.grant).await?;
        show_revoked(session, self.grant, was_held)
    }
}

#[derive(Serialize)]
struct Revoked {
    revoked: u32,
}

pub(super) fn show_revoked(session: &Session, grant: u32, was_held: bool) -> Result<(), Error> {
    if !was_held {
        return Err(Error::Failed(format!("this actor sees no grant {grant} there, so nothing was revoked")));
    }
    if session.options.json {
        return session.terminal.json(&Revoked { revoked: grant });
    }
    session.terminal.line(format!("Grant {grant} is revoked. No further call starts on it."));
    Ok(())
}
