//! Measures tool-core beside its peers, and prints the figures and the targets as Markdown.

mod cargo;
mod report;
mod weight;

use std::env;
use std::process::{Command, ExitCode, Stdio};

use clap::{Parser, ValueEnum};
use tool_core_peers::{Figure, Heap, Part};

use crate::report::Report;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures tool-core beside rmcp, rig and Cedar.
#[derive(Parser)]
struct Options {
    /// Exit with 1 if a target is missed.
    #[arg(long)]
    check: bool,
    /// Run only these parts.
    #[arg(long, value_delimiter = ',', value_name = "PARTS")]
    only: Vec<Part>,
}

fn main() -> Result<ExitCode> {
    tool_core_peers::upstream::serve_if_asked();
    if let Some(code) = tool_core_peers::interfaces::run_if_asked() {
        return Ok(code);
    }
    let options = Options::parse();
    if cfg!(debug_assertions) {
        return Err("timings of a debug build mean nothing; add --release".into());
    }
    let mut report = Report::default();
    for &part in Part::value_variants().iter().filter(|part| options.only.is_empty() || options.only.contains(part)) {
        match part {
            Part::Build => weight::one_tool(&mut report)?,
            Part::CargoCheck => weight::many_tools(&mut report)?,
            Part::Threads | Part::Fairness | Part::Interfaces => {
                for Figure { work, target, measured, is_met } in part.figures() {
                    report.judge(&work, target, measured, is_met);
                }
            }
            _ => {
                let heaps = heaps(part)?;
                for (mut race, heaps) in part.races().into_iter().zip(heaps) {
                    eprintln!("Timing: {}", race.work);
                    let times = race.time(part.clock());
                    report.add_race(&race, &times, &heaps);
                }
            }
        }
    }
    print!("{report}");
    Ok(if options.check && report.has_miss() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn heaps(part: Part) -> Result<Vec<Vec<Heap>>> {
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--quiet", "--release", "--bin", "heap", "--manifest-path", env!("CARGO_MANIFEST_PATH")]);
    command.arg("--ignore-rust-version").args(cfg!(feature = "cedar").then_some("--features=cedar"));
    // `cargo run` set these for this program. ring's build script watches them, and would have everything rebuilt.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") || text == "OUT_DIR" {
            command.env_remove(&name);
        }
    }
    let output = command.arg(serde_json::to_string(&part)?).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("counting allocations failed".into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}
