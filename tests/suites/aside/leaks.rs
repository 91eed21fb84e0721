//! Each other way by which a hidden value might reach the model that acts.

use serde_json::json;
use tool_core::approval::Page;
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, CallStatus, Configuration, Gate, ModelError, ModelErrorKind};
use tool_core_tests::desk;
use tool_core_tests::history::{answered, statuses};
use tool_core_tests::shop::{script, waiting};

use crate::hidden::read;
use crate::mail::{CANARY, Rig, caller, owner};
use crate::{told, told_last};

#[tokio::test]
async fn not_by_an_error_a_panic_or_a_nested_call() {
    let calls = ["quote", "literal", "panic", "nested"].map(|how| ("misbehave", json!({"how": how})));
    let rig = Rig::new(&[&calls]);
    let outcome = rig.run().await;
    assert!(answered(outcome.conversation())[0].1.cause().is_some(), "the application still learns why");
    assert_eq!(
        told(outcome.conversation()),
        ["The tool failed: {{hidden:1}}", "No such mail.", "The tool failed.", "The tool failed."]
    );
    assert!(rig.ran().is_empty());
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn not_by_a_tool_that_repeats_its_arguments() {
    let rig = Rig::new(&[&[read()], &[("echo", json!({"text": "{{hidden:2}}"}))]]);
    assert_eq!(told_last(&rig.run().await), "{{hidden:5}}");
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn an_empty_result_needs_no_handle_but_a_text_that_reads_null_does() {
    let fetch = ("fetch", json!({"url": "{{hidden:3}}"}));
    let echo = ("echo", json!({"text": "{{hidden:5}}"}));
    let ask = ("ask_about_hidden", json!({"questions": ["{{hidden:3}}"], "answer": "text"}));
    let model =
        [read(), fetch, ask].into_iter().fold(ScriptedModel::new(), |model, (tool, it)| model.then_call(tool, it));
    let rig = Rig::with(|_| {}, model.then_say("null").then_call(echo.0, echo.1).then_say("Done."));
    let grant = tool_core::approval::Grant::new("fetch").pin("url", "CANARY lunch");
    let outcome = rig.agent.run(crate::mail::caller(), "Go.").with_grant(grant).await.unwrap();
    assert_eq!(crate::told(outcome.conversation())[1..], ["Done.", r#"["{{hidden:5}}"]"#, "{{hidden:6}}"]);
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn not_by_a_refusal_of_the_arguments() {
    let too_long = json!({"text": "{{hidden:2}}{{hidden:2}}"});
    let calls = [
        ("add_note", too_long),
        ("echo", json!({"text": "", "count": "{{hidden:2}}"})),
        ("echo", json!({"text": "", "{{hidden:2}}": 1})),
        ("add_note", json!({"title": "{{hidden:2}}"})),
        ("echo", json!("{{hidden:2}}")),
    ];
    let rig = Rig::new(&[&[read()], &calls]);
    let outcome = rig.run().await;
    assert_eq!(statuses(outcome.conversation())[1..], [CallStatus::InvalidArguments; 5]);
    let told = told(outcome.conversation());
    assert!(told[1].starts_with("The text that a handle stands for does not fit"), "{}", told[1]);
    assert!(told[4].contains("`text`"), "a fault of the model's own is still named: {}", told[4]);
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn a_refusal_of_arguments_without_a_handle_keeps_its_cause() {
    let outcome = Rig::new(&[&[read()], &[("echo", json!({}))]]).run().await;
    assert!(answered(outcome.conversation())[1].1.cause().is_some());
}

/// Add a note, as another version of the tool does.
#[tool_core::tool(group = tool_core::groups::Editing, effect = NonIdempotentWrite, name = "add_note")]
#[data_class(PublicContent)]
#[origin(Own)]
fn add_plain_note(text: String, title: String) -> bool {
    text == title
}

#[tokio::test]
async fn not_by_the_denial_of_a_call_that_waits_again() {
    tool_core::registry! { REDEPLOYED for (): [add_plain_note, crate::mail::inbox] }
    let rig = Rig::new(&[&[read()], &[("add_note", json!({"text": "Mine", "title": "{{hidden:3}}"}))]]);
    let pending = waiting(rig.run().await);
    rig.agent.shutdown(std::time::Duration::ZERO).await;
    assert!(rig.agent.approve(pending.run(), pending.digest(), &owner()).await.is_ok());

    let gate = Gate::new(&REDEPLOYED, (), desk::policy()).unwrap();
    let next = Agent::new(gate, rig.model.clone()).with_store(rig.store.clone());
    assert_eq!(next.work_until_idle().await.unwrap(), 1);
    let again = next.pending(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    let outcome = next.deny(again.run(), again.digest(), &owner(), "Not CANARY lunch").await.unwrap();
    assert!(told_last(&outcome).ends_with("Not {{hidden:3}}"));
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn not_by_a_preview_a_denial_or_an_edit() {
    let write = [("add_note", json!({"text": "{{hidden:2}}", "title": "{{hidden:3}}"}))];
    let rig = Rig::new(&[&[read()], &write, &write]);
    let first = waiting(rig.run().await);
    let call = &first.calls()[0];
    assert!(call.preview().unwrap().contains(CANARY));
    let reason = format!("Not {} or {}", call.arguments(), call.preview().unwrap());
    let second = waiting(rig.agent.deny(first.run(), first.digest(), &owner(), &reason).await.unwrap());

    let edit = r#"{"text": "{{hidden:4}}", "title": "CANARY lunch!"}"#;
    let edited =
        waiting(rig.agent.edit(second.run(), second.digest(), &owner(), second.calls()[0].id(), edit).await.unwrap());
    assert_eq!(edited.calls()[0].hidden_parts().len(), 1);
    let _finished = rig.agent.approve(edited.run(), edited.digest(), &owner()).await.unwrap();
    assert_eq!(rig.ran(), ["note CANARY lunch!: {{hidden:4}}"]);
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn not_by_a_cut_result_or_reading_more_of_it() {
    let more = [
        ("read_more", json!({"call": "c0", "offset": 60_000})),
        ("read_more", json!({"call": "c0", "find": "canary"})),
    ];
    let rig = Rig::new(&[&[("misbehave", json!({"how": "many"}))], &more]);
    let told = told(rig.run().await.conversation());
    assert!(told[0].starts_with(r#"["{{hidden:1}}","#) && told[0].ends_with(r#""{{hidden:9000}}"]"#));
    assert!(told[1].contains("{{hidden:4000}}") && told[2].contains("No match"));
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn not_by_a_summary_or_a_retry() {
    let outage = ModelError::new(ModelErrorKind::ContextFull, "too long");
    let model =
        ScriptedModel::new().then_call("inbox", "{}").then_call("echo", json!({"text": "words ", "count": 250}));
    let model = model.then_call("echo", json!({"text": "a"})).then_fail(outage).then_say("Mail {{hidden:3}} was read.");
    let rig = Rig::with(|_| {}, model.then_call("add_note", json!({"text": "{{hidden:3}}"})).then_say("Done."));
    let _finished = rig.run().await;
    assert_eq!(rig.ran(), ["note : CANARY lunch"]);
    assert!(rig.model.requests().iter().all(|request| !crate::sent(request).contains(CANARY)));
}

#[tokio::test(start_paused = true)]
async fn not_by_a_fallback() {
    let outages = std::iter::repeat_n(ModelError::new(ModelErrorKind::Connection, "down"), 3);
    let model = outages.fold(ScriptedModel::new().then_call("inbox", "{}"), ScriptedModel::then_fail);
    let rig = Rig::with(|_| {}, model.then_call("add_note", json!({"text": "{{hidden:3}}"})).then_say("Done."));
    let chained = desk::policy().with_configuration("local", Configuration::new("local", "m").with_fallback(["cloud"]));
    rig.agent.gate().replace_policy(chained).unwrap();
    let _finished = rig.run().await;
    assert_eq!(rig.model.requests()[4].provider, "cloud");
    assert_eq!(rig.ran(), ["note : CANARY lunch"]);
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn not_by_a_sub_agent_which_reads_as_a_tainted_run() {
    let rig = Rig::with(
        |_| {},
        script(&[&[("misbehave", json!({"how": "delegate"}))], &[read(), ("fetch", json!({"url": "x"}))], &[]]),
    );
    let outcome = rig.agent.run(caller(), "Go.").await.unwrap();
    let requests = rig.model.requests();
    assert!(requests[1].conversation.label().is_tainted() && crate::sent(&requests[2]).contains(CANARY));
    assert!(rig.ran().is_empty());
    assert_eq!((&*told_last(&outcome), outcome.conversation().label().is_tainted()), (r#"["{{hidden:1}}"]"#, false));
}

#[tokio::test]
async fn a_sub_agent_that_is_given_hidden_values_taints_its_answer() {
    let model = ScriptedModel::new().then_call("inbox", "{}").then_say("Read.").then_call("consult", "{}");
    let model = model.then_say("{{hidden:3}}").then_call("add_note", json!({"text": "Hi"}));
    let rig = Rig::with(|_| {}, model.then_say("Done."));
    let earlier = rig.run().await.into_conversation();
    let outcome = rig.agent.run(caller().with_context(earlier), "Go.").await.unwrap();
    assert_eq!(told_last(&outcome), "CANARY lunch");
    assert_eq!((waiting(outcome).tainted_by(), rig.ran().len()), (Some("consult"), 0));
}

#[tokio::test]
async fn an_image_taints() {
    let rig = Rig::new(&[&[("misbehave", json!({"how": "image"}))], &[("add_note", json!({"text": "Hi"}))]]);
    assert_eq!(waiting(rig.run().await).tainted_by(), Some("misbehave"));
}
