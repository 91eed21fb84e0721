//! Pins other people's MCP servers, and compares them with what is pinned.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::agent::Metadata;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::count;
use crate::mcp::upstream::{self, Snapshot, SnapshotDifference};

#[derive(Debug, Clone, clap::Subcommand)]
pub(in crate::cli) enum UpstreamCommand {
    /// Print a server's tools, as the file that `upstream!` reads
    Snapshot {
        /// The upstream's name in the policy
        name: String,
    },
    /// Exit with 1 if a server's tools differ from their snapshot, and say how
    Check {
        /// The upstreams to check [default: all that the program uses]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

#[derive(Default, Serialize)]
struct CheckedUpstream {
    differences: Vec<SnapshotDifference>,
    /// Why each of the upstreams that could not be checked could not.
    errors: Vec<String>,
}

impl UpstreamCommand {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        session.load_policy()?;
        match self {
            Self::Snapshot { name } => snapshot(session, &name).await,
            Self::Check { names } => check(session, &names).await,
        }
    }
}

async fn snapshot(session: &Session, name: &str) -> Result<(), Error> {
    let snapshot = upstream::snapshot(&session.gate, name, &session.context(&Metadata::new()).await?).await?;
    session.terminal.json_text(&snapshot.to_string());
    snapshot.warnings().for_each(|warning| session.terminal.warn(warning));
    session.terminal.note(
        "`sends_to` is a zone if a tool passes its arguments on or publishes them, as a fetch, a search or a mail \
         does, and else `Nobody`",
    );
    session.terminal.note("a model will read these descriptions, so read them first. Then keep the tools you want:");
    block(name, &snapshot).iter().for_each(|line| session.terminal.line_aside(line));
    Ok(())
}

/// The macro's call. It does not compile until a person has filled it in, and nothing in it is the server's hint.
fn block(upstream: &str, snapshot: &Snapshot) -> Vec<String> {
    let capitalised = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_ascii_uppercase() + rest);
    let set: String = upstream.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(capitalised).collect();
    let entry = |tool: &str| {
        let is_name = |also: &str| {
            let fits = tool.len() <= 64 && tool.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c));
            fits && tool.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        };
        let renamed = if is_name("_-") { "" } else { ", name = TODO" };
        let written = if is_name("_") { tool.to_owned() } else { format!("{tool:?}") };
        format!("    #[tool(group = TODO, effect = TODO, sends_to = TODO{renamed})] #[data_class(TODO)] {written},")
    };
    let head = format!("tool_core::upstream! {{ pub {set} from \"upstream/{upstream}.json\", name = {upstream:?}:");
    [head].into_iter().chain(snapshot.tools().map(entry)).chain(["}".to_owned()]).collect()
}

async fn check(session: &Session, names: &[String]) -> Result<(), Error> {
    let Session { gate, terminal, options, .. } = session;
    let used: BTreeSet<&str> = gate.tools().iter().filter_map(|tool| tool.upstream()).collect();
    if let Some(unused) = names.iter().find(|name| !used.contains(name.as_str())) {
        return Err(Error::Failed(format!("no tool of this program comes from an upstream named `{unused}`")));
    }
    let context = session.context(&Metadata::new()).await?;
    let mut checked = CheckedUpstream::default();
    for &name in used.iter().filter(|&used| names.is_empty() || names.iter().any(|name| name == used)) {
        match upstream::check(gate, name, &context).await {
            Ok(differences) if differences.is_empty() && !options.json => {
                let tools = gate.tools().iter().filter(|tool| tool.upstream() == Some(name));
                terminal.line(format!("`{name}` matches its snapshot in {}.", count(tools.count(), "listed tool")));
            }
            Ok(differences) => checked.differences.extend(differences),
            Err(error) => checked.errors.push(error.to_string()),
        }
    }
    if options.json {
        terminal.json(&checked)?;
    } else if used.is_empty() {
        terminal.line("No tool of this program comes from an upstream.");
    } else {
        checked.differences.iter().for_each(|difference| terminal.line(difference));
    }
    if !checked.differences.is_empty() {
        let advice = "the tools that differ are withheld; if all of that is meant, take a new snapshot and build again";
        checked.errors.push(advice.to_owned());
    }
    if checked.errors.is_empty() { Ok(()) } else { Err(Error::Failed(checked.errors.join("\n"))) }
}
