//! A scratch package, and what cargo spends on it.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    /// In seconds.
    pub cpu: f64,
    pub wall: f64,
    /// The machine's load does not change this, but many virtual machines cannot count it.
    pub instructions: Option<f64>,
}

impl Cost {
    /// The lower of each figure: whatever else the machine does can only add to one.
    pub fn least(self, other: Self) -> Self {
        let instructions = self.instructions.zip(other.instructions).map(|(a, b)| a.min(b));
        Self { cpu: self.cpu.min(other.cpu), wall: self.wall.min(other.wall), instructions }
    }
}

const COUNT: &str = "perf stat --field-separator , --event instructions:u --output counts --";

pub struct Package(TempDir);

impl Package {
    /// A library with serde, schemars and `dependencies`, at this crate's locked versions where it has them.
    pub fn new(dependencies: &str) -> Result<Self> {
        let package = Self(TempDir::new()?);
        let manifest = format!(
            "[package]\nname = 'probe'\nedition = '2024'\n[workspace]\n[lib]\npath = 'lib.rs'\n[dependencies]\n\
             serde = {{ version = '1', features = ['derive'] }}\nschemars = '1'\n{dependencies}\n"
        );
        fs::write(package.0.path().join("Cargo.toml"), manifest)?;
        fs::write(package.0.path().join("Cargo.lock"), include_str!("../../../Cargo.lock"))?;
        package.write("")?;
        Ok(package)
    }

    pub fn write(&self, source: &str) -> Result<()> {
        Ok(fs::write(self.0.path().join("lib.rs"), source)?)
    }

    /// How many other crates a build compiles. This also downloads them.
    pub fn crates(&self) -> Result<usize> {
        let tree = self.shell("\"$0\" tree --quiet --edges normal,build --prefix none")?;
        let crates: BTreeSet<Vec<&str>> = tree.lines().map(|line| line.split(' ').take(2).collect()).collect();
        Ok(crates.len() - 1)
    }

    pub fn clean(&self) -> Result<()> {
        self.shell("\"$0\" clean --quiet").map(drop)
    }

    pub fn time(&self, subcommand: &str) -> Result<Cost> {
        let can_count = self.shell(&format!("{COUNT} true 2>/dev/null")).is_ok() && self.counted().is_some();
        let counter = if can_count { COUNT } else { "" };
        let start = Instant::now();
        let times = self.shell(&format!("{counter} \"$0\" {subcommand} --quiet && times"))?;
        let wall = start.elapsed().as_secs_f64();
        // The last line has the children's user and system time, each as in `1m2.5s`.
        let mut cpu = 0.0;
        for time in times.lines().last().ok_or("`times` printed nothing")?.split_whitespace() {
            let (minutes, seconds) = time.trim_end_matches('s').split_once('m').ok_or("`times` printed no time")?;
            cpu += minutes.parse::<f64>()? * 60.0 + seconds.parse::<f64>()?;
        }
        Ok(Cost { cpu, wall, instructions: self.counted() })
    }

    /// What [`COUNT`] last wrote. A processor with two kinds of core has a line for each.
    fn counted(&self) -> Option<f64> {
        let counts = fs::read_to_string(self.0.path().join("counts")).ok()?;
        counts.lines().filter_map(|line| line.split(',').next()?.parse::<f64>().ok()).reduce(|a, b| a + b)
    }

    /// Runs `script` with cargo as `$0`, and with no cache that could shorten a build.
    fn shell(&self, script: &str) -> Result<String> {
        let mut command = Command::new("sh");
        command.args(["-c", script, env!("CARGO")]).current_dir(&self.0).stderr(Stdio::inherit());
        command.envs([
            ("CARGO_TARGET_DIR", "target"),
            ("CARGO_INCREMENTAL", "0"),
            ("RUSTC_WRAPPER", ""),
            ("LC_ALL", "C"),
        ]);
        let output = command.output()?;
        if !output.status.success() {
            return Err(format!("`{}` failed", script.replace("\"$0\"", "cargo")).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}
