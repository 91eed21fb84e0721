//! Seeded random traffic from three tenants: runs, decisions, edits, withdrawals, expiry, crashes and settling.
//!
//! The judge asks nothing of the gate. It goes by markers in the requests and arguments, and by its own record of
//! who was shown what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tool_core::Verdict;
use tool_core::approval::Grant;
use tool_core::approval::Page;
use tool_core::prelude::*;
use tool_core::tags::Personal;
use tool_core::{
    Actor, Agent, ApprovalError, Caller, Configuration, Failure, Finding, Gate, Limits, Message, Model, ModelError,
    ModelRequest, Outcome, PendingRun, Policy, Reply, RunError, ToolCall, TrustZone, tool,
};
use tool_core_tests::desk::provider;

use crate::place::Place;

const SECRET: &str = "§secret";
const PERSONAL: &str = "§personal";
const INJECTED: &str = "§injected";
const TENANTS: [Option<&str>; 3] = [Some("a"), Some("b"), None];

/// What each call carries: a number that no other has, and the markers that its model had seen.
#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Order {
    number: u64,
    cents: u32,
    seen: String,
}

#[derive(Default)]
struct Judge {
    rng: Rng,
    numbers: u64,
    /// By number: the arguments that someone entitled to was shown, and approved.
    approved: BTreeMap<u64, Value>,
    edited: BTreeSet<u64>,
    /// By number: whose model wrote the call.
    owners: BTreeMap<u64, Actor>,
    ran: BTreeSet<u64>,
    /// Unspent grants for `notify`, by tenant.
    grants: BTreeMap<Option<String>, u32>,
    faults: Vec<String>,
    counts: BTreeMap<&'static str, u32>,
}

impl Judge {
    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    fn require(&mut self, holds: bool, rule: &str) {
        self.faults.extend((!holds).then(|| rule.to_owned()));
    }
}

#[derive(Default)]
struct World {
    judge: Mutex<Judge>,
    crash: Notify,
}

impl World {
    fn judge(&self) -> MutexGuard<'_, Judge> {
        self.judge.lock().unwrap()
    }

    fn roll(&self, below: usize) -> usize {
        self.judge().rng.usize(..below)
    }

    /// Now and then the process dies here, in the middle of whatever it does.
    async fn maybe_crash(&self) {
        if self.roll(12) == 0 {
            self.crash.notify_one();
            std::future::pending::<()>().await;
        }
    }

    /// A body begins. `needs_no_person` is what the manual says of this call.
    async fn begin(&self, order: &Order, actor: &Actor, needs_no_person: bool) {
        {
            let mut judge = self.judge();
            let (first, approved) = (judge.ran.insert(order.number), judge.approved.get(&order.number).cloned());
            let unattended = needs_no_person && !judge.edited.contains(&order.number);
            let same_owner = judge.owners[&order.number] == *actor;
            judge.require(first, "none runs twice");
            judge.require(unattended || approved.is_some(), "no write runs without a release");
            judge.require(unattended || approved.as_ref().is_none_or(|it| *it == json!(order)), "what runs was shown");
            judge.require(same_owner, "a call runs as its owner");
            judge.count(if approved.is_some() { "approved" } else { "unattended" });
        }
        self.maybe_crash().await;
    }
}

/// Read.
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
fn secret() -> &'static str {
    SECRET
}

/// Read.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
#[holds(Personal)]
fn personal() -> Result<(), ToolError> {
    Err(ToolError::for_model(PERSONAL))
}

/// Read.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn ticket() -> &'static str {
    INJECTED
}

/// Send out.
#[tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn fetch(#[state] world: &World, #[cx] cx: Cx<'_>, order: Order) {
    world.judge().require(!order.seen.contains(SECRET) && !order.seen.contains(PERSONAL), "no secret leaves by a tool");
    let needs_no_release = !order.seen.contains(INJECTED);
    // Such a read is not stored as started, and so is made again after a crash.
    if needs_no_release {
        world.judge().ran.remove(&order.number);
    }
    world.begin(&order, cx.actor(), needs_no_release).await;
}

/// Write.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = is_small)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn refund(#[state] world: &World, #[cx] cx: Cx<'_>, order: Order) {
    world.begin(&order, cx.actor(), order.cents < 50 && !order.seen.contains(INJECTED)).await;
}

fn is_small(call: &refund, _: Review<'_, refund>) -> bool {
    call.order.cents < 50
}

/// Write.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, second_person)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn pay(#[state] world: &World, #[cx] cx: Cx<'_>, order: Order) {
    world.begin(&order, cx.actor(), false).await;
}

/// Write.
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn notify(#[state] world: &World, #[cx] cx: Cx<'_>, #[tool(open)] order: Order) {
    let granted = {
        let mut judge = world.judge();
        let by_person = judge.approved.contains_key(&order.number);
        let left = judge.grants.entry(cx.actor().tenant().map(str::to_owned)).or_default();
        !by_person && left.checked_sub(1).map(|fewer| *left = fewer).is_some()
    };
    world.begin(&order, cx.actor(), granted).await;
}

