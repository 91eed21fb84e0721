//! A server's answer to a call, as a tool's output or its error.

use std::sync::OnceLock;

use rmcp::model::{ErrorCode, ErrorData};
use schemars::Schema;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::content::ResultContent;
use super::definition::Definition;
use super::fault::{FaultKind, LinkFault};
use crate::schema::decode::{ArgumentLimits, Decoder, Deserializing};
use crate::support::secrets::Secrets;
use crate::tool::remote::RemoteAnswer;
use crate::tool::{Effect, Extent, ToolError};

/// The errors that say that a request was not carried out.
const REFUSALS: [ErrorCode; 6] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::HEADER_MISMATCH,
    ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
    ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
];

/// What came back for a call.
pub(super) enum CallReply {
    /// The result as the server wrote it, or null if it has nothing in it.
    Result(Value),
    ProtocolError(ErrorData),
    Fault(LinkFault),
}

impl CallReply {
    /// rmcp reports some broken streams as an internal error, so not every protocol error is the server's.
    pub(super) fn is_surely_from_server(&self) -> bool {
        match self {
            Self::Result(_) => true,
            Self::ProtocolError(error) => REFUSALS.contains(&error.code) || error.code == ErrorCode::INVALID_PARAMS,
            Self::Fault(fault) => fault.kind == FaultKind::AskedForInput,
        }
    }
}

/// Reads the answers of one tool.
pub(super) struct AnswerReader {
    upstream: String,
    effect: Effect,
    output_schema: Option<Schema>,
    decoder: OnceLock<Decoder>,
}

impl AnswerReader {
    pub(super) fn new(upstream: &str, effect: Effect, definition: &Definition) -> Self {
        let output_schema = definition.output_schema.clone().try_into().ok();
        Self { upstream: upstream.to_owned(), effect, output_schema, decoder: OnceLock::new() }
    }

    pub(super) fn read(&self, reply: CallReply, secrets: &Secrets) -> Result<RemoteAnswer, ToolError> {
        let fault = match reply {
            CallReply::Result(result) => match self.check(&result) {
                Ok(()) => return output(&result, secrets),
                Err(problem) => LinkFault::new(FaultKind::Malformed, problem),
            },
            CallReply::ProtocolError(error) => return Err(self.protocol_error(&error, secrets)),
            CallReply::Fault(fault) => fault,
        };
        Err(fault.hiding(secrets).at(&self.upstream).after_sending(self.effect.is_write()))
    }

    fn check(&self, result: &Value) -> Result<(), &'static str> {
        let (content, is_error) = (&result["content"], &result["isError"]);
        if !(content.is_array() || content.is_null()) || !(is_error.is_boolean() || is_error.is_null()) {
            return Err("its `content` is no list, or its `isError` no boolean");
        }
        let Some(schema) = self.output_schema.as_ref().filter(|_| is_error != true) else { return Ok(()) };
        let structured = result.get("structuredContent");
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

    fn protocol_error(&self, error: &ErrorData, secrets: &Secrets) -> ToolError {
        let text = format!("This tool's server answered with the error {}: {}", error.code.0, error.message);
        let text = secrets.hide_in_error(&text);
        // The official Python SDK also says "invalid params" when a handler's validation fails after its write.
        let is_refusal = REFUSALS.contains(&error.code)
            || (error.code == ErrorCode::INVALID_PARAMS && self.effect != Effect::NonIdempotentWrite);
        let mut failure = ToolError::for_model(&text).with_cause(text);
        failure.0.extent = if is_refusal { Extent::Failed } else { Extent::Unknown };
        failure
    }
}

fn output(result: &Value, secrets: &Secrets) -> Result<RemoteAnswer, ToolError> {
    let (blocks, structured) =
        (result["content"].as_array().map_or(&[][..], Vec::as_slice), &result["structuredContent"]);
    let content = ResultContent::read(blocks, structured);
    let text = content.text();
    if result["isError"] == true {
        let text = if text.is_empty() { "The tool failed.".to_owned() } else { secrets.hide_in_error(&text) };
        let note = if content.images.is_empty() { "" } else { "\n[the error's images were left out]" };
        return Err(ToolError::for_model(text + note));
    }
    let says_nothing = blocks.is_empty() && structured.is_null();
    let text = if says_nothing { "Done.".to_owned() } else { secrets.hide_in_output(text) };
    Ok(RemoteAnswer { text, images: content.images })
}
