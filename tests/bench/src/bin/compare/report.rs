use std::fmt;

use tool_core_peers::Heap;
use tool_core_peers::race::{Race, Target};

#[derive(Default)]
pub struct Report {
    races: Vec<[String; 5]>,
    builds: Vec<[String; 5]>,
    verdicts: Vec<[String; 4]>,
    missed: bool,
}

impl Report {
    pub fn add_race(&mut self, race: &Race, times: &[f64], heaps: &[Heap]) {
        for (index, contender) in race.contenders.iter().enumerate() {
            let work = if index == 0 { &race.work } else { "" };
            let Heap { allocations, peak_bytes } = heaps[index];
            let peak = scaled(peak_bytes as f64, 1024.0, &["B", "KiB", "MiB"]);
            self.races.push([work.into(), contender.name.into(), time(times[index]), figure(allocations), peak]);
        }
        let place = |name| race.contenders.iter().position(|contender| contender.name == name).expect("a contender");
        for &target in &race.targets {
            match target {
                Target::TimesFaster(least, other) => {
                    let ratio = times[place(other)] / times[0];
                    let target = format!("{least}× as fast as {other}");
                    self.judge(&race.work, target, format!("{ratio:.2}×"), ratio >= least);
                }
                Target::TimeWithin(most, other) => {
                    self.judge_ratio(&race.work, "time", times[0] / times[place(other)], most, other);
                }
                Target::HeapWithin(most, other) => {
                    let ratio = heaps[0].peak_bytes as f64 / heaps[place(other)].peak_bytes.max(1) as f64;
                    self.judge_ratio(&race.work, "heap", ratio, most, other);
                }
                Target::NoAllocation => {
                    let count = heaps[0].allocations;
                    self.judge(&race.work, "no allocation".into(), figure(count), count == 0.0);
                }
            }
        }
    }

    pub fn add_build(&mut self, work: &str, with: &str, crates: Option<usize>, cost: Option<crate::cargo::Cost>) {
        let [cpu, wall] = cost.map(|cost| [cost.cpu, cost.wall].map(|seconds| time(seconds * 1e9))).unwrap_or_default();
        let crates = crates.map(|count| count.to_string()).unwrap_or_default();
        self.builds.push([work.into(), with.into(), crates, cpu, wall]);
    }

    pub fn judge_ratio(&mut self, work: &str, what: &str, ratio: f64, most: f64, other: &str) {
        self.judge(work, format!("{what} within {most}× that of {other}"), format!("{ratio:.3}×"), ratio <= most);
    }

    pub fn judge(&mut self, work: &str, target: String, measured: String, met: bool) {
        self.missed |= !met;
        self.verdicts.push([work.into(), target, measured, if met { "met" } else { "**MISSED**" }.into()]);
    }

    pub fn has_miss(&self) -> bool {
        self.missed
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table(f, ["Work", "By", "Time", "Allocations", "Peak heap"], &self.races)?;
        table(f, ["Work", "With", "Crates", "CPU time", "Wall time"], &self.builds)?;
        table(f, ["Work", "Target", "Measured", "Verdict"], &self.verdicts)
    }
}

fn table<const N: usize>(f: &mut fmt::Formatter<'_>, head: [&str; N], rows: &[[String; N]]) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(head[column].len(), usize::max);
    let widths: [usize; N] = std::array::from_fn(width);
    for row in [head.map(String::from), widths.map(|width| "-".repeat(width))].iter().chain(rows) {
        row.iter().zip(widths).try_for_each(|(cell, width)| write!(f, "| {cell:width$} "))?;
        writeln!(f, "|")?;
    }
    writeln!(f)
}

fn time(nanoseconds: f64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "µs", "ms", "s"])
}

fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if value >= step && !larger.is_empty() => scaled(value / step, step, larger),
        _ => format!("{} {}", figure(value), units[0]),
    }
}

fn figure(value: f64) -> String {
    let decimals = usize::from(value < 100.0 && value.fract() != 0.0);
    format!("{value:.decimals$}")
}
