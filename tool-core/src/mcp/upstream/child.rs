//! A server that runs as a child process, and ends with this one.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::fault::{Fault, Kind, Secrets};
use crate::support::escape;

/// Windows programs cannot open a socket without `SYSTEMROOT`.
const INHERITED: &[&str] = if cfg!(windows) { &["PATH", "HOME", "SYSTEMROOT"] } else { &["PATH", "HOME"] };

/// How long a child has to exit once its input has ended.
const GRACE: Duration = Duration::from_secs(1);

/// How much of the end of its standard error is kept, to say why it did not start.
const LAST_WORDS: usize = 400;

/// Dropping it kills the child, and on Unix whatever that has started.
pub(super) struct Child {
    process: tokio::process::Child,
    last_words: AbortOnDropHandle<Vec<u8>>,
    warden: Option<tokio::process::Child>,
}

impl Child {
    pub(super) fn start(command: &[String], variables: &[String]) -> Result<(Self, ChildStdout, ChildStdin), Fault> {
        let (program, arguments) = command.split_first().ok_or(Kind::Setup)?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(environment(variables)?).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let warden = post_warden(&mut command);
        let mut process = command.spawn().map_err(|error| not_started(program, &error))?;
        let pipes = (process.stdout.take(), process.stdin.take(), process.stderr.take());
        let (Some(output), Some(input), Some(errors)) = pipes else { return Err(Kind::NotStarted.into()) };
        let last_words = AbortOnDropHandle::new(tokio::spawn(last_words(errors)));
        Ok((Self { process, last_words, warden }, output, input))
    }

    /// Ends a child whose input has been closed, and adds to `fault` how it went.
    pub(super) async fn explain(mut self, mut fault: Fault, variables: &[String]) -> Fault {
        if let Ok(Ok(status)) = timeout(GRACE, self.process.wait()).await {
            fault = fault.and(status);
        }
        self.kill().await;
        let words = timeout(GRACE, &mut self.last_words).await.ok().and_then(Result::ok).unwrap_or_default();
        match String::from_utf8_lossy(&words).trim() {
            "" => fault,
            words => {
                let passed_on = Secrets::of(variables.iter().filter_map(|name| env::var(name).ok()));
                fault.and(format_args!("it last wrote: {words}")).hiding(&passed_on)
            }
        }
    }

    /// Ends a child whose input has been closed.
    pub(super) async fn end(mut self) {
        let _still_running = timeout(GRACE, self.process.wait()).await;
        self.kill().await;
    }

    async fn kill(&mut self) {
        let _already_gone = self.process.kill().await;
        if let Some(warden) = &mut self.warden {
            // Waiting closes its input first.
            let _killed_with_its_group = timeout(GRACE, warden.wait()).await;
        }
    }
}

/// Puts the command in the process group of a shell that kills that group when its own input ends.
///
/// The system ends that input when this program does, even by SIGKILL, so no destructor has to run. The group also
/// has the server behind a launcher such as `npx`. On a machine without a shell there is only `kill_on_drop`.
#[cfg(unix)]
fn post_warden(command: &mut Command) -> Option<tokio::process::Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]).env_clear().process_group(0);
    let warden = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
    command.process_group(warden.id()?.try_into().ok()?);
    Some(warden)
}

#[cfg(not(unix))]
fn post_warden(_: &mut Command) -> Option<tokio::process::Child> {
    None
}

fn environment(variables: &[String]) -> Result<Vec<(&str, OsString)>, Fault> {
    let inherited = INHERITED.iter().filter_map(|&name| Some(Ok((name, env::var_os(name)?))));
    let named = variables.iter().map(|entry| match entry.split_once('=') {
        Some((name, value)) => Ok((name, value.into())),
        None => Ok((entry.as_str(), env::var_os(entry).ok_or_else(|| unset(entry))?)),
    });
    inherited.chain(named).collect()
}

/// A name that is not written like a variable may be a key, put in the wrong place.
pub(super) fn unset(variable: &str) -> Fault {
    let conventional = variable.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let name = if conventional { format!("`{variable}`") } else { "that the policy names".to_owned() };
    Fault::new(Kind::Setup, format_args!("the environment variable {name} is not set"))
}

fn not_started(program: &str, error: &io::Error) -> Fault {
    // A whole command line may have a key in it.
    let first = escape::line(program.split(' ').next().unwrap_or_default());
    if program.contains(' ') && error.kind() == io::ErrorKind::NotFound {
        let hint = "no shell reads `command`, so give each argument an entry of its own";
        return Fault::new(Kind::NotStarted, format_args!("`{first} …`: {error}; {hint}"));
    }
    Fault::new(Kind::NotStarted, format_args!("`{first}`: {error}"))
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
