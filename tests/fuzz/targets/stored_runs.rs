//! Any text as a stored run: it is listed or reported, and deciding it runs no more calls than it holds.
#![no_main]

use tool_core::store::{MemoryStore, Phase, RunStore, StoredRun};
use tool_core::testing::ScriptedModel;
use tool_core::{Actor, Agent, Finding, Timestamp};
use tool_core_tests::desk;

libfuzzer_sys::fuzz_target!(|state: &str| {
    // The fixture's tools panic on request, and libFuzzer would take that for a finding.
    let has_thirteen =
        state.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word.trim_start_matches('0') == "13");
    if has_thirteen || state.contains("panic") || state.contains("\\u") {
        return;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    for phase in [Phase::Suspended, Phase::Running] {
        let ((gate, journal), store, admin) =
            (desk::gate(desk::policy()), MemoryStore::new(), Actor::admin("a").across_tenants());
        let agent = Agent::new(gate, ScriptedModel::new().then_say("Done.")).with_store(store.clone());
        let stored = StoredRun::new("run".into(), 1, phase, Some("owner".into()), Timestamp::now(), state.into());
        runtime.block_on(async {
            assert!(store.save(&stored).await.unwrap());
            let pending = agent.pending(&admin).await.unwrap();
            assert_eq!(pending.runs.len() + pending.unreadable.len(), usize::from(phase == Phase::Suspended));
            for _twice in 0..2 {
                for run in &pending.runs {
                    let _any_end = agent.approve(run.run(), run.digest(), &admin).await;
                }
                for run in agent.unsettled(&admin).await.unwrap().runs {
                    let _any_end = agent.settle(run.run(), run.digest(), &admin, Finding::Unknown).await;
                }
            }
        });
        assert!(
            journal.entries().iter().filter(|entry| !entry.starts_with("done")).count()
                <= state.matches("stage").count()
        );
    }
});
