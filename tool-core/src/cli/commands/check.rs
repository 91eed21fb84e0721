use serde::Serialize;

use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::count;
use crate::policy::Problem;
use crate::policy_file::PolicyFile;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct CheckCommand {
    /// Exit with 1 on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Serialize)]
struct CheckedPolicy<'a> {
    valid: bool,
    errors: Vec<Located<'a>>,
    warnings: Vec<Located<'a>>,
}

#[derive(Serialize)]
pub(super) struct Located<'a> {
    line: Option<usize>,
    column: Option<usize>,
    key: String,
    message: &'a str,
}

pub(super) fn located(problems: &[Problem]) -> Vec<Located<'_>> {
    let located = problems.iter().map(|problem| Located {
        line: problem.line(),
        column: problem.column(),
        key: problem.path.join("."),
        message: problem.message(),
    });
    located.collect()
}

/// Prints the warnings of the policy in force, for a command that goes on with it. `file` is where it came from.
pub(super) fn show_warnings(session: &Session, file: &PolicyFile) {
    file.locate(session.gate.warnings()).iter().for_each(|warning| session.terminal.warn(warning));
}

impl CheckCommand {
    pub(super) fn run(self, session: &Session) -> Result<(), Error> {
        let (terminal, path) = (&session.terminal, session.policy_path());
        let (mut errors, mut warnings) = match PolicyFile::read(path).and_then(|file| file.apply(&session.gate)) {
            Ok(warnings) => (Vec::new(), warnings),
            Err(error) => (error.problems, Vec::new()),
        };
        let gate = &session.gate;
        let doubts = (0..gate.tools().len()).filter_map(|index| gate.toolbox().schema(index).doubt());
        let policy_errors = errors.len();
        errors.extend(gate.schema_faults().iter().map(|fault| Problem::at_key(&[], fault)));
        warnings.extend(doubts.map(|doubt| Problem::at_key(&[], doubt)));
        let valid = errors.is_empty();
        if session.options.json {
            terminal.json(&CheckedPolicy { valid, errors: located(&errors), warnings: located(&warnings) })?;
        } else {
            errors.iter().for_each(|error| terminal.error(error));
            warnings.iter().for_each(|warning| terminal.warn(warning));
            terminal.line(match (valid, warnings.len()) {
                (true, 0) => format!("{} is valid.", path.display()),
                (true, warnings) => format!("{} is valid, with {}.", path.display(), count(warnings, "warning")),
                (false, _) if policy_errors == 0 => {
                    format!("{} is valid, but {} cannot be declared.", path.display(), count(errors.len(), "tool"))
                }
                (false, _) => format!("{} is not valid: {}.", path.display(), count(policy_errors, "error")),
            });
        }
        if valid && (warnings.is_empty() || !self.deny_warnings) { Ok(()) } else { Err(Error::Reported) }
    }
}
