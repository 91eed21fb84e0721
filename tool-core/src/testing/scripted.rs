use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::agent::{Model, ModelError, ModelErrorKind, ModelRequest};
use crate::conversation::{Conversation, Reply, ToolCall, ToolChoice};
use crate::gate::Access;

/// A stand-in for a model, for tests and demos: it gives the replies that you wrote, in order,
/// whatever it is asked. Clones share the script and the record of requests.
///
/// A script that calls a tool whose upstream the policy lacks fails the run. That tool would be withheld, so a test
/// that expects no write would pass for the wrong reason.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ScriptedModel(Arc<Mutex<Script>>);

#[derive(Debug, Default)]
struct Script {
    replies: VecDeque<Result<Reply, ModelError>>,
    requests: Vec<SeenRequest>,
}

impl Script {
    /// The name of such a tool, and that of its upstream.
    fn call_of_missing_upstream(&self, access: &Access) -> Option<(&'static str, &'static str)> {
        let calls = self.replies.iter().flatten().flat_map(|reply| &reply.calls);
        let tools = calls.filter_map(|call| Some(access.find(&call.name)?.1));
        let mut remote = tools.filter_map(|tool| Some((tool.name(), tool.upstream()?)));
        remote.find(|(_, upstream)| !access.policy().upstreams.contains_key(*upstream))
    }
}

/// What a [`ScriptedModel`] was sent.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SeenRequest {
    /// The name of the provider that it was meant for.
    pub provider: String,
    /// The history.
    pub conversation: Conversation,
    /// The `tools` array, as JSON text.
    pub tools: String,
    /// Whether it had to call one of them.
    pub tool_choice: ToolChoice,
    /// The schema of a typed answer, as JSON text.
    pub answer_schema: Option<String>,
}

impl ScriptedModel {
    /// An empty script. A request past its end fails.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a reply that is only text.
    pub fn then_say(self, text: &str) -> Self {
        self.then(Reply::new(text))
    }

    /// Adds a reply that makes one call.
    pub fn then_call(self, tool: &str, arguments: impl Display) -> Self {
        self.then(Reply::new("").with_call(ToolCall::new("", tool, arguments.to_string())))
    }

    /// Adds any reply.
    pub fn then(self, reply: Reply) -> Self {
        self.script().replies.push_back(Ok(reply));
        self
    }

    /// Adds a failure.
    pub fn then_fail(self, error: ModelError) -> Self {
        self.script().replies.push_back(Err(error));
        self
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<SeenRequest> {
        self.script().requests.clone()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Model for ScriptedModel {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let mut script = self.script();
        script.requests.push(SeenRequest {
            provider: request.configuration().provider().to_owned(),
            conversation: request.conversation().clone(),
            tools: request.tools().json().to_owned(),
            tool_choice: request.tool_choice().clone(),
            answer_schema: request.answer_schema().map(str::to_owned),
        });
        if let Some((tool, upstream)) = script.call_of_missing_upstream(&request.access.current()) {
            let mistake = format!("the script calls `{tool}`, and the test's policy has no `[upstreams.{upstream}]`");
            return Err(ModelError::new(ModelErrorKind::Setup, mistake));
        }
        let over = || Err(ModelError::new(ModelErrorKind::Setup, "the scripted model has no reply left"));
        script.replies.pop_front().unwrap_or_else(over)
    }
}
