use tool_core::prelude::*;

fn rebrand(cx: Cx<'_, library::ReadLog>) -> Cx<'_, library::ReadLog> {
    Cx { ..cx } //~ are private
}

fn main() {}
