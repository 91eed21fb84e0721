//! The application: three writes in two versions, and a model that calls them at random.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tool_core::context::Context;
use tool_core::prelude::*;
use tool_core::{
    Actor, Agent, CallStatus, Gate, Limits, Message, Model, ModelError, ModelErrorKind, ModelRequest, Policy, Reply,
    ToolCall, TrustZone,
};
use tool_core_tests::desk::provider;

use crate::history::{ActKind, Call, End, Moment, Try};
use crate::process::{Connection, Process};
use crate::world::{TOOL_TIMEOUT, lasts_yet};

/// Ann owns every run. Cleo may approve but may not post, and Eve is an admin of another tenant.
pub fn actor(person: &str) -> Actor {
    let actor = match person {
        "ann" => Actor::user(person).with_permission("posts"),
        "bob" => Actor::user(person).with_permission("posts").with_permission(Actor::APPROVER),
        "cleo" => Actor::user(person).with_permission(Actor::APPROVER),
        _ => Actor::admin(person),
    };
    actor.in_tenant(if person == "eve" { "globex" } else { "acme" })
}

pub fn may_release(person: &str, tool: &str) -> bool {
    matches!(person, "ann" | "bob") || (person == "cleo" && tool != "post")
}

/// How many calls a channel's grant releases.
pub fn times(channel: u64) -> u32 {
    1 + (channel % 2) as u32
}

pub fn number(arguments: &str) -> Moment {
    serde_json::from_str::<Value>(arguments).unwrap()["number"].as_u64().unwrap()
}

async fn write(process: &Process, number: Moment, key: &str) -> Result<(), ToolError> {
    process.risky_step().await;
    let world = &process.world;
    let is_down = lasts_yet(world.conditions().upstream_is_down_until);
    // After one unknown outcome no grant releases that tool's calls in the thread, so posts seldom have one.
    let rarity = if world.history().calls[&number].tool == "post" { 8 } else { 1 };
    let mishaps = [(End::NotBegun, 15), (End::Failed, 20), (End::Unanswered, 12 * rarity), (End::Hung, 60 * rarity)];
    let mishap = mishaps.into_iter().find(|&(_, once_in)| world.mishap(once_in));
    let end = if is_down { End::NotBegun } else { mishap.map_or(End::Done, |(end, _)| end) };
    let attempt = Try { at: world.history().next_moment(), by: process.build, key: key.to_owned(), end };
    world.history().calls.get_mut(&number).unwrap().tries.push(attempt);
    process.risky_step().await;
    match end {
        End::Done => Ok(()),
        End::Failed => Err(ToolError::for_model("Declined.")),
        End::NotBegun => Err(ToolError::not_begun("the upstream is down")),
        End::Unanswered => Err(ToolError::outcome_unknown("no answer")),
        End::Hung => std::future::pending().await,
    }
}

/// Bring a record up to date.
#[tool_core::tool(group = groups::Editing, effect = IdempotentWrite)]
#[data_class(PublicContent)]
async fn sync(#[state] process: &Process, #[cx] cx: Cx<'_>, number: u64) -> Result<(), ToolError> {
    write(process, number, cx.idempotency_key()).await
}

