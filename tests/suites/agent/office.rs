//! An office whose writes end as the test says, with replicas that share one store and can be cut off from it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::approval::{CallState, Page, Receipt};
use tool_core::prelude::*;
use tool_core::store::{AuditQuery, Commit, MemoryStore, Store, StoreError};
use tool_core::testing::ScriptedModel;
use tool_core::thread::{Step, StepKind, Thread};
use tool_core::{Actor, Agent, AuditKind, CallStatus, Gate, Limits, PendingRun, Resume, Timestamp, UnsettledRun};
use tool_core_tests::desk::Journal;
use tool_core_tests::shop::{self, caller, owner, waiting};

pub const SECOND: Duration = Duration::from_secs(1);
pub const RAN: CallState = CallState::Ran { status: CallStatus::Ok };

/// How one try of a write ends.
#[derive(Clone, Copy, Debug)]
pub enum Try {
    Works,
    Fails,
    /// Its service is down, and nothing is sent.
    Unsent,
    Doubtful,
    TakesFiveSeconds,
    Hangs,
}

#[derive(Default)]
pub struct Office {
    journal: Journal,
    /// Past its end every try works.
    tries: Mutex<VecDeque<Try>>,
    keys: Mutex<Vec<String>>,
}

impl Office {
    async fn write(&self, what: String, key: &str) -> Result<(), ToolError> {
        self.keys.lock().unwrap().push(key.to_owned());
        let ending = self.tries.lock().unwrap().pop_front().unwrap_or(Try::Works);
        if !matches!(ending, Try::Unsent) {
            self.journal.note(what);
        }
        match ending {
            Try::Works => {}
            Try::Fails => return Err(ToolError::new("refused")),
            Try::Unsent => return Err(ToolError::not_begun("connection refused")),
            Try::Doubtful => return Err(ToolError::outcome_unknown("no answer")),
            Try::TakesFiveSeconds => tokio::time::sleep(5 * SECOND).await,
            Try::Hangs => std::future::pending().await,
        }
        Ok(())
    }
}

/// Read a file.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(SourceCode)]
#[origin(Own)]
fn read_file(#[serde(default)] path: String) -> String {
    format!("old text of {path}")
}

/// Read an issue.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn read_issue() -> &'static str {
    "issue-marker"
}

/// Read the mail.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[holds(tags::Personal)]
fn read_mail() -> &'static str {
    "mail-marker"
}

/// Read a key.
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
fn read_key() -> &'static str {
    "key-marker"
}

/// Pay a refund.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds")]
#[tool(second_person_if = is_large, needs_approval = is_odd_sum)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn pay(#[state] office: &Office, #[cx] cx: Cx<'_>, #[tool(open)] cents: u32) -> Result<(), ToolError> {
    office.write(format!("pay {cents}"), cx.idempotency_key()).await
}

fn is_large(call: &pay, _: Review<'_, pay>) -> bool {
    call.cents > 10_000
}

fn is_odd_sum(call: &pay, _: Review<'_, pay>) -> bool {
    call.cents == 666
}

/// Pay a refund, in euros from now on.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds", name = "pay")]
#[data_class(PublicContent)]
#[origin(Own)]
async fn pay_euros(#[state] office: &Office, #[cx] cx: Cx<'_>, #[tool(open)] cents: u32) -> Result<(), ToolError> {
    office.write(format!("pay {cents} euros"), cx.idempotency_key()).await
}

/// Save a file.
#[tool(group = groups::Editing, effect = IdempotentWrite, preview = what_it_replaces)]
#[data_class(SourceCode)]
#[origin(Own)]
async fn save(
    #[state] office: &Office,
    #[cx] cx: Cx<'_>,
    #[tool(path)] path: String,
    #[tool(open)] text: String,
) -> Result<(), ToolError> {
    office.write(format!("save {path} {text}"), cx.idempotency_key()).await
}

/// For some paths it tries what a preview may not.
async fn what_it_replaces(call: &save, review: Review<'_, save>) -> Option<String> {
    match call.path.as_str() {
        "writes" => review.call(stage {}).await.ok().map(|()| "staged".to_owned()),
        "pries" => review.call(read_key {}).await.ok().map(str::to_owned),
        path => review.call(read_file { path: path.to_owned() }).await.ok(),
    }
}

/// Comment in public.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = always, even_if_tainted)]
#[tool(sends_to = ExternalGlobal, reviewed_up_to(SourceCode, tags::Personal))]
#[data_class(PublicContent)]
#[origin(Own)]
fn comment(#[state] office: &Office, #[tool(open)] text: String) {
    office.journal.note(format!("comment {text}"));
}

