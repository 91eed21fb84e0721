//! The mistakes that the derive cannot see, because only other types know of them.
//!
//! One const per tool makes all the checks, which keeps `cargo check` quick. Evaluation stops at the first
//! failure, so that one names every fault.

use super::classified::{Claim, Traced};
use super::{ToolInfo, compound};
use crate::label::{EgressScope, Sink, Tags, TrustZone, is_tag_name};
use crate::support::const_text::CompileError;

/// A tool, and what its output claims. Each method fails if the attribute that it is named for is at fault.
#[doc(hidden)]
pub struct Faults {
    tool: &'static ToolInfo,
    output: Claim,
}

impl Faults {
    pub const fn of<const N: usize>(tool: &'static ToolInfo, claims: [Claim; N]) -> Self {
        Self { tool, output: Claim::join_all(claims) }
    }

    #[track_caller]
    pub const fn at_group(&self) {
        if self.lacks_sink() {
            self.raise();
        }
    }

    #[track_caller]
    pub const fn at_origin(&self) {
        let is_unproven = matches!(self.tool.proof, Some(proof) if !proof.holds());
        if is_unproven || (self.output.label().is_tainted() && !self.tool.label.is_tainted()) {
            self.raise();
        }
    }

    #[track_caller]
    pub const fn at_holds(&self) {
        let tags = &self.tool.label.tags;
        if !is_well_formed(tags) || self.output.label().tags.first_outside(tags).is_some() {
            self.raise();
        }
    }

    #[track_caller]
    pub const fn at_accepts(&self) {
        if let Some(sink) = &self.tool.sink
            && !is_well_formed(&sink.accepts)
        {
            self.raise();
        }
    }

    #[track_caller]
    pub const fn at_reviewed_up_to(&self) {
        if let Some(bound) = self.tool.reviewed_up_to()
            && !is_well_formed(&bound.tags)
        {
            self.raise();
        }
    }

    #[track_caller]
    pub const fn at_calls(&self) {
        if compound::explain(self.tool, &mut CompileError::new()) {
            self.raise();
        }
    }

    /// For the class, and for a part of the label that has no attribute to blame.
    #[track_caller]
    pub const fn anywhere(&self) {
        if let Some(output) = &self.output.0
            && !self.tool.label.covers(&output.label)
        {
            self.raise();
        }
    }

    /// The tool that lists brought servers sends none of its arguments, and `upstream!` checks the one that calls them.
    const fn lacks_sink(&self) -> bool {
        matches!(self.tool.group.egress, EgressScope::OpenWeb)
            && self.tool.brought.is_none()
            && !matches!(self.tool.sink, Some(Sink { zone: TrustZone::ExternalGlobal, .. }))
    }

    #[track_caller]
    const fn raise(&self) -> ! {
        let (tool, mut error) = (self.tool, CompileError::new());
        let (name, group) = (tool.name(), tool.group.name());
        if self.lacks_sink() {
            error.add_line(&[
                "the tool `",
                name,
                "` can send its arguments to anyone, as its group `",
                group,
                "` is `OpenWeb`",
            ]);
            error.add_line(&["say so with `sends_to = ExternalGlobal` in `#[tool(…)]`"]);
        }
        explain_names(&tool.label.tags, name, "holds", &mut error);
        if let Some(sink) = &tool.sink {
            explain_names(&sink.accepts, name, "accepts", &mut error);
        }
        if let Some(bound) = tool.reviewed_up_to() {
            explain_names(&bound.tags, name, "lets a person send", &mut error);
        }
        if let Some(proof) = tool.proof
            && !proof.holds()
        {
            proof.explain(name, &mut error);
        }
        compound::explain(tool, &mut error);
        if let Some(output) = &self.output.0 {
            explain_output(tool, output, &mut error);
        }
        error.raise()
    }
}

const fn is_well_formed(tags: &Tags) -> bool {
    !tags.has_overflowed() && malformed(tags).is_none()
}

/// Only a `Tag` that is implemented by hand can have such a name.
const fn malformed(tags: &Tags) -> Option<&str> {
    let mut index = 0;
    while let Some(tag) = tags.get(index) {
        if !is_tag_name(tag) {
            return Some(tag);
        }
        index += 1;
    }
    None
}

const fn explain_names(tags: &Tags, tool: &str, verb: &str, error: &mut CompileError) {
    if let Some(tag) = malformed(tags) {
        error.add_line(&["the tool `", tool, "` ", verb, " the tag `", tag, "`, which a policy cannot name"]);
        error.add_line(&["use 1 to 64 ASCII letters, digits, `_` or `-`, starting with a letter or `_`"]);
    }
    if tags.has_overflowed() {
        error.add_line(&[
            "the tool `",
            tool,
            "` ",
            verb,
            " more tags than fit: 254 bytes of names, counting one more for each",
        ]);
        error.add_line(&["use fewer, or shorten them with `#[tag(name = \"…\")]`"]);
    }
}

const fn explain_output(tool: &ToolInfo, output: &Traced, error: &mut CompileError) {
    let (name, holder) = (tool.name(), output.holder);
    if output.label.class.is_above(tool.class()) {
        let (declared, found) = (tool.class().variant(), output.label.class.variant());
        error.add_line(&["the tool `", name, "` is ", declared, ", but its output `", holder, "` is ", found]);
        error.add_line(&["raise the tool to `#[data_class(", found, ")]`, or leave `", output.class_source, "` out"]);
    }
    if output.label.is_tainted() && !tool.label.is_tainted() {
        error.add_line(&["the tool `", name, "` is Own, but a third party may have written a part of its output"]);
        error.add_line(&["change the tool to `#[origin(ThirdParty)]`, or leave `", output.origin_source, "` out"]);
    }
    let mut index = 0;
    while let Some(tag) = output.label.tags.get(index) {
        if !tool.label.tags.contains(tag) {
            error.add_line(&["the tool `", name, "` does not hold the tag `", tag, "`, but its output does"]);
            error.add_line(&["add that tag to the tool's `#[holds(…)]`, or leave `", output.source_of(tag), "` out"]);
        }
        index += 1;
    }
    explain_names(&output.label.tags, name, "returns a type with", error);
}
