//! What each release stored still opens, and each of its runs can be brought to an end.
//!
//! The fixtures hold the fingerprints of these tools, so their names, descriptions and parameters must not change.
//! Each run's owner is named after the state that the run was left in.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::approval::Page;
use tool_core::lock::Lock;
use tool_core::prelude::*;
use tool_core::store::{AuditQuery, Phase, RunQuery, Store as _};
use tool_core::thread::StepKind;
use tool_core::{
    Actor, Adapter, Agent, AuditKind, Caller, Configuration, Conversation, DataClass, Finding, Gate, Message, Model,
    ModelError, ModelRequest, Outcome, Policy, Provider, Reply, RunStatus, ToolCall, TrustZone, flow, tool,
};

use crate::place::{Place, Store};

on_both!(every_run_of_b0e15ac_is_finished, every_run_of_f1a45a3_is_finished);

/// Who has been paid since the fixture was opened.
#[derive(Clone, Default)]
struct Ledger(Arc<Mutex<Vec<String>>>);

impl Ledger {
    async fn pay(&self, to: &str) -> Result<&'static str, ToolError> {
        self.0.lock().unwrap().push(to.to_owned());
        Ok("paid")
    }
}

/// Read the balance.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadBalance {}

impl Run for ReadBalance {
    type State = Ledger;
    type Output = &'static str;

    async fn call(self, _: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        Ok("a-tidy-sum")
    }
}

/// Pay an invoice.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
struct Pay {
    /// Who is paid.
    to: String,
}

impl Run for Pay {
    type State = Ledger;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        cx.state().pay(&self.to).await
    }
}

/// Give a tip.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = flow::untainted)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn tip(#[state] ledger: &Ledger, to: String) -> Result<&'static str, ToolError> {
    ledger.pay(&to).await
}

/// Have an assistant give a tip.
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = flow::untainted)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn delegate(#[cx] cx: Cx<'_>, to: String) -> Result<String, ToolError> {
    cx.agent("accounts", format!("tip:{to}")).await
}

registry! { TOOLS for Ledger: [ReadBalance, Pay, tip, delegate] }

/// A scripted model that follows its prompt. `read_balance | pay:ann pay:bob` is one reply with a read, and then one
/// with two payments. After the last it says "Done."
struct Clerk;

