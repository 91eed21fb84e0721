//! One page of a server's list, read entry by entry, so that a flaw costs only the tool that has it.

use std::sync::Arc;

use rmcp::model::{JsonObject, ListToolsResult, RequestId, ServerJsonRpcMessage, ServerResult, Tool};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::support::json_size::{MESSAGE_VALUES, count_values};

/// The most entries of a list, on one page or on all.
pub(super) const MOST_TOOLS: usize = 10_000;

pub(super) const TOO_LARGE: &str = "its definition is too large";

/// The most bytes of a tool's name. An entry with a longer one counts as nameless.
const NAME_BYTES: usize = 1024;

/// The most values of one definition. It is less than a page's, so that no single tool can crowd the others out.
const DEFINITION_VALUES: usize = MESSAGE_VALUES / 2;

/// How deeply a schema may nest. The snapshot that holds it must stay within serde_json's 128 levels.
const SCHEMA_DEPTH: usize = 100;

#[derive(Deserialize)]
struct PageResponse<'a> {
    id: RequestId,
    #[serde(borrow)]
    result: RawPage<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawPage<'a> {
    #[serde(borrow)]
    tools: &'a RawValue,
    next_cursor: Option<&'a RawValue>,
    ttl_ms: Option<&'a RawValue>,
    // With any of these it is a call's result.
    content: Option<IgnoredAny>,
    structured_content: Option<IgnoredAny>,
    is_error: Option<IgnoredAny>,
}

/// The parts that are pinned. Hints, titles and icons are skipped unread, so they cannot be flawed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawEntry<'a> {
    name: String,
    #[serde(borrow)]
    description: Option<&'a RawValue>,
    input_schema: Option<&'a RawValue>,
    output_schema: Option<&'a RawValue>,
}

/// `message` as a page, if it is one. Each entry becomes a tool, and [`flaw_of`] tells those that cannot be used.
pub(super) fn read(message: &str) -> Option<ServerJsonRpcMessage> {
    let PageResponse { id, result: page } = serde_json::from_str(message).ok()?;
    if page.content.or(page.structured_content).or(page.is_error).is_some() {
        return None;
    }
    // Counting the entries takes no memory. Go writes an empty list as null.
    if parsed::<Option<Vec<IgnoredAny>>>(page.tools)?.is_some_and(|entries| entries.len() > MOST_TOOLS) {
        return None;
    }
    let entries: Option<Vec<&RawValue>> = serde_json::from_str(page.tools.get()).ok()?;
    let mut values_left = MESSAGE_VALUES;
    let tools = entries.into_iter().flatten().map(|entry| tool(entry, &mut values_left));
    let mut list = ListToolsResult::with_all_items(tools.collect());
    list.next_cursor = page
        .next_cursor
        .and_then(|cursor| parsed::<String>(cursor).or_else(|| parsed::<u64>(cursor).map(|number| number.to_string())));
    list.ttl_ms = page.ttl_ms.and_then(parsed);
    Some(ServerJsonRpcMessage::response(ServerResult::ListToolsResult(list), id))
}

/// Why an entry cannot be used. A server's own titles are dropped, which frees that field to carry this through rmcp.
pub(super) fn flaw_of(tool: &Tool) -> Option<&str> {
    tool.title.as_deref()
}

fn tool(entry: &RawValue, values_left: &mut usize) -> Tool {
    let mut tool = Tool::default();
    let entry = serde_json::from_str::<RawEntry<'_>>(entry.get()).ok().filter(|entry| entry.name.len() <= NAME_BYTES);
    if let Some(entry) = entry {
        tool.title = entry.define(&mut tool, values_left).err().map(str::to_owned);
        tool.name = entry.name.into();
    }
    tool
}

impl RawEntry<'_> {
    fn define(&self, tool: &mut Tool, values_left: &mut usize) -> Result<(), &'static str> {
        let schemas = self.input_schema.into_iter().chain(self.output_schema);
        let values: usize = schemas.map(|schema| count_values(schema.get().as_bytes())).sum();
        if values > DEFINITION_VALUES.min(*values_left) {
            return Err(TOO_LARGE);
        }
        *values_left -= values;
        let description = self.description.map(|text| parsed::<String>(text).ok_or("its description is no text"));
        tool.description = description.transpose()?.map(Into::into);
        tool.input_schema = self.input_schema.and_then(schema).ok_or("its input schema cannot be read")?;
        let output_schema = self.output_schema.map(|raw| schema(raw).ok_or("its output schema cannot be read"));
        tool.output_schema = output_schema.transpose()?;
        Ok(())
    }
}

fn schema(raw: &RawValue) -> Option<Arc<JsonObject>> {
    parsed::<JsonObject>(raw).filter(|schema| schema.values().all(|value| depth(value) < SCHEMA_DEPTH)).map(Arc::new)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn parsed<T: DeserializeOwned>(raw: &RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}
