//! Reads each message of a server before rmcp does, on either transport.
//!
//! rmcp builds several trees of whatever it gets, guesses which of twenty kinds a result is, and gives up on a whole
//! result for one part that it cannot read. So it is handed only messages of bounded size, in a form it cannot misread.

use std::borrow::Cow;

use rmcp::model::{CallToolResult, RequestId, ServerJsonRpcMessage, ServerResult};
use serde_json::Value;

use super::fault::{FaultKind, LinkFault};
use super::page;
use crate::support::json_size::{MESSAGE_VALUES, count_values};

/// The most bytes of a [`MessageOutline`]. That of a response has about forty.
const OUTLINE_BYTES: usize = 4096;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The message in `bytes`. A response that cannot be used becomes an error for its request, and other text is `None`.
pub(super) fn read(bytes: &[u8]) -> Option<ServerJsonRpcMessage> {
    let text = String::from_utf8_lossy(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes));
    let text = without_half_characters(&text);
    if let Some(page) = page::read(&text) {
        return Some(page);
    }
    let fault = if count_values(text.as_bytes()) > MESSAGE_VALUES {
        LinkFault::new(FaultKind::TooLarge, format_args!("a message may hold {MESSAGE_VALUES} JSON values"))
    } else if let Some(message) = serde_json::from_str(&text).ok().and_then(typed) {
        return Some(message);
    } else {
        LinkFault::new(FaultKind::Malformed, "its response is no JSON-RPC message")
    };
    let mut outline = MessageOutline::default();
    outline.feed(bytes);
    outline.fail_request(fault)
}

fn typed(mut message: Value) -> Option<ServerJsonRpcMessage> {
    let result = &message["result"];
    let is_complete = result["resultType"].is_null() || result["resultType"] == "complete";
    let is_tools_result = ["content", "structuredContent", "isError"].iter().any(|key| result.get(key).is_some());
    if !(is_complete && is_tools_result && message["error"].is_null() && message["method"].is_null()) {
        return serde_json::from_value(message).ok();
    }
    let mut carrier = CallToolResult::default();
    carrier.structured_content = Some(message["result"].take());
    let id = serde_json::from_value(message["id"].take()).ok()?;
    Some(ServerJsonRpcMessage::response(ServerResult::CallToolResult(carrier), id))
}

/// A tool's result as the server wrote it. [`read`] has rmcp carry that unread, as structured content.
pub(super) fn result_as_sent(carrier: CallToolResult) -> Value {
    carrier.structured_content.unwrap_or_default()
}

/// Replaces the escape of half a surrogate pair, which serde_json refuses. JavaScript writes one when it cuts a text.
fn without_half_characters(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at + 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    mended
}

/// A message with its nested values emptied, such as `{"result":{},"id":7}`. It tells which request a response of
/// any size belongs to, in fixed memory.
#[derive(Default)]
pub(super) struct MessageOutline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl MessageOutline {
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match (self.in_string, byte) {
                (true, _) if self.is_escaped => self.is_escaped = false,
                (true, b'\\') => self.is_escaped = true,
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if depth_before.min(self.depth) <= 1 && self.kept.len() < OUTLINE_BYTES {
                self.kept.push(byte);
            }
        }
    }

    /// The error that takes the message's place, if it is a response.
    pub(super) fn fail_request(self, fault: LinkFault) -> Option<ServerJsonRpcMessage> {
        let mut outline: Value =
            serde_json::from_slice(self.kept.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.kept)).ok()?;
        let is_response = outline.get("method").is_none() && outline.get("result").or(outline.get("error")).is_some();
        let id: RequestId = serde_json::from_value(outline.get_mut("id").filter(|_| is_response)?.take()).ok()?;
        Some(ServerJsonRpcMessage::error(fault.into_error_data(), Some(id)))
    }
}
