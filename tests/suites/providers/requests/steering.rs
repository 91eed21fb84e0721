//! A run's tool choice, typed answer, options and headers, as each provider gets them.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tool_core::Adapter::{Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::TrustZone::Local;
use tool_core::prelude::*;
use tool_core::request::ToolChoice;
use tool_core::wire::Request;
use tool_core::{
    Adapter, Agent, Configuration, Conversation, DataClass, Gate, HttpModel, Message, Model, ModelError,
    ModelErrorKind, ModelRequest, Provider, Reply, RunBuilder, ToolCall,
};
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider};

use crate::attachments::{GIF, PDF, asking_about};
use crate::exchanges::with_fallback;
use crate::tools::{caller, configuration, gate};

const OPENAI: &str = "https://api.openai.com/v1";
const OTHER: &str = "http://p.test";

#[derive(Deserialize, JsonSchema)]
pub struct Topic {
    /// The animal that the page is about.
    pub animal: String,
}

/// A stand-in that writes each request and sends it nowhere.
#[derive(Clone, Default)]
struct Unsent(Arc<Mutex<String>>);

impl Model for Unsent {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        *self.0.lock().unwrap() = Request::from(request).body();
        Err(ModelError::new(ModelErrorKind::Setup, "not sent"))
    }
}

async fn first_body_of(
    (adapter, url): (Adapter, &str),
    configuration: Configuration,
    conversation: Conversation,
    steer: impl FnOnce(RunBuilder) -> RunBuilder,
) -> Value {
    let model = Unsent::default();
    let agent = Agent::new(gate(Provider::new(adapter, url), configuration), model.clone());
    steer(agent.run(caller(), conversation)).await.unwrap_err();
    serde_json::from_str(&model.0.lock().unwrap()).unwrap()
}

async fn first_body(at: (Adapter, &str), model: Configuration, steer: impl FnOnce(RunBuilder) -> RunBuilder) -> Value {
    first_body_of(at, model, "Hi".into(), steer).await
}

fn choices() -> [ToolChoice; 3] {
    [ToolChoice::None, ToolChoice::Any, ToolChoice::one("read_page")]
}

#[tokio::test]
async fn a_choice_is_stated_where_it_holds_and_narrows_the_tools_elsewhere() {
    let calling = |config| json!({"functionCallingConfig": config});
    let cases = [
        (
            OpenAiChat,
            OPENAI,
            json!(["none", "required", {"type": "function", "function": {"name": "read_page"}}]),
            true,
        ),
        (OpenAiChat, OTHER, json!([null, "required", "required"]), false),
        (OpenAiResponses, OPENAI, json!(["none", "required", {"type": "function", "name": "read_page"}]), true),
        (Anthropic, OTHER, json!([{"type": "none"}, {"type": "any"}, {"type": "tool", "name": "read_page"}]), true),
        (
            Gemini,
            OTHER,
            json!(
                [
                    json!({"mode": "NONE"}),
                    json!({"mode": "ANY"}),
                    json!({"mode": "ANY", "allowedFunctionNames": ["read_page"]})
                ]
                .map(calling)
            ),
            true,
        ),
        (Ollama, OTHER, json!([null, null, null]), false),
    ];
    for (adapter, url, expected, declares_all) in cases {
        for (position, choice) in choices().into_iter().enumerate() {
            let body = first_body((adapter, url), configuration(), |run| run.with_tool_choice(choice.clone())).await;
            assert_eq!(body[if adapter == Gemini { "toolConfig" } else { "tool_choice" }], expected[position]);
            assert_eq!(body["tools"].to_string().contains("screenshot"), declares_all || choice == ToolChoice::Any);
        }
    }
}

#[tokio::test]
async fn claude_is_not_forced_where_it_would_refuse() {
    let thinking = configuration().with_option("thinking", json!({"type": "enabled", "budget_tokens": 1024}));
    for configuration in [thinking, configuration().with_option("tool_choice", Value::Null)] {
        let body = first_body((Anthropic, OTHER), configuration, |run| run.with_tool_choice(ToolChoice::Any)).await;
        assert_eq!(body.get("tool_choice"), None);
    }
}

#[tokio::test]
async fn an_answers_schema_goes_beside_tools_only_where_they_still_work() {
    let cases = [
        (OpenAiChat, OPENAI, "m", "/response_format/json_schema/schema", true),
        (OpenAiChat, OTHER, "m", "/response_format/json_schema/schema", false),
        (OpenAiResponses, OPENAI, "m", "/text/format/schema", true),
        (Anthropic, OTHER, "m", "/output_config/format/schema", true),
        (Gemini, OTHER, "gemini-3.1-pro", "/generationConfig/responseJsonSchema", true),
        (Gemini, OTHER, "gemini-2.5-pro", "/generationConfig/responseJsonSchema", false),
        (Ollama, OTHER, "m", "/format", false),
    ];
    for (adapter, url, model, pointer, beside_tools) in cases {
        for (choice, expected) in [(ToolChoice::Auto, beside_tools), (ToolChoice::None, true)] {
            let steer = |run: RunBuilder| run.with_answer::<Topic>().with_tool_choice(choice);
            let body = first_body((adapter, url), Configuration::new("main", model), steer).await;
            let required = body.pointer(pointer).map(|schema| schema["required"].clone());
            assert_eq!(required, expected.then(|| json!(["animal"])), "{body}");
        }
    }
}

#[tokio::test]
async fn a_runs_options_are_merged_and_remove_nothing() {
    let operators = configuration().with_option("store", false).with_option("text", json!({"verbosity": "low"}));
    let steer = |run: RunBuilder| {
        let run = run.with_answer::<Topic>().with_option("store", Value::Null).with_option("temperature", 0);
        run.with_option("text", json!({"verbosity": null, "tone": "dry"}))
    };
    let body = first_body((OpenAiResponses, OPENAI), operators, steer).await;
    let text = &body["text"];
    assert_eq!(
        json!([body["store"], body["temperature"], text["verbosity"], text["tone"], text["format"]["strict"]]),
        json!([false, 0, "low", "dry", true])
    );
}

