//! The commands that list, show, stop and delete the actor's threads.

use serde::Serialize;

use super::{approval, follow, grants};
use crate::agent::{Agent, Page, RunStatus, StepKind, Thread, ThreadView};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, Terminal, TextTable};
use crate::gate::Caller;

pub(super) fn require_owner(session: &Session) -> Result<(), Error> {
    if session.options.actor().id().is_none() {
        return Err(Error::Failed("the anonymous actor has no threads; add `--as user` or `--as admin`".to_owned()));
    }
    Ok(())
}

async fn owners_agent(session: &Session) -> Result<Agent, Error> {
    require_owner(session)?;
    session.load_any_policy()?;
    Ok(session.agent(session.store.open_existing().await?))
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct ListThreads {
    /// List this many at most
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Start after the page that named this cursor
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
}

impl ListThreads {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let page = Page::new().with_limit(self.limit).after(self.after.unwrap_or_default());
        let list = owners_agent(session).await?.threads(&session.options.actor(), &page).await?;
        let terminal = &session.terminal;
        if session.options.json {
            terminal.json(&list.threads)?;
        } else if list.threads.is_empty() {
            terminal.line("This actor has no thread.");
        } else {
            let mut table = TextTable::with_headings(["THREAD", "STATUS", "LAST STEP", "FIRST MESSAGE"]);
            for thread in &list.threads {
                let (status, saved) = (thread.status.map_or("", RunStatus::as_str), thread.saved.to_rfc3339());
                table.row([&thread.name, status, &saved, &thread.title].map(Cell::new));
            }
            terminal.table(&table);
        }
        if let Some(next) = &list.next {
            terminal.note(format!("there are more; `--after {next}` lists them"));
        }
        Ok(())
    }
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct OneThread {
    /// Its name
    name: String,
    /// End its run, in whichever process: withdraw what waits, and call off what has not begun
    #[arg(long, group = "change")]
    stop: bool,
    /// Stop it, and delete it with its attachments and grants
    #[arg(long, group = "change")]
    delete: bool,
    /// Take back the grant with this number
    #[arg(long, group = "change", value_name = "GRANT")]
    revoke: Option<u32>,
}

#[derive(Serialize)]
struct Deleted<'a> {
    deleted: &'a str,
}

impl OneThread {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let thread = owners_agent(session).await?.thread(Caller::new(session.options.actor()), &self.name);
        let (terminal, json) = (&session.terminal, session.options.json);
        let view = thread.read().await;
        if view.as_ref().is_ok_and(|view| view.run().is_none()) {
            return Err(Error::Failed(format!("this actor has no thread {:?}; `threads` lists them", self.name)));
        }
        if let Some(grant) = self.revoke {
            grants::show_revoked(session, grant, thread.revoke(grant).await?)
        } else if self.stop {
            stop(session, &thread).await
        } else if self.delete {
            thread.delete().await?;
            if json {
                return terminal.json(&Deleted { deleted: &self.name });
            }
            terminal.line("The thread is deleted. Its runs' receipts stay until they are purged.");
            Ok(())
        } else if json {
            terminal.json(&view?)
        } else {
            show(terminal, &view?)
        }
    }
}

async fn stop(session: &Session, thread: &Thread) -> Result<(), Error> {
    thread.stop().await?;
    let view = thread.read().await?;
    if let Some(receipt) = view.receipt() {
        super::receipt::warn_of_calls_that_did_not_run(&session.terminal, receipt);
    }
    if session.options.json {
        return session.terminal.json(&view);
    }
    let status = view.status().map_or("gone", RunStatus::as_str);
    session.terminal.line(format!("Nothing runs or waits in the thread. Its latest run is {status}."));
    Ok(())
}

fn show(terminal: &Terminal, view: &ThreadView) -> Result<(), Error> {
    let mut steps = TextTable::default();
    view.steps().iter().for_each(|step| describe_step(&step.kind, &mut steps));
    terminal.table(&steps);

    let mut standing = TextTable::default();
    view.run().into_iter().for_each(|run| standing.field("Latest run", Cell::new(run)));
    view.status().into_iter().for_each(|status| standing.field("Status", Cell::new(status)));
    standing.field("Label", Cell::new(view.label()));
    view.grants().iter().try_for_each(|held| grants::describe(held, &mut standing))?;
    terminal.line("");
    terminal.table(&standing);

    if let Some(pending) = view.pending() {
        terminal.line("");
        terminal.table(&approval::describe_run(pending));
        follow::show_how_to_decide(terminal, pending);
    }
    Ok(())
}

fn describe_step(step: &StepKind, table: &mut TextTable) {
    let mut say = |speaker: &str, text: &str| table.lines(speaker, text);
    match step {
        StepKind::Message { text, attachments } => {
            say("User", text);
            attachments.iter().for_each(|file| say("Attached", file.name()));
        }
        StepKind::Notice { text } => say("Notice", text),
        StepKind::Reply { text, calls } => {
            say("Model", text);
            calls.iter().for_each(|call| say("Call", &format!("{} {}", call.name(), call.arguments())));
        }
        StepKind::Result { tool, result, .. } => {
            say("Result", &format!("{tool} ended as {}\n{}", result.status(), result.text()));
        }
        StepKind::Compacted {} => say("Notice", "From here on, the model gets a summary of older messages."),
        StepKind::Status { run, status, .. } if status.has_ended() => say("Run", &format!("{run} is {status}")),
        StepKind::Status { .. } => {}
    }
}
