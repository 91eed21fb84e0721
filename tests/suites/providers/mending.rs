//! A refusal that a changed request can pass is mended and sent again, within a bound. The providers are scripted.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tool_core::Adapter::{self, Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::TrustZone::Local;
use tool_core::history::Attachment;
use tool_core::prelude::*;
use tool_core::request::ToolChoice;
use tool_core::{Agent, Configuration, DataClass, Gate, HttpModel, ModelErrorKind, Policy, RunBuilder, RunStatus};
use tool_core_tests::history::answered;
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider, Received};

use crate::running::{model_error, streaming};
use crate::tools::{caller, configuration};

/// Read a log.
#[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct ReadLog {
    bytes: usize,
}

impl Run for ReadLog {
    type State = NoState;
    type Output = String;

    async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {
        Ok(format!("START{}END", "x".repeat(self.bytes)))
    }
}

/// Take pictures.
#[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Shoot {
    files: Vec<Vec<u8>>,
}

impl Run for Shoot {
    type State = NoState;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        self.files.iter().try_for_each(|file| cx.attach_image("image/jpeg", file))?;
        Ok("Taken.".to_owned())
    }
}

registry! { TOOLS for (): [ReadLog, Shoot] }

/// A run at `main`, which falls back to `spare` if there is one.
fn run(main: &MockProvider, spare: Option<&MockProvider>, prompt: &str, streamed: bool) -> RunBuilder {
    let policy = Policy::new().with_provider("main", main.provider(Local));
    let policy = match spare {
        None => policy.with_configuration("main", configuration()),
        Some(spare) => policy
            .with_provider("spare", spare.provider(Local))
            .with_configuration("spare", Configuration::new("spare", "m"))
            .with_configuration("main", configuration().with_fallback(["spare"])),
    };
    streaming(Agent::new(Gate::new(&TOOLS, (), policy).unwrap(), HttpModel::new()).run(caller(), prompt), streamed)
}

fn every_way() -> impl Iterator<Item = (Adapter, bool)> {
    ADAPTERS.into_iter().flat_map(|adapter| [(adapter, false), (adapter, true)])
}

/// The error as status 400, or inside the stream if one was asked for.
fn refusal(adapter: Adapter, request: &Received, error: Value) -> Answer {
    match (request.is_streamed(), adapter) {
        (false, _) => Answer::body(json!({"error": error}).to_string()).with_status(400),
        (true, Ollama) => Answer::body(format!("{}\n", json!({"error": error}))),
        (true, _) => Answer::body(format!("data: {}\n\n", json!({"error": error}))),
    }
}

fn context_full(adapter: Adapter) -> Value {
    match adapter {
        OpenAiChat => json!({"code": "context_length_exceeded", "message": "Too much."}),
        OpenAiResponses => json!({"message": "Your input exceeds the context window of this model."}),
        Anthropic => json!({"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum"}),
        Gemini => json!({"code": 400, "message": "The input token count (9) exceeds the maximum allowed (8)."}),
        _ => json!("the input length exceeds the context length"),
    }
}

fn is_for_summary(request: &Received) -> bool {
    request.body.contains("Transcript:")
}

/// A provider that takes requests of up to `room` bytes. Its model reads logs of these sizes, and then answers.
async fn cramped(adapter: Adapter, room: usize, logs: &'static [usize]) -> MockProvider {
    let replies = AtomicUsize::new(0);
    let answer = Answer::depending(move |request| {
        if request.body.len() > room {
            return refusal(adapter, request, context_full(adapter));
        }
        if is_for_summary(request) {
            return Answer::text("Logs were read.");
        }
        match logs.get(replies.fetch_add(1, Ordering::Relaxed)) {
            Some(bytes) => Answer::call("read_log", &json!({"bytes": bytes}).to_string()),
            None => Answer::text("Done."),
        }
    });
    MockProvider::start(adapter, [answer]).await
}

#[tokio::test]
async fn context_full_chat_and_every_other_format_is_summarized_and_sent_again() {
    for (adapter, streamed) in every_way() {
        for limit in [None, Some(12_000)] {
            let provider = cramped(adapter, 30_000, &[6000; 5]).await;
            let run = run(&provider, None, "Read.", streamed).with_limits(|limits| limits.context_tokens = limit);
            assert_eq!(run.await.unwrap().answer(), Some("Done."), "{adapter}");
            let requests = provider.requests();
            let last = &requests.last().unwrap().body;
            assert!(last.contains("Logs were read.") && last.contains("Read.") && !last.contains("left out"));
            // Five calls, the refusal, one summary and the answer.
            assert_eq!(requests.len(), 8, "{adapter}");
        }
    }
}

