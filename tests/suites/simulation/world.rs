//! What all processes share: the dice, the clock, the store and the weather.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep_until};
use tool_core::store::MemoryStore;

use crate::history::History;

/// Every step ends on a multiple of this.
const TICK_MILLIS: u64 = 250;

/// Before a write is repeated, the loop waits this long less the real time that has passed. That wait ends between two
/// ticks, so the order of events follows from the seed unless the machine stalls for most of a tick.
pub const TOOL_TIMEOUT: Duration = Duration::from_millis(8000 + TICK_MILLIS - 5);

pub const THREADS: [&str; 4] = ["north", "east", "south", "west"];

pub struct World {
    dice: Mutex<Rng>,
    start: Instant,
    /// What the model picks from. Seeds differ in it, since grants and repeats each need many calls of one tool.
    pub tools: &'static [&'static str],
    pub store: MemoryStore,
    history: Mutex<History>,
    conditions: Mutex<Conditions>,
}

#[derive(Default)]
pub struct Conditions {
    /// Once it is set, nothing fails any more.
    pub is_calm: bool,
    pub week: u32,
    pub store_is_down_until: Option<Instant>,
    pub upstream_is_down_until: Option<Instant>,
    /// By run: its place in the order of all runs, and from when it may be taken over, on the simulated clock.
    pub runs: BTreeMap<String, (usize, Option<Instant>)>,
    /// By conversation: the channel that its model mostly posts to.
    pub channels: BTreeMap<u64, u64>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let (history, conditions) = Default::default();
        let (dice, start) = (Mutex::new(Rng::with_seed(seed)), Instant::now());
        let mixes: [&[_]; 3] = [&["pay", "sync", "post"], &["post"], &["sync", "sync", "pay"]];
        Self { dice, start, tools: mixes[seed as usize % mixes.len()], store: MemoryStore::new(), history, conditions }
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    pub fn conditions(&self) -> MutexGuard<'_, Conditions> {
        self.conditions.lock().unwrap()
    }

    pub fn roll(&self, below: usize) -> usize {
        self.dice.lock().unwrap().usize(..below)
    }

    pub fn pick<'a, T>(&self, choices: &'a [T]) -> Option<&'a T> {
        self.dice.lock().unwrap().choice(choices)
    }

    /// Whether something goes wrong that does so once in this many times.
    pub fn mishap(&self, once_in: usize) -> bool {
        !self.conditions().is_calm && self.roll(once_in) == 0
    }

    pub fn seconds(&self, below: usize) -> Duration {
        Duration::from_secs(self.roll(below) as u64)
    }

    /// Lets a tick or two pass.
    pub async fn tick(&self) {
        let ticks = self.start.elapsed().as_millis() as u64 / TICK_MILLIS + 1 + u64::from(self.roll(4) == 0);
        sleep_until(self.start + Duration::from_millis(ticks * TICK_MILLIS)).await;
    }
}

pub fn lasts_yet(until: Option<Instant>) -> bool {
    until.is_some_and(|until| Instant::now() < until)
}
