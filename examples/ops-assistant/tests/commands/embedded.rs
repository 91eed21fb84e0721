//! The commands as one subcommand of an application's own command line.

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use ops_assistant::{App, TOOLS};
use tool_core::Limits;
use tool_core::cli::Commands;

#[derive(Parser)]
enum Program {
    /// Serve the shop.
    Serve,
    /// Operate the assistant.
    Tools(Commands),
}

fn search(folder: &Path) -> Commands {
    let store = folder.join("runs.db");
    let arguments =
        ["shop", "tools", "call", "search_pages", r#"{"text":"zebra"}"#, "--store", store.to_str().unwrap()];
    let Program::Tools(commands) = Program::parse_from(arguments) else { panic!("another subcommand") };
    commands
}

#[test]
fn they_keep_to_their_own_subcommand() {
    Program::command().debug_assert();
    let program = Program::command();
    assert_eq!(program.find_subcommand("tools").unwrap().get_about().unwrap().to_string(), "Operate the assistant");
    assert!(Program::try_parse_from(["shop", "serve", "--as", "admin"]).is_err());
}

#[tokio::test]
async fn they_run_from_async_code_awaited_or_blocking() {
    let folder = tempfile::tempdir().unwrap();
    let app = App::open(folder.path()).await.unwrap();
    let spawned = tokio::spawn(search(folder.path()).run_async(&TOOLS, app.clone()));
    assert_eq!(spawned.await.unwrap(), ExitCode::SUCCESS);
    assert!(folder.path().join("runs.db").exists());
    assert_eq!(search(folder.path()).run(&TOOLS, app.clone()), ExitCode::SUCCESS);

    let mut limits = Limits::default();
    limits.argument_bytes = 4;
    assert_eq!(search(folder.path()).with_limits(limits).run_async(&TOOLS, app).await, ExitCode::FAILURE);
}
