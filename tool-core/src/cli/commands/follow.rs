//! Follows a run at the terminal: its calls, its approvals and its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::approval;
use super::receipt;
use crate::agent::{Agent, Event, Failure, Outcome, PendingRun, Resume, RunBuilder, RunError, RunStatus};
use crate::call::Progress;
use crate::cli::Error;
use crate::cli::options::ADMIN;
use crate::cli::session::Session;
use crate::cli::terminal::{FAINT, Terminal};
use crate::conversation::{CallStatus, ToolCall, ToolResult, Usage};
use crate::gate::Reason;

#[derive(Debug, Clone, Copy, clap::Args)]
pub(super) struct Verbosity {
    /// Also show arguments, and the cause of a failed call, which may be as sensitive as its output
    #[arg(long)]
    verbose: bool,
}

impl Verbosity {
    pub(super) fn cause(self, result: &ToolResult) -> Option<String> {
        Some(crate::support::errors::with_sources(result.cause().filter(|_| self.verbose)?))
    }
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub(super) struct Follow {
    /// Show the answer as it arrives
    #[arg(long)]
    stream: bool,
    #[command(flatten)]
    verbosity: Verbosity,
}

#[derive(Serialize)]
struct RunEnding<'a> {
    run: &'a str,
    status: &'static str,
    answer: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<&'a PendingRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Follow {
    /// Succeeds if the run does.
    pub(super) async fn to_the_end<Kind>(
        self,
        session: &Session,
        agent: &Agent,
        run: RunBuilder<Kind>,
    ) -> Result<(), Error> {
        judge(&session.terminal, &self.until_it_stops(session, agent, run).await?)
    }

    /// Asks about each call that waits, if there is someone to ask, and shows the outcome.
    pub(super) async fn until_it_stops<Kind>(
        self,
        session: &Session,
        agent: &Agent,
        run: RunBuilder<Kind>,
    ) -> Result<Outcome, Error> {
        let streamed = Arc::new(AtomicBool::new(false));
        let mut outcome = self.drive(session, agent, run, &streamed).await?;
        while let Some(pending) = outcome.pending()
            && let Some(decided) = decide(session, agent, pending).await?
        {
            outcome = self.drive(session, agent, decided, &streamed).await?;
        }
        let terminal = &session.terminal;
        if session.options.json {
            show_json(terminal, &outcome)?;
        } else if let Some(pending) = outcome.pending() {
            show_how_to_decide(terminal, pending);
        } else if !streamed.load(Ordering::Relaxed) {
            terminal.prose(outcome.answer().unwrap_or_default());
        }
        terminal.end_prose();
        Ok(outcome)
    }

    async fn drive<Kind>(
        self,
        session: &Session,
        agent: &Agent,
        run: RunBuilder<Kind>,
        streamed: &Arc<AtomicBool>,
    ) -> Result<Outcome, Error> {
        let run = self.watched(session, run, streamed.clone()).cancel_on(session.ctrl_c());
        match session.shutting_down_on(session.sigterm(), agent, run.into_future()).await {
            Ok(outcome) => Ok(outcome),
            Err(error) => show_failure(session, agent, &error).await,
        }
    }

    /// `streamed` is set once a piece of the model's text has been printed.
    fn watched<Kind>(self, session: &Session, run: RunBuilder<Kind>, streamed: Arc<AtomicBool>) -> RunBuilder<Kind> {
        let (terminal, prints_text) = (session.terminal.clone(), self.stream && !session.options.json);
        let run = if self.stream { run.streamed() } else { run };
        run.on_event(move |event| match event {
            Event::Text { text, .. } if prints_text => {
                streamed.store(true, Ordering::Relaxed);
                terminal.prose(text);
            }
            Event::Replied { .. } => terminal.end_prose(),
            Event::SendFailed { error, .. } => terminal.warn(error.kind()),
            Event::CallStarted { call, .. } if self.verbosity.verbose => {
                terminal.remark(FAINT, "call", format!("{} {}", call.name(), call.arguments()));
            }
            Event::CallStarted { call, .. } => terminal.remark(FAINT, "call", call.name()),
            Event::Progress { call, progress, .. } => show_progress(&terminal, call, progress),
            Event::CallEnded { call, result, .. } if result.is_error() => {
                let cause = self.verbosity.cause(result).map(|cause| format!(": {cause}")).unwrap_or_default();
                terminal.warn(format!("`{}` ended as {}{cause}", call.name(), result.status()));
                if result.status() == CallStatus::OutcomeUnknown {
                    terminal.note("the write may have taken effect; `unsettled` lists it until it is settled");
                }
            }
            _ => {}
        })
    }
}

