//! Answers the protocol's requests, whichever transport brought them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig, SubscriptionFilter,
    Tool,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::actors::OpenSession;
use super::call::Call;
use super::changes::ListChanges;
use super::history::{History, keeps_rule_out_if_unseen};
use super::message::Arrival;
use super::{Server, client_keys};
use crate::conversation::{ConversationClass, ToolCall};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::{Access, Actor, Caller, Decision, Need, Offer};
use crate::label::Label;
use crate::schema::{Dialect, ToolSchema};
use crate::tool::ToolInfo;

pub(super) type Context = RequestContext<RoleServer>;

/// The `subscriptions/listen` requests that one connection may have open.
pub(super) const SUBSCRIPTIONS: usize = 16;

/// There is one for each stdio connection, HTTP session or stateless HTTP request.
pub(super) struct Handler {
    server: Arc<Server>,
    /// Lets a transport wait until every call has written its last audit record.
    calls: TaskTracker,
    /// No more requests will come.
    ended: CancellationToken,
    /// Unset for a stateless HTTP request, which has its actor's history.
    session: OnceLock<OpenSession>,
    subscriptions: Semaphore,
    announcer: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Handler {
    pub(super) fn new(server: Arc<Server>, calls: TaskTracker, ended: CancellationToken) -> Self {
        Self {
            server,
            calls,
            ended,
            session: OnceLock::new(),
            subscriptions: Semaphore::new(SUBSCRIPTIONS),
            announcer: Mutex::default(),
        }
    }

    /// Gives this handler a history of its own. Beginning again forgets nothing.
    pub(super) fn begin_session(&self, actor: &Actor) {
        let Server { only_source, actors, limits, .. } = &*self.server;
        self.session.get_or_init(|| actors.open_session(actor, *only_source, limits));
    }

    /// The history of the request's session, if it is in one.
    fn history(&self, context: &Context) -> Option<&History> {
        let history = &self.session.get()?.history;
        // From 2026-07-28 on a connection is no conversation: a client may start the server anew in the middle of one.
        if is_stateless(context) {
            history.mark_incomplete();
        }
        Some(history)
    }

    fn client(&self, context: &Context) -> Result<Client, ErrorData> {
        let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        // Before there were modes, the bare capability meant forms.
        let has_forms = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
        let Arrival { caller, streams, .. } = arrival(context)?;
        Ok(Client {
            caller: caller.clone(),
            // An earlier revision asks within the call.
            can_ask: has_forms && (*streams || is_stateless(context)),
            has_unseen_history: self.history(context).is_none_or(History::is_incomplete),
        })
    }
}

/// Whom a request is from.
pub(super) struct Client {
    caller: Caller,
    /// Whether it can put a form to a person.
    pub(super) can_ask: bool,
    /// Whether its conversation may hold more than the server has seen.
    has_unseen_history: bool,
}

impl Client {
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
    fn log_unlisted(&self, listed: &Access, server: &Server) {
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

    /// What is offered does not depend on what the client has been given.
    async fn offer(&self, server: &Server) -> Result<Offer, ErrorData> {
        self.access(server)?.offer(&ConversationClass::default()).await.map_err(internal)
    }
}

pub(super) fn is_stateless(context: &Context) -> bool {
    context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

fn arrival(context: &Context) -> Result<&Arrival, ErrorData> {
    let over_http = || context.extensions.get::<http::request::Parts>()?.extensions.get();
    context.extensions.get().or_else(over_http).ok_or_else(|| internal("a request bypassed the transport"))
}

/// The cause is the operator's business, and may name parts of the policy.
pub(super) fn internal(cause: impl std::fmt::Display) -> ErrorData {
    tracing::error!(%cause, "an MCP request could not be served");
    ErrorData::internal_error("the server cannot serve this request; its log says why", None)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info =
            ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build());
        info.server_info = Implementation::new(&self.server.name, &self.server.version);
        info.instructions.clone_from(&self.server.instructions);
        info
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        let result = self.negotiate_initialize(&request)?;
        request.protocol_version = result.protocol_version.clone();
        context.peer.set_peer_info(request);
        self.begin_session(arrival(&context)?.caller.actor());

        let mut changes = ListChanges::new(self.server.clone(), self.client(&context)?, arrival(&context)?);
        let announcer = tokio::spawn(async move {
            while changes.next().await.is_some() && context.peer.notify_tool_list_changed().await.is_ok() {}
        });
        *self.announcer.lock().unwrap_or_else(PoisonError::into_inner) = Some(AbortOnDropHandle::new(announcer));
        Ok(result)
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        Some(filter)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let too_many = |_| ErrorData::invalid_request(format!("{SUBSCRIPTIONS} subscriptions are open already"), None);
        let _place = self.subscriptions.try_acquire().map_err(too_many)?;
        let context = subscription.request_context();
        let mut changes = ListChanges::new(self.server.clone(), self.client(context)?, arrival(context)?);
        let announce = async {
            while changes.next().await.is_some() && subscription.sink().notify_tool_list_changed().await.is_ok() {}
        };
        tokio::select! {
            () = announce, if subscription.accepted().tools_list_changed == Some(true) => {}
            () = subscription.cancelled() => {}
            () = self.ended.cancelled() => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("the list has one page, so no cursor is valid", None));
        }
        let client = self.client(&context)?;
        let offer = client.offer(&self.server).await?;
        client.log_unlisted(&offer.access, &self.server);
        let observed = offer.access.decisions().filter(|(_, decision)| matches!(decision, Decision::Observed(_)));
        for (tool, _) in observed {
            offer.access.audit(Entry::about(AuditKind::OfferObserved, tool)).await;
        }
        let declarations = offer.declarations(Dialect::Mcp).map_err(internal)?;
        let mut tools: Vec<Tool> = serde_json::from_value(declarations.to_value()).map_err(internal)?;
        for tool in tools.iter_mut().filter(|_| self.server.verbatim_schemas) {
            let schema = offer.access.find(&tool.name).map(|(index, _)| self.server.gate.toolbox().schema(index));
            if let Some(verbatim) = schema.and_then(ToolSchema::verbatim) {
                tool.input_schema = verbatim.into();
            }
        }
        // The list depends on the actor, and the policy can change at any moment.
        Ok(ListToolsResult::with_all_items(tools).with_cache_scope(CacheScope::Private).with_ttl_ms(0))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let _tracked = self.calls.token();
        let client = self.client(&context)?;
        let arguments = arrival(&context)?.arguments.as_deref().unwrap_or("{}");
        let access = client.offer(&self.server).await?.access;
        let arguments = client_keys::remove(&access, &request.name, arguments);
        let call = Call {
            server: &self.server,
            context: &context,
            access,
            can_ask: client.can_ask,
            call: ToolCall::new(context.id.to_string(), request.name, arguments),
        };
        call.answer(self.history(&context), request.request_state, request.input_responses).await
    }
}
