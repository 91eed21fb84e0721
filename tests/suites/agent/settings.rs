//! What an application chooses for one run: a tool, limits and a budget.

use std::time::Duration;

use serde_json::json;
use tool_core::prelude::*;
use tool_core::request::ToolChoice;
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, Failure, Finish, Gate, Reply, RunStatus, Timestamp, Usage};
use tool_core_tests::desk::{self, SECRET, caller, owner};

use crate::{MAIL, READ, Rig, calls};

fn costing(tokens: u64, reply: Reply) -> Reply {
    reply.with_usage(Usage::new(tokens - 1, 1))
}

#[tokio::test]
async fn a_choice_holds_until_it_is_obeyed_and_nothing_else_runs_before() {
    let model = ScriptedModel::new().then_say("No need.").then(calls(&[READ, ("read_secret", "")]));
    let rig = Rig::new(model.then(calls(&[READ])).then_say("Done."));
    let choice = ToolChoice::one("read_page");
    let outcome = rig.agent.run(caller("local"), "Go.").with_tool_choice(choice.clone()).await.unwrap();
    assert_eq!((outcome.answer(), rig.journal.entries()), (Some("Done."), vec!["read 1".to_owned()]));
    let asked = rig.model.requests().into_iter().map(|seen| (seen.tool_choice, seen.tools.contains("read_secret")));
    let forced = || (choice.clone(), false);
    assert_eq!(Vec::from_iter(asked), [forced(), forced(), forced(), (ToolChoice::Auto, true)]);
}

#[tokio::test]
async fn a_model_that_keeps_disobeying_ends_the_run() {
    for (choice, reply) in [(ToolChoice::None, calls(&[READ])), (ToolChoice::Any, Reply::new("No."))] {
        let rig = Rig::new((0..3).fold(ScriptedModel::new(), |model, _| model.then(reply.clone())));
        let outcome = rig.agent.run(caller("local"), "Go.").with_tool_choice(choice).await.unwrap();
        assert_eq!((outcome.status(), rig.journal.entries().len()), (RunStatus::InvalidAnswer, 0));
    }
}

#[tokio::test]
async fn a_choice_never_widens_the_offer_or_releases_a_write() {
    let rig = Rig::new(ScriptedModel::new().then(calls(&[MAIL])));
    let cases =
        [(caller("cloud"), ToolChoice::one("read_secret")), (caller("local").with_tools([""; 0]), ToolChoice::Any)];
    for (caller, choice) in cases {
        let error = rig.agent.run(caller, "Go.").with_tool_choice(choice).await.unwrap_err();
        assert!(matches!(error.failure(), Failure::InvalidSetting(_)), "{error}");
    }
    assert!(rig.model.requests().is_empty());
    let outcome = rig.agent.run(caller("local"), "Go.").with_tool_choice(ToolChoice::one("send_mail")).await.unwrap();
    assert_eq!(outcome.status(), RunStatus::Suspended);
}

