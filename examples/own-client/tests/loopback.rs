//! Each example against a scripted Chat Completions server on loopback.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};
use own_client::tools::{App, TOOLS};
use own_client::{Chat, Confirm};
use serde_json::{Value, json};
use tool_core::{Access, Actor, Caller, Gate, Policy, SendRefused, TrustZone};

const SECRET: &str = "db-7.internal";
const YES: Confirm = |_| true;
const NO: Confirm = |_| false;

/// A provider in one zone. Its model is a script: the prompt `TOOL ARGUMENTS FINISH_REASON` makes it
/// call that tool, and it answers anything else by repeating it.
struct Provider {
    url: String,
    access: Access,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Provider {
    async fn start(app: &Arc<App>, zone: TrustZone) -> Self {
        let gate = Gate::new(&TOOLS, app.clone(), Policy::new()).unwrap();
        let access = gate.access(Caller::new(Actor::user("user")).with_zone(zone)).unwrap();
        let requests = Arc::<Mutex<Vec<Value>>>::default();
        let log = requests.clone();
        let answer = async move |Json(request): Json<Value>| {
            log.lock().unwrap().push(request.clone());
            Json(reply(&request))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().route("/v1/chat/completions", post(answer))).into_future());
        Self { url, access, requests }
    }

    fn received(&self) -> String {
        json!(*self.requests.lock().unwrap()).to_string()
    }
}

fn reply(request: &Value) -> Value {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    // rig joins neighbouring user messages into one, with a part for each.
    let last_part = last["content"].as_array().and_then(|parts| parts.last());
    let text = last_part.map_or(&last["content"], |part| &part["text"]).as_str().unwrap();
    let (message, finish) = match text.split(' ').collect::<Vec<_>>()[..] {
        [name, arguments, finish] if last["role"] == "user" => {
            let id = format!("call_{}", request["messages"].as_array().unwrap().len());
            let call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
            (json!({ "role": "assistant", "tool_calls": [call] }), finish)
        }
        _ => (json!({ "role": "assistant", "content": text }), "stop"),
    };
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
    json!({ "id": "r", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice] })
}

/// The answer or the error: for a bad call, some clients end the run and others tell the model.
fn said(ending: anyhow::Result<String>) -> String {
    ending.unwrap_or_else(|error| error.to_string())
}

/// The same tests for each example, through the `ask` of the module that this is used in.
macro_rules! tests {
    () => {
        #[tokio::test]
        async fn a_conversation_that_holds_the_log_is_not_continued_outside() {
            let app = Arc::default();
            let local = Provider::start(&app, TrustZone::Local).await;
            let cloud = Provider::start(&app, TrustZone::ExternalGlobal).await;
            let mut chat = Chat::default();
            assert!(ask(&local, &mut chat, "read_log {} tool_calls", NO).await.unwrap().contains(SECRET));

            let refused = ask(&cloud, &mut chat, "Why?", NO).await.unwrap_err();
            assert!(matches!(refused.downcast_ref(), Some(SendRefused::AboveCeiling { .. })), "{refused}");
            assert_eq!(cloud.received(), "[]");
            assert_eq!(ask(&local, &mut chat, "Well?", NO).await.unwrap(), "Well?");

            // The control: the same history without its class does leak, and this test would see it.
            let mut unclassed = Chat { messages: chat.messages, ..Chat::default() };
            ask(&cloud, &mut unclassed, "Why?", NO).await.unwrap();
            assert!(cloud.received().contains(SECRET));
        }

        #[tokio::test]
        async fn a_harmless_conversation_moves_outside_where_the_log_is_withheld() {
            let app = Arc::default();
            let local = Provider::start(&app, TrustZone::Local).await;
            let cloud = Provider::start(&app, TrustZone::ExternalGlobal).await;
            let mut chat = Chat::default();
            ask(&local, &mut chat, "Hello.", NO).await.unwrap();
            assert_eq!(ask(&cloud, &mut chat, "Again.", NO).await.unwrap(), "Again.");
            assert!(local.received().contains("read_log"));
            assert!(cloud.received().contains("restart") && !cloud.received().contains("read_log"));

            let told = said(ask(&cloud, &mut chat, "read_log {} tool_calls", NO).await);
            assert!(told.to_lowercase().contains("unknown"), "{told}");
            assert!(!cloud.received().contains(SECRET));
        }

        #[tokio::test]
        async fn a_write_runs_only_when_whole_valid_and_approved() {
            let app = Arc::<App>::default();
            let (local, mut chat) = (Provider::start(&app, TrustZone::Local).await, Chat::default());
            assert!(ask(&local, &mut chat, "restart {} tool_calls", NO).await.unwrap().contains("denied"));
            let told = said(ask(&local, &mut chat, "restart {} length", YES).await);
            assert!(told.contains("incomplete"), "{told}");
            assert_ne!(said(ask(&local, &mut chat, "restart {oops tool_calls", YES).await), "Restarted.");
            assert_eq!(app.restarts.load(Ordering::Relaxed), 0);
            assert_eq!(ask(&local, &mut chat, "restart {} tool_calls", YES).await.unwrap(), "Restarted.");
            assert_eq!(app.restarts.load(Ordering::Relaxed), 1);
        }
    };
}

