//! The races, shared by the program that times them and the one that counts their allocations.

mod approval;
mod growth;
mod loopback;
pub mod race;
mod speed;
mod stores;
pub mod upstream;
mod whole;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::race::{Clock, Race};

/// A set of rows that can be run alone.
#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Part {
    /// Decisions, beside Cedar.
    Decide,
    /// The request's tool list, beside rmcp and rig.
    List,
    /// One call, beside rmcp and rig.
    Call,
    /// One call of an upstream's tool, beside a bare rmcp client.
    Upstream,
    /// A whole run against a scripted model on 127.0.0.1, beside rig.
    Whole,
    /// 1,000 whole runs at once, beside rig. Takes minutes.
    Crowd,
    /// Suspend, approve, write and finish, beside bare commits. PostgreSQL needs `TOOL_CORE_POSTGRES`.
    Stores,
    /// Ten times the tools, turns and arguments.
    Growth,
    /// Ten times the concurrent runs, while the policy is replaced.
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
            Self::Upstream => upstream::calls(),
            Self::Whole => whole::single_runs(),
            Self::Crowd => whole::crowds(),
            Self::Stores => stores::races(),
            Self::Growth => growth::sizes(),
            Self::Runs => growth::concurrency(),
            Self::Build | Self::CargoCheck => Vec::new(),
        }
    }

    pub fn clock(self) -> Clock {
        if matches!(self, Self::Stores | Self::Upstream) { Clock::Wall } else { Clock::Thread }
    }
}

/// What one operation of a contender asks of the allocator.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Heap {
    pub allocations: f64,
    pub peak_bytes: u64,
}
