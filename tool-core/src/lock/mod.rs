//! A file that records what each tool may do and what it returns, so that a change gets a review.
//!
//! Commit it, and check it in a test with [`assert_current`] or in CI with the `lock --check` command.
//! The gate never reads it.
//!
#![doc = include_str!("format.md")]

mod difference;
mod entry;
mod error;
mod shape;

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;
use std::{env, fmt, fs};

use serde::{Deserialize, Serialize};

pub use self::difference::Difference;
use self::entry::LockEntry;
pub use self::error::LockError;
use crate::registry::Registry;
use crate::support::file;
use crate::support::version::Version;

/// The record of a registry. [`Display`](fmt::Display) gives the file's text, and [`FromStr`] reads it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lock(Document);

/// Structs and sorted maps only, so that no feature of serde_json can change the order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    version: Version<3>,
    tools: BTreeMap<String, LockEntry>,
}

impl Lock {
    /// The record of the tools as they are compiled now.
    pub fn of<App>(registry: &Registry<App>) -> Self {
        let tools = registry.tools().iter().zip(registry.handlers.iter().flatten());
        let tools = tools.map(|(tool, handler)| (tool.name().to_owned(), LockEntry::new(tool, handler.source)));
        Self::new(tools.collect())
    }

    fn new(tools: BTreeMap<String, LockEntry>) -> Self {
        Self(Document { version: Version, tools })
    }

    /// Reads a lock file. Line endings, spacing and a byte order mark do not matter.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, LockError> {
        let path = path.as_ref();
        let text = fs::read_to_string(path).map_err(|error| LockError::io("read", path, error))?;
        text.parse().map_err(|error: LockError| error.in_file(path))
    }

    /// Writes the lock file. One that is there is replaced in a single step, so a failure leaves it as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), LockError> {
        let (path, text) = (path.as_ref(), self.to_string());
        let written = if path.is_file() { file::replace(path, None, &text) } else { fs::write(path, text) };
        written.map_err(|error| LockError::io("write", path, error))
    }

    /// How this differs from an earlier record: what widens the gate first, then by tool name.
    /// It is empty only if the two are equal.
    pub fn differences_from(&self, locked: &Self) -> Vec<Difference> {
        difference::between(&locked.0.tools, &self.0.tools)
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", serde_json::to_string_pretty(&self.0).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Lock {
    type Err = LockError;

    fn from_str(text: &str) -> Result<Self, LockError> {
        /// Read first, so that a newer file is not blamed for keys that are new.
        #[derive(Deserialize)]
        struct Header {
            #[serde(rename = "version")]
            _version: Version<3>,
        }

        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        serde_json::from_str::<Header>(text)
            .and_then(|_| serde_json::from_str(text))
            .map(|document: Document| Self::new(document.tools))
            .map_err(LockError::invalid)
    }
}

/// Fails a test unless the lock file at `path` matches the registry, and says each difference.
///
/// ```no_run
/// # tool_core::registry! { TOOLS for (): [] }
/// tool_core::lock::assert_current(&TOOLS, "tools.lock");
/// ```
///
/// Cargo runs tests in their package's folder. With `TOOL_CORE_LOCK=overwrite` in the environment, it
/// writes the file instead.
#[track_caller]
#[expect(clippy::panic, reason = "this is an assertion for tests")]
pub fn assert_current<App>(registry: &Registry<App>, path: impl AsRef<Path>) {
    const ACCEPT: &str = "run this test with TOOL_CORE_LOCK=overwrite, or run the `lock` command";
    let (current, path) = (Lock::of(registry), path.as_ref());
    if env::var_os("TOOL_CORE_LOCK").is_some_and(|mode| mode == "overwrite") {
        if let Err(error) = current.write(path) {
            panic!("{error}");
        }
        return;
    }
    let differences = match Lock::read(path) {
        Ok(locked) => current.differences_from(&locked),
        Err(error) => panic!("{error}\nTo write it, {ACCEPT}."),
    };
    if !differences.is_empty() {
        let lines: String = differences.iter().map(|difference| format!("  {difference}\n")).collect();
        panic!("the tools differ from {}:\n{lines}If all of that is meant, {ACCEPT}.", path.display());
    }
}
