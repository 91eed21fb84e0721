//! The record of where a declaration differs from the Rust type.

use std::fmt;

/// One way in which a tool's declaration differs from its Rust type, and why.
///
/// It displays as one line, such as ``tag_page: `tags`: a map is sent as a list of key and value pairs``.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub(crate) tool: &'static str,
    pub(crate) path: String,
    pub(crate) kind: ChangeKind,
    pub(crate) reason: String,
}

/// What became of something that a dialect cannot say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is declared in another form, which is decoded back.
    Reshaped,
    /// It is stated in a description, and checked when the arguments arrive.
    Described,
    /// The whole tool is declared without strict mode, or for Gemini as `parametersJsonSchema`.
    FellBack,
    /// It cannot be checked here: a keyword is only described, or the whole tool is left out of the list.
    Unsupported,
}

impl Change {
    pub(crate) fn left_out(tool: &'static str, fault: &str) -> Self {
        let reason = format!("left out of every request, as {fault}");
        Self { tool, path: String::new(), kind: ChangeKind::Unsupported, reason }
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        self.tool
    }

    /// The place in the arguments, such as `filters[].tag`. Empty for the tool as a whole.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What was done.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }

    /// What was done and why, in words that may change between versions.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => write!(out, "{}: {}", self.tool, self.reason),
            path => write!(out, "{}: `{path}`: {}", self.tool, self.reason),
        }
    }
}
