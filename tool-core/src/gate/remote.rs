//! The gate's side of tools that live on an upstream: who can reach them, and the way there for a call.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Map, Value};

use super::call::{Cancel, Cx, Scope};
use super::{Access, Caller, Context, Denial, Gate};
use crate::label::TrustZone;
use crate::policy::{Policy, Upstream};
use crate::registry::Catalogue;
use crate::support::json::{self, Json};
use crate::tool::remote::{Client, Contact, OnChange, RemoteAnswer, RemoteCall};
use crate::tool::{Extent, Run, ToolError, ToolInfo};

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
        let driver = catalogue.tools().iter().find_map(|tool| tool.pinned)?.driver;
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
        Ok(Contact { upstream, address, token, link_limits: self.own_limits(), caller_limits: self.limits() })
    }

    /// Why this caller cannot have `tool` from its upstream, if it has one.
    pub(super) fn upstream_denial(&self, tool: &ToolInfo, policy: &Policy, caller: &Caller) -> Option<Denial> {
        match self.contact(tool.upstream()?, policy, caller) {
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
            let denial = access.decide_registered(index, self.gate.tools()[index]).denial();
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
    pub(super) fn look_again(&self, tool: &ToolInfo) {
        let contact = tool.upstream().and_then(|upstream| self.contact(upstream).ok());
        let _under_way = self.gate.remote().zip(contact).map(|(remote, contact)| remote.client.look(contact));
    }

    fn contact(&self, upstream: &'static str) -> Result<Contact<'_>, Denial> {
        self.gate.contact(upstream, self.policy(), self.caller())
    }
}

/// The body of every upstream tool.
#[doc(hidden)]
pub fn forward<'a, T: Run>(cx: Cx<'a, T>, arguments: Value) -> impl Future<Output = Result<String, ToolError>> + Send {
    cx.scope.forward(T::INFO, arguments)
}

impl Scope<'_> {
    async fn forward(&self, tool: &'static ToolInfo, arguments: Value) -> Result<String, ToolError> {
        let access = self.access;
        let (remote, upstream) = access.gate.remote().zip(tool.upstream()).ok_or(Denial::NotRegistered)?;
        let arguments = match self.checked(tool, arguments)? {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            _ => return Err(ToolError::for_model("The arguments must be a JSON object.")),
        };
        let timeout = tool.timeout().unwrap_or(access.gate.limits().tool_timeout);
        // An inner call is dropped with the outer one, and has no ending of its own.
        let is_outermost = self.depth == 0;
        let stopped = self.call.cancellation.0.filter(|_| is_outermost).map(Cancel::cancelled);
        let call = RemoteCall { tool, contact: access.contact(upstream)?, arguments, timeout, stopped };
        match remote.client.call(call).await {
            Ok(RemoteAnswer::Changed) => Err(ToolError::new(Denial::ChangedUpstream)),
            Ok(RemoteAnswer::Output { text, images }) => Ok(self.with_images(text, images)),
            Err(mut error) => {
                // The outer tool may pass this error on after a write of its own, which must not be tried again.
                if !is_outermost && error.0.extent == Extent::NotBegun {
                    error.0.extent = Extent::Failed;
                }
                Err(error)
            }
        }
    }

    /// The call has run, so an image that cannot be passed on is noted in the text, and is no failure.
    fn with_images(&self, mut text: String, images: Vec<(&str, Vec<u8>)>) -> String {
        for (media_type, bytes) in images {
            if self.attach_image(media_type, &bytes).is_err() {
                text += &format!("\n[{media_type}, {} bytes, was left out: it is over a limit on images]", bytes.len());
            }
        }
        text
    }

    /// A model's arguments have met the pinned schema. Those that another tool put together have not.
    fn checked(&self, tool: &ToolInfo, arguments: Value) -> Result<Value, ToolError> {
        let canonical = |text: &str| -> Result<String, ToolError> {
            let (gate, (index, _)) = (&self.access.gate, self.access.find(tool.name()).ok_or(Denial::NotRegistered)?);
            Ok(gate.toolbox().canonical(index, text, gate.limits())?)
        };
        if self.depth > 0 {
            return Ok(serde_json::from_str(&canonical(&arguments.to_string())?)?);
        }
        // A `Value` has rounded such a number, so the server would not get what an approver saw.
        let has_many_digits = self.call.arguments.as_bytes().split(|c| !c.is_ascii_digit()).any(|run| run.len() > 18);
        if has_many_digits && json::parse(&canonical(self.call.arguments)?, 128).is_ok_and(|it| has_long_integer(&it)) {
            return Err(ToolError::for_model("The call was not sent: a whole number in it does not fit in 64 bits."));
        }
        Ok(arguments)
    }
}

fn has_long_integer(value: &Json<'_>) -> bool {
    match value {
        Json::Number(text) => {
            !text.contains(['.', 'e', 'E']) && text.parse::<i64>().is_err() && text.parse::<u64>().is_err()
        }
        _ => value.items().iter().chain(value.members().iter().map(|(_, member)| member)).any(has_long_integer),
    }
}

impl ToolError {
    /// Whether an upstream tool found, when it came to send, that it is withheld.
    pub(super) fn is_changed_upstream(&self, tool: &ToolInfo) -> bool {
        tool.upstream().is_some()
            && self.cause().and_then(|cause| cause.downcast_ref()) == Some(&Denial::ChangedUpstream)
    }
}
