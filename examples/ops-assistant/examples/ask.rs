//! The loop in code, against a server in any format, such as `ollama` or `openai-chat`:
//!
//! ```text
//! cargo run -p ops-assistant --example ask -- ollama http://localhost:11434 qwen3 "Read page 7."
//! ```

use anyhow::bail;
use ops_assistant::{App, TOOLS};
use tool_core::{Actor, Adapter, Agent, Caller, Event, Gate, HttpModel, Policy, Provider};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Ok([_, adapter, url, model, prompt]) = <[String; 5]>::try_from(std::env::args().collect::<Vec<_>>()) else {
        bail!("usage: ask ADAPTER BASE_URL MODEL PROMPT, with any API key in OPS_ASSISTANT_KEY");
    };
    // No zone is declared, so the server counts as the least trusted, and is offered nothing above `EditorContent`.
    let mut server = Provider::new(adapter.parse::<Adapter>()?, url);
    if std::env::var_os("OPS_ASSISTANT_KEY").is_some() {
        server = server.with_api_key_env("OPS_ASSISTANT_KEY");
    }
    let policy = Policy::single(server, model);
    let gate = Gate::new(&TOOLS, App::open(&App::folder()?).await?, policy)?;

    let caller = Caller::new(Actor::user("editor")).with_configuration("default");
    let run = Agent::new(gate, HttpModel::new()).run(caller, prompt.as_str()).on_event(|event| {
        if let Event::CallEnded { call, result, .. } = event {
            eprintln!("{}: {}", printable(call.name()), result.status());
        }
    });
    let outcome = run.await?;
    match outcome.answer() {
        Some(answer) => println!("{}", printable(answer)),
        None => bail!("the run ended without an answer: {}", outcome.status()),
    }
    Ok(())
}

/// A model's text must not be able to drive the terminal.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}
