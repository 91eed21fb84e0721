//! Whether, and how, one caller reaches the upstream of a tool.

use super::remote::{Remote, Tokens};
use super::{Access, Caller, Current, Denial, Gate, Servers};
use crate::label::TrustZone;
use crate::policy::{Policy, Upstream};
use crate::tool::ToolInfo;
use crate::tool::remote::Contact;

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
            Ok(contact) => {
                self.remote()?.client.has_changed(tool.as_remote(), contact).then_some(Denial::ChangedUpstream)
            }
            Err(denial) => Some(denial),
        }
    }
}

impl Access {
    /// This caller under the policy in force, after a look at each upstream whose tools it may be offered.
    pub(crate) async fn after_looking_upstream(&self) -> Current<'_> {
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
