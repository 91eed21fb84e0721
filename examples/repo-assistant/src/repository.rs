//! The tools of the filesystem and git servers. Anyone may have contributed to the code, so it is a third party's text.

use serde_json::{Value, json};
use similar::TextDiff;
use tool_core::prelude::*;

tool_core::upstream! { pub Files from "upstream/files.json", name = "files":
    #![tool(group = groups::Files, sends_to = Nobody)]
    #![data_class(SourceCode)]

    /// List a folder. Paths start at the repository's root, which is `.`.
    #[tool(effect = ReadOnly)]
    list_directory,

    /// Read a file of the repository.
    #[tool(effect = ReadOnly)]
    read_text_file,

    /// Replace the first occurrence of each `oldText` in a file.
    #[tool(effect = NonIdempotentWrite, path(path), open(edits), preview = preview_edit, needs_approval = edits_git)]
    edit_file,

    // Its `path` is not marked, so "yes, and again" covers that one file, and not the changelog's whole folder.
    /// Create a file, or replace all of it.
    #[tool(effect = IdempotentWrite, open(content), preview = preview_write, needs_approval = writes_git)]
    write_file,
}

tool_core::upstream! { pub Git from "upstream/git.json", name = "git":
    #![tool(group = groups::Code, sends_to = Nobody)]
    #![data_class(SourceCode)]

    /// Show the changes that are not staged. `repo_path` is `repo`.
    #[tool(effect = ReadOnly)]
    git_diff_unstaged,

    /// Stage files. `repo_path` is `repo`.
    #[tool(effect = IdempotentWrite, path(files))]
    git_add,

    /// Commit what is staged. Nothing is pushed. `repo_path` is `repo`.
    #[tool(effect = NonIdempotentWrite, open(message))]
    git_commit,
}

fn edits_git(call: &edit_file, _: Review<'_, edit_file>) -> bool {
    is_in_git_folder(&call.arguments)
}

fn writes_git(call: &write_file, _: Review<'_, write_file>) -> bool {
    is_in_git_folder(&call.arguments)
}

/// Git runs what its configuration and hooks name, outside the sandbox, so no grant covers a write to them.
fn is_in_git_folder(arguments: &Value) -> bool {
    arguments["path"].as_str().is_none_or(|path| path.split('/').any(|name| name.eq_ignore_ascii_case(".git")))
}

async fn preview_edit(call: &edit_file, review: Review<'_, edit_file>) -> Option<String> {
    let before = read(&call.arguments["path"], review).await?;
    let mut after = before.clone();
    for edit in call.arguments["edits"].as_array()? {
        let (old, new) = (edit["oldText"].as_str()?, edit["newText"].as_str()?);
        if !after.contains(old) {
            return Some("An old text is not in the file as written. The server may match it loosely.".to_owned());
        }
        after = after.replacen(old, new, 1);
    }
    Some(diff(&before, &after))
}

async fn preview_write(call: &write_file, review: Review<'_, write_file>) -> Option<String> {
    Some(diff(&read(&call.arguments["path"], review).await?, call.arguments["content"].as_str()?))
}

/// The read goes through the gate, as one of the model's would.
async fn read<T: Run>(path: &Value, review: Review<'_, T>) -> Option<String> {
    review.call(read_text_file { arguments: json!({"path": path}) }).await.ok()
}

fn diff(before: &str, after: &str) -> String {
    let lines = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(before, after);
    lines.unified_diff().to_string()
}
