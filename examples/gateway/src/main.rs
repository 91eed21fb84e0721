//! A gateway. It has no tools of its own: `gateway mcp` serves another server's, behind the gate.

use std::process::ExitCode;

use tool_core::prelude::*;

// The server also has `erase_notes`. It is not listed, so no client can call it.
tool_core::upstream! { Notes from "upstream/notes.json", name = "notes":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Content, effect = ReadOnly)]
    #[data_class(InternalConfiguration)]
    list_notes,

    #[tool(group = groups::Editing, effect = NonIdempotentWrite)]
    #[data_class(PublicContent)]
    add_note,
}

registry! { TOOLS for (): [..Notes] }

fn main() -> ExitCode {
    tool_core::cli::main(&TOOLS, ())
}
