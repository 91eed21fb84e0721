//! With arguments, tool-core's commands over this application's tools. Without, a tour.

mod tour;

use std::process::ExitCode;

use ops_assistant::{App, TOOLS};
use tool_core::cli::Commands;

fn main() -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    if std::env::args_os().len() <= 1 {
        runtime.block_on(tour::give(&mut std::io::stdout()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let commands = Commands::parse();
    let app = runtime.block_on(App::open(&App::folder()?))?;
    Ok(commands.run(&TOOLS, app))
}
