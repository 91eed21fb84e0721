use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::support::escape;

/// Everything that is wrong with a policy, one problem a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PolicyError {
    pub(crate) problems: Vec<Problem>,
}

impl PolicyError {
    /// The problems; there is at least one.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.problems.iter().map(Problem::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for PolicyError {}

impl From<Problem> for PolicyError {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem] }
    }
}

/// One mistake in a policy, or one warning about it.
#[derive(Clone, PartialEq, Eq)]
pub struct Problem {
    /// The keys that lead to it, as in the policy file.
    pub(crate) path: Vec<String>,
    /// The value or list member at fault, unless the last key itself is.
    pub(crate) value: Option<String>,
    pub(crate) message: String,
    pub(crate) file: Option<Arc<Path>>,
    pub(crate) position: Option<(usize, usize)>,
}

impl Problem {
    pub(crate) fn at_key(path: &[&str], message: impl fmt::Display) -> Self {
        let path = path.iter().map(|&key| key.to_owned()).collect();
        Self { path, value: None, message: message.to_string(), file: None, position: None }
    }

    /// `value` picks a member of a list. If it is empty, or there is no list, the whole value is at fault.
    pub(crate) fn at_value(path: &[&str], value: &str, message: impl fmt::Display) -> Self {
        Self { value: Some(value.to_owned()), ..Self::at_key(path, message) }
    }

    /// What is wrong, and how to mend it.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Its line in the policy file, from 1. A policy built in code has none.
    pub fn line(&self) -> Option<usize> {
        self.position.map(|(line, _)| line)
    }

    /// Its column in that line, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.position.map(|(_, column)| column)
    }
}

// The value stays out of it, because people put credentials in URLs.
impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Problem").field(&self.to_string()).finish()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position) {
            (Some(file), Some((line, column))) => write!(f, "{}:{line}:{column}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some((line, column))) => write!(f, "line {line}, column {column}: ")?,
            (None, None) => {}
        }
        if !self.path.is_empty() {
            write!(f, "{}: ", escape::line(&self.path.join(".")))?;
        }
        f.write_str(&self.message)
    }
}
