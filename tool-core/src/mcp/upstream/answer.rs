//! A server's answer to a call, as a tool's output or its error.

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::ServiceError;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, ErrorCode, ErrorData, ResourceContents};
use schemars::Schema;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::definition::Definition;
use super::fault::{Fault, Kind, Secrets};
use crate::schema::decode::{ArgumentLimits, Decoder, Deserializing};
use crate::tool::Extent;
use crate::tool::remote::{Answer, Pinned};
use crate::tool::{ToolError, ToolInfo};

type Response = Result<CallToolResponse, ServiceError>;

/// The errors that say that a request was not carried out.
const REFUSALS: [ErrorCode; 4] =
    [ErrorCode::PARSE_ERROR, ErrorCode::INVALID_REQUEST, ErrorCode::METHOD_NOT_FOUND, ErrorCode::INVALID_PARAMS];

/// Reads the answers of one tool.
pub(super) struct Reader {
    pinned: &'static Pinned,
    is_write: bool,
    output_schema: Option<Schema>,
    decoder: OnceLock<Decoder>,
}

impl Reader {
    pub(super) fn new(tool: &ToolInfo, pinned: &'static Pinned, definition: &Definition) -> Self {
        let output_schema = definition.output_schema.clone().try_into().ok();
        Self { pinned, is_write: tool.effect().is_write(), output_schema, decoder: OnceLock::new() }
    }

    /// The tool's name on the server.
    pub(super) fn name(&self) -> &'static str {
        self.pinned.name
    }

    /// rmcp reports some broken streams as an internal error, so only a refusal is surely the server's.
    pub(super) fn is_from_server(response: &Response) -> bool {
        match response {
            Ok(_) => true,
            Err(ServiceError::McpError(error)) => REFUSALS.contains(&error.code),
            Err(_) => false,
        }
    }

    pub(super) fn read(&self, response: Response, secrets: &Secrets) -> Result<Answer, ToolError> {
        let fault = match response {
            Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => {
                let (text, _) = content(result);
                let text = if text.is_empty() { "The tool failed.".to_owned() } else { secrets.hide_in(text) };
                return Err(ToolError::for_model(text));
            }
            Ok(CallToolResponse::Complete(result)) => match self.check(&result) {
                Ok(()) => return Ok(output(result, secrets)),
                Err(problem) => Fault::new(Kind::Malformed, problem),
            },
            Ok(CallToolResponse::InputRequired(_)) => Kind::AskedForInput.into(),
            Ok(_) => Fault::new(Kind::Malformed, "it made a task of the call, which this client did not ask for"),
            Err(ServiceError::McpError(error)) => return Err(protocol_error(&error, secrets)),
            Err(error) => error.into(),
        };
        Err(fault.hiding(secrets).at(self.pinned.upstream).after_sending(self.is_write))
    }

    fn check(&self, result: &CallToolResult) -> Result<(), &'static str> {
        let Some(schema) = &self.output_schema else { return Ok(()) };
        let structured = result.structured_content.as_ref();
        let structured = structured.ok_or("it lacks the structured content that the tool's output schema promises")?;
        let decoder = self.decoder.get_or_init(|| Decoder::new(schema, Some(Deserializing::of::<Value>())));
        if decoder.model.fault.is_some() {
            return Ok(());
        }
        // The message has met its size limit. The decoder's own words would quote the output.
        let limits = ArgumentLimits { bytes: usize::MAX, depth: usize::MAX };
        let fits = decoder.decode::<IgnoredAny>(&structured.to_string(), limits).is_ok();
        if fits { Ok(()) } else { Err("its structured content does not fit the tool's output schema") }
    }
}

fn protocol_error(error: &ErrorData, secrets: &Secrets) -> ToolError {
    let text =
        secrets.hide_in(format!("This tool's server answered with the error {}: {}", error.code.0, error.message));
    let mut failure = ToolError::for_model(&text).with_cause(text);
    failure.0.extent = if REFUSALS.contains(&error.code) { Extent::Failed } else { Extent::Unknown };
    failure
}

fn output(result: CallToolResult, secrets: &Secrets) -> Answer {
    let says_nothing = result.content.is_empty() && result.structured_content.is_none();
    let (text, images) = content(result);
    Answer::Output { text: if says_nothing { "Done.".to_owned() } else { secrets.hide_in(text) }, images }
}

/// The text, with a line for each block, and the images. No link is followed.
fn content(result: CallToolResult) -> (String, Vec<(String, Vec<u8>)>) {
    let (mut lines, mut images, mut has_text) = (Vec::new(), Vec::new(), false);
    for block in result.content {
        has_text |= matches!(block, ContentBlock::Text(_));
        match block {
            ContentBlock::Text(block) => lines.push(block.text),
            ContentBlock::Image(image) => match STANDARD.decode(&image.data) {
                Ok(bytes) => images.push((image.mime_type, bytes)),
                Err(_) => lines.push("[an image was left out: it is not Base64]".to_owned()),
            },
            ContentBlock::Resource(embedded) => lines.push(match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
                _ => "[a binary resource was left out]".to_owned(),
            }),
            ContentBlock::ResourceLink(link) => lines.push(format!("[a link to {}]", link.uri)),
            _ => lines.push("[content that is neither text nor an image was left out]".to_owned()),
        }
    }
    // Where there is text, it repeats the structured content or says it better.
    if !has_text && images.is_empty() {
        lines.extend(result.structured_content.as_ref().map(Value::to_string));
    }
    let text = if lines.len() == 1 { lines.swap_remove(0) } else { lines.join("\n") };
    (text, images)
}
