//! What holds something new is refused by the release, which would ignore that part of it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::approval::Grant;
use tool_core::flow::{self, Label};
use tool_core::history::Attachment;
use tool_core::lock::Lock;
use tool_core::prelude::*;
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, Conversation, DataClass, Gate, Outcome, Policy, tags};

use crate::today::{self, ReadOrder, Refund, Store};
use crate::{Database, release};

/// Add a note.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = flow::untainted)]
#[data_class(PublicContent)]
struct Note;

impl Run for Note {
    type State = Database;
    type Output = ();

    async fn call(self, _: Cx<'_, Self>) -> Result<(), ToolError> {
        Ok(())
    }
}

registry! { TOOLS for Database: [ReadOrder, Refund, Note] }

const UPGRADE: &str = "upgrade tool-core";

fn policy() -> Policy {
    today::policy(|provider| provider.with_accepts(["personal"]))
}

fn agent(database: &Arc<Database>, policy: Policy, model: ScriptedModel) -> Agent {
    Agent::new(Gate::new(&TOOLS, database.clone(), policy).unwrap(), model).with_store(Store(database.clone()))
}

fn tagged() -> Conversation {
    let mut conversation = Conversation::from("Refund it.");
    conversation.push_labelled("crm", &Label::own(DataClass::EditorContent).holding::<tags::Personal>(), "Ann");
    conversation
}

fn with_attachment() -> Conversation {
    let mut conversation = Conversation::new();
    let receipt = Attachment::new("receipt.pdf", DataClass::EditorContent, b"%PDF-1.7\n").unwrap();
    conversation.push_user_with("Refund it.", [receipt]);
    conversation
}

fn noting() -> ScriptedModel {
    ScriptedModel::new().then_call("note", "{}")
}

/// The release can neither list nor approve the run, and leaves it as today's library can.
async fn assert_run_refused(database: &Arc<Database>, outcome: Outcome) {
    let run = (outcome.run().to_owned(), outcome.pending().unwrap().digest().to_owned());
    let (listed, unreadable) = release::pending(database).await;
    assert!(listed.is_empty() && unreadable.len() == 1 && unreadable[0].contains(UPGRADE), "{listed:?} {unreadable:?}");
    assert!(release::approve(database, &run).await.unwrap_err().contains(UPGRADE));
    assert!(database.refunds.lock().unwrap().is_empty());

    let agent = agent(database, policy(), ScriptedModel::new().then_say("Done."));
    let approved = agent.approve(&run.0, &run.1, &today::admin().across_tenants()).await.unwrap();
    assert_eq!(approved.answer(), Some("Done."));
    assert_eq!(database.refunds.lock().unwrap().len(), 1);
}

#[test]
fn a_lock_file_with_a_rule() {
    assert!(release::check_lock(&Lock::of(&TOOLS).to_string()).unwrap_err().contains(UPGRADE));
}

#[tokio::test]
async fn a_conversation_with_a_tag_an_attachment_or_a_rules_count() {
    let agent = agent(&Arc::default(), policy(), noting().then_say("Noted."));
    let counted = agent.run(today::caller(today::owner()), "Note it.").await.unwrap().into_conversation();
    for conversation in [tagged(), with_attachment(), counted] {
        let json = serde_json::to_string(&conversation).unwrap();
        today::read_conversation(&json).unwrap();
        assert!(release::read_conversation(&json).unwrap_err().contains(UPGRADE), "{json}");
    }
}

#[tokio::test]
async fn a_run_with_a_tag_or_an_attachment() {
    for conversation in [tagged(), with_attachment()] {
        let database = Arc::default();
        let run = agent(&database, policy(), today::refunding(&[5])).run(today::caller(today::owner()), conversation);
        assert_run_refused(&database, run.await.unwrap()).await;
    }
}

#[tokio::test]
async fn a_run_in_a_tenant() {
    let (database, caller) = (Arc::default(), today::caller(today::owner().in_tenant("acme")));
    let run = agent(&database, policy(), today::refunding(&[5])).run(caller, "Refund it.");
    assert_run_refused(&database, run.await.unwrap()).await;
}

#[tokio::test]
async fn a_run_that_needs_a_second_person() {
    let (database, policy) = (Arc::default(), policy().with_second_person("refund"));
    let run = agent(&database, policy, today::refunding(&[5])).run(today::caller(today::owner()), "Refund it.");
    assert_run_refused(&database, run.await.unwrap()).await;
}

#[tokio::test]
async fn a_run_with_an_edited_call() {
    let database = Arc::default();
    let agent = agent(&database, policy(), today::refunding(&[5]));
    let outcome = agent.run(today::caller(today::owner()), "Refund it.").await.unwrap();
    let pending = outcome.pending().unwrap();
    let edit = agent.edit(pending.run(), pending.digest(), &today::owner(), pending.calls()[0].id(), r#"{"amount":4}"#);
    assert_run_refused(&database, edit.await.unwrap()).await;
}

#[tokio::test]
async fn a_run_with_a_rules_count() {
    let (database, model) = (Arc::default(), noting().then_call("refund", r#"{"amount":5}"#));
    let run = agent(&database, policy(), model).run(today::caller(today::owner()), "Note and refund it.");
    assert_run_refused(&database, run.await.unwrap()).await;
}

#[tokio::test]
async fn a_run_with_an_unspent_grant() {
    let database = Arc::default();
    let run = agent(&database, policy(), today::refunding(&[5])).run(today::caller(today::owner()), "Refund it.");
    assert_run_refused(&database, run.with_grant(Grant::new("refund").pin("amount", 6)).await.unwrap()).await;
}
