use tokio_util::sync::CancellationToken;

use super::approval::{self, TypedAnswer};
use super::follow::{self, Verbosity};
use crate::call::Cancellation;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::TextTable;
use crate::conversation::{CallStatus, ConversationClass, ToolCall, ToolResult};
use crate::gate::Denial;
use crate::turn::{PendingTurn, ReadyTurn, Turn, Watch};

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct CallCommand {
    /// The tool
    name: String,
    /// Its arguments, as a JSON object
    #[arg(default_value = "{}")]
    arguments: String,
    /// Approve the call without being asked
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    verbosity: Verbosity,
}

impl CallCommand {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        session.load_policy_or_say_so()?;
        let access = session.gate.access(session.caller().await?)?;
        session.store.open().await?;

        let mut class = ConversationClass::default();
        let call = ToolCall::new("call", &self.name, &self.arguments);
        let ready = match access.offer(&class).await?.accept([call]).await {
            Turn::Ready(ready) => ready,
            Turn::NeedsApproval(pending) => self.decide(session, pending).await?,
        };
        for result in self.run_until_interrupted(session, ready, &mut class).await {
            self.show(session, &result)?;
        }
        Ok(())
    }

    async fn decide(&self, session: &Session, pending: PendingTurn) -> Result<ReadyTurn, Error> {
        if pending.needs_second_person() {
            let _refused_and_recorded = pending.answer_in_person(Ok(())).await;
            let message = format!("`{}` needs a second person, so its caller cannot confirm it; use `run`", self.name);
            return Err(Error::Failed(message));
        }
        if self.yes {
            return Ok(pending.answer_in_person(Ok(())).await);
        }
        if !session.terminal.is_interactive() {
            let message = format!("`{}` needs approval, and there is no terminal to ask at; add `--yes`", self.name);
            return Err(Error::Failed(message));
        }
        let mut subject = TextTable::default();
        pending.calls().for_each(|call| approval::describe_call(call, pending.label(), &mut subject));
        Ok(match approval::ask(session, &subject, "Approve? [y/N]").await {
            TypedAnswer::Yes => {
                // The question may have stood for hours.
                session.load_any_policy()?;
                pending.answer_in_person(Ok(())).await
            }
            TypedAnswer::No(reason) => pending.answer_in_person(Err(&reason)).await,
            TypedAnswer::Undecided => pending.answer_in_person(Err("")).await,
        })
    }

    async fn run_until_interrupted(
        &self,
        session: &Session,
        ready: ReadyTurn,
        class: &mut ConversationClass,
    ) -> Vec<ToolResult> {
        let (ctrl_c, sigterm, cancellation) = (session.ctrl_c(), session.sigterm(), CancellationToken::new());
        let grace_is_over = async {
            sigterm.await;
            tokio::time::sleep(session.options.grace).await;
        };
        let progress = |call: &ToolCall, progress| follow::show_progress(&session.terminal, call, &progress);
        let stop = Cancellation(Some(&cancellation));
        let watch =
            Watch { progress: Some(&progress), cancellation: stop, abortion: stop, offloads: true, ..Watch::default() };
        let mut running = std::pin::pin!(ready.run_watched(class, watch, None));
        tokio::select! {
            biased;
            () = ctrl_c => cancellation.cancel(),
            () = grace_is_over => cancellation.cancel(),
            results = &mut running => return results,
        }
        running.await
    }

    fn show(&self, session: &Session, result: &ToolResult) -> Result<(), Error> {
        let terminal = &session.terminal;
        if result.is_json() {
            terminal.json_text(result.text());
        } else {
            terminal.prose(result.text());
            terminal.end_prose();
        }
        for image in result.images() {
            terminal.note(format!("a model would also get an image ({})", image.media_type()));
        }
        let denial = result.cause().and_then(|cause| cause.downcast_ref::<Denial>());
        if self.verbosity.cause(result).is_some() && matches!(denial, Some(Denial::AboveCeiling(_))) {
            terminal.note("`--configuration` or `--zone` chooses the zone that the call is made for");
        }
        match (result.status(), self.verbosity.cause(result)) {
            (CallStatus::Ok, _) => Ok(()),
            (status, Some(cause)) => Err(Error::Failed(format!("the call ended as {status}: {cause}"))),
            (status, None) if result.cause().is_some() && status != CallStatus::InvalidArguments => {
                Err(Error::Failed(format!("the call ended as {status}; `--verbose` shows why")))
            }
            (status, None) => Err(Error::Failed(format!("the call ended as {status}"))),
        }
    }
}
