tool_core::upstream! { Head in "snapshot.json": } //~ expected `pub Files from
tool_core::upstream! { Dashed from "snapshot.json": count-words } //~ goes in quotes
tool_core::upstream! { Foreign from "snapshot.json": #[serde(default)] echo } //~ takes only
tool_core::upstream! { Late from "snapshot.json": echo, #![data_class(SourceCode)] act } //~ before the first of them
tool_core::upstream! { Named from "snapshot.json": #![tool(name = "same")] echo } //~ cannot share a name

fn main() {}
