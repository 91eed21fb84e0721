//! Any text as a stored run: it is listed or reported, and to no other tenant. Editing, deciding, settling
//! and taking it over repeats no write that it says has started, and runs no other twice.
#![no_main]

use serde_json::Value;
use tool_core::approval::Page;
use tool_core::store::{Commit, Entry, MemoryStore, Phase, RunChange, RunRow, Store};
use tool_core::testing::ScriptedModel;
use tool_core::{Actor, Adapter, Agent, Finding, Timestamp};
use tool_core_fuzz::{gate, without_waiting};

/// How many calls have not begun. serde also reads a struct from a list, which is not followed here.
fn unstarted(head: &str) -> Option<usize> {
    let head: Value = serde_json::from_str(head).ok()?;
    let (run, slots) = if head["version"] == 3 { (&head["run"], "slots") } else { (&head, "batch") };
    // A started call whose stored effect is safe to repeat may run again.
    let has_begun = |slot: &&Value| match &slot["stage"]["started"] {
        Value::Null => slot["stage"].get("done").is_some(),
        started => started.is_object() || started == "nonIdempotentWrite",
    };
    match run.as_object()?.get("turn") {
        None | Some(Value::Null) => Some(0),
        Some(turn) => Some(turn[slots].as_array()?.iter().filter(|slot| !has_begun(slot)).count()),
    }
}

/// The first line is the head, and each further one an entry. Those of the transcript begin with `>`.
async fn check(state: &str, phase: Phase) {
    let mut lines = state.lines();
    let head = lines.next().unwrap_or_default();
    let entry = |line: &str| Entry { body: line.trim_start_matches('>').into(), transcript: line.starts_with('>') };
    let append: Vec<_> = lines.map(entry).collect();
    let is_repeatable = |it: &Entry| {
        let entry: Value = serde_json::from_str(&it.body).unwrap_or_default();
        !it.transcript
            && entry.get("closed").is_none()
            && entry["proposal"]["proposal"]["effect"] != "nonIdempotentWrite"
    };
    let most_writes = unstarted(head).filter(|_| !append.iter().any(is_repeatable));
    let ((gate, journal), store) = (gate(Adapter::OpenAiChat), MemoryStore::new());
    let agent = Agent::new(gate, ScriptedModel::new().then_say("Done.")).with_store(store.clone());
    let row = RunRow {
        id: "run".into(),
        revision: 1,
        phase,
        owner: Some("owner".into()),
        tenant: None,
        saved: Timestamp::now(),
        due: Some(Timestamp::from_unix_millis(0)).filter(|_| phase == Phase::Running),
        keys: Vec::new(),
        summary: String::new(),
    };
    let run = RunChange { row, head: head.into(), keep: 0, append };
    assert!(store.commit(&Commit { run: Some(run), ..Commit::default() }).await.unwrap());

    // No input is long enough to name this tenant.
    let stranger = Actor::admin("owner").in_tenant("x".repeat(state.len()));
    let (pending, unsettled) = (
        agent.pending(&stranger, &Page::new()).await.unwrap(),
        agent.unsettled(&stranger, &Page::new()).await.unwrap(),
    );
    assert!(pending.runs.is_empty() && pending.unreadable.is_empty());
    assert!(unsettled.runs.is_empty() && unsettled.unreadable.is_empty());

    let [editor, admin] = ["editor", "admin"].map(|id| Actor::admin(id).across_tenants());
    let pending = agent.pending(&admin, &Page::new()).await.unwrap();
    if phase == Phase::Suspended {
        assert_eq!(pending.runs.len() + pending.unreadable.len(), 1);
    }
    for run in pending.runs.iter().filter(|_| state.len().is_multiple_of(2)) {
        let call = &run.calls()[0];
        let _any_end = agent.edit(run.run(), run.digest(), &editor, call.id(), call.arguments()).await;
        assert_eq!(journal.take(), [], "an edit ran a call");
    }
    let pending = agent.pending(&admin, &Page::new()).await.unwrap();
    for _twice in 0..2 {
        if state.len().is_multiple_of(3) {
            agent.work_until_idle().await.unwrap();
        }
        for run in &pending.runs {
            let _any_end = agent.approve(run.run(), run.digest(), &admin).await;
        }
        for run in agent.unsettled(&admin, &Page::new()).await.unwrap().runs {
            let _any_end = agent.settle(run.run(), run.digest(), &admin, Finding::Unknown).await;
        }
    }
    let writes = journal.take();
    assert!(most_writes.is_none_or(|calls| writes.len() <= calls), "{writes:?}");
}

libfuzzer_sys::fuzz_target!(|state: &str| without_waiting(async {
    for phase in [Phase::Suspended, Phase::Running, Phase::Unsettled] {
        check(state, phase).await;
    }
}));
