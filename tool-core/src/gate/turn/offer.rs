use std::fmt;

use super::{Batch, PendingTurn, ReadyTurn, Turn};
use crate::conversation::{ConversationClass, ToolCall};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::call::Cancellation;
use crate::gate::{Access, Decision, Excess};
use crate::label::DataClass;
use crate::schema::{Declarations, Dialect, TooManyTools};
use crate::support::UnknownName;
use crate::tool::ToolInfo;

impl Access {
    /// Checks that a conversation of this class may be sent, and fixes the tools that go with it.
    ///
    /// Call it before every send, retries included. In observe mode a conversation above the ceiling
    /// is recorded instead of refused.
    ///
    /// ```
    /// use tool_core::{Access, Actor, ConversationClass, Dialect, ToolCall, ToolResult, Turn};
    ///
    /// async fn exchange(
    ///     access: &Access,
    ///     class: &mut ConversationClass,
    ///     ask_model: impl AsyncFnOnce(&str) -> Vec<ToolCall>,
    /// ) -> Result<Vec<ToolResult>, Box<dyn std::error::Error>> {
    ///     let offer = access.offer(class).await?;
    ///     let calls = ask_model(offer.declarations(Dialect::OpenAiChat)?.json()).await;
    ///     let ready = match offer.accept(calls).await {
    ///         Turn::Ready(ready) => ready,
    ///         Turn::NeedsApproval(pending) => pending.deny(&Actor::admin("ops"), "Not today.").await?,
    ///     };
    ///     Ok(ready.run(class).await)
    /// }
    /// ```
    pub async fn offer(&self, class: &ConversationClass) -> Result<Offer, SendRefused> {
        let entry = |kind| Entry::new(kind, class.source(), class.get());
        let mut observed = false;
        loop {
            let access = self.current();
            if let Some(unknown) = access.unknown_configuration() {
                return Err(SendRefused::UnknownConfiguration(unknown));
            }
            match access.decide_class(class.get()) {
                // Recording takes time, in which the policy may change, so it is asked once more.
                Decision::Observed(_) if !observed => {
                    access.audit(entry(AuditKind::SendObserved)).await;
                    observed = true;
                }
                Decision::Offered | Decision::Observed(_) => {
                    return Ok(Offer { access: access.pinned_to_offer(), class: class.get() });
                }
                Decision::Denied(_) => {
                    access.audit(entry(AuditKind::SendBlocked)).await;
                    let excess = Excess { class: class.get(), zone: access.zone() };
                    return Err(SendRefused::AboveCeiling {
                        source: class.source().unwrap_or_default().to_owned(),
                        excess,
                    });
                }
            }
        }
    }
}

/// Leave to send a conversation once, and the tools that go with it. [`Access::offer`] makes one.
#[derive(Debug)]
pub struct Offer {
    pub(crate) access: Access,
    pub(crate) class: DataClass,
}

impl Offer {
    /// The offered tools.
    pub fn tools(&self) -> impl Iterator<Item = &'static ToolInfo> {
        self.access.offered()
    }

    /// The offered tools as a request's `tools` array. If it is empty, send no `tools` key.
    pub fn declarations(&self, dialect: Dialect) -> Result<Declarations, TooManyTools> {
        self.access.declarations(dialect)
    }

    /// Takes the calls of the model's reply, and finds out whether any needs approval. None runs yet.
    ///
    /// A call must name a tool that was in this offer and that the gate still allows. The calls of a reply
    /// that the token limit cut off must not run: [`ReadyTurn::run_into`] sees to that, and with
    /// [`ReadyTurn::run`] it is up to you.
    pub async fn accept(&self, calls: impl IntoIterator<Item = ToolCall>) -> Turn {
        self.accept_unless(calls.into_iter().collect(), Cancellation::default()).await
    }

    /// A cancellation cuts the previews short.
    pub(crate) async fn accept_unless(&self, calls: Vec<ToolCall>, cancellation: Cancellation<'_>) -> Turn {
        let access = self.access.current().into_owned();
        let batch = Batch::review(&access, calls, cancellation).await;
        let ready = ReadyTurn { access, batch };
        if ready.batch.waiting().next().is_none() {
            return Turn::Ready(ready);
        }
        Turn::NeedsApproval(PendingTurn { undecided: ready, class: self.class })
    }
}

/// Why a conversation may not be sent. It names no content.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendRefused {
    /// The conversation holds data above the ceiling.
    #[non_exhaustive]
    AboveCeiling {
        /// The tool or labelled source that brought it.
        source: String,
        /// Its class, and the zone.
        excess: Excess,
    },
    /// The policy no longer has the caller's configuration.
    UnknownConfiguration(UnknownName),
}

impl fmt::Display for SendRefused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AboveCeiling { source, excess } => write!(
                f,
                "the conversation was not sent: it holds data from `{}`, and {excess}; continue it in a more trusted zone, or start a new one",
                source.escape_debug()
            ),
            Self::UnknownConfiguration(unknown) => write!(f, "the conversation was not sent: {unknown}"),
        }
    }
}

impl std::error::Error for SendRefused {}
