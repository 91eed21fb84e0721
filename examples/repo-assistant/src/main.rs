//! The chat and the digest are tool-core's commands `chat` and `run`, over this crate's tools.

fn main() -> std::process::ExitCode {
    tool_core::cli::main(&repo_assistant::TOOLS, ())
}
