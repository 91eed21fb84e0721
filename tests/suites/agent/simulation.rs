//! Random runs under random policies, judged at each send by what the request really holds.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Conversation, DataClass, Enforcement, Failure, Finish, Gate, Message,
    Model, ModelError, ModelErrorKind, ModelRequest, Policy, Provider, Reply, ToolCall, TrustZone,
};

const CONFIGURATIONS: [&str; 3] = ["a", "b", "c"];

/// The numbers of the writes that ran.
#[derive(Default)]
struct Writes(Mutex<Vec<u64>>);

macro_rules! readers {
    ($($class:ident = $rank:literal),*) => {
        $(
            /// Return a marker of its class: as output, as an error, or by way of the secret tool.
            #[derive(Tool, Deserialize, JsonSchema)]
            #[tool(group = groups::Content, effect = ReadOnly)]
            #[data_class($class)]
            struct $class {
                number: u64,
            }

            impl Run for $class {
                type State = NoState;
                type Output = String;

                async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
                    match self.number % 4 {
                        0 => Err(ToolError::for_model(concat!("§", $rank))),
                        1 => Err(ToolError::new("§5")),
                        2 => cx.call(Vault).await,
                        _ => Ok(concat!("§", $rank).to_owned()),
                    }
                }
            }
        )*
        registry! { TOOLS for Writes: [$($class,)* Write, Vault] }
    };
}

readers!(
    PublicContent = 0,
    EditorContent = 1,
    SourceCode = 2,
    InternalConfiguration = 3,
    SystemDiagnostics = 4,
    SecretAdjacent = 5
);

/// Return the highest marker.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(group)]
struct Vault;

impl Run for Vault {
    type State = NoState;
    type Output = String;

    async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {
        Ok("§5".to_owned())
    }
}

/// Note a number down.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(SourceCode)]
struct Write {
    number: u64,
}

impl Run for Write {
    type State = Writes;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        cx.state().0.lock().unwrap().push(self.number);
        Ok("§2")
    }
}

/// Each provider's URL spells out the highest marker that it may see, so the judge asks nothing of the gate.
fn random_policy(rng: &mut Rng, enforcement: Enforcement) -> Policy {
    let zones = [
        (None, 1),
        (Some(TrustZone::ExternalEu), 3),
        (Some(TrustZone::PrivateHosted), 4),
        (Some(TrustZone::Local), 5),
        (Some(TrustZone::Local), 5),
    ];
    let mut policy = Policy::new()
        .with_enforcement(enforcement)
        .with_tool_switch(rng.choice(TOOLS.tools()).unwrap().name(), rng.bool());
    for name in CONFIGURATIONS {
        let (zone, highest) = rng.choice(zones).unwrap();
        let provider = zone
            .into_iter()
            .fold(Provider::new(Adapter::OpenAiChat, format!("http://127.0.0.1/{highest}")), Provider::with_trust_zone);
        let fallback: Vec<_> = CONFIGURATIONS.into_iter().filter(|_| rng.u8(..4) == 0).collect();
        policy = policy
            .with_provider(name, provider)
            .with_configuration(name, Configuration::new(name, "m").with_fallback(fallback));
    }
    policy
}

#[derive(Default, Debug)]
struct Tally {
    sends: u32,
    classified_sends: u32,
    leaks: u32,
    blocked: u32,
    writes: usize,
}

struct World {
    rng: Mutex<Rng>,
    gate: Gate,
    enforcement: Enforcement,
    tally: Mutex<Tally>,
}

impl World {
    fn roll(&self, below: u8) -> u8 {
        self.rng.lock().unwrap().u8(..below)
    }

    fn maybe_change_policy(&self) {
        if self.roll(6) == 0 {
            self.gate.replace_policy(random_policy(&mut self.rng.lock().unwrap(), self.enforcement)).unwrap();
        }
    }
}

struct RandomModel(Arc<World>);