fn always(_: &comment, _: Review<'_, comment>) -> bool {
    true
}

/// Post to one of the team's channels.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalEu, accepts(tags::Personal))]
#[data_class(PublicContent)]
#[origin(Own)]
fn tell(#[state] office: &Office, channel: String, #[tool(open)] text: String) {
    office.journal.note(format!("tell {channel} {text}"));
}

fn what_is_staged(_: &stage, review: Review<'_, stage>) -> String {
    format!("After {} writes.", review.state().journal.entries().len())
}

/// Stage all changes.
#[tool(group = groups::Editing, effect = IdempotentWrite, preview = what_is_staged)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn stage(#[state] office: &Office, #[cx] cx: Cx<'_>) -> Result<(), ToolError> {
    office.write("stage".into(), cx.idempotency_key()).await
}

/// Stage all changes and pay a bounty, or else save a file.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, calls(stage, pay))]
#[data_class(SourceCode)]
#[origin(Own)]
async fn close_issue(#[cx] cx: Cx<'_>, bounty: Option<u32>) -> Result<(), ToolError> {
    let Some(cents) = bounty else { return cx.call(save { path: "a".into(), text: "b".into() }).await };
    cx.call(stage {}).await?;
    // A token payment is not worth failing for.
    cx.call(pay { cents }).await.or_else(|error| if cents == 0 { Ok(()) } else { Err(error) })
}

/// Stage all changes, which from now on must not be done twice.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, name = "stage")]
#[data_class(PublicContent)]
#[origin(Own)]
async fn stage_once(#[state] office: &Office, #[cx] cx: Cx<'_>) -> Result<(), ToolError> {
    office.write("stage".into(), cx.idempotency_key()).await
}

registry! { Unchanged: [read_file, read_issue, read_mail, read_key, save, comment, tell] }
registry! { TOOLS for Office: [..Unchanged, stage, pay, close_issue] }
registry! { REDEPLOYED for Office: [..Unchanged, stage_once, pay_euros] }

pub type Call = (&'static str, Value);

pub fn paying(cents: u32) -> Call {
    ("pay", json!({"cents": cents}))
}

pub fn saving(path: &str) -> Call {
    ("save", json!({"path": path, "text": "new"}))
}

pub fn plain(tool: &'static str) -> Call {
    (tool, json!({}))
}

/// A store whose writes fail while it is cut.
#[derive(Clone)]
pub struct Line(MemoryStore, Arc<AtomicBool>);

impl Line {
    pub fn set_cut(&self, is_cut: bool) {
        self.1.store(is_cut, Ordering::Relaxed);
    }

    fn check(&self) -> Result<(), StoreError> {
        if self.1.load(Ordering::Relaxed) { Err(StoreError::new("no route to the store")) } else { Ok(()) }
    }
}

impl Store for Line {
    async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
        tokio::task::yield_now().await;
        self.check()?;
        self.0.commit(commit).await
    }

    async fn renew(&self, id: &str, due: Timestamp) -> Result<Option<u64>, StoreError> {
        self.check()?;
        self.0.renew(id, due).await
    }

    tool_core_tests::pass_on!(load, list, count, load_thread, threads, thread_changed, purge, audit, record);
}

/// One process. Those that [`replica`](Self::replica) makes share its store, its office and its scripted model.
pub struct Site {
    pub agent: Agent,
    pub model: ScriptedModel,
    pub store: MemoryStore,
    pub line: Line,
    office: Arc<Office>,
}

impl Site {
    pub fn new(replies: &[&[Call]]) -> Self {
        Self::with(shop::script(replies), |_| {})
    }

    pub fn with(model: ScriptedModel, adjust: impl FnOnce(&mut Limits)) -> Self {
        let (office, mut limits) = (Arc::new(Office::default()), Limits::default());
        adjust(&mut limits);
        let gate = Gate::new(&TOOLS, office.clone(), shop::policy()).unwrap().with_limits(limits);
        Self::on(gate, model, MemoryStore::new(), office)
    }

    fn on(gate: Gate, model: ScriptedModel, store: MemoryStore, office: Arc<Office>) -> Self {
        let line = Line(store.clone(), Arc::default());
        Self { agent: Agent::new(gate.with_store(line.clone()), model.clone()), model, store, line, office }
    }

    pub fn replica(&self) -> Self {
        Self::on(self.agent.gate().clone(), self.model.clone(), self.store.clone(), self.office.clone())
    }

