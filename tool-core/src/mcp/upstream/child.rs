//! A server that runs as a child process, and ends with this one.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io};

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::fault::{FaultKind, LinkFault};
use crate::support::escape;
use crate::support::secrets::Secrets;

/// Windows programs cannot open a socket without `SYSTEMROOT`.
const INHERITED: &[&str] = if cfg!(windows) { &["PATH", "HOME", "SYSTEMROOT"] } else { &["PATH", "HOME"] };

/// How long a child has to exit once its input has ended, before it gets SIGTERM.
const UNTIL_TERM: Duration = Duration::from_secs(2);

/// How long it then has to save its work, before it is killed.
const UNTIL_KILL: Duration = Duration::from_secs(4);

/// How much of the end of its standard error is kept, to say why it did not start.
const LAST_WORDS: usize = 400;

/// Dropping it ends the child: in stages where there is a [warden](post_warden), and else at once.
pub(super) struct ServerProcess {
    process: tokio::process::Child,
    /// It outlives a drop, so that a child which logs while it saves its work meets no broken pipe.
    last_words: JoinHandle<Vec<u8>>,
    /// The warden's input. Closing it starts the stages.
    warden: Option<ChildStdin>,
}

impl ServerProcess {
    pub(super) fn start(
        command: &[String],
        variables: &[String],
    ) -> Result<(Self, ChildStdout, ChildStdin), LinkFault> {
        let (program, arguments) = command.split_first().ok_or(FaultKind::Setup)?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(environment(variables)?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let warden = post_warden(&mut command);
        let mut process =
            command.kill_on_drop(warden.is_none()).spawn().map_err(|error| not_started(program, &error))?;
        let pipes = (process.stdout.take(), process.stdin.take(), process.stderr.take());
        let (Some(output), Some(input), Some(errors)) = pipes else { return Err(FaultKind::NotStarted.into()) };
        Ok((Self { process, last_words: tokio::spawn(last_words(errors)), warden }, output, input))
    }

    /// Ends a child whose input has been closed, and adds to `fault` how it went.
    pub(super) async fn explain(self, mut fault: LinkFault, variables: &[String]) -> LinkFault {
        let Some((status, words)) = self.end().await else { return fault };
        fault = fault.and(status);
        match String::from_utf8_lossy(&words).trim() {
            "" => fault,
            words => {
                let passed_on = Secrets::of(variables.iter().filter_map(|name| env::var(name).ok()));
                fault.and(format_args!("it last wrote: {words}")).hiding(&passed_on)
            }
        }
    }

    /// Ends a child whose input has been closed. Gives its status and last words, unless it had to be killed.
    pub(super) async fn end(mut self) -> Option<(ExitStatus, Vec<u8>)> {
        self.warden = None;
        // The server behind a launcher may outlive it, and holds the standard error open until it is gone too.
        let exit = async { (self.process.wait().await.ok(), (&mut self.last_words).await.ok()) };
        let exit = timeout(UNTIL_TERM + UNTIL_KILL, exit).await;
        let _already_gone = self.process.kill().await;
        self.last_words.abort();
        exit.ok().and_then(|(status, words)| status.zip(words))
    }
}

/// Puts the command in the process group of a shell. When the shell's input ends, it sends the group SIGTERM and
/// then SIGKILL, each after its wait.
///
/// The system ends that input when this program does, even by SIGKILL, so no destructor has to run. The group also
/// has the server behind a launcher such as `npx`. On a machine without a shell there is only `kill_on_drop`.
#[cfg(unix)]
fn post_warden(command: &mut Command) -> Option<ChildStdin> {
    let (term, kill) = (UNTIL_TERM.as_secs(), UNTIL_KILL.as_secs());
    let script = format!("trap '' HUP INT TERM; read -r _; sleep {term}; kill -s TERM 0; sleep {kill}; kill -s KILL 0");
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script]).env_clear().envs(environment(&[]).ok()?).process_group(0);
    let mut warden = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
    command.process_group(warden.id()?.try_into().ok()?);
    let input = warden.stdin.take();
    tokio::spawn(async move { warden.wait().await });
    input
}

#[cfg(not(unix))]
fn post_warden(_: &mut Command) -> Option<ChildStdin> {
    None
}

fn environment(variables: &[String]) -> Result<Vec<(&str, OsString)>, LinkFault> {
    let inherited = INHERITED.iter().filter_map(|&name| Some(Ok((name, env::var_os(name)?))));
    let named = variables.iter().map(|entry| match entry.split_once('=') {
        Some((name, value)) => Ok((name, value.into())),
        None => Ok((entry.as_str(), env::var_os(entry).ok_or_else(|| LinkFault::unset(entry, "env"))?)),
    });
    inherited.chain(named).collect()
}

fn not_started(program: &str, error: &io::Error) -> LinkFault {
    // A whole command line may have a key in it.
    let first = escape::line(program.split(' ').next().unwrap_or_default());
    if program.contains(' ') && error.kind() == io::ErrorKind::NotFound {
        let hint = "no shell reads `command`, so give each argument an entry of its own";
        return LinkFault::new(FaultKind::NotStarted, format_args!("`{first} …`: {error}; {hint}"));
    }
    LinkFault::new(FaultKind::NotStarted, format_args!("`{first}`: {error}"))
}

/// Reads to the end, so that a talkative child never blocks, and nothing of it reaches a terminal or a log.
async fn last_words(mut errors: ChildStderr) -> Vec<u8> {
    let (mut kept, mut buffer) = (VecDeque::new(), vec![0; 8192]);
    while let Ok(read @ 1..) = errors.read(&mut buffer).await {
        kept.extend(&buffer[read.saturating_sub(LAST_WORDS)..read]);
        kept.drain(..kept.len().saturating_sub(LAST_WORDS));
    }
    kept.into()
}
