//! A stand-in for someone else's MCP server.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::gate::Gate;
use crate::support::UnknownName;
use crate::tool::remote::RemoteCall;

type Answering = Arc<dyn Fn(&Value) -> Value + Send + Sync>;

/// An upstream for a test. It has the tools of the snapshot, records their calls, and starts no process.
///
/// Only the server is replaced. The gate still goes by the policy's entry for the upstream, with its zone and its
/// tags, and checks arguments and results against the pinned schemas. A tool without an answer of yours gives an
/// empty result, which the model reads as "Done.", or which fails if the tool has an output schema. Clones share the
/// answers and the record.
#[derive(Clone)]
#[must_use]
pub struct FakeUpstream {
    name: String,
    state: Arc<Mutex<FakeState>>,
}

#[derive(Default)]
struct FakeState {
    answers: BTreeMap<String, Answering>,
    calls: Vec<SeenCall>,
    is_down: bool,
}

/// A call that reached a [`FakeUpstream`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SeenCall {
    /// The tool's name on the server.
    pub tool: &'static str,
    /// The arguments, as the server would get them.
    pub arguments: Value,
    /// The caller's own token, if the policy takes it from the context.
    pub token: Option<String>,
}

impl FakeUpstream {
    /// A stand-in for the upstream that has this name in the policy.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), state: Arc::default() }
    }

    /// Answers each call of `tool`, by its name on the server, with this text.
    pub fn with_text(self, tool: &str, text: impl Into<String>) -> Self {
        let result = json!({"content": [{"type": "text", "text": text.into()}]});
        self.with_result(tool, move |_| result.clone())
    }

    /// Answers each call of `tool` with the MCP result that `answer` makes of its arguments: an object with
    /// `content`, `structuredContent` or `isError`.
    pub fn with_result(self, tool: &str, answer: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        self.state().answers.insert(tool.to_owned(), Arc::new(answer));
        self
    }

    /// Takes the server down, or brings it back. While it is down, calls fail unsent and are not recorded.
    pub fn set_down(&self, is_down: bool) {
        self.state().is_down = is_down;
    }

    /// Every call so far, in order.
    pub fn calls(&self) -> Vec<SeenCall> {
        self.state().calls.clone()
    }

    /// Puts it in the server's place for `gate` and its clones, for good.
    ///
    /// # Panics
    /// If the gate's policy lacks the upstream, since its tools would be withheld and a test that expects no call
    /// would pass whatever the code does. Also if the registry has no tool of this upstream, or none of a name that
    /// was given an answer, or if the gate has a stand-in for it already.
    #[track_caller]
    pub fn install(&self, gate: &Gate) {
        let name = &self.name;
        let pinned = gate.tools().iter().filter_map(|tool| tool.pinned).filter(|pinned| pinned.upstream == name);
        let tools: Vec<&str> = pinned.map(|pinned| pinned.name).collect();
        assert!(!tools.is_empty(), "no registered tool comes from an upstream named `{name}`");
        let answered: Vec<String> = self.state().answers.keys().cloned().collect();
        for tool in &answered {
            assert!(tools.contains(&tool.as_str()), "{}", UnknownName::new("tool", tool, tools.iter().copied()));
        }
        assert!(gate.policy().upstreams.contains_key(name), "the test's policy has no `[upstreams.{name}]`");
        self.take_place_in(gate);
    }

    #[track_caller]
    pub(super) fn take_place_in(&self, gate: &Gate) {
        let (name, fake) = (&self.name, self.clone());
        let stand_in = Arc::new(move |call: &RemoteCall<'_>| fake.answer(call));
        let is_placed = gate.remote().is_some_and(|remote| remote.client.replace_server(name, stand_in));
        assert!(is_placed, "the upstream `{name}` has a stand-in already, or no tool here comes from it");
    }

    fn answer(&self, call: &RemoteCall<'_>) -> Option<Value> {
        let (tool, arguments) = (call.tool.pinned?.name, Value::Object(call.arguments.clone()));
        let mut state = self.state();
        if state.is_down {
            return None;
        }
        state.calls.push(SeenCall { tool, arguments: arguments.clone(), token: call.contact.token.map(str::to_owned) });
        let answer = state.answers.get(tool).cloned();
        // The test's own function may read the record.
        drop(state);
        Some(answer.map_or(Value::Null, |answer| answer(&arguments)))
    }

    fn state(&self) -> MutexGuard<'_, FakeState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for FakeUpstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeUpstream").field("name", &self.name).finish_non_exhaustive()
    }
}