#[tokio::test]
async fn a_result_that_alone_is_too_long_is_cut_in_the_request_and_whole_in_the_history() {
    for (adapter, streamed) in every_way() {
        let provider = cramped(adapter, 8000, &[45_000]).await;
        let outcome = run(&provider, None, "Read.", streamed).await.unwrap();
        assert_eq!((outcome.answer(), answered(outcome.conversation())[0].1.text().len()), (Some("Done."), 45_008));
        let last = provider.requests().pop().unwrap().body;
        assert!(["STARTx", "xEND", "bytes were left out"].iter().all(|part| last.contains(part)), "{adapter}");
    }
}

#[tokio::test]
async fn a_request_for_a_summary_that_is_too_long_goes_in_smaller_parts() {
    for adapter in ADAPTERS {
        let provider = cramped(adapter, 8000, &[45_000, 6000]).await;
        assert_eq!(run(&provider, None, "Read.", false).await.unwrap().answer(), Some("Done."), "{adapter}");
        let (taken, refused): (Vec<_>, Vec<_>) =
            provider.requests().into_iter().filter(is_for_summary).partition(|request| request.body.len() <= 8000);
        let summarized: usize = taken.iter().map(|request| request.body.matches('x').count()).sum();
        assert!(!refused.is_empty() && summarized >= 45_000, "{adapter}: {summarized}");
    }
}

