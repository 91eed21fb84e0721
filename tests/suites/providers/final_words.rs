//! The answer is the model's final words: no commentary, no reasoning, and never silence. The providers are scripted.

use serde_json::{Value, json};
use tool_core::Adapter::{Gemini, Ollama, OpenAiResponses};
use tool_core::TrustZone::Local;
use tool_core::{HttpModel, RunStatus};
use tool_core_tests::history::answered;
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider};

use crate::pieces::events;
use crate::running::{run, with_text};

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Triage {
    urgent: bool,
}

/// A Responses reply of messages, each with its phase.
fn phases(streamed: bool, messages: &[(&str, &str)]) -> Answer {
    let item = |(phase, text): &(&str, &str)| json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let response = json!({"status": "completed", "output": Vec::from_iter(messages.iter().map(item))});
    if !streamed {
        return Answer::body(response.to_string());
    }
    let pieces = messages.iter().flat_map(|message| -> [Value; 2] {
        let added = json!({"type": "response.output_item.added", "item": item(&(message.0, ""))});
        [added, json!({"type": "response.output_text.delta", "delta": message.1})]
    });
    Answer::body(events(pieces.chain([json!({"type": "response.completed", "response": response})])))
}

#[tokio::test]
async fn commentary_before_answer_is_no_part_of_it_and_stays_in_the_history() {
    let (comment, answer) = (("commentary", "One moment."), ("final_answer", r#"{"urgent":true}"#));
    for streamed in [false, true] {
        let provider = MockProvider::start(OpenAiResponses, [phases(streamed, &[comment, answer])]).await;
        let start = || run(provider.provider(Local), HttpModel::new(), streamed);
        assert_eq!(
            start().with_answer::<Triage>().await.unwrap().answer_as::<Triage>().unwrap(),
            Triage { urgent: true }
        );
        let (ended, shown) = with_text(start()).await;
        let outcome = ended.unwrap();
        assert_eq!((outcome.answer(), &*shown.concat(), provider.requests().len()), (Some(answer.1), answer.1, 2));
        assert!(json!(outcome.conversation()).to_string().contains(comment.1));

        let replies = [phases(streamed, &[comment]), phases(streamed, &[answer])];
        let provider = MockProvider::start(OpenAiResponses, replies).await;
        let outcome = run(provider.provider(Local), HttpModel::new(), streamed).await.unwrap();
        assert!(outcome.answer() == Some(answer.1) && provider.saw(comment.1));

        let provider = MockProvider::start(OpenAiResponses, [phases(streamed, &[comment])]).await;
        let endless = run(provider.provider(Local), HttpModel::new(), streamed).with_limits(|limits| limits.rounds = 2);
        let outcome = endless.await.unwrap();
        assert_eq!((outcome.status(), outcome.answer()), (RunStatus::CutShort, None));
    }
}

#[tokio::test]
async fn think_before_answer_is_dropped_and_holds_no_answer() {
    let answer = r#"{"urgent":true}"#;
    for (adapter, streamed) in ADAPTERS.into_iter().flat_map(|adapter| [(adapter, false), (adapter, true)]) {
        let saying = async |text: String| MockProvider::start(adapter, [Answer::text(&text)]).await;
        let start = |provider: &MockProvider| run(provider.provider(Local), HttpModel::new(), streamed);

        let provider = saying(format!(" <think>\nIt is {{\"urgent\":false}}, or not.\n</think> \n\n{answer}")).await;
        assert_eq!(start(&provider).with_answer::<Triage>().await.unwrap().answer(), Some(answer));
        let (ended, shown) = with_text(start(&provider)).await;
        assert_eq!((ended.unwrap().answer(), &*shown.concat()), (Some(answer), answer), "{adapter}");

        let provider = saying(format!("The template opened it.\n</think>\n{answer}")).await;
        assert_eq!(start(&provider).with_answer::<Triage>().await.unwrap().answer(), Some(answer));

        for only_inside in [format!("<think>{answer}</think>"), format!("<think>{answer}")] {
            let provider = saying(only_inside).await;
            assert_eq!(start(&provider).with_answer::<Triage>().await.unwrap().status(), RunStatus::InvalidAnswer);
        }
        for ordinary in ["Write <think> and </think> around it.", "<thin", "[1] is it."] {
            let provider = saying(ordinary.to_owned()).await;
            let (ended, shown) = with_text(start(&provider)).await;
            assert_eq!((ended.unwrap().answer(), &*shown.concat()), (Some(ordinary), ordinary));
        }
    }
}

#[tokio::test]
async fn empty_reply_gemini_or_any_other_is_asked_again() {
    let no_parts = Answer::body(r#"{"candidates":[{"content":{"role":"model"},"finishReason":"STOP"}]}"#);
    let blanks = ADAPTERS.map(|adapter| (adapter, Answer::text(" \n")));
    for (adapter, silence) in blanks.into_iter().chain([(Gemini, no_parts)]) {
        for streamed in [false, true] {
            let script = [Answer::call("read_page", r#"{"id":7}"#), silence.clone(), Answer::text("Otters.")];
            let provider = MockProvider::start(adapter, script).await;
            let outcome = run(provider.provider(Local), HttpModel::new(), streamed).await.unwrap();
            assert_eq!((outcome.answer(), answered(outcome.conversation()).len()), (Some("Otters."), 1), "{adapter}");
        }
    }
}

#[tokio::test]
async fn ollama_parse_error_streamed_or_not_is_a_malformed_reply() {
    let error = json!({"error": "error parsing tool call: raw='{\"id\":7}]', err=invalid character ']'"});
    let thought = json!({"message": {"thinking": "Hm."}, "done": false});
    let in_stream = Answer::body(format!("{thought}\n{error}\n"));
    for (streamed, botched) in [(true, in_stream), (false, Answer::body(error.to_string()).with_status(500))] {
        let provider = MockProvider::start(Ollama, [botched, Answer::text("Otters.")]).await;
        let outcome = run(provider.provider(Local), HttpModel::new(), streamed).await.unwrap();
        assert!(outcome.answer() == Some("Otters.") && provider.saw("malformed"));
    }
}