/// Shows what waits, and gives the run as the person at the terminal has decided it, if they can and do.
pub(super) async fn decide(session: &Session, agent: &Agent, pending: &PendingRun) -> Result<Option<Resume>, Error> {
    let actor = session.options.overseer();
    // The anonymous actor never decides a stored run, so there is no use in asking them.
    let is_attended = session.terminal.is_interactive() && actor.id().is_some() && !session.was_interrupted();
    if !is_attended || needs_second_person(pending) {
        if !session.options.json {
            session.terminal.table(&approval::describe_run(pending));
            session.terminal.line("");
        }
        return Ok(None);
    }
    let Some(verdict) = approval::ask_verdict(session, agent, pending, &actor).await else { return Ok(None) };
    // The question may have stood for hours.
    session.load_policy()?;
    Ok(Some(agent.decide(pending.run(), pending.digest(), verdict)))
}

pub(super) fn show_how_to_decide(terminal: &Terminal, pending: &PendingRun) {
    terminal.line("The run is suspended. `deny` refuses its calls, and this releases them:");
    terminal.line(format!("  {}", approving_command(pending)));
}

pub(super) fn show_json(terminal: &Terminal, outcome: &Outcome) -> Result<(), Error> {
    let (run, answer, pending) = (outcome.run(), outcome.answer(), outcome.pending());
    let (status, usage) = (outcome.status().as_str(), Some(outcome.usage()));
    terminal.json(&RunEnding { run, status, answer, usage, pending, error: None })
}

fn needs_second_person(pending: &PendingRun) -> bool {
    pending.calls().iter().any(|call| call.reason() == Reason::SecondPerson)
}

/// It is meant to be pasted into a shell, so a tenant is named only if it needs no quotes.
fn approving_command(pending: &PendingRun) -> String {
    let admin_is_bound = needs_second_person(pending) && pending.owner() == Some(ADMIN);
    let actor = if admin_is_bound { "--as user --permission runs.approve" } else { "--as admin" };
    let is_word = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let scope = match pending.tenant() {
        Some(tenant) if is_word(tenant) => format!(" --tenant={tenant}"),
        Some(_) => " --all-tenants".to_owned(),
        None => String::new(),
    };
    format!("approve {} --digest {} {actor}{scope}", pending.run(), pending.digest())
}

/// Whether a run that stopped this way counts as a success.
pub(super) fn judge(terminal: &Terminal, outcome: &Outcome) -> Result<(), Error> {
    receipt::warn_of_calls_that_did_not_run(terminal, outcome.receipt());
    let failure = match outcome.status() {
        RunStatus::Finished | RunStatus::Suspended | RunStatus::Withdrawn => return Ok(()),
        RunStatus::CutShort if outcome.answer().is_some() => {
            terminal.warn("the run reached its round limit, so the answer may be incomplete");
            return Ok(());
        }
        RunStatus::CutShort => "the run reached its round limit without an answer",
        RunStatus::Truncated => "the model's reply was cut off or broken; a higher `max_tokens` may help",
        RunStatus::Filtered => "the model refused, or a content filter stopped it",
        RunStatus::Cancelled => "the run was cancelled",
        RunStatus::Failed => "the run failed",
        RunStatus::OverBudget => "the run used up its tokens without an answer",
        RunStatus::InvalidAnswer => "the model's replies kept missing what was asked for",
        RunStatus::Incomplete => "the model answered, but a released call was called off or has an unknown outcome",
        RunStatus::Postponed => "the run was handed back with its releases; `work` continues it",
        RunStatus::Unsettled => "the run waits to be settled; `unsettled` lists it",
        RunStatus::Interrupted => "the run was interrupted before the model answered",
        RunStatus::Busy => {
            "the thread is working, so nothing was added to it; try again, or end its run with `thread NAME --stop`"
        }
    };
    Err(Error::Failed(failure.to_owned()))
}

pub(super) async fn show_failure<T>(session: &Session, agent: &Agent, error: &RunError) -> Result<T, Error> {
    if session.options.json {
        let status =
            if matches!(error.failure(), Failure::Approval(_)) { "refused" } else { RunStatus::Failed.as_str() };
        let (run, error) = (error.run(), Some(error.to_string()));
        session.terminal.json(&RunEnding { run, status, answer: None, usage: None, pending: None, error })?;
    }
    session.terminal.error(error);
    if let Failure::Model(_) = error.failure()
        && let Ok(Some(_)) = agent.unsettled_run(error.run(), &session.options.overseer()).await
    {
        session
            .terminal
            .note("the decision stands and the run is kept; `unsettled` lists it, and `settle` continues it");
    } else if !matches!(error.failure(), Failure::Approval(_))
        && let Ok(Some(receipt)) = agent.receipt(error.run(), &session.options.overseer()).await
        && receipt.calls.iter().any(|call| call.released_by.is_some())
    {
        session.terminal.note(format!("calls had been released; `receipt {}` shows how each ended", error.run()));
    }
    Err(Error::Reported)
}

pub(super) fn show_progress(terminal: &Terminal, call: &ToolCall, progress: &Progress) {
    let total = progress.total.map(|total| format!("/{total}")).unwrap_or_default();
    let line = format!("{} {}{total} {}", call.name(), progress.done, progress.message.as_deref().unwrap_or_default());
    terminal.remark(FAINT, "progress", line.trim_end());
}
