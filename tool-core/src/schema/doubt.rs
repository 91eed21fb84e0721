//! What `check` warns of in a tool that works.

use super::ToolSchema;

impl ToolSchema {
    /// A bound that its author may have written, and that is not checked.
    pub(crate) fn doubt(&self) -> Option<String> {
        self.input.model.doubt.map(|doubt| format!("{}: {doubt}", self.subject.name))
    }
}
