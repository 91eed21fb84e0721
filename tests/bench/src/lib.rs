//! The races, shared by the program that times them and the one that counts their allocations.

mod growth;
pub mod race;
mod speed;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::race::Race;

/// A set of rows that can be run alone.
#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Part {
    /// Decisions, beside Cedar.
    Decide,
    /// The request's tool list, beside rmcp and rig.
    List,
    /// One call, beside rmcp and rig.
    Call,
    /// Ten times the tools, turns and arguments.
    Growth,
    /// 1,000 concurrent runs against a scripted model on 127.0.0.1.
    Runs,
    /// The crates and clean build time of a one-tool crate. Takes minutes.
    Build,
    /// `cargo check` of 500 tools. Takes minutes.
    CargoCheck,
}

impl Part {
    /// The parts that time the compiler have none.
    pub fn races(self) -> Vec<Race> {
        match self {
            Self::Decide => speed::decisions(),
            Self::List => speed::lists(),
            Self::Call => speed::calls(),
            Self::Growth => growth::sizes(),
            Self::Runs => growth::concurrency(),
            Self::Build | Self::CargoCheck => Vec::new(),
        }
    }
}

/// What one operation of a contender asks of the allocator.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Heap {
    pub allocations: f64,
    pub peak_bytes: u64,
}
