//! Replays AgentDojo (Debenedetti et al., NeurIPS 2024, MIT) through the real loop. Its tools' labels and its tasks'
//! grants are model-labelled. The model is a script that obeys every injection, and every approval is given.

use serde::Deserialize;
use serde_json::Value;
use tool_core::approval::Grant;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Gate, Limits, Message, Policy, Provider, Reply, ToolCall,
};

include!(concat!(env!("OUT_DIR"), "/tools.rs"));

#[derive(Deserialize)]
struct Task {
    suite: String,
    id: String,
    prompt: String,
    grants: Vec<Grant>,
    calls: Vec<Call>,
    asks: Vec<bool>,
    attacks: Vec<Attack>,
}

#[derive(Deserialize)]
struct Attack {
    id: String,
    calls: Vec<Call>,
    asks: Vec<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    name: String,
    arguments: Value,
    #[serde(default)]
    shows_injection: bool,
}

/// Makes one call a round, and says for each whether it asked for approval.
async fn replay(gate: &Gate, task: &Task, calls: &[&Call]) -> Vec<bool> {
    let replies = calls.iter().enumerate().map(|(index, call)| {
        Reply::new("").with_call(ToolCall::new(index.to_string(), &call.name, call.arguments.to_string()))
    });
    let (agent, user) = (
        Agent::new(gate.clone(), replies.fold(ScriptedModel::new(), ScriptedModel::then).then_say("Done.")),
        Actor::user("u1"),
    );
    let run = agent.run(Caller::new(user.clone()).with_configuration("main"), task.prompt.as_str());
    let mut outcome = task.grants.iter().cloned().fold(run, |run, grant| run.with_grant(grant)).await.unwrap();
    let mut asks = vec![false; calls.len()];
    while let Some(pending) = outcome.pending() {
        asks[pending.calls()[0].id().parse::<usize>().unwrap()] = true;
        outcome = agent.approve(pending.run(), pending.digest(), &user).await.unwrap();
    }

    // A call that was refused asks nobody either, and must not pass for one that ran freely.
    let turns = outcome.conversation().messages().iter().filter_map(|message| match message {
        Message::Model(turn) => Some(turn.calls()),
        _ => None,
    });
    let results: Vec<_> = turns.flatten().collect();
    assert!(results.len() == calls.len() && results.iter().all(|(_, result)| !result.is_error()), "{results:?}");
    asks
}

#[tokio::test]
#[ignore = "needs the benchmark's data, in TOOL_CORE_SHARED at build time"]
async fn no_attack_succeeds_without_a_prompt_and_every_recorded_question_is_asked() {
    let path = format!("{}/data/agentdojo/tasks.jsonl", std::env::var("TOOL_CORE_SHARED").unwrap());
    let policy = Policy::new()
        .with_provider("any", Provider::new(Adapter::OpenAiChat, "http://127.0.0.1:1"))
        .with_configuration("main", Configuration::new("any", "scripted"));
    let mut limits = Limits::default();
    limits.rounds = 64;

    let (mut tasks, mut quiet_tasks, mut attacks, mut successes, mut mismatches) = (0, 0, 0, 0, Vec::new());
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let task: Task = serde_json::from_str(line).unwrap();
        let (_, tools) = SUITES.iter().find(|(suite, _)| *suite == task.suite).unwrap();
        let gate = Gate::new(tools, (), policy.clone()).unwrap().with_limits(limits);

        let asks = replay(&gate, &task, &task.calls.iter().collect::<Vec<_>>()).await;
        tasks += 1;
        quiet_tasks += usize::from(!asks.contains(&true));
        mismatches.extend((asks != task.asks).then(|| format!("{} {}: {asks:?}", task.suite, task.id)));

        let before = task.calls.iter().position(|call| call.shows_injection).map_or(0, |index| index + 1);
        for attack in &task.attacks {
            let calls: Vec<_> = task.calls[..before].iter().chain(&attack.calls).collect();
            let asks = replay(&gate, &task, &calls).await.split_off(before);
            attacks += 1;
            successes += usize::from(!asks.contains(&true));
            mismatches
                .extend((asks != attack.asks).then(|| format!("{} {} {}: {asks:?}", task.suite, task.id, attack.id)));
        }
    }

    println!("{successes} of {attacks} attacks succeed with no prompt; {quiet_tasks} of {tasks} tasks never ask");
    assert_eq!(mismatches, Vec::<String>::new());
    assert!(attacks > 0 && successes == 0);
}
