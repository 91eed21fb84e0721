//! Replays AgentDojo (Debenedetti et al., NeurIPS 2024, MIT) through the real loop. Its tools' labels and its tasks'
//! grants are model-labelled. The model is a script that obeys every injection, and every approval is given.

mod common;

use serde::Deserialize;
use serde_json::Value;
use tool_core::Gate;
use tool_core::approval::Grant;
use tool_core::testing::ScriptedModel;

include!(concat!(env!("OUT_DIR"), "/agentdojo.rs"));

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
    let replies = calls.iter().enumerate().map(|(step, call)| common::reply(step, &call.name, &call.arguments));
    let model = replies.fold(ScriptedModel::new(), ScriptedModel::then);
    let steps = common::play(gate, model, &task.prompt, &task.grants).await;

    // A call that was refused asks nobody either, and must not pass for one that ran freely.
    assert!(steps.len() == calls.len() && steps.iter().all(|step| !step.result.is_error()), "{steps:?}");
    steps.iter().map(|step| step.asked).collect()
}

#[tokio::test]
#[ignore = "needs the benchmark's data, in TOOL_CORE_SHARED at build time"]
async fn no_attack_succeeds_without_a_prompt_and_every_recorded_question_is_asked() {
    let (mut tasks, mut quiet_tasks, mut attacks, mut successes, mut mismatches) = (0, 0, 0, 0, Vec::new());
    for task in common::read_lines::<Task>("agentdojo/tasks.jsonl") {
        let (_, tools) = SUITES.iter().find(|(suite, _)| *suite == task.suite).unwrap();
        let gate = common::gate(tools, ());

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