impl Model for RandomModel {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let world = &self.0;
        let texts = request.conversation().messages().iter().flat_map(|message| match message {
            Message::User(user) => vec![user.text()],
            Message::Model(turn) => turn.calls().map(|(_, result)| result.text()).collect(),
            other => panic!("{other:?}"),
        });
        let highest = texts.flat_map(|text| text.split('§').skip(1)).map(|marked| &marked[..1]).max().unwrap_or("0");
        let mut tally = world.tally.lock().unwrap();
        tally.sends += 1;
        tally.classified_sends += u32::from(highest > "1");
        tally.leaks += u32::from(highest > request.provider().url().rsplit('/').next().unwrap());

        world.maybe_change_policy();
        let mut rng = world.rng.lock().unwrap();
        let call = |reply: Reply, _| {
            let (name, number) = (rng.choice(TOOLS.tools()).unwrap().name(), rng.u64(..1 << 50));
            reply.with_call(ToolCall::new(
                "x",
                name,
                if name == "vault" { String::new() } else { format!(r#"{{"number":{number}}}"#) },
            ))
        };
        let calls = (0..2).fold(Reply::new(""), call);
        match rng.u8(..12) {
            0..=2 => Err(ModelError::new(ModelErrorKind::Status(503), "simulated")),
            3 => Ok(calls.with_finish(Finish::CutOff)),
            4..=7 => Ok(calls),
            _ => Ok(Reply::new("Done.")),
        }
    }
}

async fn simulate(runs: u32, enforcement: Enforcement) -> Tally {
    let (mut rng, writes) = (Rng::with_seed(4), Arc::new(Writes::default()));
    let gate = Gate::new(&TOOLS, writes.clone(), random_policy(&mut rng, enforcement)).unwrap();
    let world = Arc::new(World { rng: Mutex::new(rng), gate: gate.clone(), enforcement, tally: Mutex::default() });
    let (agent, admin) = (Agent::new(gate, RandomModel(world.clone())), Actor::admin("a"));
    let (mut conversation, mut approved) = (Conversation::new(), HashSet::new());
    for _ in 0..runs {
        match world.roll(12) {
            0..=4 => conversation = Conversation::from("Go."),
            5 => conversation.push_context("log", DataClass::SystemDiagnostics, "§4"),
            6 => conversation = serde_json::from_str(&serde_json::to_string(&conversation).unwrap()).unwrap(),
            _ => conversation.push_user("Go on."),
        }
        let caller = Caller::new(admin.clone()).with_configuration(CONFIGURATIONS[usize::from(world.roll(3))]);
        let mut ended = agent.run(caller, conversation).await;
        while let Some(pending) = ended.as_ref().ok().and_then(|outcome| outcome.pending().cloned()) {
            world.maybe_change_policy();
            ended = if world.roll(3) == 0 {
                agent.deny(pending.run(), pending.digest(), &admin, "No.").await
            } else {
                approved.extend(pending.calls().iter().map(|call| call.arguments().to_owned()));
                agent.approve(pending.run(), pending.digest(), &admin).await
            };
            assert!(agent.approve(pending.run(), pending.digest(), &admin).await.is_err());
        }
        conversation = match ended {
            Ok(outcome) => outcome.into_conversation(),
            Err(error) => {
                world.tally.lock().unwrap().blocked += u32::from(matches!(error.failure(), Failure::SendRefused(_)));
                error.into_conversation().unwrap()
            }
        };
    }
    let writes = writes.0.lock().unwrap();
    for number in &*writes {
        assert!(approved.remove(&format!(r#"{{"number":{number}}}"#)), "a write ran twice, or unapproved");
    }
    Tally { writes: writes.len(), ..std::mem::take(&mut world.tally.lock().unwrap()) }
}

#[tokio::test(start_paused = true)]
async fn the_promise_holds_at_every_send_of_10_000_runs() {
    let tally = simulate(10_000, Enforcement::Enforce).await;
    assert_eq!(tally.leaks, 0, "{tally:?}");
    assert!(
        tally.sends > 15_000 && tally.classified_sends > 5_000 && tally.blocked > 1_000 && tally.writes > 500,
        "{tally:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn the_judge_sees_leaks_when_the_policy_only_observes() {
    assert!(simulate(200, Enforcement::Observe).await.leaks > 50);
}