#[tokio::test]
async fn what_cannot_be_shortened_enough_falls_back_and_else_fails() {
    let prompt = "word ".repeat(4000);
    let (main, spare) = (cramped(OpenAiChat, 8000, &[]).await, cramped(Anthropic, 80_000, &[]).await);
    assert_eq!(run(&main, Some(&spare), &prompt, false).await.unwrap().answer(), Some("Done."));
    assert!(main.requests().len() == 1 && spare.saw(&prompt));

    let full = Answer::depending(|request| refusal(OpenAiChat, request, context_full(OpenAiChat)));
    let read = || Answer::call("read_log", r#"{"bytes":45000}"#);
    let main = MockProvider::start(OpenAiChat, [read(), read(), full]).await;
    let ended = run(&main, None, "Read.", false).await;
    assert_eq!(model_error(&ended).kind(), ModelErrorKind::ContextFull);
    assert!(main.requests().len() < 50, "{}", main.requests().len());
}

#[tokio::test]
async fn other_refusals_are_not_mended() {
    let cases =
        [(400, "temperature is too high"), (400, "no such image"), (400, "bad tool_choice"), (403, "context size")];
    for (status, message) in cases {
        let refusal = Answer::body(json!({"error": {"message": message}}).to_string()).with_status(status);
        let provider = MockProvider::start(OpenAiChat, [Answer::call("read_log", r#"{"bytes":9000}"#), refusal]).await;
        let ended = run(&provider, None, "Read.", false).await;
        assert_eq!((model_error(&ended).kind(), provider.requests().len()), (ModelErrorKind::Status(status), 2));
    }
}

#[tokio::test]
async fn forced_while_thinking_deepseek_and_any_other_model_is_asked_in_words() {
    for (adapter, streamed) in every_way().filter(|(adapter, _)| *adapter != Ollama) {
        let answer = Answer::depending(move |request| match request.json() {
            body if body.get("tool_choice").or(body.get("toolConfig")).is_some() => {
                refusal(adapter, request, json!({"message": "Thinking mode does not support this tool_choice"}))
            }
            _ if request.body.contains("START") => Answer::text("Done."),
            _ if request.body.contains("Call `read_log` now") => Answer::call("read_log", r#"{"bytes":1}"#),
            _ => Answer::text("I would rather not."),
        });
        let provider = MockProvider::start(adapter, [answer]).await;
        let outcome = run(&provider, None, "Read.", streamed).with_tool_choice(ToolChoice::one("read_log")).await;
        assert_eq!((outcome.unwrap().answer(), provider.requests().len()), (Some("Done."), 3), "{adapter}");
    }
}

/// The start of a file of each type, 1,280 pixels wide.
fn files(height: u16) -> [Vec<u8>; 6] {
    let (big, little, less) = (height.to_be_bytes(), height.to_le_bytes(), (height - 1).to_le_bytes());
    let lossless = (1279 | u32::from(height - 1) << 14).to_le_bytes();
    [
        [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x05\0\0\0"[..], &big].concat(),
        [&b"GIF89a\0\x05"[..], &little, b"\0\0"].concat(),
        [&b"\xff\xd8\xff\xe0\0\x04JF\xff\xff\xc2\0\x11\x08"[..], &big, b"\x05\0"].concat(),
        [&b"RIFF\0\0\0\0WEBPVP8 \0\0\0\0\0\0\0\x9d\x01\x2a\0\x05"[..], &little].concat(),
        [&b"RIFF\0\0\0\0WEBPVP8L\0\0\0\0\x2f"[..], &lossless].concat(),
        [&b"RIFF\0\0\0\0WEBPVP8X\0\0\0\0\0\0\0\0\xff\x04\0"[..], &less, b"\0"].concat(),
    ]
}

fn png(height: u16) -> Vec<u8> {
    files(height)[0].clone()
}

fn encoded(file: &[u8]) -> String {
    Attachment::new("file", DataClass::PublicContent, file).unwrap().base64().to_owned()
}

fn shoot(files: &[Vec<u8>]) -> Answer {
    Answer::call("shoot", &json!({"files": files}).to_string())
}

#[tokio::test]
async fn png_called_jpeg_arrives_as_what_it_is() {
    for adapter in [OpenAiChat, OpenAiResponses, Anthropic, Gemini] {
        let provider = MockProvider::start(adapter, [shoot(&[png(10)]), Answer::text("Done.")]).await;
        assert_eq!(run(&provider, None, "Look.", false).await.unwrap().status(), RunStatus::Finished);
        assert!(provider.saw("image/png") && !provider.saw("image/jpeg"), "{adapter}");
    }
}

#[tokio::test]
async fn image_too_tall_for_claude_is_never_sent() {
    for (tall, fitting) in files(8001).into_iter().zip(files(8000)) {
        let provider =
            MockProvider::start(Anthropic, [shoot(&[tall.clone(), fitting.clone()]), Answer::text("Done.")]).await;
        assert_eq!(run(&provider, None, "Look.", false).await.unwrap().status(), RunStatus::Finished);
        assert!(provider.saw(r"Taken.\n[Images left out") && provider.saw(&encoded(&fitting)), "{fitting:?}");
        assert!(!provider.saw(&encoded(&tall)), "{tall:?}");
    }
}

#[tokio::test]
async fn image_too_tall_by_the_providers_word_alone_costs_that_image() {
    let complaints = [("An image's dimensions exceed the maximum: 2000 pixels", 3), ("Could not process image", 4)];
    for (adapter, streamed) in every_way() {
        for (complaint, requests) in complaints {
            let picky = Answer::depending(move |request| {
                match [3000, 4000].iter().any(|height| request.body.contains(&encoded(&png(*height)))) {
                    true => refusal(adapter, request, json!({"message": complaint})),
                    false => Answer::text("Done."),
                }
            });
            let provider = MockProvider::start(adapter, [shoot(&[png(3000), png(4000), png(2000)]), picky]).await;
            let outcome = run(&provider, None, "Look.", streamed).await.unwrap();
            assert_eq!((outcome.answer(), provider.requests().len()), (Some("Done."), requests), "{adapter}");
            let last = provider.requests().pop().unwrap().body;
            assert!(last.contains(&encoded(&png(2000))) && last.contains(r"Taken.\n[An image was left out"));
            assert_eq!(answered(outcome.conversation())[0].1.images().len(), 3);
        }
    }
}

#[tokio::test]
async fn a_provider_that_blames_images_for_ever_is_not_asked_for_ever() {
    let refusal = Answer::body(r#"{"error":{"code":"invalid_image"}}"#).with_status(400);
    let provider = MockProvider::start(OpenAiChat, [shoot(&[png(1), png(2)]), refusal]).await;
    let ended = run(&provider, None, "Look.", false).await;
    assert_eq!((model_error(&ended).kind(), provider.requests().len()), (ModelErrorKind::Status(400), 4));
}
