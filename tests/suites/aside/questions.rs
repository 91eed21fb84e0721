//! `ask_about_hidden`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::testing::ScriptedModel;
use tool_core::{CallStatus, DataClass, Message, Model, ModelError, ModelRequest, Reply, RunStatus};
use tool_core_tests::history::statuses;

use crate::mail::{Rig, caller};
use crate::{told, told_last};

fn ask(model: ScriptedModel, answer: &str, questions: Value) -> ScriptedModel {
    model.then_call("ask_about_hidden", json!({"questions": questions, "answer": answer}))
}

fn after_reading() -> ScriptedModel {
    ScriptedModel::new().then_call("inbox", "{}")
}

#[tokio::test]
async fn a_question_goes_out_alone_and_only_a_yes_or_no_comes_back() {
    let model =
        ask(after_reading(), "yesNo", json!(["Lunch? {{hidden:3}}", "Lunch? {{hidden:4}}", "Lunch? {{hidden:2}}"]));
    let rig = Rig::with(|_| {}, model.then_say("**Yes**, CANARY").then_say("no.").then_say("CANARY").then_say("Done."));
    assert_eq!(told_last(&rig.run().await), "[true,false,null]");
    let question = &rig.model.requests()[2];
    assert!(matches!(question.conversation.messages(), [Message::User(turn)] if turn.text() == "Lunch? CANARY lunch"));
    assert_eq!((&*question.tools, question.conversation.label().class()), ("[]", DataClass::EditorContent));
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn a_text_is_a_new_handle_that_is_public_only_if_all_of_its_question_is() {
    for (question, asks) in [("Sum up {{hidden:5}}", false), ("Sum up {{hidden:5}} and {{hidden:3}}", true)] {
        let model =
            ask(after_reading().then_call("news", "{}"), "text", json!([question])).then_say("\nCANARY in short ");
        let rig =
            Rig::with(|_| {}, model.then_call("post", json!({"to": "team", "text": "{{hidden:6}}"})).then_say("Done."));
        let outcome = rig.run().await;
        assert_eq!(told(outcome.conversation())[2], r#"["{{hidden:6}}"]"#);
        assert_eq!(rig.ran(), Vec::from_iter((!asks).then_some("post team: \nCANARY in short ")));
        rig.assert_nothing_leaked();
    }
}

#[tokio::test]
async fn a_text_is_shown_once_the_conversation_is_tainted() {
    let model = ask(after_reading().then_call("page", "{}"), "text", json!(["Sum up {{hidden:3}}"]));
    let rig = Rig::with(|_| {}, model.then_say("Lunch.").then_say("Done."));
    assert_eq!(told_last(&rig.run().await), r#"["Lunch."]"#);
}

#[tokio::test]
async fn questions_are_limited_and_a_refusal_says_what_to_do() {
    let model = ask(after_reading(), "yesNo", json!(["{{hidden:2}}", "{{hidden:3}}"])).then_say("yes").then_say("no");
    let model = ask(ask(model, "yesNo", json!(["{{hidden:2}}", "{{hidden:3}}"])), "text", json!(["{{hidden:77}}"]));
    let rig = Rig::with(|limits| limits.hidden_questions = 3, model.then_say("Done."));
    let outcome = rig.run().await;
    assert_eq!(statuses(outcome.conversation())[1..], [CallStatus::Ok, CallStatus::Failed, CallStatus::Failed]);
    assert!(told(outcome.conversation())[2].contains("1 questions left. Ask fewer, or call reveal_hidden"));
}

#[tokio::test]
async fn questions_count_toward_the_budget() {
    let mut usage = tool_core::Usage::default();
    usage.input_tokens = 5000;
    let model = ask(after_reading(), "yesNo", json!(["{{hidden:2}}", "{{hidden:3}}"]))
        .then(Reply::new("yes").with_usage(usage));
    let rig = Rig::with(|limits| limits.run_tokens = Some(4000), model);
    let outcome = rig.run().await;
    assert_eq!((outcome.status(), outcome.usage().input_tokens), (RunStatus::OverBudget, 5000));
    assert_eq!((&*told_last(&outcome), rig.model.requests().len()), ("[true,null]", 3));
}

/// Answers questions slowly, and notes how many were under way at once.
struct Slow {
    script: ScriptedModel,
    under_way: AtomicUsize,
    most: Arc<AtomicUsize>,
}

impl Model for Slow {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        if !request.tools().is_empty() {
            return self.script.send(request).await;
        }
        self.most.fetch_max(self.under_way.fetch_add(1, Relaxed) + 1, Relaxed);
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.under_way.fetch_sub(1, Relaxed);
        Ok(Reply::new("yes"))
    }
}

#[tokio::test(start_paused = true)]
async fn questions_run_together_within_a_bound() {
    let (script, most) =
        (ask(after_reading(), "yesNo", json!(vec!["{{hidden:2}}"; 20])).then_say("Done."), Arc::default());
    let agent = Rig::new(&[]).replica(Slow { script, under_way: 0.into(), most: Arc::clone(&most) });
    assert_eq!(told_last(&agent.run(caller(), "Go.").await.unwrap()), json!(vec![true; 20]).to_string());
    assert_eq!(most.load(Relaxed), 8);
}

/// Leaves its script unless a request has headers exactly if it goes to the provider `local`.
struct Guarded(ScriptedModel);

impl Model for Guarded {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let is_own = request.configuration().provider() == "local";
        if request.headers().is_empty() == is_own {
            return Ok(Reply::new("The headers went astray."));
        }
        self.0.send(request).await
    }
}

#[tokio::test]
async fn a_sub_agents_question_takes_the_runs_headers_to_no_other_provider() {
    let rig = Rig::with(|_| {}, after_reading().then_say("Read."));
    let earlier = rig.run().await.into_conversation();
    let script = ask(ScriptedModel::new().then_call("consult", "{}"), "yesNo", json!(["Lunch? {{hidden:3}}"]));
    let agent = rig.replica(Guarded(script.then_say("yes").then_say("It is about lunch.").then_say("Done.")));
    let outcome = agent.run(caller().with_context(earlier), "Go.").with_header("x-user-token", "secret").await.unwrap();
    assert_eq!(told_last(&outcome), "It is about lunch.");
}
