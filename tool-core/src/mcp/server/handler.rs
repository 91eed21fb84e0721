//! Answers the protocol's requests, whichever transport brought them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, ServerHandler};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::actors::OpenSession;
use super::call::IncomingCall;
use super::changes::ListChanges;
use super::history::History;
use super::message::Arrival;
use super::request::{McpContext, Requester, arrival, internal, is_stateless};
use super::{Server, client_keys};
use crate::conversation::ToolCall;
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::gate::{Actor, Decision};
use crate::schema::{Dialect, ToolSchema};

/// The `subscriptions/listen` requests that one connection may have open.
pub(super) const SUBSCRIPTIONS: usize = 16;

/// There is one for each stdio connection, HTTP session or stateless HTTP request.
pub(super) struct McpHandler {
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

impl McpHandler {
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
    fn history(&self, context: &McpContext) -> Option<&History> {
        let history = &self.session.get()?.history;
        // From 2026-07-28 on a connection is no conversation: a client may start the server anew in the middle of one.
        if is_stateless(context) {
            history.mark_incomplete();
        }
        Some(history)
    }

    fn client(&self, context: &McpContext) -> Result<Requester, ErrorData> {
        let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        // Before there were modes, the bare capability meant forms.
        let has_forms = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
        let Arrival { caller, streams, .. } = arrival(context)?;
        Ok(Requester {
            caller: caller.clone(),
            // An earlier revision asks within the call.
            can_ask: has_forms && (*streams || is_stateless(context)),
            has_unseen_history: self.history(context).is_none_or(History::is_incomplete),
        })
    }
}

impl ServerHandler for McpHandler {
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
        context: McpContext,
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
        context: McpContext,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("the list has one page, so no cursor is valid", None));
        }
        let client = self.client(&context)?;
        let offer = client.offer(&self.server).await?;
        client.log_unlisted(&offer.access, &self.server);
        let observed = offer.access.decisions().filter(|(_, decision)| matches!(decision, Decision::Observed(_)));
        for (tool, _) in observed {
            offer.access.audit(AuditEntry::about(AuditKind::OfferObserved, tool)).await;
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

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: McpContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let _tracked = self.calls.token();
        let client = self.client(&context)?;
        let arguments = arrival(&context)?.arguments.as_deref().unwrap_or("{}");
        let access = client.offer(&self.server).await?.access;
        let arguments = client_keys::remove(&access, &request.name, arguments);
        let call = IncomingCall {
            server: &self.server,
            context: &context,
            access,
            can_ask: client.can_ask,
            call: ToolCall::new(context.id.to_string(), request.name, arguments),
        };
        call.answer(self.history(&context), request.request_state, request.input_responses).await
    }
}
