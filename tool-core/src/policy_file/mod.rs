//! The policy as a TOML file: reading, checking and stamping.

mod disk;
mod layout;
mod locate;
mod node;
mod read;
mod stamp;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use toml_edit::Document;

pub use self::stamp::Stamp;
use crate::gate::Gate;
use crate::policy::{Policy, PolicyError, Problem};
use crate::registry::{Catalogue, Registry};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const BACKSLASHES: &str = "in double quotes a backslash starts an escape, so put a Windows path in single quotes";

/// A policy file that is valid TOML. Its content is checked when it meets a registry or a gate,
/// which reports every mistake at once, each with its line and column.
///
/// ```
/// use tool_core::{Gate, PolicyFile, registry};
///
/// registry! { TOOLS for (): [] }
///
/// let file = PolicyFile::parse("groups.accounts = false")?;
/// let gate = Gate::new(&TOOLS, (), file.policy(&TOOLS)?)?;
///
/// // A reload that fails leaves the last good policy in force.
/// let error = PolicyFile::parse("groups.acounts = true")?.apply(&gate).unwrap_err();
/// assert_eq!(
///     error.to_string(),
///     "line 1, column 8: groups.acounts: unknown group `acounts`; did you mean `accounts`?",
/// );
/// assert_eq!(gate.policy(), file.policy(&TOOLS)?);
/// # Ok::<(), tool_core::PolicyError>(())
/// ```
///
/// Zones, adapters and modes ignore case, spaces, `-` and `_`; all other names are exact. A tag has 1 to 64 ASCII
/// letters, digits, `_` or `-`. The key `version` names the format, which is 1. An empty file is an error.
#[derive(Clone)]
pub struct PolicyFile {
    path: Option<Arc<Path>>,
    /// Its spans count the byte order mark, if there is one.
    document: Document<String>,
    /// The line end for what is added to it.
    newline: &'static str,
}

impl PolicyFile {
    /// A JSON Schema of the file, for editors. It cannot know an application's tools and groups.
    pub const SCHEMA: &'static str = include_str!("../../policy.schema.json");

    /// Reads a UTF-8 file of at most 1 MiB.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, PolicyError> {
        let path = Arc::<Path>::from(path.as_ref());
        let text = disk::read(&path).map_err(|problem| Problem { file: Some(path.clone()), ..problem })?;
        Self::new(Some(path), text)
    }

    /// Takes the text of a file.
    pub fn parse(text: impl Into<String>) -> Result<Self, PolicyError> {
        Self::new(None, text.into())
    }

    fn new(path: Option<Arc<Path>>, text: String) -> Result<Self, PolicyError> {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        match Document::parse(text.clone()) {
            Ok(document) => Ok(Self { path, document, newline }),
            Err(error) => Err(Problem { file: path, ..locate::syntax_error(&text, &error) }.into()),
        }
    }

    /// The text, exactly as it was read.
    pub fn text(&self) -> &str {
        self.document.raw()
    }

    /// The policy that it states, checked against `registry`.
    pub fn policy<App>(&self, registry: &Registry<App>) -> Result<Policy, PolicyError> {
        self.checked(&registry.catalogue)
    }

    /// Puts the policy in force at `gate` and returns its [warnings](Gate::warnings), each with its place in the file.
    /// An invalid file changes nothing.
    pub fn apply(&self, gate: &Gate) -> Result<Vec<Problem>, PolicyError> {
        gate.replace_policy(self.checked(gate.toolbox().catalogue())?)?;
        Ok(self.locate(gate.warnings()))
    }

    /// Works out a zone for each provider that has none. Nothing is written until [`Stamp::save`].
    pub fn stamp<App>(&self, registry: &Registry<App>) -> Result<Stamp, PolicyError> {
        Stamp::of(self, &registry.catalogue, false)
    }

    /// Like [`stamp`](Self::stamp), and adds `enforcement = "observe"`, for a running system that predates zones.
    /// No tool is lost then, and no provider's ceiling holds. It fails if the file says `enforce` in so many words.
    pub fn stamp_observing<App>(&self, registry: &Registry<App>) -> Result<Stamp, PolicyError> {
        Stamp::of(self, &registry.catalogue, true)
    }

    fn checked(&self, catalogue: &Catalogue) -> Result<Policy, PolicyError> {
        let (policy, mut problems) = read::policy(self.document.as_item());
        let mut unknown_names = policy.errors(catalogue);
        // What could not be read was given a stand-in, which is not the operator's mistake.
        unknown_names.retain(|unknown| unknown.value.as_deref() != Some(read::STAND_IN));
        problems.append(&mut unknown_names);
        if problems.is_empty() { Ok(policy) } else { Err(PolicyError { problems: self.locate(problems) }) }
    }
}

// The text is left out because people put credentials in URLs.
impl fmt::Debug for PolicyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PolicyFile").field("path", &self.path).finish_non_exhaustive()
    }
}
