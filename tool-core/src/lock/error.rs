use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::support::escape;

/// A lock file could not be read, understood or written. The message names the cause.
#[derive(Debug)]
pub struct LockError(LockProblem);

#[derive(Debug)]
enum LockProblem {
    Io { verb: &'static str, path: PathBuf, error: io::Error },
    Invalid { path: Option<PathBuf>, error: serde_json::Error },
}

impl LockError {
    pub(super) fn io(verb: &'static str, path: &Path, error: io::Error) -> Self {
        Self(LockProblem::Io { verb, path: path.to_owned(), error })
    }

    pub(super) fn invalid(error: serde_json::Error) -> Self {
        Self(LockProblem::Invalid { path: None, error })
    }

    pub(super) fn in_file(mut self, file: &Path) -> Self {
        if let LockProblem::Invalid { path, .. } = &mut self.0 {
            *path = Some(file.to_owned());
        }
        self
    }

    /// Whether the file, or its folder, does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(&self.0, LockProblem::Io { error, .. } if error.kind() == io::ErrorKind::NotFound)
    }
}

impl fmt::Display for LockError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            LockProblem::Io { verb, path, error } => {
                write!(f, "cannot {verb} the lock file {}: {error}", path.display())
            }
            LockProblem::Invalid { path, error } => {
                let path = path.as_ref().map(|path| format!(" {}", path.display())).unwrap_or_default();
                write!(f, "the lock file{path} is invalid: {}", escape::line(&error.to_string()))
            }
        }
    }
}

impl std::error::Error for LockError {}
