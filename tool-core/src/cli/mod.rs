//! The operator's commands, mounted in the program that the tools are compiled into.
//!
//! [`main`] makes them the whole program. [`Commands`] makes them one subcommand of your own.
//! Whoever can run the program may choose `--as admin`.
//!
#![doc = include_str!("reference.md")]

mod commands;
mod error;
mod options;
mod session;
mod signals;
mod store;
mod terminal;
mod usage;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use tokio::runtime::{Handle, Runtime};

use self::commands::Command;
use self::error::Error;
use self::options::Options;
use self::session::Session;
use self::terminal::Terminal;
use crate::agent::{Metadata, OnResume};
use crate::gate::{Actor, Context, Gate};
use crate::policy::{Limits, Policy};
use crate::registry::Registry;

/// Runs the command that the process's arguments name.
///
/// The code is 0 on success, and 1 on a refusal, a failure or an invalid policy. Like clap, it ends the
/// process itself after `--help`, and with 2 on wrong usage.
///
/// ```no_run
/// # struct App;
/// # impl App { fn new() -> Self { Self } }
/// tool_core::registry! { TOOLS for App: [] }
///
/// fn main() -> std::process::ExitCode {
///     tool_core::cli::main(&TOOLS, App::new())
/// }
/// ```
pub fn main<App: Send + Sync>(registry: &'static Registry<App>, state: impl Into<Arc<App>>) -> ExitCode {
    Commands::parse().run(registry, state)
}

/// The commands and their options, as [`clap::Args`] for a command line of your own.
///
/// ```no_run
/// use std::process::ExitCode;
///
/// use clap::Parser;
///
/// tool_core::registry! { TOOLS for (): [] }
///
/// #[derive(Parser)]
/// enum Program {
///     /// Serve the web application.
///     Serve,
///     /// Operate the assistant's tools.
///     Tools(tool_core::cli::Commands),
/// }
///
/// #[tokio::main]
/// async fn main() -> ExitCode {
///     match Program::parse() {
///         Program::Serve => ExitCode::SUCCESS,
///         Program::Tools(commands) => commands.run_async(&TOOLS, ()).await,
///     }
/// }
/// ```
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
#[must_use]
pub struct Commands {
    // The boxes keep a user's enum of subcommands clear of clippy's size lint.
    #[command(subcommand)]
    command: Box<Command>,
    #[command(flatten)]
    options: Box<Options>,
    #[arg(skip)]
    limits: Box<Limits>,
    #[arg(skip)]
    on_resume: Option<OnResume>,
}

impl Commands {
    /// Reads the process's arguments, for a program that sets limits, or opens its state only once it
    /// has a command. It ends the process after `--help`, and with 2 on wrong usage.
    pub fn parse() -> Self {
        /// See, change and use what this program's tools offer to models.
        #[derive(Parser)]
        #[command(arg_required_else_help = true)]
        struct Program {
            #[command(flatten)]
            commands: Commands,
        }

        Program::try_parse().unwrap_or_else(|error| usage::exit(error)).commands
    }

    /// Sets the limits of the gate that the commands use.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits: Box::new(limits), ..self }
    }

    /// Sets [`Agent::on_resume`](crate::Agent::on_resume) for the commands. `look_up` also gives the context of the
    /// actor of `--as`, for the tools that need some. If it fails, so does the command.
    ///
    /// ```no_run
    /// use tool_core::cli::Commands;
    /// use tool_core::context::Context;
    ///
    /// struct ApiToken(String);
    ///
    /// let commands = Commands::parse().on_resume(|owner, _metadata| async {
    ///     Ok((owner, Context::new().with(ApiToken(std::env::var("SHOP_TOKEN")?))))
    /// });
    /// ```
    pub fn on_resume<F>(self, look_up: impl Fn(Actor, Metadata) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(Actor, Context), Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
    {
        Self { on_resume: Some(OnResume::new(look_up)), ..self }
    }

    /// Runs the command on a runtime of its own, and blocks until it ends.
    pub fn run<App: Send + Sync>(self, registry: &'static Registry<App>, state: impl Into<Arc<App>>) -> ExitCode {
        let command = self.run_async(registry, state);
        let block = || match Runtime::new() {
            Ok(runtime) => {
                let code = runtime.block_on(command);
                // A tool that timed out, or a read of standard input, may still hold a thread.
                runtime.shutdown_background();
                code
            }
            Err(error) => Terminal::default().exit(Err(error.into())),
        };
        if Handle::try_current().is_err() {
            return block();
        }
        // Tokio does not let one thread drive two runtimes.
        std::thread::scope(|scope| scope.spawn(block).join()).unwrap_or(ExitCode::FAILURE)
    }

    /// Runs the command on the current tokio runtime, which needs its I/O and time drivers.
    ///
    /// The commands that run tools take over Ctrl-C and SIGTERM: Ctrl-C cancels, SIGTERM
    /// [hands runs back](crate::Agent::shutdown), and a second signal ends the process.
    pub fn run_async<App: Send + Sync, State: Into<Arc<App>>>(
        self,
        registry: &'static Registry<App>,
        state: State,
    ) -> impl Future<Output = ExitCode> + Send + use<App, State> {
        let (Self { command, options, limits, on_resume }, state) = (self, state.into());
        async move {
            let terminal = Arc::new(Terminal::default());
            let result: Result<(), Error> = async {
                let gate = Gate::new(registry, state, Policy::new())?.with_limits(*limits);
                let session = Session::new(gate, *options, on_resume, terminal.clone())?;
                let result = command.run(&session, registry).await;
                crate::mcp::upstream::close(&session.gate).await;
                session.store.close().await;
                result
            }
            .await;
            terminal.exit(result)
        }
    }
}
