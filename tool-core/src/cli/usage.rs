//! Clap's usage errors, which repeat an argument as it was typed.

use clap::error::{ContextKind, ContextValue};

use crate::support::escape;

/// Ends the process as clap does, but with the invisible characters of an argument escaped.
pub(super) fn exit(mut error: clap::Error) -> ! {
    let is_plain = |text: &str| escape::line(text) == text;
    if !error.use_stderr() || std::env::args_os().all(|argument| is_plain(&argument.to_string_lossy())) {
        error.exit();
    }
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidSubcommand, ContextKind::InvalidValue] {
        if let Some(ContextValue::String(typed)) = error.get(kind) {
            error.insert(kind, ContextValue::String(escape::line(typed)));
        }
    }
    // A tip has the argument built in.
    error.remove(ContextKind::Suggested);
    error.render().to_string().lines().for_each(|line| anstream::eprintln!("{}", escape::line(line)));
    std::process::exit(error.exit_code())
}