macro_rules! version {
    ($version:ident, $(#[$description:meta])*) => {
        mod $version {
            use super::*;

            $(#[$description])*
            #[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite)]
            #[data_class(PublicContent)]
            async fn pay(#[state] process: &Process, #[cx] cx: Cx<'_>, number: u64) -> Result<(), ToolError> {
                write(process, number, cx.idempotency_key()).await
            }

            $(#[$description])*
            #[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "posts")]
            #[data_class(PublicContent)]
            async fn post(
                #[state] process: &Process,
                #[cx] cx: Cx<'_>,
                #[tool(open)] number: u64,
                channel: u64,
            ) -> Result<(), ToolError> {
                assert_eq!(process.world.history().calls[&number].channel, channel);
                write(process, number, cx.idempotency_key()).await
            }

            registry! { pub TOOLS for Process: [pay, post, sync] }
        }
    };
}

version!(first, #[doc = "Write, in euros."]);
version!(changed, #[doc = "Write, in dollars."]);

pub fn agent(process: &Arc<Process>) -> Agent {
    let (build, mut limits) = (process.build, Limits::default());
    (limits.approval_lifetime, limits.tool_timeout) = (build.approval_lifetime(), TOOL_TIMEOUT);
    let policy = Policy::single(provider(TrustZone::Local), "m").with_tool_switch("sync", !build.has_sync_switched_off);
    let tools = if build.has_changed_tools { &changed::TOOLS } else { &first::TOOLS };
    let gate = Gate::new(tools, process.clone(), policy).unwrap().with_limits(limits);
    let world = process.world.clone();
    let look_up = move |_, _| {
        let found = (!world.mishap(30)).then(|| (actor("ann"), Context::new()));
        std::future::ready(found.ok_or_else(|| "the directory is down".into()))
    };
    Agent::new(gate, RandomModel(process.clone())).with_store(Connection(process.clone())).on_resume(look_up)
}

/// A scripted model. Each message that it gets is the moment at which that was first sent.
struct RandomModel(Arc<Process>);

impl RandomModel {
    fn call(&self, conversation: Moment, message: Moment) -> ToolCall {
        let world = &self.0.world;
        let (tool, number) = (*world.pick(world.tools).unwrap(), world.history().next_moment());
        // Now and then it posts where only another conversation has a grant.
        let foreign = world.history().gifts.keys().next_back().copied().filter(|_| world.roll(12) == 0);
        if world.roll(10) == 0 {
            world.conditions().channels.remove(&conversation);
        }
        let channel = foreign.unwrap_or_else(|| *world.conditions().channels.entry(conversation).or_insert(number));
        let call = Call { tool, at: number, conversation, message, channel, tries: Vec::new() };
        let mut history = world.history();
        let mut gifts = history.gifts.get(&channel).into_iter().flatten().filter(|it| !it.is_refused);
        let has_expired = gifts.any(|it| it.with.conversation == conversation && it.by.week < self.0.build.week);
        history.count_if(tool == "post" && has_expired, "grant expired");
        history.calls.insert(number, call);
        let arguments =
            if tool == "post" { json!({"number": number, "channel": channel}) } else { json!({"number": number}) };
        ToolCall::new(format!("call{number}"), tool, arguments.to_string())
    }

    fn check_what_it_is_told(&self, messages: &[Message], conversation: Moment, message: Moment) {
        let turns = messages.iter().filter_map(|it| if let Message::Model(turn) = it { Some(turn) } else { None });
        let calls = turns.flat_map(|turn| turn.calls());
        let told: BTreeMap<_, _> = calls.map(|(call, result)| (number(call.arguments()), result.status())).collect();
        let mut history = self.0.world.history();
        // A first message that is sent again after its thread was deleted begins another conversation.
        let first = history.acts.iter().find(|act| act.kind == ActKind::Send { message: conversation });
        let erased = first.and_then(|act| history.erased.get(&act.on)).copied().unwrap_or_default();
        let has_run = |call: &&Call| {
            call.conversation == conversation
                && call.at > erased
                && call.tries.iter().any(|it| it.at < message && it.end.took_effect())
        };
        let is_untold = |call: &&Call| {
            matches!(
                told.get(&call.at),
                None | Some(CallStatus::NotRun | CallStatus::NotApproved | CallStatus::Unavailable)
            )
        };
        let untold = history.calls.values().filter(has_run).find(is_untold).cloned();
        let status = untold.as_ref().map(|call| told.get(&call.at));
        history.require(untold.is_none(), "the model is told of every write that has run", (status, &untold));
    }
}

impl Model for RandomModel {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        self.0.risky_step().await;
        let (world, messages) = (&self.0.world, request.conversation().messages());
        let said = messages.iter().enumerate().filter_map(|(index, message)| match message {
            Message::User(turn) => Some((index, turn.text().parse::<Moment>().ok()?)),
            _ => None,
        });
        let ((_, conversation), (index, message)) = (said.clone().next().unwrap(), said.clone().next_back().unwrap());
        self.check_what_it_is_told(messages, conversation, message);
        if world.mishap(40) {
            return Err(ModelError::new(ModelErrorKind::Status(401), "simulated"));
        }
        let calls = if world.roll(4) + 1 < messages.len() - index { 0 } else { 1 + world.roll(3) };
        Ok((0..calls).map(|_| self.call(conversation, message)).fold(Reply::new("Very well."), Reply::with_call))
    }
}