#[tokio::test]
async fn a_fallback_gets_no_header_and_only_options_in_its_own_format() {
    for (adapter, gets_option) in [(OpenAiChat, true), (Gemini, false)] {
        let primary = MockProvider::start(OpenAiChat, [Answer::status(503)]).await;
        let spare = MockProvider::start(adapter, [Answer::text("Hi")]).await;
        let run = with_fallback(&primary, &spare).run(caller(), "Hi");
        let _ = run.with_header("X-User-Token", "canary").with_option("seed", 7).await.unwrap();
        assert_eq!(primary.requests()[0].headers["x-user-token"], "canary");
        assert_eq!((spare.saw("canary"), spare.saw("seed")), (false, gets_option));
    }
}

/// Sign.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(PublicContent)]
fn sign() {}

#[tokio::test]
async fn the_headers_in_the_context_go_out_and_a_resumed_run_gets_them_afresh() {
    registry! { SIGNING for (): [sign] }
    let server = MockProvider::start(OpenAiChat, [Answer::call("sign", "{}"), Answer::text("Done.")]).await;
    let policy = gate(server.provider(Local), configuration()).policy();
    let token = |value| tool_core::request::Headers::new().with("x-user-token", value);
    let agent = Agent::new(Gate::new(&SIGNING, (), policy).unwrap(), HttpModel::new()).on_resume(move |owner, _| {
        std::future::ready(Ok((owner, tool_core::context::Context::new().with(token("fresh")))))
    });
    let suspended = agent.run(caller().with_context(token("first")), "Hi").await.unwrap();
    let pending = suspended.pending().unwrap();
    assert!(agent.approve(pending.run(), pending.digest(), &tool_core::Actor::admin("boss")).await.is_ok());
    let sent = Vec::from_iter(server.requests().iter().map(|request| request.headers["x-user-token"].clone()));
    assert_eq!(sent, ["first", "fresh"]);
}

/// Ask a colleague.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn consult(#[cx] cx: Cx<'_, Self>, configuration: String) -> Result<String, ToolError> {
    cx.agent(&configuration, "Help.").await
}

registry! { CONSULTING for (): [consult] }

#[tokio::test]
async fn a_sub_agent_gets_the_runs_header_only_at_the_same_provider() {
    let consulting = |name: &str| Answer::call("consult", &json!({"configuration": name}).to_string());
    let script = [consulting("main"), Answer::text("Mine."), consulting("other"), Answer::text("Done.")];
    let own = MockProvider::start(OpenAiChat, script).await;
    let other = MockProvider::start(OpenAiChat, [Answer::text("Theirs.")]).await;
    let policy = (gate(own.provider(Local), configuration()).policy())
        .with_provider("other", other.provider(Local))
        .with_configuration("other", Configuration::new("other", "m"));
    let agent = Agent::new(Gate::new(&CONSULTING, (), policy).unwrap(), HttpModel::new());
    let outcome = agent.run(caller(), "Hi").with_header("x-user-token", "canary").await.unwrap();
    assert_eq!((outcome.answer(), own.requests().len(), other.requests().len()), (Some("Done."), 4, 1));
    assert!(own.requests().iter().all(|request| request.headers["x-user-token"] == "canary") && !other.saw("canary"));
}

#[tokio::test]
async fn a_header_that_could_redirect_or_split_the_request_sends_nothing() {
    let server = MockProvider::start(OpenAiChat, [Answer::text("Hi")]).await;
    for (name, value) in [("Host", "other.test"), ("x-note", "a\r\nb: c"), ("x note", "a")] {
        let run = crate::running::run(server.provider(Local), Default::default(), false).with_header(name, value);
        assert_eq!(crate::running::model_error(&run.await).kind(), ModelErrorKind::Setup);
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
#[ignore = "writes requests to TOOL_CORE_EXPORT, for the vendors' own types to check"]
async fn export_requests() {
    let mut lines = String::new();
    for adapter in ADAPTERS {
        let mut conversation = asking_about(if adapter == Ollama { GIF } else { PDF }, DataClass::PublicContent);
        let failed = (ToolCall::new("a", "read_page", r#"{"id":7}"#), Err("No such page.".to_owned()));
        let image = asking_about(GIF, DataClass::PublicContent).messages()[0].clone();
        conversation.import("log", DataClass::PublicContent, [Message::model_with("", [failed])]);
        crate::by_hand::record(&mut conversation, Reply::new("").with_call(ToolCall::new("b", "screenshot", "{}")))
            .await;
        conversation.import("log", DataClass::PublicContent, [image]);
        let conversation = conversation.with_system("Be brief.");
        for choice in choices().into_iter().chain([ToolChoice::Auto]) {
            for (url, streamed) in [(OPENAI, false), (OTHER, true)] {
                let configuration = configuration().with_max_tokens(64).with_prompt_cache(true);
                let steer = |run: RunBuilder| {
                    crate::running::streaming(run, streamed).with_answer::<Topic>().with_tool_choice(choice.clone())
                };
                let body = first_body_of((adapter, url), configuration, conversation.clone(), steer).await;
                lines += &format!("{}\n", json!({"adapter": adapter, "body": body}));
            }
        }
    }
    let folder = std::path::PathBuf::from(std::env::var_os("TOOL_CORE_EXPORT").expect("TOOL_CORE_EXPORT is set"));
    std::fs::write(folder.join("requests.jsonl"), lines).unwrap();
}
