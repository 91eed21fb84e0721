//! Follows a run at the terminal: its calls, its approvals and its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::approval::{self, Answer};
use crate::agent::{Agent, Event, Failure, Outcome, PendingRun, RunBuilder, RunError, RunStatus};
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
struct Ending<'a> {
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
    pub(super) async fn to_the_end<Kind>(
        self,
        session: &Session,
        agent: &Agent,
        run: RunBuilder<Kind>,
    ) -> Result<(), Error> {
        let actor = session.options.overseer();
        // A stored run is never decided by the anonymous actor, so there is no use in asking them.
        let asks = session.terminal.is_interactive() && actor.id().is_some();
        let went_on = Arc::new(AtomicBool::new(false));
        let witness = went_on.clone();
        let mut ended = self.watched(session, run).on_event(move |_| witness.store(true, Ordering::Relaxed)).await;
        loop {
            let outcome = match ended {
                Ok(outcome) => outcome,
                Err(error) => return show_failure(session, agent, &error).await,
            };
            let Some(pending) = outcome.pending() else {
                self.show(session, &outcome)?;
                if went_on.load(Ordering::Relaxed) || session.was_interrupted() {
                    return judge(&session.terminal, &outcome);
                }
                session.terminal.note(format!("the run is settled; it had already ended as {}", outcome.status()));
                return Ok(());
            };
            let subject = approval::describe_run(pending);
            if !asks || needs_second_person(pending) {
                if !session.options.json {
                    session.terminal.table(&subject);
                    session.terminal.line("");
                }
                return self.show(session, &outcome);
            }
            let run = match approval::ask(session, &subject, "Approve? [y/n, or Enter to leave it pending]").await {
                Answer::Yes => agent.approve(pending.run(), pending.digest(), &actor),
                Answer::No(reason) => agent.deny(pending.run(), pending.digest(), &actor, &reason),
                Answer::Undecided => return self.show(session, &outcome),
            };
            // The question may have stood for hours.
            session.load_policy()?;
            went_on.store(true, Ordering::Relaxed);
            ended = self.watched(session, run).await;
        }
    }

    fn prints_as_it_arrives(self, session: &Session) -> bool {
        self.stream && !session.options.json
    }

    fn watched<Kind>(self, session: &Session, run: RunBuilder<Kind>) -> RunBuilder<Kind> {
        let (terminal, prints_text) = (session.terminal.clone(), self.prints_as_it_arrives(session));
        let run = if self.stream { run.streamed() } else { run };
        run.cancel_on(session.interrupted()).on_event(move |event| match event {
            Event::Text { text, .. } if prints_text => terminal.prose(text),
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

    fn show(self, session: &Session, outcome: &Outcome) -> Result<(), Error> {
        let terminal = &session.terminal;
        if session.options.json {
            show_json(terminal, outcome)?;
        } else if let Some(pending) = outcome.pending() {
            terminal.line("The run is suspended. `deny` refuses its calls, and this releases them:");
            terminal.line(format!("  {}", approving_command(pending)));
        } else if !self.prints_as_it_arrives(session) {
            terminal.prose(outcome.answer().unwrap_or_default());
        }
        terminal.end_prose();
        Ok(())
    }
}

pub(super) fn show_json(terminal: &Terminal, outcome: &Outcome) -> Result<(), Error> {
    let (run, answer, pending) = (outcome.run(), outcome.answer(), outcome.pending());
    let (status, usage) = (outcome.status().as_str(), Some(outcome.usage()));
    terminal.json(&Ending { run, status, answer, usage, pending, error: None })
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
fn judge(terminal: &Terminal, outcome: &Outcome) -> Result<(), Error> {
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
        RunStatus::Postponed => "the run was handed back with its releases",
        RunStatus::Unsettled => "the run waits to be settled; `unsettled` lists it",
        RunStatus::Interrupted => "the run was interrupted before the model answered",
        RunStatus::Busy => "the thread is working, so the message was not added",
    };
    Err(Error::Failed(failure.to_owned()))
}

pub(super) async fn show_failure(session: &Session, agent: &Agent, error: &RunError) -> Result<(), Error> {
    if session.options.json {
        let status =
            if matches!(error.failure(), Failure::Approval(_)) { "refused" } else { RunStatus::Failed.as_str() };
        let (run, error) = (error.run(), Some(error.to_string()));
        session.terminal.json(&Ending { run, status, answer: None, usage: None, pending: None, error })?;
    }
    session.terminal.error(error);
    if let Failure::Model(_) = error.failure()
        && let Ok(Some(_)) = agent.unsettled_run(error.run(), &session.options.overseer()).await
    {
        session
            .terminal
            .note("the decision stands and the run is kept; `unsettled` lists it, and `settle` continues it");
    }
    Err(Error::Reported)
}

pub(super) fn show_progress(terminal: &Terminal, call: &ToolCall, progress: &Progress) {
    let total = progress.total.map(|total| format!("/{total}")).unwrap_or_default();
    let line = format!("{} {}{total} {}", call.name(), progress.done, progress.message.as_deref().unwrap_or_default());
    terminal.remark(FAINT, "progress", line.trim_end());
}