mod with_async_openai {
    use async_openai::config::OpenAIConfig;
    use async_openai::types::chat::ChatCompletionRequestMessage as Message;

    use super::*;

    async fn ask(to: &Provider, chat: &mut Chat<Message>, prompt: &str, confirm: Confirm) -> anyhow::Result<String> {
        let client = async_openai::Client::with_config(OpenAIConfig::new().with_api_base(&to.url).with_api_key("none"));
        own_client::with_async_openai::ask(&client, "scripted", &to.access, chat, prompt, confirm).await
    }

    tests!();
}

mod with_genai {
    use genai::adapter::AdapterKind;
    use genai::chat::ChatMessage as Message;
    use genai::resolver::{AuthData, Endpoint};
    use genai::{Client, ModelIden, ModelSpec, ServiceTarget};

    use super::*;

    async fn ask(to: &Provider, chat: &mut Chat<Message>, prompt: &str, confirm: Confirm) -> anyhow::Result<String> {
        let model = ModelSpec::Target(ServiceTarget {
            endpoint: Endpoint::from_owned(format!("{}/", to.url)),
            auth: AuthData::from_single("none"),
            model: ModelIden::new(AdapterKind::OpenAI, "scripted"),
        });
        own_client::with_genai::ask(&Client::new()?, &model, &to.access, chat, prompt, confirm).await
    }

    tests!();
}

mod with_rig {
    use rig::agent::{AgentBuilder, AgentHook, CompletionCallAction, CompletionCallEvent, HookContext};
    use rig::message::{Message, ToolName};
    use rig::providers::openai::OpenAIConfig;
    use rig::tool::{DynamicTool, ToolOutput};

    use super::*;

    async fn ask(to: &Provider, chat: &mut Chat<Message>, prompt: &str, confirm: Confirm) -> anyhow::Result<String> {
        own_client::with_rig::ask(agent(to), &to.access, chat, prompt, confirm).await
    }

    fn agent(at: &Provider) -> AgentBuilder {
        AgentBuilder::new(OpenAIConfig::new("none").with_base_url(&at.url).client().chat("scripted"))
    }

    tests!();

    #[tokio::test]
    async fn a_tool_that_bypasses_the_gate_is_neither_declared_nor_run() {
        let app = Arc::<App>::default();
        let local = Provider::start(&app, TrustZone::Local).await;
        let name = ToolName::new("ungated").unwrap();
        let ungated = DynamicTool::new(name, "Read a secret.", json!({ "type": "object" }), |_| {
            Box::pin(async { Ok(ToolOutput::text(SECRET)) })
        });
        let (agent, mut chat) = (agent(&local).dynamic_tool(ungated), Chat::default());
        assert!(own_client::with_rig::ask(agent, &local.access, &mut chat, "ungated {} tool_calls", NO).await.is_err());
        assert!(local.received().contains("read_log"));
        assert!(!local.received().contains("Read a secret.") && !local.received().contains(SECRET));
    }

    #[tokio::test]
    async fn a_write_stays_in_the_history_of_a_run_that_then_fails() {
        struct StopsSecondSend;

        impl AgentHook for StopsSecondSend {
            async fn on_completion_call(
                &self,
                _: &HookContext,
                event: CompletionCallEvent<'_>,
            ) -> CompletionCallAction {
                if event.turn == 1 { CompletionCallAction::Continue } else { CompletionCallAction::stop("down") }
            }
        }

        let local = Provider::start(&Arc::default(), TrustZone::Local).await;
        let (agent, mut chat) = (agent(&local).add_hook(StopsSecondSend), Chat::default());
        assert!(
            own_client::with_rig::ask(agent, &local.access, &mut chat, "restart {} tool_calls", YES).await.is_err()
        );
        ask(&local, &mut chat, "Well?", NO).await.unwrap();
        assert!(local.received().contains("Restarted."));
    }
}
