//! What a request says, and a reply must keep to, although nobody asked for it.

use std::time::Duration;

use serde_json::{Value, json};
use tool_core::Adapter::{Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::TrustZone::{ExternalEu, ExternalGlobal, Local};
use tool_core::prelude::*;
use tool_core::wire::Request;
use tool_core::{
    Agent, Configuration, Dialect, Gate, HttpModel, Model, ModelError, ModelErrorKind, ModelRequest, Policy, Provider,
    Reply,
};
use tool_core_tests::history::answered;
use tool_core_tests::mock_provider::{Answer, MockProvider};

use super::streamed_body;
use crate::running::{agent, model_error, run, with_text};
use crate::tools::{caller, configuration, gate};

#[tokio::test]
async fn a_provider_that_would_keep_the_request_is_told_not_to() {
    let cases = [
        (OpenAiResponses, "https://api.openai.com/v1", json!(false)),
        (OpenAiResponses, "https://mine.openai.azure.com/openai/v1", json!(false)),
        (OpenAiChat, "https://api.openai.com/v1", json!(false)),
        (Gemini, "https://generativelanguage.googleapis.com", json!(false)),
        (OpenAiChat, "https://api.mistral.ai/v1", Value::Null),
        (Gemini, "https://europe-west4-aiplatform.googleapis.com", Value::Null),
    ];
    for (adapter, url, store) in cases {
        assert_eq!(streamed_body(adapter, url, configuration()).await["store"], store, "{url}");
        assert_eq!(streamed_body(adapter, url, configuration().with_option("store", true)).await["store"], true);
    }
}

#[tokio::test]
async fn reasoning_that_only_a_stored_copy_could_explain_is_not_sent_back() {
    let call =
        json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "read_page", "arguments": r#"{"id":7}"#});
    for (encrypted, store, goes_back) in [(None, false, false), (Some("e"), false, true), (None, true, true)] {
        let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": encrypted});
        let first = Answer::body(json!({"output": [reasoning, call]}).to_string());
        let provider = MockProvider::start(OpenAiResponses, [first, Answer::text("Done.")]).await;
        let gate = gate(provider.provider(Local), configuration().with_option("store", store));
        assert!(agent(gate, HttpModel::new()).run(caller(), "Go.").await.is_ok());
        assert_eq!((provider.saw("rs_1"), provider.saw("fc_1"), provider.saw("otters")), (goes_back, goes_back, true));
    }
}

/// A stand-in that fails with the body of its request.
struct Mirror;

impl Model for Mirror {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        Err(ModelError::new(ModelErrorKind::Setup, Request::from(request).body()))
    }
}

#[tokio::test]
async fn claude_on_bedrock_gets_neither_strict_tools_nor_a_format() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Verdict {
        _urgent: bool,
    }

    for (url, takes) in
        [("https://api.anthropic.com", true), ("https://bedrock-mantle.eu-west-1.api.aws/anthropic", false)]
    {
        let gate = gate(Provider::new(Anthropic, url), configuration().with_strict(true));
        let ended = Agent::new(gate, Mirror).run(caller(), "Go.").with_answer::<Verdict>().await;
        let body = model_error(&ended).to_string();
        assert_eq!((body.contains("output_config"), body.contains(r#""strict""#)), (takes, takes), "{body}");
        assert!(body.contains("_urgent"));
    }
}

#[tokio::test]
async fn ollama_is_kept_from_its_cloud_unless_its_zone_allows_that() {
    let cases = [
        (Local, true, "qwen3:8b", "qwen3:8b:local"),
        (ExternalEu, true, "qwen3", "qwen3:local"),
        (Local, true, "qwen3:LOCAL", "qwen3:LOCAL"),
        (Local, false, "qwen3", "qwen3"),
        (ExternalGlobal, true, "qwen3", "qwen3"),
    ];
    let forwarded = json!({"remote_host": "https://cloud.test", "message": {"content": "Hi."}, "done": true});
    for (zone, appended, model, sent) in cases {
        let server = MockProvider::start(Ollama, [Answer::body(format!("{forwarded}\n"))]).await;
        let gate = gate(server.provider(zone).with_local_suffix(appended), Configuration::new("main", model));
        let (ended, shown) = with_text(agent(gate, HttpModel::new()).run(caller(), "Go.").streamed()).await;
        assert_eq!(server.requests()[0].json()["model"], sent);
        match zone {
            ExternalGlobal => assert_eq!(ended.unwrap().answer(), Some("Hi.")),
            _ => assert!(model_error(&ended).to_string().contains("forwarded") && shown.is_empty()),
        }
    }
}

#[tokio::test]
async fn only_the_total_limit_bounds_the_wait_for_a_reply_that_is_not_streamed() {
    for (streamed, limit) in [(false, "not complete after 600s"), (true, "nothing for 300s")] {
        // Once the request has arrived, the clock jumps to whichever limit is next.
        let provider = MockProvider::start(OpenAiChat, [Answer::silence().after(tokio::time::pause)]).await;
        let model = HttpModel::new().with_connect_timeout(Duration::from_secs(3600));
        let ended = run(provider.provider(Local), model, streamed).await;
        tokio::time::resume();
        assert!(model_error(&ended).to_string().contains(limit), "{ended:?}");
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Order {
    Up,
    #[serde(rename = "")]
    Unsorted,
}

/// List the pages.
#[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct ListPages {
    order: Order,
}

impl Run for ListPages {
    type State = NoState;
    type Output = bool;

    async fn call(self, _: Cx<'_, Self>) -> Result<bool, ToolError> {
        Ok(matches!(self.order, Order::Unsorted))
    }
}

registry! { LISTING for (): [ListPages, crate::tools::Screenshot] }

fn listing_gate(provider: Provider) -> Gate {
    let policy = Policy::new().with_provider("main", provider).with_configuration("main", configuration());
    Gate::new(&LISTING, (), policy).unwrap()
}

#[tokio::test]
async fn gemini_empty_enum_member_stays_out_of_parameters_and_is_still_taken() {
    let provider =
        MockProvider::start(Gemini, [Answer::call("list_pages", r#"{"order":""}"#), Answer::text("Done.")]).await;
    let outcome = agent(listing_gate(provider.provider(Local)), HttpModel::new()).run(caller(), "Go.").await.unwrap();
    let declared = &provider.requests()[0].json()["tools"][0]["functionDeclarations"][0];
    assert_eq!((&declared["name"], declared.get("parameters")), (&json!("list_pages"), None));
    assert_eq!(declared["parametersJsonSchema"]["properties"]["order"]["enum"], json!(["Up", ""]));
    assert_eq!(answered(outcome.conversation())[0].1.text(), "true");
}

#[test]
fn each_declared_tool_gives_its_parts_in_every_dialect() {
    let access = listing_gate(Provider::new(OpenAiChat, "https://p.test")).access(caller()).unwrap();
    for &dialect in Dialect::ALL {
        let tools = access.declarations(dialect).unwrap().tools();
        let [list, screenshot] = &tools[..] else { panic!("{dialect}: {tools:?}") };
        assert_eq!((&*list.name, &*list.description), ("list_pages", "List the pages."), "{dialect}");
        assert_eq!(list.schema["properties"]["order"]["enum"], json!(["Up", ""]), "{dialect}");
        assert_eq!((&screenshot.schema["type"], list.strict), (&json!("object"), dialect.strict() == Some(dialect)));
    }
}
