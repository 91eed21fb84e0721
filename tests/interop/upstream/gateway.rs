//! A gateway to all 37 tools of four real servers. `.ci/steps/upstream-servers` makes its snapshots.

use std::process::ExitCode;

use tool_core::prelude::*;

tool_core::upstream! { Files from concat!(env!("UPSTREAM_SNAPSHOTS"), "/files.json"), name = "files":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Files, effect = IdempotentWrite)] #[data_class(SourceCode)] create_directory,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] directory_tree,
    #[tool(group = groups::Files, effect = NonIdempotentWrite)] #[data_class(SourceCode)] edit_file,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] get_file_info,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] list_allowed_directories,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] list_directory,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] list_directory_with_sizes,
    #[tool(group = groups::Files, effect = NonIdempotentWrite)] #[data_class(SourceCode)] move_file,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] read_file,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] read_media_file,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] read_multiple_files,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] read_text_file,
    #[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] search_files,
    #[tool(group = groups::Files, effect = IdempotentWrite)] #[data_class(SourceCode)] write_file,
}

tool_core::upstream! { Memory from concat!(env!("UPSTREAM_SNAPSHOTS"), "/memory.json"), name = "memory":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Content, effect = IdempotentWrite)] #[data_class(EditorContent)] add_observations,
    #[tool(group = groups::Content, effect = IdempotentWrite)] #[data_class(EditorContent)] create_entities,
    #[tool(group = groups::Content, effect = IdempotentWrite)] #[data_class(EditorContent)] create_relations,
    #[tool(group = groups::Content, effect = IdempotentWrite)] #[data_class(EditorContent)] delete_entities,
    #[tool(group = groups::Content, effect = IdempotentWrite)] #[data_class(EditorContent)] delete_observations,
    #[tool(group = groups::Content, effect = IdempotentWrite)] #[data_class(EditorContent)] delete_relations,
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)] open_nodes,
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)] read_graph,
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)] search_nodes,
}

tool_core::upstream! { Git from concat!(env!("UPSTREAM_SNAPSHOTS"), "/git.json"), name = "git":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Code, effect = IdempotentWrite)] #[data_class(SourceCode)] git_add,
    #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(SourceCode)] git_branch,
    #[tool(group = groups::Code, effect = IdempotentWrite)] #[data_class(SourceCode)] git_checkout,
    #[tool(group = groups::Code, effect = NonIdempotentWrite)] #[data_class(SourceCode)] git_commit,
    #[tool(group = groups::Code, effect = NonIdempotentWrite)] #[data_class(SourceCode)] git_create_branch,
    #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(SourceCode)] git_diff,
    #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(SourceCode)] git_diff_staged,
    #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(SourceCode)] git_diff_unstaged,
    #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(SourceCode)] git_log,
    #[tool(group = groups::Code, effect = IdempotentWrite)] #[data_class(SourceCode)] git_reset,
    #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(SourceCode)] git_show,
    #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(SourceCode)] git_status,
}

tool_core::upstream! { Time from concat!(env!("UPSTREAM_SNAPSHOTS"), "/time.json"), name = "time":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] convert_time,
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] get_current_time,
}

registry! { TOOLS for (): [..Files, ..Memory, ..Git, ..Time] }

fn main() -> ExitCode {
    tool_core::cli::main(&TOOLS, ())
}
