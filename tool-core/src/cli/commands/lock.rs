use std::path::PathBuf;

use serde::Serialize;

use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::count;
use crate::lock;
use crate::registry::Registry;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct LockCommand {
    /// Write nothing, and exit with 1 if the tools differ from the file
    #[arg(long)]
    check: bool,
    /// The lock file
    #[arg(long, default_value = "tools.lock")]
    file: PathBuf,
}

#[derive(Serialize)]
struct Locked<'a> {
    written: bool,
    differences: &'a [lock::Difference],
}

impl LockCommand {
    pub(super) fn run<App>(self, session: &Session, registry: &Registry<App>) -> Result<(), Error> {
        let (terminal, path, current) = (&session.terminal, self.file.display(), lock::Lock::of(registry));
        let differences = match lock::Lock::read(&self.file) {
            Ok(locked) => current.differences_from(&locked),
            Err(error) if error.is_not_found() && !self.check => Vec::new(),
            Err(error) if error.is_not_found() => return Err(Error::Failed(format!("{error}; `lock` writes it"))),
            // It may be some other file that `--file` names by mistake, or a newer program's.
            Err(error) => return Err(Error::Failed(format!("{error}\nto write it anew, delete it and run `lock`"))),
        };
        if !self.check {
            current.write(&self.file)?;
        }
        if session.options.json {
            terminal.json(&Locked { written: !self.check, differences: &differences })?;
        } else {
            differences.iter().for_each(|difference| terminal.line(difference));
            if !self.check {
                terminal.line(format!("Wrote {} to {path}.", count(registry.tools().len(), "tool")));
            } else if differences.is_empty() {
                terminal.line(format!("{path} matches the tools."));
            }
        }
        if self.check && !differences.is_empty() {
            return Err(Error::Failed(format!("the tools differ from {path}; if all of that is meant, run `lock`")));
        }
        Ok(())
    }
}
