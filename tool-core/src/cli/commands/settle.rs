//! What an operator is shown of an unsettled run, and the command that settles it.

use super::agents::{overseeing_agent, resuming_agent};
use super::decide::Seen;
use super::follow::{self, Follow};
use super::{approval, receipt};
use crate::agent::{Agent, Findings, Resume, RunStatus, UnsettledRun};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, TextTable};
use crate::store::Phase;
use crate::turn::Finding;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Settle {
    #[command(flatten)]
    seen: Seen,
    /// Whether the unknown writes took effect: applied, not-applied or unknown. With CALL_ID=, of that write alone;
    /// may be repeated
    #[arg(long = "finding", value_name = "[CALL_ID=]FINDING", value_parser = call_and_finding)]
    findings: Vec<(Option<String>, Finding)>,
    /// End the run, and call off its released calls in place of running them
    #[arg(long)]
    give_up: bool,
    #[command(flatten)]
    follow: Follow,
}

/// A model chooses a call's id, which may have a `=` of its own.
fn call_and_finding(text: &str) -> Result<(Option<String>, Finding), <Finding as std::str::FromStr>::Err> {
    let (call, finding) = text.rsplit_once('=').map_or((None, text), |(call, finding)| (Some(call), finding));
    Ok((call.map(str::to_owned), finding.parse()?))
}

impl Settle {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = if self.give_up { overseeing_agent(session).await? } else { resuming_agent(session).await? };
        let (Seen { run, digest }, operator) = (&self.seen, session.options.overseer());
        // If the run is not as it was seen, settling is refused and says why.
        let unsettled = agent.unsettled_run(run, &operator).await?.filter(|unsettled| unsettled.digest() == digest);
        let settling = agent.settle(run, digest, &operator, self.findings(unsettled.as_ref())?);
        if self.give_up {
            return give_up(session, &agent, settling).await;
        }
        if let Some(unsettled) = unsettled.as_ref().filter(|unsettled| !unsettled.released().is_empty()) {
            let mut released = TextTable::default();
            describe_released(unsettled, &mut released);
            session.terminal.show_aside(&released);
        }
        let outcome = self.follow.until_it_stops(session, &agent, settling).await?;
        if unsettled.is_some_and(|unsettled| unsettled.status().has_ended()) {
            session.terminal.note(format!("the run is settled; it had already ended as {}", outcome.status()));
            return Ok(());
        }
        follow::judge(&session.terminal, &outcome)
    }

    /// No write is settled by default: each needs a finding of its own, or one for all.
    fn findings(&self, unsettled: Option<&UnsettledRun>) -> Result<Findings, Error> {
        let of = |call: Option<&str>| self.findings.iter().find(|(it, _)| it.as_deref() == call).map(|(_, it)| *it);
        if self.findings.iter().any(|(call, finding)| of(call.as_deref()) != Some(*finding)) {
            return Err(Error::usage("`--finding` gives one write two findings"));
        }
        let mut writes = unsettled.into_iter().flat_map(UnsettledRun::unknown_writes);
        if let Some(write) = writes.find(|write| of(Some(write.id())).or(of(None)).is_none()) {
            let (tool, id) = (write.tool(), write.id());
            return Err(Error::Usage(format!("the write `{id}` of `{tool}` needs a `--finding`")));
        }
        let own = self.findings.iter().filter_map(|(call, finding)| Some((call.as_deref()?, *finding)));
        Ok(own.fold(of(None).unwrap_or(Finding::Unknown).into(), |all: Findings, (call, it)| all.except(call, it)))
    }
}

async fn give_up(session: &Session, agent: &Agent, settling: Resume) -> Result<(), Error> {
    let outcome = match settling.cancel_on(async {}).await {
        Ok(outcome) => outcome,
        Err(error) => return follow::show_failure(session, agent, &error).await,
    };
    receipt::warn_of_calls_that_did_not_run(&session.terminal, outcome.receipt());
    if session.options.json {
        follow::show_json(&session.terminal, &outcome)?;
    } else {
        session.terminal.line(format!("The run is settled, and stands as {}.", outcome.status()));
    }
    if outcome.status() == RunStatus::Suspended {
        return Err(Error::Failed("the run still waits for approval; `withdraw` ends it".to_owned()));
    }
    Ok(())
}

pub(super) fn describe(run: &UnsettledRun) -> TextTable {
    let mut table = TextTable::default();
    table.field("Run", Cell::new(run.run()));
    table.field("Digest", Cell::new(run.digest()));
    approval::describe_owner(run.owner(), run.tenant(), run.metadata(), &mut table);
    run.thread().into_iter().for_each(|thread| table.field("Thread", Cell::new(thread)));
    let advice = match run.phase() {
        _ if run.is_alive() => " (its process has just shown a sign of life; make sure that it is gone)",
        Phase::Running if run.unknown_writes().is_empty() => " (`work` continues it)",
        _ => "",
    };
    table.field("Status", Cell::new(format!("{}{advice}", run.status())));
    table.field("Last saved", Cell::new(run.saved().to_rfc3339()));
    for write in run.unknown_writes() {
        table.field("Unknown write", Cell::styled(DOUBTFUL, write.tool()));
        table.field("  Id", Cell::new(write.id()));
        table.field("  Arguments", Cell::json(write.arguments()));
        approval::describe_preview(write.preview(), &mut table);
    }
    describe_released(run, &mut table);
    table
}

fn describe_released(run: &UnsettledRun, table: &mut TextTable) {
    run.released().iter().for_each(|call| receipt::describe_call("Settling runs", call, table));
}
