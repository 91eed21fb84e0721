//! The races, shared by the program that times them and the one that counts their allocations.

mod approval;
mod database;
mod fairness;
mod growth;
pub mod interfaces;
mod loopback;
pub mod race;
mod speed;
mod stores;
mod threads;
pub mod upstream;
mod whole;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::race::{Clock, Race};

/// A set of rows that can be run alone.
#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Part {
    /// Decisions, beside Cedar if the feature `cedar` is on.
    Decide,
    /// The request's tool list, beside rmcp and rig.
    List,
    /// One call, beside rmcp and rig.
    Call,
    /// One call of an upstream's tool, beside a bare rmcp client.
    Upstream,
    /// A whole run against a scripted model on 127.0.0.1, beside rig.
    Whole,
    /// The same run on a thread in SQLite, beside rig with no store.
    Stored,
    /// 1,000 whole runs at once, beside rig. Takes minutes.
    Crowd,
    /// Suspend, approve, write and finish, beside bare commits. PostgreSQL needs `TOOL_CORE_POSTGRES`.
    Stores,
    /// What a thread of 1,000 messages stores and writes.
    Threads,
    /// A quiet tenant beside one that floods.
    Fairness,
    /// Ten times the tools, turns, hidden values, grants and arguments.
    Growth,
    /// Ten times the concurrent runs, while the policy is replaced.
    Runs,
    /// The commands, the review page and MCP, at two sizes. Stores 110,000 runs in a temporary folder.
    Interfaces,
    /// The crates and clean build time of a one-tool crate. Takes minutes.
    Build,
    /// `cargo check` of 500 tools. Takes minutes.
    CargoCheck,
}

impl Part {
    pub fn races(self) -> Vec<Race> {
        match self {
            Self::Decide => speed::decisions(),
            Self::List => speed::lists(),
            Self::Call => speed::calls(),
            Self::Upstream => upstream::calls(),
            Self::Whole => whole::single_runs(),
            Self::Stored => vec![whole::on_a_thread()],
            Self::Crowd => whole::crowds(),
            Self::Stores => stores::races(),
            Self::Growth => growth::sizes(),
            Self::Runs => growth::concurrency(),
            Self::Threads | Self::Fairness | Self::Interfaces | Self::Build | Self::CargoCheck => Vec::new(),
        }
    }

    pub fn figures(self) -> Vec<Figure> {
        match self {
            Self::Threads => threads::figures(),
            Self::Fairness => fairness::figures(),
            Self::Interfaces => interfaces::figures(),
            _ => Vec::new(),
        }
    }

    pub fn clock(self) -> Clock {
        match self {
            Self::Stores | Self::Upstream => Clock::Wall,
            Self::Stored => Clock::Process,
            _ => Clock::Thread,
        }
    }
}

/// A measurement that is no race.
pub struct Figure {
    pub work: String,
    pub target: String,
    pub measured: String,
    pub is_met: bool,
}

impl Figure {
    fn ratio(work: String, value: f64, base: f64, unit: &str, most: f64) -> Self {
        let decimals = if base < 1.0 { 2 } else { 1 };
        let measured = format!("{:.2}× ({value:.decimals$} {unit}, {base:.decimals$} {unit})", value / base);
        Self { work, target: format!("within {most}×"), measured, is_met: value / base <= most }
    }
}

/// What one operation of a contender asks of the allocator.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Heap {
    pub allocations: f64,
    pub peak_bytes: u64,
}
