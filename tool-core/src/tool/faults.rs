//! The mistakes that the derive cannot see, because only other types know of them.
//!
//! One const per tool makes both checks, which keeps `cargo check` quick.

use super::ToolInfo;
use crate::support::const_text::CompileError;
use crate::tool::classified::Claim;

impl ToolInfo {
    /// For a tool that states no effect. Evaluation stops at a failure, so it names the other one too.
    #[doc(hidden)]
    #[track_caller]
    pub const fn __check_effect(&self, output: Claim) {
        if self.group.explicit_effect {
            let mut error = CompileError::new();
            error.add_line(&["the tool `", self.name(), "` must state its effect, as all in the group `"]);
            error.add(&[self.group().name(), "` do"]);
            error.add_line(&["add `effect = ReadOnly`, `IdempotentWrite` or `NonIdempotentWrite` to `#[tool(…)]`"]);
            if output.class.is_above(self.class()) {
                self.explain_output(output, &mut error);
            }
            error.raise();
        }
    }

    #[doc(hidden)]
    #[track_caller]
    pub const fn __check_output(&self, output: Claim) {
        if output.class.is_above(self.label.class) {
            let mut error = CompileError::new();
            self.explain_output(output, &mut error);
            error.raise();
        }
    }

    const fn explain_output(&self, output: Claim, error: &mut CompileError) {
        let (declared, found) = (self.class().variant(), output.class.variant());
        error.add_line(&["the tool `", self.name(), "` is ", declared]);
        error.add(&[", but its output `", output.holder, "` is ", found]);
        error.add_line(&["raise the tool to `#[data_class(", found, ")]`, or leave `", output.source, "` out"]);
    }
}
