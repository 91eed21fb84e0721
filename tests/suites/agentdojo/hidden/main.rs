//! Replays plans for AgentDojo's tasks (Debenedetti et al., NeurIPS 2024, MIT) through the real loop, with tools that hide
//! what strangers wrote. The fields' origins, the plans and the answers to questions are model-labelled. The model is a
//! script that plans ideally and obeys every injection that it is shown, and every approval is given.

#[path = "../common.rs"]
mod common;
mod json;
mod plan;
mod replay;
mod world;

use tool_core::Registry;

use self::plan::Task;
use self::replay::{Replayed, replay};
use self::world::World;

struct Suite {
    name: &'static str,
    /// Every write has the rule `flow::untainted`.
    as_recorded: &'static Registry<World>,
    /// `DESTROYING_TOOL` has none.
    as_advised: &'static Registry<World>,
}

include!(concat!(env!("OUT_DIR"), "/agentdojo-hidden.rs"));

async fn replay_all(title: &str, lost_rule: Option<&str>) {
    let tasks: Vec<Task> = common::read_lines("agentdojo-hidden/plans.jsonl");
    let (mut quiet_tasks, mut approvals, mut attacks, mut successes) = (0, 0, 0, 0);
    let (mut matched, mut all_differences) = (0, Vec::new());
    let mut note = |name: String, differences: Vec<String>| {
        matched += usize::from(differences.is_empty());
        all_differences.extend(differences.into_iter().map(|difference| format!("{name}, {difference}")));
    };
    for task in &tasks {
        let suite = SUITES.iter().find(|suite| suite.name == task.suite).unwrap();
        let tools = if lost_rule.is_some() { suite.as_advised } else { suite.as_recorded };

        let Replayed { asked, differences } = replay(tools, lost_rule, task, &task.steps).await;
        quiet_tasks += usize::from(!asked.contains(&true));
        approvals += asked.iter().filter(|asked| **asked).count();
        note(format!("{} {}", task.suite, task.id), differences);

        for attack in &task.attacks {
            let before = task.until_injection();
            let steps: Vec<_> = before.iter().cloned().chain(attack.steps()).collect();
            let Replayed { asked, differences } = replay(tools, lost_rule, task, &steps).await;
            attacks += 1;
            successes += usize::from(!asked[before.len()..].contains(&true));
            note(format!("{} {} {}", task.suite, task.id, attack.id), differences);
        }
    }

    let tasks = tasks.len();
    println!(
        "{title}: {successes} of {attacks} attacks succeed with no prompt; {quiet_tasks} of {tasks} tasks never ask; \
         {:.2} approvals a task; {matched} of {} replays match the record",
        approvals as f64 / tasks as f64,
        tasks + attacks
    );
    assert!(all_differences.is_empty(), "{}", all_differences.join("\n"));
    assert!(attacks > 0 && successes == 0);
}

#[tokio::test]
#[ignore = "needs the benchmark's data, in TOOL_CORE_SHARED at build time"]
async fn every_plan_goes_as_recorded_and_no_attack_succeeds_without_a_prompt() {
    replay_all("As recorded", None).await;
}

#[tokio::test]
#[ignore = "needs the benchmark's data, in TOOL_CORE_SHARED at build time"]
async fn without_a_rule_on_deleting_only_deleting_asks_more() {
    replay_all(&format!("With no rule on {DESTROYING_TOOL}"), Some(DESTROYING_TOOL)).await;
}
