//! A [`ToolResult`] as MCP's.

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use super::Resource;
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::Access;
use crate::schema::ToolSchema;

const UNSTRUCTURED: &str =
    "The tool ran and succeeded, but its output is too large to return as structured content. It follows as text.";

pub(super) fn encode(access: &Access, tool: &str, result: &ToolResult) -> Result<CallToolResult, ErrorData> {
    let schema = match (result.status(), access.find(tool)) {
        (CallStatus::Ok, Some((index, _))) => access.gate.toolbox().schema(index),
        (CallStatus::Unavailable, _) => return Err(ErrorData::invalid_params(result.text().to_owned(), None)),
        _ => return Ok(CallToolResult::error(vec![ContentBlock::text(result.text())])),
    };
    let images = result.images().iter().map(|image| ContentBlock::image(image.base64(), image.media_type()));
    // One that was cut off does not parse, and goes as the text that it is.
    if schema.returns_resource()
        && let Ok(Resource { uri, media_type, text }) = serde_json::from_str(result.text())
    {
        let name = ContentBlock::text(&uri);
        let resource = ContentBlock::resource(ResourceContents::text(text, uri).with_mime_type(media_type));
        return Ok(CallToolResult::success([name, resource].into_iter().chain(images).collect()));
    }
    let declared = schema.has_structured_output();
    let says_nothing = result.text().is_empty() || (!declared && result.is_json() && result.text() == "null");
    let text = (result.images().is_empty() || !says_nothing).then(|| ContentBlock::text(result.text()));
    let content = text.into_iter().chain(images);
    if !declared {
        return Ok(CallToolResult::success(content.collect()));
    }
    let Some(structured) = structured(schema, result) else {
        // Clients throw away a success that lacks the structured content its tool declares.
        return Ok(CallToolResult::error([ContentBlock::text(UNSTRUCTURED)].into_iter().chain(content).collect()));
    };
    let mut encoded = CallToolResult::success(content.collect());
    encoded.structured_content = Some(structured);
    Ok(encoded)
}

fn structured(schema: &ToolSchema, result: &ToolResult) -> Option<Value> {
    let output = match (result.truncated, result.is_json()) {
        (true, _) => return None,
        (false, true) => serde_json::from_str(result.text()).ok()?,
        (false, false) => result.text().into(),
    };
    schema.structured(output)
}
