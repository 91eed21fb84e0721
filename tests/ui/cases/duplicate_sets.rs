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

fn main() {}
