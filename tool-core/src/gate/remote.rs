//! The gate's side of tools that live on an upstream: who can reach them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use super::{Access, Caller, Context, Denial, Gate, Servers};
use crate::label::TrustZone;
use crate::policy::{Policy, Upstream};
use crate::registry::Catalogue;
use crate::tool::ToolInfo;
use crate::tool::remote::{Client, Contact, OnChange};

/// One user's bearer tokens, by the name of the upstream that each is for. Put it in a caller's context.
///
/// A context holds one value of a type, so all of a user's tokens go into one `Tokens`.
///
/// ```
/// use tool_core::upstream::Tokens;
/// use tool_core::{Actor, Caller};
///
/// let caller = Caller::new(Actor::user("ann")).with_context(Tokens::new().with("tickets", "ann's token"));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Tokens(BTreeMap<String, String>);

impl Tokens {
    /// No token at all.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the token that goes to this upstream, and to no other.
    pub fn with(mut self, upstream: impl Into<String>, token: impl Into<String>) -> Self {
        self.0.insert(upstream.into(), token.into());
        self
    }

    /// The token that `context` has for an upstream. A blank one is none.
    pub(crate) fn find<'a>(context: &'a Context, upstream: &str) -> Option<&'a str> {
        Some(context.get::<Self>()?.0.get(upstream)?.trim()).filter(|token| !token.is_empty())
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tokens").field(&self.0.keys()).finish()
    }
}

/// What a gate has if its registry has upstream tools.
pub(crate) struct Remote {
    pub(crate) client: Box<dyn Client>,
    /// The catalogue's indexes of each upstream's tools.
    tools: BTreeMap<&'static str, Vec<usize>>,
}

impl Remote {
    pub(super) fn of(catalogue: &Catalogue, on_change: impl FnOnce() -> OnChange) -> Option<Self> {
        let driver_of = |tool: &&ToolInfo| tool.pinned.map(|it| it.driver).or(tool.brought.map(|it| it.driver));
        let driver = catalogue.tools().iter().find_map(driver_of)?;
        let (mut tools, mut all) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (index, &tool) in catalogue.tools().iter().enumerate() {
            if let Some(upstream) = tool.upstream() {
                tools.entry(upstream).or_default().push(index);
                all.push(tool);
            }
        }
        Some(Self { client: (driver.client)(all, on_change()), tools })
    }
}

impl Policy {
    /// The upstream that `tool` lives on.
    pub(crate) fn upstream_of(&self, tool: &ToolInfo) -> Option<&Upstream> {
        self.upstreams.get(tool.upstream()?)
    }

    /// The least trusted zone that a tool's arguments reach, if they leave the application.
    pub(crate) fn recipient_zone(&self, tool: &ToolInfo) -> Option<TrustZone> {
        tool.sends_to().map(|sink| sink.zone).into_iter().chain(self.upstream_of(tool).map(Upstream::zone)).min()
    }
}

impl Gate {
    fn contact<'a>(
        &'a self,
        upstream: &'static str,
        policy: &'a Policy,
        caller: &'a Caller,
    ) -> Result<Contact<'a>, Denial> {
        let Upstream { address, is_shared, .. } =
            policy.upstreams.get(upstream).ok_or(Denial::MissingUpstream(upstream))?;
        let token = if address.api_key_from_context {
            Some(Tokens::find(&caller.context, upstream).ok_or(Denial::MissingContext("upstream::Tokens"))?)
        } else if caller.actor.tenant().is_some() && !is_shared {
            return Err(Denial::UnsharedUpstream(upstream));
        } else {
            None
        };
        let (link_limits, caller_limits) = (self.own_limits(), self.limits());
        Ok(Contact { upstream, address, holder: None, token, link_limits, caller_limits })
    }

    /// Why this caller cannot have `tool` from its upstream, if it has one.
    pub(super) fn upstream_denial(&self, tool: &ToolInfo, policy: &Policy, caller: &Caller) -> Option<Denial> {
        if tool.brought.is_some() {
            let has_none = caller.context.get::<Servers>().is_none_or(|servers| servers.0.is_empty());
            return has_none.then_some(Denial::MissingContext("upstream::Servers"));
        }
        let upstream = tool.upstream()?;
        if policy.upstream_of(tool).is_some_and(|it| policy.upstream_in_clear(it).is_some()) {
            return Some(Denial::UnencryptedUpstream(upstream));
        }
        match self.contact(upstream, policy, caller) {
            Ok(contact) => self.remote()?.client.has_changed(tool, contact).then_some(Denial::ChangedUpstream),
            Err(denial) => Some(denial),
        }
    }
}

impl Access {
    /// This caller under the policy in force, after a look at each upstream whose tools it may be offered.
    pub(crate) async fn after_looking_upstream(&self) -> Cow<'_, Self> {
        let Some(Remote { client, tools }) = self.gate.remote() else { return self.current() };
        let access = self.current();
        let matters = |&index: &usize| {
            let denial = access.decision_at(index).denial();
            denial.is_none_or(|denial| denial == Denial::ChangedUpstream)
        };
        let upstreams = tools.iter().filter(|(_, indexes)| indexes.iter().any(matters));
        // All are started before any is waited for.
        let looks: Vec<_> = upstreams.filter_map(|(name, _)| client.look(access.contact(name).ok()?)).collect();
        for look in looks {
            look.await;
        }
        self.current()
    }

    /// Lets a changed tool come back for a caller that makes no offers. Nothing waits for the look.
    pub(crate) fn look_again(&self, tool: &ToolInfo) {
        let contact = tool.upstream().and_then(|upstream| self.contact(upstream).ok());
        let _under_way = self.gate.remote().zip(contact).map(|(remote, contact)| remote.client.look(contact));
    }

    pub(crate) fn contact(&self, upstream: &'static str) -> Result<Contact<'_>, Denial> {
        self.gate.contact(upstream, self.policy(), self.caller())
    }
}
