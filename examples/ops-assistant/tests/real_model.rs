//! The whole way against a real model: prompt, call, result, answer.
//!
//! ```text
//! TOOL_CORE_MODEL_URL=http://localhost:11434 TOOL_CORE_MODEL=qwen3 \
//!     cargo test -p ops-assistant --test real_model -- --ignored
//! ```

use std::env;

use ops_assistant::{App, TOOLS};
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, DataClass, Event, Gate, HttpModel, Policy, Provider, RunStatus,
};

#[tokio::test]
#[ignore = "needs an OpenAI-compatible server, whose root URL is in TOOL_CORE_MODEL_URL"]
async fn a_real_model_reads_a_page_and_answers() {
    let root = env::var("TOOL_CORE_MODEL_URL").expect("set TOOL_CORE_MODEL_URL to the server's root URL");
    let mut server = Provider::new(Adapter::OpenAiChat, format!("{}/v1", root.trim_end_matches('/')));
    if env::var_os("TOOL_CORE_MODEL_KEY").is_some() {
        server = server.with_api_key_env("TOOL_CORE_MODEL_KEY");
    }
    let model = env::var("TOOL_CORE_MODEL").unwrap_or_else(|_| "default".to_owned());
    let configuration = Configuration::new("server", model).with_option("temperature", 0);
    let policy = Policy::new().with_provider("server", server).with_configuration("main", configuration);

    let folder = tempfile::tempdir().unwrap();
    let gate = Gate::new(&TOOLS, App::open(folder.path()).await.unwrap(), policy).unwrap();
    // A tiny model picks well only among a few tools. The gate withholds the last: the zone is undeclared.
    let tools = ["search_pages", "read_page", "search_log"];
    let caller = Caller::new(Actor::admin("admin")).with_configuration("main").with_tools(tools);

    let mut events = Agent::new(gate, HttpModel::new()).run(caller, "Read page 7.").events();
    let mut results = Vec::new();
    let outcome = loop {
        match events.next().await.expect("the last event is the outcome") {
            Event::CallEnded(call, result) => results.push((call.name().to_owned(), result.text().to_owned())),
            Event::Ended(outcome) => break outcome.unwrap(),
            _ => {}
        }
    };

    println!("{results:?}\n{:?}", outcome.answer());
    assert!(results.iter().any(|(tool, text)| tool == "read_page" && text.contains("Tyres are 20% off")));
    assert_eq!(outcome.status(), RunStatus::Finished);
    assert_eq!(outcome.conversation().class().get(), DataClass::EditorContent);
    // The prompt does not say what the page is about, so only the result can have told the model.
    let answer = outcome.answer().unwrap().to_lowercase();
    assert!(answer.contains("spring sale") || answer.contains("20%"));
}
