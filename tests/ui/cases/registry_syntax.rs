use tool_core::prelude::*;

registry! { TOOLS for () = [library::ReadLog] } //~ expected `NAME for App: [Tool, ..Set]`

const _: usize = TOOLS.tools().len();

fn main() {}