    /// A replica in which `pay` and `stage` have changed.
    pub fn redeployed(&self) -> Self {
        let gate = Gate::new(&REDEPLOYED, self.office.clone(), shop::policy()).unwrap();
        Self::on(gate, self.model.clone(), self.store.clone(), self.office.clone())
    }

    pub fn trying(self, tries: impl IntoIterator<Item = Try>) -> Self {
        self.office.tries.lock().unwrap().extend(tries);
        self
    }

    pub fn thread(&self) -> Thread {
        self.agent.thread(caller(), "T-7")
    }

    pub async fn suspend(&self) -> PendingRun {
        waiting(self.agent.run(caller(), "Go.").await.unwrap())
    }

    pub async fn suspend_in_thread(&self) -> PendingRun {
        waiting(self.thread().send("Go.").await.unwrap())
    }

    pub fn approve(&self, pending: &PendingRun) -> Resume {
        self.agent.approve(pending.run(), pending.digest(), &shop::reviewer("ann"))
    }

    /// Approves, and a second later loses its store for good, which to everyone else is a crash.
    pub async fn approve_and_die(&self, pending: &PendingRun) {
        let doomed = self.replica();
        tokio::spawn(doomed.approve(pending).into_future());
        tokio::time::sleep(SECOND).await;
        doomed.line.set_cut(true);
        self.make_due(pending.run()).await;
    }

    /// Stands for the wait until a sign of life has lapsed or a postponement is over, which is on the real clock.
    pub async fn make_due(&self, run: &str) {
        assert!(self.store.renew(run, Timestamp::now().minus(SECOND)).await.unwrap().is_some());
    }

    pub fn ran(&self) -> Vec<String> {
        self.office.journal.entries()
    }

    pub fn keys(&self) -> Vec<String> {
        self.office.keys.lock().unwrap().clone()
    }

    pub async fn receipt(&self, run: &str) -> Receipt {
        self.agent.receipt(run, &owner()).await.unwrap().unwrap()
    }

    pub async fn pending(&self) -> Vec<PendingRun> {
        self.agent.pending(&owner(), &Page::new()).await.unwrap().runs
    }

    pub async fn unsettled(&self) -> Vec<UnsettledRun> {
        self.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs
    }

    pub async fn purge_all(&self) -> u64 {
        self.agent.purge(&Actor::admin("boss").in_tenant("acme"), Timestamp::now().plus(60 * SECOND)).await.unwrap()
    }

    /// The audit records of these kinds, each as `kind tool actor detail`.
    pub async fn trail(&self, kinds: &[AuditKind]) -> Vec<String> {
        let records = self.store.audit(&AuditQuery::default()).await.unwrap().into_iter().map(|(_, it)| it);
        let words = records
            .filter(|it| kinds.contains(&it.kind))
            .map(|it| [Some(it.kind.to_string()), it.tool, it.actor, it.detail]);
        words.map(|words| words.into_iter().flatten().collect::<Vec<_>>().join(" ")).collect()
    }

    /// The thread's steps, each in a few words.
    pub async fn story(&self) -> Vec<String> {
        self.thread().read().await.unwrap().steps().iter().map(in_words).collect()
    }

    /// The conversation of the model's latest request, as JSON.
    pub fn last_sent(&self) -> String {
        json!(self.model.requests().last().unwrap().conversation).to_string()
    }
}

pub fn in_words(step: &Step) -> String {
    match &step.kind {
        StepKind::Message { text, .. } => format!("user: {text}"),
        StepKind::Reply { text, calls, .. } if calls.is_empty() => format!("model: {text}"),
        StepKind::Reply { calls, .. } => {
            format!("calls {}", Vec::from_iter(calls.iter().map(|it| it.name())).join(" "))
        }
        StepKind::Result { tool, result, .. } => format!("{tool}: {}", result.status().as_str()),
        StepKind::Status { status, .. } => status.to_string(),
        StepKind::Notice { .. } => "notice".to_owned(),
        StepKind::Compacted { .. } => "compacted".to_owned(),
        other => panic!("{other:?}"),
    }
}

pub fn states(receipt: &Receipt) -> Vec<CallState> {
    receipt.calls.iter().map(|call| call.state.clone()).collect()
}

/// Who called a release off, if a person did.
pub fn called_off_by(state: &CallState) -> Option<&str> {
    match state {
        CallState::CalledOff { by, .. } => by.as_ref().and_then(Actor::id),
        other => panic!("{other:?}"),
    }
}
