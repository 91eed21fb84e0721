use tool_core::prelude::*;

/// A tool.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalGlobal)]
#[data_class(SourceCode)]
fn push() {}

/// A tool.
#[tool(group = groups::Editing, effect = IdempotentWrite, second_person, sends_to = Local)]
#[data_class(PublicContent)]
#[holds(tags::Personal)]
fn close() {}

/// A tool.
#[tool(group = groups::Editing, effect = IdempotentWrite, sends_to = ExternalEu, accepts(tags::Personal))]
#[tool(calls(push, close))] //~ calls `push`, which must not run twice
#[data_class(EditorContent)]
fn covers_nothing() {}

/// A tool.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalGlobal)]
#[tool(calls(push))] //~ change it to `#[origin(ThirdParty)]`
#[data_class(SourceCode)]
#[origin(Own)]
fn too_trusting() {}

/// A tool.
#[tool(group = groups::Content, effect = ReadOnly)]
#[tool(calls(Self))] //~ make this tool a write //~ another call of itself
#[tool(reviewed_up_to(SourceCode), sends_to = Nobody)] //~ no recipient is named
#[tool(result_bytes = 0)] //~ above zero
#[data_class(EditorContent)]
fn read() {}

/// A tool.
#[tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalGlobal)]
#[tool(reviewed_up_to(tags::Personal))] //~ unknown data class
#[data_class(EditorContent)]
fn no_class() {}

fn main() {}
