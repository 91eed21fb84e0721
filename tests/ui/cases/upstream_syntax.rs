tool_core::upstream! { Head in "snapshot.json": } //~ expected `pub Files from
tool_core::upstream! { Dashed from "snapshot.json": count-words } //~ goes in quotes
tool_core::upstream! { Foreign from "snapshot.json": #[serde(default)] echo } //~ takes only

fn main() {}