#[tokio::test]
async fn a_tool_that_cannot_be_declared_cannot_be_chosen() {
    /// Its pattern does not compile.
    #[tool_core::tool(group = groups::Content, effect = ReadOnly)]
    #[data_class(PublicContent)]
    fn broken(#[schemars(regex(pattern = "("))] text: String) -> String {
        text
    }
    registry! { BROKEN for (): [broken] }
    let model = ScriptedModel::new();
    let agent = Agent::new(Gate::new(&BROKEN, (), desk::policy()).unwrap(), model.clone());
    for choice in [ToolChoice::one("broken"), ToolChoice::Any] {
        let error = agent.run(caller("local"), "Go.").with_tool_choice(choice).await.unwrap_err();
        assert!(matches!(error.failure(), Failure::InvalidSetting(_)), "{error}");
    }
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn an_option_that_is_not_the_runs_to_set_is_refused() {
    let rig = Rig::new(ScriptedModel::new());
    let cases = [
        ("messages", json!([]), "written by the loop"),
        ("Tools", json!([]), "written by the loop"),
        ("web_search_options", json!({}), "outside parties"),
        ("generation_config", json!({"routing_config": {}}), "other models or places"),
        ("store", json!(true), "keep the conversation"),
        ("user", json!("x".repeat(64 << 10)), "64 KiB"),
    ];
    for (key, value, why) in cases {
        let error = rig.agent.run(caller("local"), "Go.").with_option(key, value).await.unwrap_err();
        assert!(matches!(error.failure(), Failure::InvalidSetting(text) if text.contains(why)), "{error}");
    }
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn a_header_is_never_stored() {
    let rig = Rig::new(ScriptedModel::new().then(calls(&[MAIL])));
    let caller = caller("local").with_context(tool_core::request::Headers::new().with("x-team-token", SECRET));
    let suspended = rig.agent.run(caller, "Go.").with_header("x-user-token", SECRET).await.unwrap();
    assert!(!crate::stored_text(&rig.store, suspended.run()).await.contains(SECRET));
}

#[tokio::test]
async fn limits_hold_after_a_resume_and_cannot_lengthen_an_approval() {
    let model = ScriptedModel::new().then(calls(&[MAIL])).then_say("Sent.");
    let rig = Rig::with(desk::policy(), |limits| limits.approval_lifetime = Duration::from_secs(60), model);
    let run = rig.agent.run(caller("local"), "Go.").with_limits(|limits| {
        limits.rounds = 1;
        limits.approval_lifetime = Duration::from_secs(3600);
    });
    let pending = run.await.unwrap().pending().unwrap().clone();
    assert!(pending.expires().unix_millis() <= Timestamp::now().unix_millis() + 60_000);
    let outcome = rig.agent.approve(pending.run(), pending.digest(), &owner()).await.unwrap();
    assert_eq!(outcome.status(), RunStatus::CutShort);
}

#[tokio::test]
async fn no_request_is_sent_once_the_budget_is_used_even_across_a_resume() {
    for (budget, status) in [(200, RunStatus::OverBudget), (201, RunStatus::Finished)] {
        let model = ScriptedModel::new().then(costing(100, calls(&[MAIL]))).then(costing(100, calls(&[READ])));
        let rig = Rig::new(model.then_say("Done."));
        let run = rig.agent.run(caller("local"), "Go.").with_limits(|limits| limits.run_tokens = Some(budget));
        let pending = run.await.unwrap().pending().unwrap().clone();
        let outcome = rig.agent.approve(pending.run(), pending.digest(), &owner()).await.unwrap();
        assert_eq!((outcome.status(), outcome.usage().total_tokens()), (status, 200));
    }
}

#[tokio::test]
async fn a_provider_that_reports_no_usage_still_uses_up_the_budget() {
    let model = (0..9).fold(ScriptedModel::new(), |model, _| model.then(calls(&[READ])));
    let rig = Rig::with(desk::policy(), |limits| limits.run_tokens = Some(250), model);
    let outcome = rig.agent.run(caller("local"), "x".repeat(300)).await.unwrap();
    assert_eq!((outcome.status(), rig.model.requests().len()), (RunStatus::OverBudget, 3));
}

/// Ask a colleague.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn consult(#[cx] cx: Cx<'_, Self>) -> Result<String, ToolError> {
    cx.agent("local", "Help.").await
}

registry! { CONSULTING for (): [consult] }

#[tokio::test]
async fn sub_agents_draw_on_the_runs_budget() {
    let asking = || costing(100, calls(&[("consult", "")]));
    let model = ScriptedModel::new().then(asking()).then(asking()).then_say("Never asked.");
    let agent = Agent::new(Gate::new(&CONSULTING, (), desk::policy()).unwrap(), model.clone());
    let outcome = agent.run(caller("local"), "Go.").with_limits(|limits| limits.run_tokens = Some(150)).await.unwrap();
    assert_eq!((outcome.status(), outcome.usage().total_tokens()), (RunStatus::OverBudget, 200));
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn a_reply_that_was_cut_off_does_not_obey_a_choice() {
    for cut in [calls(&[READ]), Reply::new("Let me")] {
        let model = ScriptedModel::new().then(cut.with_finish(Finish::CutOff)).then(calls(&[READ]));
        let rig = Rig::new(model.then_say("Done."));
        assert!(rig.agent.run(caller("local"), "Go.").with_tool_choice(ToolChoice::Any).await.is_ok());
        let asked = Vec::from_iter(rig.model.requests().into_iter().map(|seen| seen.tool_choice));
        assert_eq!(asked, [ToolChoice::Any, ToolChoice::Any, ToolChoice::Auto]);
    }
}

#[tokio::test]
async fn options_and_metadata_are_taken_up_to_their_limits() {
    for excess in [0, 1] {
        let run = || Rig::new(ScriptedModel::new().then_say("Done.")).agent.run(caller("local"), "Go.");
        for run in [
            run().with_option("user", "x".repeat((64 << 10) - r#"user"""#.len() + excess)),
            run().with_metadata("note", "x".repeat((16 << 10) - "note".len() + excess)),
            (0..32 + excess).fold(run(), |run, key| run.with_metadata(key.to_string(), "")),
        ] {
            assert_eq!(run.await.is_ok(), excess == 0);
        }
    }
}

#[tokio::test]
async fn a_model_of_the_applications_own_gets_the_runs_headers() {
    /// A stand-in that answers with its request's headers.
    struct Mirror;

    impl tool_core::Model for Mirror {
        async fn send(&self, request: tool_core::ModelRequest<'_>) -> Result<Reply, tool_core::ModelError> {
            Ok(Reply::new(json!(request.headers()).to_string()))
        }
    }

    let run = Agent::new(desk::gate(desk::policy()).0, Mirror).run(caller("local"), "Go.").with_header("x-trace", "7");
    assert_eq!(run.await.unwrap().answer(), Some(r#"[["x-trace","7"]]"#));
}