impl Model for Clerk {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let messages = request.conversation().messages();
        let Some(Message::User(prompt)) = messages.first() else { panic!("a conversation begins with its prompt") };
        let round = messages.iter().filter(|message| matches!(message, Message::Model(_))).count();
        let Some(calls) = prompt.text().split('|').nth(round) else { return Ok(Reply::new("Done.")) };
        let call = |word: &str| match word.split_once(':') {
            Some((tool, to)) => ToolCall::new(to, tool, format!(r#"{{"to":"{to}"}}"#)),
            None => ToolCall::new(word, word, "{}"),
        };
        Ok(calls.split_whitespace().map(call).fold(Reply::new(""), Reply::with_call))
    }
}

fn policy() -> Policy {
    let provider = Provider::new(Adapter::Ollama, "http://localhost:11434").with_trust_zone(TrustZone::Local);
    Policy::new()
        .with_provider("scripted", provider)
        .with_configuration("accounts", Configuration::new("scripted", "clerk"))
}

fn fixture(release: &str, name: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/{release}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Puts a release's tables and rows in `place`, without opening them.
pub async fn install(place: &Place, release: &str) {
    place.execute(&fixture(release, if place.is_postgres() { "postgres.sql" } else { "sqlite.sql" })).await;
}

fn operator() -> Actor {
    Actor::admin("operator").across_tenants()
}

/// Today's library on a release's store.
pub struct Upgraded {
    agent: Agent,
    store: Store,
    ledger: Ledger,
}

impl Upgraded {
    pub async fn open(address: &str) -> Self {
        let (store, ledger) = (Store::open(address).await.unwrap(), Ledger::default());
        let agent = store.attach(Agent::new(Gate::new(&TOOLS, ledger.clone(), policy()).unwrap(), Clerk));
        Self { agent, store, ledger }
    }

    /// Who has been paid since this was last asked.
    fn paid(&self) -> Vec<String> {
        std::mem::take(&mut self.ledger.0.lock().unwrap())
    }

    /// The owners of the waiting runs on `page`.
    async fn waiting(&self, viewer: &Actor, page: Page) -> Vec<String> {
        let listing = self.agent.pending(viewer, &page).await.unwrap();
        assert!(listing.unreadable.is_empty(), "{:?}", listing.unreadable);
        listing.runs.iter().map(|run| run.owner().unwrap().to_owned()).collect()
    }

    pub async fn approve(&self, owner: &str) -> Outcome {
        let listed = self.agent.pending(&operator(), &Page::new()).await.unwrap().runs;
        let run = listed.iter().find(|run| run.owner() == Some(owner)).unwrap();
        self.agent.approve(run.run(), run.digest(), &operator()).await.unwrap()
    }

    /// Settles the owner's unsettled run that has unknown writes of these tools.
    async fn settle(&self, owner: &str, unknown: &[&str]) {
        let listed = self.agent.unsettled(&operator(), &Page::new()).await.unwrap().runs;
        let mut owned = listed.iter().filter(|run| run.owner() == Some(owner));
        let run = owned.find(|run| run.unknown_writes().iter().map(|write| write.tool()).eq(unknown.iter().copied()));
        let run = run.unwrap_or_else(|| panic!("{owner} has no run with {unknown:?}: {listed:?}"));
        let _outcome = self.agent.settle(run.run(), run.digest(), &operator(), Finding::Applied).await.unwrap();
    }

    /// What was said in the thread that `reader` has under a run's id.
    async fn transcript(&self, reader: Actor, run: &str) -> Vec<String> {
        let view = self.agent.thread(Caller::new(reader), run).read().await.unwrap();
        let said = view.steps().iter().filter_map(|step| match &step.kind {
            StepKind::Message { text, .. } | StepKind::Reply { text, .. } => Some(text.clone()),
            StepKind::Result { result, .. } => Some(result.text().to_owned()),
            _ => None,
        });
        said.filter(|text| !text.is_empty()).collect()
    }

    async fn read_and_continue_the_transcripts(&self) {
        const SAID: [&str; 3] = ["read_balance", "a-tidy-sum", "Done."];
        let (owner, run) = (Actor::user("transcript"), self.ended_run_of(Some("transcript")).await);
        let listed = self.agent.threads(&owner, &Page::new()).await.unwrap();
        assert_eq!(Vec::from_iter(listed.threads.iter().map(|thread| &*thread.name)), [&run]);
        assert_eq!(self.transcript(owner.clone(), &run).await, SAID);
        assert_eq!(self.transcript(operator(), &run).await, [""; 0], "only its owner reads a thread");

        let thread = self.agent.thread(Caller::new(owner.clone()), &run);
        assert_eq!(thread.read().await.unwrap().label().class(), DataClass::EditorContent);
        assert_eq!(thread.send("Thanks.").await.unwrap().status(), RunStatus::Finished);
        assert_eq!(self.transcript(owner.clone(), &run).await[3..], ["Thanks.", "Done."]);
        thread.delete().await.unwrap();
        assert_eq!(self.transcript(owner, &run).await, [""; 0], "a deleted transcript does not come back");

        let ownerless = self.ended_run_of(None).await;
        assert_eq!(self.transcript(Actor::admin("root"), &ownerless).await, SAID);
        for stranger in [Actor::user("root"), Actor::admin("root").in_tenant("acme")] {
            assert_eq!(self.transcript(stranger, &ownerless).await, [""; 0]);
        }

        let dropped = self.ended_run_of(Some("ended")).await;
        assert_eq!(self.transcript(Actor::user("ended"), &dropped).await, [""; 0]);
    }

    async fn ended_run_of(&self, owner: Option<&str>) -> String {
        let ended = self.store.list(&RunQuery::new(Phase::Ended)).await.unwrap();
        ended.into_iter().find(|run| run.row.owner.as_deref() == owner).unwrap().row.id
    }

    /// The kinds of run that every release could write.
    async fn finish_the_basic_runs(&self) {
        assert_eq!(self.agent.work_until_idle().await.unwrap(), 0, "what an older release left stays for a person");
        assert!(self.waiting(&operator(), Page::new().with_tool("pay")).await.contains(&"suspended".to_owned()));
        assert!(self.waiting(&operator(), Page::new().with_tool("tip")).await.is_empty());
        assert_eq!(self.waiting(&Actor::user("suspended"), Page::new()).await, ["suspended"]);

        assert_eq!(self.approve("suspended").await.answer(), Some("Done."));
        assert_eq!(self.paid(), ["ann", "bob"]);

        self.settle("started", &["pay"]).await;
        assert_eq!(self.paid(), ["second"], "the write that had begun is not repeated, and the other one runs");

        self.settle("unsettled", &["pay"]).await;
        assert!(self.paid().is_empty());

        let kept = self.approve("keeps-transcript").await;
        assert_eq!((kept.status(), self.paid()), (RunStatus::Finished, vec!["kept".to_owned()]));
        assert_eq!(
            self.transcript(Actor::user("keeps-transcript"), kept.run()).await,
            ["read_balance | pay:kept", "a-tidy-sum", "paid", "Done."]
        );

        self.read_and_continue_the_transcripts().await;
    }

    async fn assert_all_have_ended(&self) {
        for phase in [Phase::Suspended, Phase::Running, Phase::Unsettled] {
            assert_eq!(self.store.list(&RunQuery::new(phase)).await.unwrap(), []);
        }
    }
}

async fn every_run_of_b0e15ac_is_finished(place: Place) {
    install(&place, "b0e15ac").await;
    let today = Upgraded::open(&place.address).await;
    today.finish_the_basic_runs().await;
    today.assert_all_have_ended().await;
}

async fn every_run_of_f1a45a3_is_finished(place: Place) {
    install(&place, "f1a45a3").await;
    let today = Upgraded::open(&place.address).await;
    today.finish_the_basic_runs().await;

    assert_eq!(today.approve("edited").await.status(), RunStatus::Finished);
    assert_eq!(today.paid(), ["right"]);

    // The model goes on to call what the unspent grant covers, and then what the spent one did.
    assert_eq!(today.approve("granted").await.status(), RunStatus::Suspended);
    assert_eq!(today.paid(), ["asked", "unspent"]);
    assert_eq!(today.approve("granted").await.status(), RunStatus::Finished);
    assert_eq!(today.paid(), ["spent"]);

    // The sub-agent's run, and then its parent.
    today.settle("delegated", &["tip"]).await;
    today.settle("delegated", &[]).await;
    // The parent's write is safe to repeat, but its release was not stored. Today its sub-agent only reads.
    assert_eq!(today.approve("delegated").await.status(), RunStatus::Finished);
    assert!(today.paid().is_empty());

    today.settle("unlogged", &[]).await;
    let mut ends = AuditQuery::default();
    (ends.kind, ends.run) = (Some(AuditKind::WriteEnded), Some(today.ended_run_of(Some("unlogged")).await));
    assert_eq!((today.store.audit(&ends).await.unwrap().len(), today.paid().len()), (1, 0));

    let ticket = || Page::new().with_metadata("ticket", "T-7");
    assert_eq!(today.waiting(&Actor::admin("root").in_tenant("acme"), ticket()).await, ["tenanted"]);
    assert!(today.waiting(&Actor::admin("root"), ticket()).await.is_empty());
    assert_eq!(today.approve("tenanted").await.metadata()["ticket"], "T-7");
    assert_eq!(today.paid(), ["acme"]);

    // It was limited to one round, so the model's second payment is never asked about.
    assert_ne!(today.approve("limited").await.status(), RunStatus::Suspended);
    assert_eq!(today.paid(), ["within"]);

    today.assert_all_have_ended().await;
}

#[test]
fn each_releases_conversation_opens_with_its_label() {
    for (release, messages, attachments) in [("b0e15ac", 4, 0), ("f1a45a3", 5, 1)] {
        let conversation: Conversation = serde_json::from_str(&fixture(release, "conversation.json")).unwrap();
        let Message::User(first) = &conversation.messages()[0] else { panic!("the user spoke first") };
        assert_eq!((conversation.messages().len(), first.attachments().len()), (messages, attachments));
        assert_eq!((conversation.system(), conversation.class().get()), (Some("Be brief."), DataClass::SourceCode));
    }
}

#[test]
fn each_releases_lock_file_still_describes_its_tools() {
    registry! { FIRST_TOOLS for Ledger: [ReadBalance, Pay] }
    for (release, today) in [("b0e15ac", Lock::of(&FIRST_TOOLS)), ("f1a45a3", Lock::of(&TOOLS))] {
        let differences = today.differences_from(&fixture(release, "tools.lock").parse().unwrap());
        assert!(differences.is_empty(), "{release}: {differences:?}");
    }
}

#[cfg(feature = "policy-file")]
#[test]
fn a_released_policy_loads() {
    let _policy = tool_core::PolicyFile::parse(fixture("f1a45a3", "policy.toml")).unwrap().policy(&TOOLS).unwrap();
}
