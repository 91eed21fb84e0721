//! What one request says of its client, and what that client is offered.

use rmcp::model::ProtocolVersion;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};

use super::Server;
use super::history::keeps_rule_out_if_unseen;
use super::message::Arrival;
use crate::conversation::ConversationClass;
use crate::gate::{Access, Caller, Need, Offer};
use crate::label::Label;
use crate::tool::ToolInfo;

pub(super) type McpContext = RequestContext<RoleServer>;

/// Whom a request is from.
pub(super) struct Requester {
    pub(super) caller: Caller,
    /// Whether it can put a form to a person.
    pub(super) can_ask: bool,
    /// Whether its conversation may hold more than the server has seen.
    pub(super) has_unseen_history: bool,
}

impl Requester {
    pub(super) fn access(&self, server: &Server) -> Result<Access, ErrorData> {
        let access = server.gate.access(self.caller.clone()).map_err(internal)?;
        // A tool of which no call could ever run is not offered. The person at the client is no second person.
        let can_run = |tool: &&ToolInfo| match access.need(tool, &Label::LOWEST) {
            Need::SecondPerson => false,
            Need::Person(_) => self.can_ask,
            Need::Release { .. } => self.can_ask || self.may_ask_rule_of(tool),
            Need::Nothing | Need::Refused(_) => true,
        };
        if access.offered().all(|tool| can_run(&tool)) {
            return Ok(access);
        }
        let runnable = access.offered().filter(can_run).map(ToolInfo::name);
        server.gate.access(self.caller.clone().with_tools(runnable)).map_err(internal)
    }

    /// Tells the operator why a tool that the gate offers is not in `listed`.
    pub(super) fn log_unlisted(&self, listed: &Access, server: &Server) {
        let Ok(access) = server.gate.access(self.caller.clone()) else { return };
        for tool in access.offered().filter(|tool| !listed.decide(tool.name()).is_offered()) {
            let why = if access.needs_second_person(tool) {
                "it needs a second person; run it through the loop"
            } else {
                "each call would wait for a person; use a client that has form elicitation"
            };
            tracing::info!(tool = tool.name(), "not listed to an MCP client: {why}");
        }
    }

    fn may_ask_rule_of(&self, tool: &ToolInfo) -> bool {
        tool.rule().is_some() && !(self.has_unseen_history && keeps_rule_out_if_unseen(tool))
    }

    /// The offer is made for an empty conversation: the list of tools does not depend on what the client has been given.
    pub(super) async fn offer(&self, server: &Server) -> Result<Offer, ErrorData> {
        self.access(server)?.offer(&ConversationClass::default()).await.map_err(internal)
    }
}

pub(super) fn is_stateless(context: &McpContext) -> bool {
    context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

pub(super) fn arrival(context: &McpContext) -> Result<&Arrival, ErrorData> {
    let over_http = || context.extensions.get::<http::request::Parts>()?.extensions.get();
    context.extensions.get().or_else(over_http).ok_or_else(|| internal("a request bypassed the transport"))
}

/// The cause is the operator's business, and may name parts of the policy.
pub(super) fn internal(cause: impl std::fmt::Display) -> ErrorData {
    tracing::error!(%cause, "an MCP request could not be served");
    ErrorData::internal_error("the server cannot serve this request; its log says why", None)
}
