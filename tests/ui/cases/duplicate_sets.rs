use tool_core::prelude::*;

registry! { DIRECTLY for library::App: [
    ..library::AllTools,
    ..library::AllTools, //~ the set `tool_core_ui_library::AllTools` is included twice
] }

registry! { THROUGH_ANOTHER for library::App: [
    ..library::PageTools,
    ..library::AllTools, //~ the set `tool_core_ui_library::PageTools` is included twice
] }

registry! { TOOL_AND_ITS_SET for library::App: [
    ..library::PageTools,
    library::ReadPage, //~ is listed twice
] }

registry! { Pair: [library::ReadLog, count] }
registry! { Both: [..Pair, ..library::PageTools] }

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn count() {}

registry! { EACH_NAMED_ONCE for library::App: [
    ..library::PageTools,
    ..Pair,
    ..Both, //~ the set `tool_core_ui_library::PageTools` is included twice
] }

fn main() {}
