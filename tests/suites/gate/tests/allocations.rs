//! A binary of its own, because counting replaces the global allocator.

use std::collections::BTreeSet;
use std::hint::black_box;

use tool_core::{Access, Actor, Adapter, Caller, Configuration, Decision, Enforcement, Gate, Policy, Provider};
use tool_core_gate_tests::grid::TOOLS;

fn allocations(work: impl FnOnce()) -> u64 {
    allocation_counter::measure(work).count_total
}

/// A caller who meets every verdict.
fn access(enforcement: Enforcement) -> Access {
    let policy = Policy::new()
        .with_enforcement(enforcement)
        .with_provider("cloud", Provider::new(Adapter::Ollama, "http://127.0.0.1:1"))
        .with_configuration("main", Configuration::new("cloud", "model").with_allowed_groups(["content", "code"]));
    let requested = TOOLS.tools()[..100].iter().map(|tool| tool.name());
    let caller = Caller::new(Actor::user("u1")).with_configuration("main").with_tools(requested);
    Gate::new(&TOOLS, (), policy).unwrap().access(caller).unwrap()
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(allocations(|| drop(black_box(Box::new(1)))), 1);
}

#[test]
fn no_decision_allocates_even_the_first() {
    let mut verdicts = BTreeSet::new();
    for access in [Enforcement::Enforce, Enforcement::Observe].map(access) {
        for name in TOOLS.tools().iter().map(|tool| tool.name()).chain(["no_such_tool"]) {
            assert_eq!(allocations(|| _ = black_box(access.decide(name))), 0, "{name}");
            verdicts.insert(match access.decide(name) {
                Decision::Offered => "offered",
                Decision::Observed(_) => "observed",
                Decision::Denied(denial) => denial.as_str(),
            });
        }
        assert_eq!(allocations(|| assert_ne!(access.offered().map(black_box).count(), 0)), 0);
        assert_eq!(allocations(|| assert_eq!(access.decisions().map(black_box).count(), 150)), 0);
    }
    assert_eq!(verdicts.len(), 8, "{verdicts:?}");
}
