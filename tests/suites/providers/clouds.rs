//! The manual's recipes, read from the manual, against a scripted server in the place of each cloud.

use serde_json::json;
use tool_core::http::Key;
use tool_core::{Actor, Adapter, Caller, Gate, HttpModel, PolicyFile};
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::running::{agent, streaming};
use crate::tools::TOOLS;

const MANUAL: &str = include_str!("../../../docs/providers.md");

/// The recipe for `name`, with the server in the place of its host.
fn recipe(name: &str, server: &MockProvider) -> Gate {
    let mut blocks = MANUAL.split("```toml").skip(1).map(|block| block.split("```").next().unwrap());
    let block = blocks.find(|block| block.contains(&format!("[providers.{name}]"))).unwrap();
    let (before, address) = block.split_once("https://").unwrap();
    let local = format!("{before}{}{}", server.url(), &address[address.find('/').unwrap()..]);
    // A local provider is reached directly, whatever the proxy variables say.
    let file = PolicyFile::parse(local.replace("externalEu", "local").replace("externalGlobal", "local")).unwrap();
    Gate::new(&TOOLS, (), file.policy(&TOOLS).unwrap()).unwrap()
}

#[tokio::test]
async fn each_recipe_reaches_its_path_with_its_key() {
    let (bearer, vertex) = (("authorization", "Bearer secret"), "/v1/projects/my-project/locations/europe-west4");
    let same = |path: &str| [path.to_owned(), path.to_owned()];
    let gemini = format!("{vertex}/publishers/google/models/my-model-id");
    let claude = format!("{vertex}/publishers/anthropic/models/my-model-id");
    let cases = [
        ("azure", Adapter::OpenAiResponses, bearer, same("/openai/v1/responses")),
        (
            "azure-dated",
            Adapter::OpenAiChat,
            ("api-key", "secret"),
            same("/openai/deployments/my-deployment/chat/completions?api-version=2024-10-21"),
        ),
        (
            "vertex",
            Adapter::Gemini,
            bearer,
            [format!("{gemini}:generateContent"), format!("{gemini}:streamGenerateContent?alt=sse")],
        ),
        (
            "vertex-claude",
            Adapter::Anthropic,
            bearer,
            [format!("{claude}:rawPredict"), format!("{claude}:streamRawPredict")],
        ),
        ("bedrock", Adapter::OpenAiChat, bearer, same("/openai/v1/chat/completions")),
        ("bedrock-claude", Adapter::Anthropic, bearer, same("/anthropic/v1/messages")),
    ];
    assert_eq!(MANUAL.matches("```toml").count(), cases.len());
    for (name, adapter, (header, value), paths) in cases {
        for (streamed, path) in [false, true].into_iter().zip(paths) {
            let script = [Answer::call("read_page", r#"{"id":7}"#), Answer::text("Otters.")];
            let server = MockProvider::start(adapter, script).await;
            let model = HttpModel::new().with_keys(name, async |_| Ok(Key::new("secret")));
            let caller = Caller::new(Actor::user("u1")).with_configuration(name);
            let outcome = streaming(agent(recipe(name, &server), model).run(caller, "Hi"), streamed).await.unwrap();
            assert_eq!(outcome.answer(), Some("Otters."));

            let request = &server.requests()[1];
            assert_eq!((&request.uri, request.headers[header].to_str().unwrap()), (&path, value));
            assert_eq!(request.headers.values().filter(|sent| sent.to_str().unwrap().contains("secret")).count(), 1);
            let body = request.json();
            assert_eq!(body.get("model").is_none(), name.starts_with("vertex"), "{name}");
            assert_eq!(body["anthropic_version"], json!((name == "vertex-claude").then_some("vertex-2023-10-16")));
        }
    }
}

#[test]
fn a_mistake_in_an_address_is_named_when_the_file_is_read() {
    let cases = [
        ("path = 'models'", "starts with `/`"),
        ("path = '/{deployment}'", "no placeholder but"),
        ("key_header = 'api key'", "a header's name"),
        ("headers = { api-key = 'sk-1' }", "a key does not belong in this file"),
        ("headers = { x-team = \"a\\nb\" }", "on one line"),
    ];
    for (line, text) in cases {
        let file = PolicyFile::parse(format!("[providers.p]\nadapter = 'gemini'\nurl = 'https://p.test'\n{line}"));
        let error = file.and_then(|file| file.policy(&TOOLS));
        assert!(error.unwrap_err().to_string().contains(text), "{line}");
    }
}