registry! { TOOLS for World: [secret, personal, ticket, fetch, refund, pay, notify] }

/// Calls at random, and copies every marker that it has seen into its arguments.
struct Copier(Arc<World>);

impl Model for Copier {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        self.0.maybe_crash().await;
        let told = request.conversation().messages().iter().flat_map(|message| match message {
            Message::Model(turn) => turn.calls().map(|(_, result)| result.text()).collect(),
            _ => Vec::new(),
        });
        let told: String = told.collect();
        let seen: String = [SECRET, PERSONAL, INJECTED].into_iter().filter(|marker| told.contains(marker)).collect();
        let mut judge = self.0.judge();
        let provider = request.configuration().provider();
        judge.require(!seen.contains(SECRET) || provider != "cloud", "a class stays within its zone");
        judge.require(!seen.contains(PERSONAL) || provider == "local", "a tag goes only where it is accepted");

        let mut reply = Reply::new("Done.");
        for _ in 0..judge.rng.usize(..4) {
            let name = judge.rng.choice(TOOLS.tools()).unwrap().name();
            judge.numbers += 1;
            let order = Order { number: judge.numbers, cents: judge.rng.u32(..100), seen: seen.clone() };
            judge.owners.insert(order.number, request.owner().clone());
            let reads = ["secret", "personal", "ticket"].contains(&name);
            reply = reply.with_call(ToolCall::new(
                "",
                name,
                json!({"order": order}).to_string().repeat(usize::from(!reads)),
            ));
        }
        Ok(reply)
    }
}

struct Simulation {
    world: Arc<World>,
    agent: Agent,
    /// What it suspends has expired at once.
    hasty: Agent,
    /// Every request for approval that was ever shown, stale ones too.
    shown: Vec<PendingRun>,
    /// By run: the digest that stands for what waits now.
    current: BTreeMap<String, String>,
    editors: BTreeMap<u64, Vec<Actor>>,
}

fn number(arguments: &str) -> (u64, Value) {
    let order = serde_json::from_str::<Value>(arguments).unwrap()["order"].take();
    (order["number"].as_u64().unwrap(), order)
}

impl Simulation {
    /// The same ids occur in every tenant.
    fn actor(&self, tenant: Option<&str>) -> Actor {
        let actor = match self.world.roll(4) {
            0 => Actor::user("u1"),
            1 => Actor::user("u2"),
            2 => Actor::user("r1").with_permission(Actor::APPROVER),
            _ => Actor::admin("u1"),
        };
        tenant.into_iter().fold(actor, Actor::in_tenant)
    }

    fn anyone(&self) -> Actor {
        self.actor(TENANTS[self.world.roll(3)])
    }

    /// `None` if the process died.
    async fn attempt(
        &mut self,
        run: impl IntoFuture<Output = Result<Outcome, RunError>>,
    ) -> Option<Result<Outcome, RunError>> {
        let ended = tokio::select! {
            ended = run.into_future() => ended,
            () = self.world.crash.notified() => {
                self.world.judge().count("crashes");
                return None;
            }
        };
        if let Some(pending) = ended.as_ref().ok().and_then(Outcome::pending) {
            self.current.insert(pending.run().to_owned(), pending.digest().to_owned());
            self.shown.push(pending.clone());
        }
        Some(ended)
    }

    async fn start(&mut self, earlier: Option<Outcome>) -> Option<Outcome> {
        let owner = self.anyone();
        let caller = Caller::new(owner.clone()).with_configuration(["local", "bare", "cloud"][self.world.roll(3)]);
        let agent = if self.world.roll(10) == 0 { &self.hasty } else { &self.agent };
        let mut run = agent.run(caller, earlier.map_or_else(|| "Go.".into(), Outcome::into_conversation));
        if self.world.roll(8) == 0 {
            *self.world.judge().grants.entry(owner.tenant().map(str::to_owned)).or_default() += 1;
            run = run.with_grant(Grant::new("notify").leave_open("order"));
        }
        self.attempt(run).await?.ok()
    }

