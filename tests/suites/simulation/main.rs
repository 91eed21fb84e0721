//! Three replicas on one store in memory, under seeded trouble and on a simulated clock.
//!
//! People send, approve, grant, revoke, stop and delete, while processes die, stall, shut down and are deployed with
//! changed tools, weeks pass, and the store and the upstream fail. A judge compares what the bodies really did with
//! what the trail, the receipts and the lists say. `SIMULATION_SEEDS=100..5000` runs other seeds.

mod app;
mod history;
mod judge;
mod people;
mod process;
mod reader;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

/// What must each happen, or the seeds prove nothing about it.
const SITUATIONS: &[&str] = &[
    "killed",
    "woke to a lost commit",
    "shut down",
    "commit failed",
    "commit landed and failed",
    "ran after not beginning",
    "repeated safely",
    "lapsed: expired",
    "lapsed: toolChanged",
    "called off by a person",
    "called off by the gate",
    "settled",
    "kept from a purge",
    "busy",
    "key used again",
    "stopped",
    "deleted",
    "reconnected",
    "released by a grant",
    "grant raced",
    "grant revoked",
    "grant used up",
    "grant expired",
    "grant refused",
];

const SEEDS: u64 = 9;

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("SIMULATION_SEEDS") else { return 0..SEEDS };
    let (first, end) = seeds.split_once("..").expect("SIMULATION_SEEDS is a range, such as 7..8");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_release_has_an_ending_and_no_write_runs_twice_or_unreleased() {
    let mut counts = BTreeMap::<String, u32>::new();
    for seed in seeds() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let history = runtime.block_on(people::simulate(seed));
        assert!(history.faults.is_empty(), "seed {seed} breaks these rules: {:#?}", history.faults);
        history.counts.into_iter().for_each(|(what, times)| *counts.entry(what).or_default() += times);
    }
    println!("{counts:?}");
    let missing: Vec<_> = SITUATIONS.iter().filter(|&&what| !counts.contains_key(what)).collect();
    assert!(missing.is_empty() || seeds() != (0..SEEDS), "these never happened: {missing:?}");
}
