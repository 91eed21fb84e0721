//! A support desk with a tool for each part of a label and each way to a release. Its bodies note down when they run.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use tool_core::prelude::*;
use tool_core::store::{AuditQuery, MemoryStore, Store};
use tool_core::tags::{Personal, Tag};
use tool_core::testing::ScriptedModel;
use tool_core::{
    Actor, Agent, AuditKind, Caller, Configuration, Gate, Limits, Outcome, PendingRun, Policy, Progress, Reply, Resume,
    RunBuilder, ToolCall, TrustZone, flow, tool,
};

use crate::desk::{self, Journal};

#[derive(Tag)]
pub struct EuOnly;

#[derive(Debug)]
pub struct ApiToken(pub String);

#[derive(Default)]
pub struct Shop {
    pub journal: Journal,
    /// The cents refunded so far.
    pub refunded: AtomicU32,
}

/// Read an order.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Own)]
pub fn read_order() -> &'static str {
    "order-marker"
}

/// Read a ticket.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub fn read_ticket(#[serde(default)] fails: bool, #[cx] cx: Cx<'_>) -> Result<&'static str, ToolError> {
    cx.progress(Progress::new(1).with_message("ticket-marker"));
    if fails { Err(ToolError::for_model("ticket-marker")) } else { Ok("ticket-marker") }
}

/// Read a customer.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
#[holds(Personal)]
pub fn read_customer() -> &'static str {
    "customer-marker"
}

/// Read a key.
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
pub fn read_key() -> &'static str {
    "key-marker"
}

/// Fetch a URL.
#[tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn fetch(#[state] shop: &Shop, url: String) {
    shop.journal.note(format!("fetch {url}"));
}

fn normal() -> f64 {
    3.0
}

/// Send a mail.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalEu, accepts(Personal))]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn mail(
    #[state] shop: &Shop,
    to: String,
    #[tool(open)]
    #[serde(default)]
    body: String,
    cc: Option<String>,
    #[serde(default = "normal")] priority: f64,
) -> Result<(), ToolError> {
    shop.journal.note(format!("mail {to} {body} {cc:?} {priority}"));
    if body == "doubt" { Err(ToolError::outcome_unknown("no answer")) } else { Ok(()) }
}

/// Refund an order.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds")]
#[tool(unattended_if = is_small, needs_approval = is_suspect, preview = describe)]
#[data_class(PublicContent)]
#[origin(Own)]
pub async fn refund(#[state] shop: &Shop, #[schemars(range(max = 10_000))] cents: u32) -> Result<(), ToolError> {
    shop.journal.note(format!("refund {cents}"));
    shop.refunded.fetch_add(cents, Ordering::Relaxed);
    match cents {
        DOUBTFUL => Err(ToolError::outcome_unknown("no answer")),
        HANGING => std::future::pending().await,
        _ => Ok(()),
    }
}

/// Refunds of these amounts misbehave.
pub const DOUBTFUL: u32 = 7;
pub const HANGING: u32 = 8;
pub const RULE_PANICS: u32 = 13;
pub const RULE_HANGS: u32 = 14;
pub const SUSPECT: u32 = 66;

/// Up to 100 cents in all.
async fn is_small(call: &refund, review: Review<'_, refund>) -> bool {
    match call.cents {
        RULE_PANICS => panic!("the rule is broken"),
        RULE_HANGS => std::future::pending().await,
        cents => review.state().refunded.load(Ordering::Relaxed) + cents <= 100,
    }
}

fn is_suspect(call: &refund, _: Review<'_, refund>) -> bool {
    call.cents == SUSPECT
}

fn describe(call: &refund, _: Review<'_, refund>) -> String {
    format!("Refund {} cents.", call.cents)
}

/// Pay a supplier.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, second_person)]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn pay(#[state] shop: &Shop, cents: u32) -> Result<(), ToolError> {
    shop.journal.note(format!("pay {cents}"));
    if cents == DOUBTFUL { Err(ToolError::outcome_unknown("no answer")) } else { Ok(()) }
}

/// Write on the public board.
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = flow::only_public, even_if_tainted)]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn post(#[state] shop: &Shop) {
    shop.journal.note("post");
}

/// Charge the user's own card.
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn charge(#[state] shop: &Shop, #[context] token: &ApiToken) {
    shop.journal.note(format!("charge {}", token.0));
}

/// Look the user up.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn look_up(#[state] shop: &Shop, #[context] token: &ApiToken, #[cx] cx: Cx<'_>) {
    shop.journal.note(format!("look up {} in {:?}", token.0, cx.actor().tenant()));
}

/// Call another tool.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Own)]
pub async fn relay(#[cx] cx: Cx<'_>, to: String) -> Result<(), ToolError> {
    match to.as_str() {
        "read_order" => cx.call(read_order {}).await.map(drop),
        "read_ticket" => cx.call(read_ticket { fails: false }).await.map(drop),
        "read_customer" => cx.call(read_customer {}).await.map(drop),
        "look_up" => cx.call(look_up {}).await,
        "refund" => cx.call(refund { cents: 1 }).await,
        _ => cx.call(fetch { url: to }).await,
    }
}

/// Fetch a URL for a tool that knows a secret.
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
pub async fn relay_secret(#[cx] cx: Cx<'_>) -> Result<(), ToolError> {
    cx.call(fetch { url: "key-marker".into() }).await
}

