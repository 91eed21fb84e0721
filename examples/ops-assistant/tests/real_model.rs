//! The whole way against a real model: prompt, call, result, answer.
//!
//! ```text
//! TOOL_CORE_MODEL_URL=http://localhost:11434 TOOL_CORE_MODEL=qwen3 \
//!     cargo test -p ops-assistant --test real_model -- --ignored
//! ```

use std::env;

use ops_assistant::{App, TOOLS};
use sqlx::SqlitePool;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, DataClass, Event, Gate, HttpModel, Outcome, Policy, Provide,
    Provider, RunStatus,
};

#[tokio::test]
#[ignore = "needs an OpenAI-compatible server, whose root URL is in TOOL_CORE_MODEL_URL"]
async fn a_real_model_reads_a_page_and_answers() {
    let folder = tempfile::tempdir().unwrap();
    let app = App::open(folder.path()).await.unwrap();
    let agent = Agent::new(Gate::new(&TOOLS, app.clone(), policy()).unwrap(), HttpModel::new());

    let run = ask_for_page_7(&agent).await;
    assert!(run.page.contains("Tyres are 20% off"));
    assert_eq!(run.outcome.status(), RunStatus::Finished);
    assert_eq!(run.outcome.conversation().class().get(), DataClass::EditorContent);
    assert!(!run.outcome.answer().unwrap().trim().is_empty());

    // A tiny model's wording varies even at temperature 0. The server's own count shows that the page
    // reached it: with the page emptied, it reads fewer tokens before it answers.
    let database: &SqlitePool = app.provide();
    sqlx::raw_sql("UPDATE pages SET body = '' WHERE id = 7").execute(database).await.unwrap();
    assert!(ask_for_page_7(&agent).await.last_input_tokens < run.last_input_tokens);
}

fn policy() -> Policy {
    let root = env::var("TOOL_CORE_MODEL_URL").expect("set TOOL_CORE_MODEL_URL to the server's root URL");
    let mut server = Provider::new(Adapter::OpenAiChat, format!("{}/v1", root.trim_end_matches('/')));
    if env::var_os("TOOL_CORE_MODEL_KEY").is_some() {
        server = server.with_api_key_env("TOOL_CORE_MODEL_KEY");
    }
    let model = env::var("TOOL_CORE_MODEL").unwrap_or_else(|_| "default".to_owned());
    let configuration = Configuration::new("server", model).with_option("temperature", 0);
    Policy::new().with_provider("server", server).with_configuration("main", configuration)
}

struct Run {
    page: String,
    last_input_tokens: u64,
    outcome: Outcome,
}

async fn ask_for_page_7(agent: &Agent) -> Run {
    // A tiny model picks well only among a few tools. The gate withholds the last: the zone is undeclared.
    let tools = ["search_pages", "read_page", "search_log"];
    let caller = Caller::new(Actor::admin("admin")).with_configuration("main").with_tools(tools);

    let mut events = agent.run(caller, "Read page 7.").events();
    let (mut page, mut last_input_tokens) = (None, 0);
    loop {
        match events.next().await.expect("the last event is the outcome") {
            Event::CallEnded { call, result, .. } if call.name() == "read_page" => {
                page = Some(result.text().to_owned())
            }
            Event::Replied { usage, .. } => last_input_tokens = usage.input_tokens,
            Event::Ended(outcome) => {
                let (outcome, page) = (outcome.unwrap(), page.expect("the model did not call read_page"));
                println!("result: {page}\nanswer after {last_input_tokens} tokens: {:?}", outcome.answer());
                return Run { page, last_input_tokens, outcome };
            }
            _ => {}
        }
    }
}
