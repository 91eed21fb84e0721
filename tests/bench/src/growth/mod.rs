//! tool-core against itself, at ten times the size.

mod arguments;
mod conversation;
pub mod features;
pub mod registry;
mod runs;

use crate::race::{Contender, Race, Target};

/// Room for what size costs any program: colder caches, and buffers that grow by doubling.
const TOLERANCE: f64 = 1.5;

pub fn sizes() -> Vec<Race> {
    [registry::races(), conversation::races(), features::races(), arguments::races()].into_iter().flatten().collect()
}

pub fn concurrency() -> Vec<Race> {
    vec![runs::race()]
}

/// Ten times the work in at most twelve times the time.
fn tight_race(work: &str, contenders: [Contender; 2]) -> Race {
    let small = contenders[1].name;
    let targets = vec![Target::TimeWithin(12.0, small), Target::HeapWithin(10.0 * TOLERANCE, small)];
    Race { work: work.to_owned(), contenders: contenders.into(), targets }
}

/// A race in which `large` has `factor` times the work of `small`.
fn race(work: &str, factor: f64, [large, small]: [Contender; 2]) -> Race {
    let bound = factor * TOLERANCE;
    let targets = vec![Target::TimeWithin(bound, small.name), Target::HeapWithin(bound, small.name)];
    Race { work: work.to_owned(), contenders: vec![large, small], targets }
}