/// Ask another configuration, and perhaps fetch its answer.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
pub async fn ask(#[cx] cx: Cx<'_>, of: String, #[serde(default)] then_fetch: bool) -> Result<String, ToolError> {
    let answer = cx.agent(&of, "Help.").await?;
    if then_fetch {
        cx.call(fetch { url: answer.clone() }).await?;
    }
    Ok(answer)
}

/// Send out what another tool's sub-agent says.
#[tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(PublicContent)]
#[origin(Own)]
pub async fn publish(#[state] shop: &Shop, #[cx] cx: Cx<'_>, nested: bool) -> Result<(), ToolError> {
    let answer = match nested {
        true => cx.call(ask { of: "local".into(), then_fetch: false }).await?,
        false => cx.agent("local", "Help.").await?,
    };
    shop.journal.note(format!("publish {answer}"));
    Ok(())
}

/// Read a salary.
#[tool(group = groups::Content, effect = ReadOnly, approval, permission = "refunds")]
#[data_class(PublicContent)]
pub fn salary(of: String) -> String {
    of
}

/// Have the local configuration do some work.
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = flow::untainted)]
#[data_class(PublicContent)]
#[origin(Own)]
pub async fn delegate(#[cx] cx: Cx<'_>) -> Result<String, ToolError> {
    cx.agent("local", "Work.").await
}

/// The same, and it gives up before any tool below it does.
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = flow::untainted, timeout = "5s")]
#[data_class(PublicContent)]
#[origin(Own)]
pub async fn delegate_briefly(#[cx] cx: Cx<'_>) -> Result<String, ToolError> {
    cx.agent("local", "Work.").await
}

registry! { pub TOOLS for Shop: [
    read_order, read_ticket, read_customer, read_key, fetch, mail, refund, pay, post, charge, look_up,
    relay, relay_secret, ask, publish, salary, delegate, delegate_briefly,
] }

/// `local` accepts personal data. `bare` is local too and accepts no tag, and `cloud` is outside.
pub fn policy() -> Policy {
    desk::policy()
        .with_provider("local", desk::provider(TrustZone::Local).with_accepts(["personal"]))
        .with_provider("bare", desk::provider(TrustZone::Local))
        .with_configuration("bare", Configuration::new("bare", "m"))
}

pub fn owner() -> Actor {
    Actor::user("u1").in_tenant("acme").with_permission("refunds")
}

pub fn reviewer(id: &str) -> Actor {
    Actor::user(id).in_tenant("acme").with_permission("refunds").with_permission(Actor::APPROVER)
}

pub fn caller() -> Caller {
    Caller::new(owner()).with_configuration("local")
}

/// A reply with these calls, whose ids are `c0`, `c1` and so on.
pub fn reply(calls: &[(&str, Value)]) -> Reply {
    let text = if calls.is_empty() { "Done." } else { "" };
    let calls = calls.iter().enumerate().map(|(n, (name, it))| ToolCall::new(format!("c{n}"), *name, it.to_string()));
    calls.fold(Reply::new(text), Reply::with_call)
}

/// A scripted model that makes these calls, a reply for each list, and then says "Done." a few times.
pub fn script(replies: &[&[(&str, Value)]]) -> ScriptedModel {
    let model = replies.iter().fold(ScriptedModel::new(), |model, calls| model.then(reply(calls)));
    (0..4).fold(model, |model, _| model.then_say("Done."))
}

pub struct Rig {
    pub agent: Agent,
    pub model: ScriptedModel,
    pub store: MemoryStore,
    pub shop: Arc<Shop>,
}

impl Rig {
    pub fn new(replies: &[&[(&str, Value)]]) -> Self {
        Self::with(policy(), |_| {}, script(replies))
    }

    pub fn with(policy: Policy, adjust: impl FnOnce(&mut Limits), model: ScriptedModel) -> Self {
        let (shop, store, mut limits) = (Arc::new(Shop::default()), MemoryStore::new(), Limits::default());
        adjust(&mut limits);
        let gate = Gate::new(&TOOLS, shop.clone(), policy).unwrap().with_limits(limits);
        Self { agent: Agent::new(gate, model.clone()).with_store(store.clone()), model, store, shop }
    }

    pub fn run(&self) -> RunBuilder {
        self.agent.run(caller(), "Go.")
    }

    pub async fn suspend(&self) -> PendingRun {
        waiting(self.run().await.unwrap())
    }

    pub fn approve(&self, pending: &PendingRun, by: &Actor) -> Resume {
        self.agent.approve(pending.run(), pending.digest(), by)
    }

    pub fn ran(&self) -> Vec<String> {
        self.shop.journal.entries()
    }

    /// The audit records of these kinds, each as `kind tool actor detail`.
    pub async fn trail(&self, kinds: &[AuditKind]) -> Vec<String> {
        let records = self.store.audit(&AuditQuery::default()).await.unwrap().into_iter().map(|(_, it)| it);
        let words = records
            .filter(|it| kinds.contains(&it.kind))
            .map(|it| [Some(it.kind.to_string()), it.tool, it.actor, it.detail]);
        words.map(|words| words.into_iter().flatten().collect::<Vec<_>>().join(" ")).collect()
    }
}

pub fn waiting(outcome: Outcome) -> PendingRun {
    outcome.pending().unwrap_or_else(|| panic!("the run is {}", outcome.status())).clone()
}
