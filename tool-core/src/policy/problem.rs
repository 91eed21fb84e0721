use std::fmt;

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

/// One mistake in a policy, or one warning about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// The keys that lead to it, as in the policy file.
    pub(crate) path: Vec<String>,
    /// The value or list member at fault, unless the last key itself is.
    pub(crate) value: Option<String>,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn at_key(path: &[&str], message: impl fmt::Display) -> Self {
        let path = path.iter().map(|&key| key.to_owned()).collect();
        Self { path, value: None, message: message.to_string() }
    }

    pub(crate) fn at_value(path: &[&str], value: &str, message: impl fmt::Display) -> Self {
        Self { value: Some(value.to_owned()), ..Self::at_key(path, message) }
    }

    /// What is wrong, and how to mend it.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.join(".").escape_debug(), self.message)
    }
}
