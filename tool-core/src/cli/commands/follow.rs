//! Follows a run at the terminal: its calls, its approvals and its end.

use serde::Serialize;

use super::approval::{self, Answer};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{FAINT, Terminal};
use crate::{
    Agent, CallStatus, Event, Failure, Outcome, PendingRun, Progress, RunBuilder, RunError, RunStatus, ToolCall,
    ToolResult, Usage,
};

#[derive(Debug, Clone, Copy, clap::Args)]
pub(super) struct Verbosity {
    /// Also show arguments, and the cause of a failed call, which may be as sensitive as its output
    #[arg(long)]
    verbose: bool,
}

impl Verbosity {
    pub(super) fn cause(self, result: &ToolResult) -> Option<String> {
        let cause: &dyn std::error::Error = result.cause().filter(|_| self.verbose)?;
        let causes = std::iter::successors(Some(cause), |cause| cause.source());
        Some(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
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
    pub(super) async fn to_the_end(self, session: &Session, agent: &Agent, mut run: RunBuilder) -> Result<(), Error> {
        let actor = session.options.actor();
        // A stored run is never decided by the anonymous actor, so there is no use in asking them.
        let asks = session.terminal.is_interactive() && actor.id().is_some();
        loop {
            let outcome = match self.watched(session, run).await {
                Ok(outcome) => outcome,
                Err(error) => return show_failure(session, &error),
            };
            let Some(pending) = outcome.pending().filter(|_| asks) else { return self.show(session, &outcome, false) };
            let question = "Approve? [y/n, or Enter to leave it pending]";
            run = match approval::ask(session, &approval::describe_run(pending), question).await {
                Answer::Yes => agent.approve(pending.run(), pending.digest(), &actor),
                Answer::No(reason) => agent.deny(pending.run(), pending.digest(), &actor, &reason),
                Answer::Undecided => return self.show(session, &outcome, true),
            };
            // The question may have stood for hours.
            session.load_policy()?;
        }
    }

    fn prints_as_it_arrives(self, session: &Session) -> bool {
        self.stream && !session.options.json
    }

    fn watched(self, session: &Session, run: RunBuilder) -> RunBuilder {
        let (terminal, prints_text) = (session.terminal.clone(), self.prints_as_it_arrives(session));
        let run = if self.stream { run.streamed() } else { run };
        run.cancel_on(session.interrupted()).on_event(move |event| match event {
            Event::Text(text) if prints_text => terminal.prose(text),
            Event::Replied(_) => terminal.end_prose(),
            Event::SendFailed(error) => terminal.warn(error.kind()),
            Event::CallStarted(call) if self.verbosity.verbose => {
                terminal.remark(FAINT, "call", format!("{} {}", call.name(), call.arguments()));
            }
            Event::CallStarted(call) => terminal.remark(FAINT, "call", call.name()),
            Event::Progress(call, progress) => show_progress(&terminal, call, progress),
            Event::CallEnded(call, result) if result.is_error() => {
                let cause = self.verbosity.cause(result).map(|cause| format!(": {cause}")).unwrap_or_default();
                terminal.warn(format!("`{}` ended as {}{cause}", call.name(), result.status()));
                if result.status() == CallStatus::OutcomeUnknown {
                    terminal.note("the write may have taken effect; `unsettled` lists it until it is settled");
                }
            }
            _ => {}
        })
    }

    fn show(self, session: &Session, outcome: &Outcome, calls_were_shown: bool) -> Result<(), Error> {
        let terminal = &session.terminal;
        let (run, status, answer, pending) = (outcome.run(), outcome.status(), outcome.answer(), outcome.pending());
        if session.options.json {
            let usage = Some(outcome.usage());
            terminal.json(&Ending { run, status: status.as_str(), answer, usage, pending, error: None })?;
        } else if let Some(pending) = pending {
            if !calls_were_shown {
                terminal.table(&approval::describe_run(pending));
                terminal.line("");
            }
            let owner = if session.options.actor().id().is_some() { "its owner or an admin" } else { "an admin" };
            terminal.line(format!("The run is suspended. As {owner}, `deny` it or release it with:"));
            terminal.line(format!("  approve {run} --digest {}", pending.digest()));
        } else if !self.prints_as_it_arrives(session) {
            terminal.prose(answer.unwrap_or_default());
        }
        terminal.end_prose();
        let failure = match status {
            RunStatus::Finished | RunStatus::Suspended if answer.is_some() || pending.is_some() => return Ok(()),
            RunStatus::CutShort if answer.is_some() => {
                terminal.warn("the run reached its round limit, so the answer may be incomplete");
                return Ok(());
            }
            // Only settling a run that had ended gives these without an answer.
            RunStatus::Finished | RunStatus::Suspended | RunStatus::Failed => {
                terminal.note(format!("the run is settled; it had ended as {status}"));
                return Ok(());
            }
            RunStatus::CutShort => "the run reached its round limit without an answer",
            RunStatus::Truncated => "the model's reply was cut off or broken; a higher `max_tokens` may help",
            RunStatus::Filtered => "the model refused, or a content filter stopped it",
            RunStatus::Cancelled => "the run was cancelled",
        };
        Err(Error::Failed(failure.to_owned()))
    }
}

fn show_failure(session: &Session, error: &RunError) -> Result<(), Error> {
    if session.options.json {
        let status =
            if matches!(error.failure(), Failure::Decision(_)) { "refused" } else { RunStatus::Failed.as_str() };
        let (run, error) = (error.run(), Some(error.to_string()));
        session.terminal.json(&Ending { run, status, answer: None, usage: None, pending: None, error })?;
    }
    session.terminal.error(error);
    Err(Error::Reported)
}

pub(super) fn show_progress(terminal: &Terminal, call: &ToolCall, progress: &Progress) {
    let total = progress.total.map(|total| format!("/{total}")).unwrap_or_default();
    let line = format!("{} {}{total} {}", call.name(), progress.done, progress.message.as_deref().unwrap_or_default());
    terminal.remark(FAINT, "progress", line.trim_end());
}