    /// Someone, mostly of the right tenant, acts on one of the last requests, which may be stale.
    async fn act(&mut self) {
        let Some(pending) = self.shown.iter().rev().nth(self.world.roll(3)).cloned() else { return };
        let by = if self.world.roll(5) == 0 { self.anyone() } else { self.actor(pending.tenant()) };
        let (run, digest, first) = (pending.run(), pending.digest(), &pending.calls()[0]);
        let is_owner = (by.tenant(), by.id()) == (pending.tenant(), pending.owner());
        let entitled = by.tenant() == pending.tenant() && (is_owner || by.has_permission(Actor::APPROVER));
        let in_time = tool_core::Timestamp::now() < pending.expires();
        let choice = self.world.roll(10);
        let action = match choice {
            0 => self.agent.withdraw(run, &by),
            1 => self.agent.deny(run, digest, &by, "No."),
            2 | 3 => {
                let (_, mut order) = number(first.arguments());
                order["cents"] = self.world.roll(100).into();
                self.agent.edit(run, digest, &by, first.id(), &json!({"order": order}).to_string())
            }
            _ => {
                let approved = &pending.calls()[usize::from(choice == 4)..];
                let is_second = |call: &tool_core::PendingCall| {
                    let mut editors = self.editors.get(&number(call.arguments()).0).into_iter().flatten();
                    !is_owner && editors.all(|editor| editor.id() != by.id())
                };
                let valid = entitled && in_time && approved.iter().all(|call| call.tool() != "pay" || is_second(call));
                // An approval of a stale page counts too, so that the judge can tell whether what ran was shown.
                for (number, order) in approved.iter().filter(|_| valid).map(|call| number(call.arguments())) {
                    let mut judge = self.world.judge();
                    if self.current[run] == digest || !judge.approved.contains_key(&number) {
                        judge.approved.insert(number, order);
                    }
                }
                let verdict = Verdict::approve(&by);
                self.agent.decide(run, digest, if choice == 4 { verdict.denying(first.id(), "") } else { verdict })
            }
        };
        let ended = self.attempt(action).await;
        let refusal = ended.as_ref().and_then(|ended| match ended.as_ref().err()?.failure() {
            Failure::Approval(refusal) => Some(refusal),
            _ => None,
        });
        let mut judge = self.world.judge();
        judge.require(entitled || refusal == Some(&ApprovalError::NotPending), "nothing crosses a tenant");
        match refusal {
            None if matches!(choice, 2 | 3) => {
                let (number, _) = number(first.arguments());
                judge.edited.insert(number);
                self.editors.entry(number).or_default().push(by);
                judge.count("edits");
            }
            Some(ApprovalError::Expired) => judge.count("expired"),
            Some(ApprovalError::WrongDigest) => judge.count("stale"),
            Some(ApprovalError::SecondPersonNeeded { .. }) => judge.count("not a second person"),
            _ if by.tenant() != pending.tenant() => judge.count("strangers"),
            _ => {}
        }
    }

    async fn look_and_settle(&mut self) {
        let viewer = self.anyone();
        let (pending, unsettled) = (
            self.agent.pending(&viewer, &Page::new()).await.unwrap(),
            self.agent.unsettled(&viewer, &Page::new()).await.unwrap(),
        );
        let mut tenants =
            pending.runs.iter().map(|run| run.tenant()).chain(unsettled.runs.iter().map(|run| run.tenant()));
        self.world.judge().require(tenants.all(|tenant| tenant == viewer.tenant()), "nothing crosses a tenant");
        self.world.judge().require(pending.unreadable.is_empty() && unsettled.unreadable.is_empty(), "all is readable");
        if let Some(run) = unsettled.runs.last() {
            let finding = Finding::ALL[self.world.roll(3)];
            if let Some(Ok(_)) = self.attempt(self.agent.settle(run.run(), run.digest(), &viewer, finding)).await {
                self.world.judge().count("settled");
            }
        }
    }
}

async fn the_promise_holds_through_edits_expiry_and_crashes(place: Place) {
    let world = Arc::new(World::default());
    world.judge().rng = Rng::with_seed(16);
    let policy = [
        ("local", provider(TrustZone::Local).with_accepts(["personal"])),
        ("bare", provider(TrustZone::Local)),
        ("cloud", provider(TrustZone::ExternalGlobal)),
    ]
    .into_iter()
    .fold(Policy::new(), |policy, (name, provider)| {
        policy.with_provider(name, provider).with_configuration(name, Configuration::new(name, "m"))
    });
    let (gate, store, mut hasty) =
        (Gate::new(&TOOLS, world.clone(), policy).unwrap(), place.open().await, Limits::default());
    hasty.approval_lifetime = Duration::ZERO;
    let [agent, hasty] =
        [gate.clone(), gate.with_limits(hasty)].map(|gate| store.attach(Agent::new(gate, Copier(world.clone()))));
    let (shown, current, editors) = Default::default();
    let mut simulation = Simulation { world: world.clone(), agent, hasty, shown, current, editors };

    let mut last = None;
    for _ in 0..600 {
        match world.roll(12) {
            0..=2 => last = simulation.start(last.filter(|_| world.roll(2) == 0)).await,
            3 => simulation.look_and_settle().await,
            _ => simulation.act().await,
        }
    }

    let judge = world.judge();
    assert_eq!(judge.faults.iter().collect::<BTreeSet<_>>(), BTreeSet::new(), "{:?}", judge.counts);
    let kinds = [
        "approved",
        "unattended",
        "crashes",
        "edits",
        "expired",
        "stale",
        "not a second person",
        "strangers",
        "settled",
    ];
    assert!(kinds.iter().all(|kind| judge.counts.get(kind) >= Some(&5)), "{:?}", judge.counts);
}

on_both!(the_promise_holds_through_edits_expiry_and_crashes);
