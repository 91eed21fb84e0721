//! A scratch package, and what cargo spends on it.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;

use crate::Result;

/// In seconds.
#[derive(Clone, Copy)]
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
}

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
        let start = Instant::now();
        let times = self.shell(&format!("\"$0\" {subcommand} --quiet && times"))?;
        let wall = start.elapsed().as_secs_f64();
        // The last line has the children's user and system time, each as in `1m2.5s`.
        let mut cpu = 0.0;
        for time in times.lines().last().ok_or("`times` printed nothing")?.split_whitespace() {
            let (minutes, seconds) = time.trim_end_matches('s').split_once('m').ok_or("`times` printed no time")?;
            cpu += minutes.parse::<f64>()? * 60.0 + seconds.parse::<f64>()?;
        }
        Ok(Cost { cpu, wall })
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
