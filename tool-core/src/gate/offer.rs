//! The check before every send.

use std::fmt;

use super::access::Access;
use super::audit::{AuditEntry, AuditKind};
use super::decision::Excess;
use crate::conversation::ConversationClass;
use crate::policy::InClear;
use crate::support::{UnknownName, escape};
use crate::tool::ToolInfo;

impl Access {
    /// Checks that a conversation with this label may be sent, and fixes the tools that go with it.
    ///
    /// Call it before every send, retries included. In observe mode a conversation above the ceiling, or
    /// with a tag that is not accepted, is recorded instead of refused.
    ///
    /// It starts the upstreams whose tools it may offer, and waits for their lists for
    /// [`Limits::upstream_wait`](crate::Limits::upstream_wait) at most.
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
        let mut access =
            if self.gate.remote().is_some() { Box::pin(self.after_looking_upstream()).await } else { self.current() };
        if let Some(excess) = access.excess(class.label()).filter(|_| !access.enforces()) {
            access.audit(AuditEntry::of_send(AuditKind::SendObserved, class, excess)).await;
            // Recording takes time, in which the policy may change.
            access = self.current();
        }
        if let Some(unknown) = access.unknown_configuration() {
            return Err(SendRefused::UnknownConfiguration(unknown));
        }
        if let Some((provider, InClear { host })) = access.provider_in_clear() {
            access.audit(AuditEntry::new(AuditKind::SendBlocked, None, class.get()).detail("unencrypted")).await;
            return Err(SendRefused::Unencrypted { provider: provider.to_owned(), host });
        }
        if let Some(excess) = access.excess(class.label()).filter(|_| access.enforces()) {
            access.audit(AuditEntry::of_send(AuditKind::SendBlocked, class, excess)).await;
            return Err(match excess {
                Excess::Tag { tag, .. } => SendRefused::NotAccepted { tag: tag.to_owned() },
                Excess::Class { zone, .. } => SendRefused::AboveCeiling {
                    source: class.source().unwrap_or_default().to_owned(),
                    excess: Excess::Class { class: class.get(), zone },
                },
            });
        }
        let mut seen = class.clone();
        access.taint_if_outside(&mut seen);
        Ok(Offer { access: access.pinned_to_offer(), seen })
    }
}

impl<'a> AuditEntry<'a> {
    fn of_send(kind: AuditKind, class: &'a ConversationClass, excess: Excess<&str>) -> Self {
        match excess {
            Excess::Class { .. } => Self::new(kind, class.source(), class.get()),
            Excess::Tag { .. } => Self::new(kind, None, class.get()).detail("notAccepted"),
        }
    }
}

/// Leave to send a conversation once, and the tools that go with it. [`Access::offer`] makes one.
#[derive(Debug)]
pub struct Offer {
    pub(crate) access: Access,
    /// What the model will have seen when it answers. Its calls are judged by this.
    pub(crate) seen: ConversationClass,
}

impl Offer {
    /// The offered tools.
    pub fn tools(&self) -> impl Iterator<Item = &'static ToolInfo> {
        self.access.offered()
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
    /// The conversation holds a tag that some reachable provider does not accept.
    #[non_exhaustive]
    NotAccepted {
        /// The tag's name.
        tag: String,
    },
    /// A reachable provider would be sent it over plain http, at a public host that the policy does not allow that for.
    #[non_exhaustive]
    Unencrypted {
        /// The provider's name.
        provider: String,
        /// Its host, or its proxy's.
        host: String,
    },
}

impl fmt::Display for SendRefused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AboveCeiling { source, excess } => write!(
                f,
                "the conversation was not sent: it holds data from `{}`, and {excess}; continue it in a more trusted zone, or start a new one",
                escape::line(source)
            ),
            Self::UnknownConfiguration(unknown) => write!(f, "the conversation was not sent: {unknown}"),
            Self::Unencrypted { provider, host } => write!(
                f,
                "the conversation was not sent to the provider `{}`: {}",
                escape::line(provider),
                InClear { host: host.clone() }
            ),
            Self::NotAccepted { tag } => write!(
                f,
                "the conversation was not sent: it holds data tagged `{}`, which not every reachable provider accepts; continue it with one that does, or start a new one",
                escape::line(tag)
            ),
        }
    }
}

impl std::error::Error for SendRefused {}
