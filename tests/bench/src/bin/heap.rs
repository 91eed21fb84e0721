//! Prints, as JSON, the [`Heap`] of each contender in each race of one part.
//!
//! This is a program of its own because a counting allocator would slow those who allocate most.

use std::error::Error;

use tool_core_peers::race::{Contender, Race};
use tool_core_peers::{Heap, Part};

fn main() -> Result<(), Box<dyn Error>> {
    tool_core_peers::upstream::serve_if_asked();
    let part: Part = serde_json::from_str(&std::env::args().nth(1).ok_or("`compare` runs this program")?)?;
    let count_all = |race: Race| race.contenders.into_iter().map(count).collect();
    let heaps: Vec<Vec<Heap>> = part.races().into_iter().map(count_all).collect();
    Ok(serde_json::to_writer(std::io::stdout(), &heaps)?)
}

fn count(mut contender: Contender) -> Heap {
    // Whatever is made once and kept is made here.
    contender.run(1);
    let counted = allocation_counter::measure(|| contender.run(1));
    Heap { allocations: counted.count_total as f64 / contender.operations as f64, peak_bytes: counted.bytes_max }
}
