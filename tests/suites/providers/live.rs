//! The loop against a real model. `TOOL_CORE_MODEL_URL` is the root of a server with all three endpoints.

use tool_core::request::ToolChoice;
use tool_core::{Adapter, Agent, CallStatus, Configuration, HttpModel, Provider, RunStatus, TrustZone};
use tool_core_tests::history::{answered, statuses};

use crate::conversations::outline;
use crate::requests::steering::Topic;
use crate::running::{streaming, with_text};
use crate::tools::{caller, gate};

const ENDPOINTS: [Adapter; 3] = [Adapter::OpenAiChat, Adapter::OpenAiResponses, Adapter::Anthropic];

fn agent(adapter: Adapter, max_tokens: u32) -> Agent {
    let root = std::env::var("TOOL_CORE_MODEL_URL").expect("TOOL_CORE_MODEL_URL is set");
    let model = std::env::var("TOOL_CORE_MODEL").unwrap_or_else(|_| "local".to_owned());
    let url = if adapter == Adapter::Anthropic { root } else { format!("{}/v1", root.trim_end_matches('/')) };
    let provider = Provider::new(adapter, url).with_trust_zone(TrustZone::Local);
    Agent::new(gate(provider, Configuration::new("main", model).with_max_tokens(max_tokens)), HttpModel::new())
}

#[tokio::test]
#[ignore = "needs a model at TOOL_CORE_MODEL_URL"]
async fn the_loop_completes_on_every_endpoint() {
    for adapter in ENDPOINTS {
        for streamed in [false, true] {
            let run = agent(adapter, 90).run(caller().with_tools(["read_page"]), "Read page 7.");
            let (outcome, pieces) = with_text(streaming(run, streamed)).await;
            let outcome = outcome.unwrap_or_else(|error| panic!("{adapter}, streamed {streamed}: {error}"));
            assert_eq!(
                (outcome.status(), statuses(outcome.conversation())),
                (RunStatus::Finished, vec![CallStatus::Ok]),
                "{outcome:?}"
            );
            let answer = outcome.answer().unwrap();
            assert!(answer.to_lowercase().contains("otter") && pieces.concat().ends_with(answer), "{outcome:?}");
            assert!(outcome.usage().input_tokens > 0 && outcome.usage().output_tokens > 0, "{outcome:?}");
            assert!(!streamed || pieces.len() > 1, "{pieces:?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs a model at TOOL_CORE_MODEL_URL"]
async fn a_call_that_the_token_limit_cuts_never_runs() {
    for adapter in ENDPOINTS {
        for streamed in [false, true] {
            // Enough for the call's name and not for its arguments.
            let run = agent(adapter, 14).run(caller().with_tools(["read_page"]), "Read page 7.");
            let outcome = streaming(run, streamed).await.unwrap();
            assert_eq!(
                (outcome.status(), statuses(outcome.conversation())),
                (RunStatus::Truncated, vec![]),
                "{outcome:?}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs a model at TOOL_CORE_MODEL_URL"]
async fn each_endpoint_takes_a_history_from_another() {
    for (from, to) in ENDPOINTS.into_iter().zip(ENDPOINTS.into_iter().cycle().skip(1)) {
        let outcome = agent(from, 90).run(caller().with_tools(["read_page"]), "Read page 7.").await.unwrap();
        let mut conversation = outcome.into_conversation();
        conversation.push_user("What was it about?");
        let outcome = agent(to, 8).run(caller().with_tools([""; 0]), conversation).await.unwrap();
        assert!(outcome.answer().is_some(), "{from} to {to}: {outcome:?}");
    }
}

#[tokio::test]
#[ignore = "needs a model at TOOL_CORE_MODEL_URL"]
async fn a_typed_answer_follows_a_call() {
    let run = agent(Adapter::OpenAiChat, 90).run(caller().with_tools(["read_page"]), "Read page 7.");
    let outcome = run.with_tool_choice(ToolChoice::one("read_page")).with_answer::<Topic>().await.unwrap();
    let topic: Topic = outcome.answer_as().unwrap_or_else(|error| panic!("{error}: {outcome:?}"));
    assert!(!topic.animal.is_empty() && statuses(outcome.conversation()).contains(&CallStatus::Ok), "{outcome:?}");
}

#[tokio::test]
#[ignore = "needs a model at TOOL_CORE_MODEL_URL"]
async fn a_forced_call_is_made_although_the_prompt_asks_for_another() {
    let run = agent(Adapter::OpenAiChat, 90).run(caller(), "Read page 7.");
    let outcome = run.with_tool_choice(ToolChoice::one("screenshot")).with_limits(|limits| limits.run_tokens = Some(1));
    let outcome = outcome.await.unwrap();
    let calls = Vec::from_iter(answered(outcome.conversation()).iter().map(|(call, _)| call.name()));
    assert_eq!((outcome.status(), calls), (RunStatus::OverBudget, vec!["screenshot"]), "{outcome:?}");
}

#[tokio::test]
#[ignore = "needs a model at TOOL_CORE_MODEL_URL"]
async fn every_endpoint_writes_a_summary_and_goes_on_from_it() {
    let first = agent(Adapter::OpenAiChat, 90).run(caller().with_tools(["read_page"]), "Read page 7.").await.unwrap();
    let mut conversation = first.into_conversation();
    conversation.push_user("What was it about?");
    for adapter in ENDPOINTS {
        let run = agent(adapter, 30).run(caller().with_tools([""; 0]), conversation.clone());
        let outcome = run.with_limits(|limits| limits.context_tokens = Some(16)).await.unwrap();
        assert_eq!(outline(outcome.conversation())[..2], ["*", "What was it about?"], "{outcome:?}");
        assert!(outcome.answer().is_some() && outcome.conversation().class() == conversation.class(), "{outcome:?}");
    }
}
