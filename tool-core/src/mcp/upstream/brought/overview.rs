//! The tool that lists the caller's servers and their tools.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::arguments::ListArguments;
use super::reach::{BroughtServer, is_plain_name, servers_of};
use super::version;
use crate::call::Cx;
use crate::gate::Access;
use crate::mcp::upstream::definition::Definition;
use crate::mcp::upstream::fault::{FaultKind, LinkFault, UpstreamError};
use crate::mcp::upstream::link::ListedSession;
use crate::support::{escape, is_default};
use crate::tool::{Run, ToolError};

/// The most of a tool's description that is shown. Its version covers all of it.
const DESCRIPTION_BYTES: usize = 4096;

/// The same in a list that is too long for whole definitions.
const SUMMARY_BYTES: usize = 100;

const TOO_LONG: &str = "The whole definitions are too long to show at once. Before you call a tool, list again with \
    its `server` and its name in `tools`.";

#[derive(Serialize)]
struct Overview<'a> {
    #[serde(skip_serializing_if = "is_default")]
    note: Option<&'static str>,
    servers: Vec<ShownServer<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShownServer<'a> {
    server: &'a str,
    /// Why it has no tools here.
    #[serde(skip_serializing_if = "is_default")]
    unavailable: Option<String>,
    tools: Vec<ShownTool<'a>>,
    /// How many of its entries cannot be used.
    #[serde(skip_serializing_if = "is_default")]
    left_out: usize,
}

/// A version comes only with the schema that it stands for.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShownTool<'a> {
    name: &'a str,
    description: String,
    #[serde(skip_serializing_if = "is_default")]
    input_schema: Option<&'a Value>,
    #[serde(skip_serializing_if = "is_default")]
    version: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Whole,
    Summary,
}

/// What one server has just listed, or else why it has not, in words for the model.
type Fetched = Result<(Url, Arc<ListedSession>), String>;

/// The body of the tool that lists. One server's fault costs only that server's entry.
#[doc(hidden)]
pub async fn list<T: Run>(cx: Cx<'_, T>, ListArguments { server, tools }: ListArguments) -> Result<String, ToolError> {
    let (access, wanted) = (cx.scope().access(), BTreeSet::from_iter(tools.into_iter().flatten()));
    let servers = servers_of(access).map_err(|why| ToolError::for_model(format_args!("Nothing was listed: {why}.")))?;
    let names = servers.0.keys().filter(|name| server.as_ref().is_none_or(|only| only == *name));
    let wait = T::INFO.timeout().unwrap_or(access.gate.limits().tool_timeout) / 2;
    let fetched = join_all(names.map(|name| async move { (name.as_str(), fetch(access, name, wait).await) })).await;
    if fetched.is_empty() {
        return Err(ToolError::literal("There is no server of that name. Leave `server` out to list them all."));
    }
    let whole = overview(&fetched, &wanted, Detail::Whole)?;
    let fits = whole.len() <= T::INFO.result_bytes().unwrap_or(access.gate.limits().result_bytes);
    if fits || !wanted.is_empty() { Ok(whole) } else { overview(&fetched, &wanted, Detail::Summary) }
}

async fn fetch(access: &Access, name: &str, wait: Duration) -> Fetched {
    let brought = BroughtServer::find(access, name)?;
    let session = brought.listed(Duration::ZERO, wait).await.map_err(|error| format!("it {}", error.kind().words()))?;
    Ok((brought.url.clone(), session))
}

/// With no name `wanted`, it has every tool.
fn overview(fetched: &[(&str, Fetched)], wanted: &BTreeSet<String>, detail: Detail) -> Result<String, ToolError> {
    let servers = fetched.iter().map(|(name, fetched)| ShownServer::of(name, fetched, wanted, detail)).collect();
    let overview = Overview { note: (detail == Detail::Summary).then_some(TOO_LONG), servers };
    let sessions = fetched.iter().filter_map(|(_, fetched)| fetched.as_ref().ok());
    let text = sessions.fold(serde_json::to_string(&overview)?, |text, (_, it)| it.secrets.hide_in_output(text));
    Ok(escape::json(&text))
}

impl<'a> ShownServer<'a> {
    fn of(name: &'a str, fetched: &'a Fetched, wanted: &BTreeSet<String>, detail: Detail) -> Self {
        let server = if is_plain_name(name) { name } else { "" };
        let (url, session) = match fetched {
            Ok(listed) => listed,
            Err(why) => return Self { server, unavailable: Some(why.clone()), tools: Vec::new(), left_out: 0 },
        };
        let entries = session.kept.as_ref().map_or(0, |it| it.tools.len() + usize::from(it.has_nameless_entry));
        let tools = session.usable_tools().filter(|tool| wanted.is_empty() || wanted.contains(&tool.name));
        let tools = tools.map(|tool| ShownTool::of(tool, url, session, detail)).collect();
        Self { server, unavailable: None, tools, left_out: entries - session.usable_tools().count() }
    }
}

impl<'a> ShownTool<'a> {
    fn of(tool: &'a Definition, url: &Url, session: &ListedSession, detail: Detail) -> Self {
        let is_whole = detail == Detail::Whole;
        // A token is hidden before the cut, which could leave a part of it.
        let mut description = session.secrets.hide_in_output(tool.description.clone());
        let most = if is_whole { DESCRIPTION_BYTES } else { SUMMARY_BYTES };
        if description.len() > most {
            description.replace_range(description.floor_char_boundary(most).., "…");
        }
        let (input_schema, version) = is_whole.then(|| (&tool.input_schema, version::of(url, tool))).unzip();
        Self { name: &tool.name, description, input_schema, version }
    }
}

/// The `version` of a tool of one of the caller's [`Servers`](crate::upstream::Servers) as it is now, or `None` if the
/// server does not list it. A [`Grant`](crate::approval::Grant) pins it, beside `server` and `tool`.
///
/// It stands for the server's URL and the tool's definition. Ask when the customer consents, and store it: one that
/// is fetched anew for each run accepts whatever the tool has become.
pub async fn version_of(access: &Access, server: &str, tool: &str) -> Result<Option<String>, UpstreamError> {
    let brought =
        BroughtServer::find(access, server).map_err(|why| LinkFault::new(FaultKind::Setup, why).at(server))?;
    let session = brought.listed(Duration::ZERO, access.gate.own_limits().upstream_start).await?;
    Ok(session.usable_tools().find(|it| it.name == tool).map(|it| version::of(&brought.url, it)))
}
