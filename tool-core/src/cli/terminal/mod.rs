//! Results go to standard output, and everything else to standard error. Whatever is shown is escaped here.

mod table;

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;
use tokio::sync::oneshot;

pub(super) use self::table::{Cell, TextTable};
use super::Error;
use crate::support::escape;

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();

#[derive(Default)]
pub(super) struct Terminal {
    /// Nothing more is written to standard output after its first failure.
    failure: OnceLock<io::Error>,
    mid_line: AtomicBool,
}

impl Terminal {
    /// One line of the result.
    pub(super) fn line(&self, text: impl Display) {
        self.write(&format!("{}\n", escape::line(&text.to_string())));
    }

    pub(super) fn table(&self, table: &TextTable) {
        self.write(&table.to_string());
    }

    /// Text from a model or a tool, whole or in pieces. [`end_prose`](Self::end_prose) follows it.
    pub(super) fn prose(&self, text: &str) {
        if !text.is_empty() {
            self.write(&escape::prose(text));
            self.mid_line.store(!text.ends_with('\n'), Ordering::Relaxed);
        }
    }

    pub(super) fn end_prose(&self) {
        if self.mid_line.swap(false, Ordering::Relaxed) {
            self.write("\n");
        }
    }

    /// Give it structs and not a `Value`, whose order depends on serde_json's features.
    pub(super) fn json(&self, value: &impl Serialize) -> Result<(), Error> {
        self.json_text(&serde_json::to_string(value)?);
        Ok(())
    }

    pub(super) fn json_text(&self, json: &str) {
        self.write(&format!("{}\n", escape::json(json.trim_end())));
    }

    /// The stream drops the colours for a pipe and for `NO_COLOR`.
    fn write(&self, text: &str) {
        let mut output = anstream::stdout().lock();
        if self.failure.get().is_none()
            && let Err(error) = output.write_all(text.as_bytes()).and_then(|()| output.flush())
        {
            self.failure.get_or_init(|| error);
        }
    }

    pub(super) fn note(&self, message: impl Display) {
        self.remark(FAINT, "note", message);
    }

    pub(super) fn warn(&self, message: impl Display) {
        self.remark(DOUBTFUL.bold(), "warning", message);
    }

    pub(super) fn error(&self, message: impl Display) {
        self.remark(BAD.bold(), "error", message);
    }

    pub(super) fn remark(&self, style: Style, label: &str, message: impl Display) {
        self.aside(&format!("{style}{label}:{style:#} {}\n", escape::line(&message.to_string())));
    }

    /// One line on standard error, with no label.
    pub(super) fn line_aside(&self, text: &str) {
        self.aside(&format!("{}\n", escape::line(text)));
    }

    fn aside(&self, text: &str) {
        self.end_prose();
        let _nowhere_left_to_tell = anstream::stderr().write_all(text.as_bytes());
    }

    /// Whether a person can see a question and answer it.
    pub(super) fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub(super) fn show_aside(&self, table: &TextTable) {
        self.aside(&format!("\n{table}\n"));
    }

    /// The line that the person types, unless their input ends or `interrupted` completes first.
    pub(super) async fn ask(&self, question: &str, interrupted: impl Future) -> Option<String> {
        // What was typed before the question could be read is no answer to it.
        #[cfg(unix)]
        let _no_terminal = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
        self.read_line(question, interrupted).await
    }

    /// The same, but a line that was typed ahead counts.
    pub(super) async fn read_line(&self, prompt: &str, interrupted: impl Future) -> Option<String> {
        self.aside(&format!("{STRONG}{prompt}{STRONG:#} "));
        // Not a blocking task: a runtime would wait for it when it shuts down.
        let (sender, typed) = oneshot::channel();
        std::thread::spawn(|| sender.send(io::stdin().lines().next()));
        let answer = tokio::select! {
            typed = typed => typed.ok().flatten().and_then(Result::ok),
            _ = interrupted => None,
        };
        if answer.is_none() {
            self.aside("\n");
        }
        answer.map(|answer| answer.trim().to_owned())
    }

    pub(super) fn exit(&self, result: Result<(), Error>) -> ExitCode {
        // A reader that has seen enough, as `head` has, is no failure.
        let lost = self.failure.get().filter(|error| error.kind() != ErrorKind::BrokenPipe);
        lost.inspect(|error| self.error(format!("the output could not be written: {error}")));
        let code = match result {
            Ok(()) if lost.is_none() => ExitCode::SUCCESS,
            Err(Error::Usage(_)) => ExitCode::from(2),
            _ => ExitCode::FAILURE,
        };
        self.report(result);
        code
    }

    /// Shows an error that has not been shown yet.
    pub(super) fn report(&self, result: Result<(), Error>) {
        match result {
            Ok(()) | Err(Error::Reported) => {}
            Err(Error::Failed(message)) => message.lines().for_each(|line| self.error(line)),
            Err(Error::Usage(message)) => self.error(message),
        }
    }
}

pub(super) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
