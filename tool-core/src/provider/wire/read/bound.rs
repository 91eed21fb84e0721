//! The bound on what a reply can make its reader hold. [`Framing`](super::framing::Framing) applies it to each
//! frame before the frame is parsed, so no format has to.

use super::ReadFault;
use crate::provider::wire::error::ReadError;

/// The most that a reply may say, and the longest single event, line or document.
const MAX_SAID_BYTES: usize = 32 << 20;

/// The longest stream. Its framing takes some 300 bytes a token, and none of that is kept.
const MAX_BODY_BYTES: usize = 512 << 20;

/// A field takes over a hundred bytes of memory however short it is, so a bound on bytes alone would be a loose one.
const MAX_FIELDS: usize = 1 << 16;

/// What the envelope of one event may take without counting. A reader keeps few events apart: its lists are
/// limited, and otherwise it only joins texts, which always count.
const ENVELOPE_BYTES: usize = 1024;
const ENVELOPE_FIELDS: usize = 64;

/// The keys whose values stay one text, however many fields they have: arguments, and the request's own tools.
fn is_opaque(key: &[u8]) -> bool {
    matches!(key, b"args" | b"arguments" | b"input" | b"tools")
}

pub(super) struct ReplyBound {
    max_body_bytes: usize,
    pub(super) max_said_bytes: usize,
    body_bytes: usize,
    said_bytes: usize,
    fields: usize,
}

impl Default for ReplyBound {
    fn default() -> Self {
        Self { max_said_bytes: MAX_SAID_BYTES, ..Self::on_body(MAX_BODY_BYTES) }
    }
}

impl ReplyBound {
    /// Limits the bytes of the body, whatever they say.
    pub(super) fn on_body(max_body_bytes: usize) -> Self {
        Self { max_body_bytes, max_said_bytes: usize::MAX, body_bytes: 0, said_bytes: 0, fields: 0 }
    }

    pub(super) fn admit_bytes(&mut self, bytes: usize) -> Result<(), ReadFault> {
        add_within(&mut self.body_bytes, bytes, self.max_body_bytes)
    }

    pub(super) fn admit_frame(&mut self, json: &str) -> Result<(), ReadFault> {
        let (text_bytes, fields) = measure(json.as_bytes());
        self.fields += fields.saturating_sub(ENVELOPE_FIELDS);
        if self.fields > MAX_FIELDS {
            return Err(ReadFault::invalid(format_args!("it has more than {MAX_FIELDS} fields")));
        }
        let said = text_bytes.max(json.len().saturating_sub(ENVELOPE_BYTES));
        add_within(&mut self.said_bytes, said, self.max_said_bytes)
    }
}

fn add_within(total: &mut usize, bytes: usize, limit: usize) -> Result<(), ReadFault> {
    *total = total.saturating_add(bytes);
    if *total > limit { Err(ReadError::TooLarge { limit }.into()) } else { Ok(()) }
}

/// The bytes of a frame that a reader might join to earlier ones, and the number of its objects and keys.
///
/// Those bytes are its strings and opaque values. A string at the top only labels the event, unless it is a `delta`.
fn measure(json: &[u8]) -> (usize, usize) {
    let (mut text_bytes, mut fields, mut depth) = (0, 0, 0_usize);
    // The latest string and the latest key, without their quotes.
    let (mut string, mut key) = (&json[..0], &json[..0]);
    // The depth at which an opaque value began, while it lasts.
    let mut opaque_from = None;
    let mut at = 0;
    while at < json.len() {
        let byte = json[at];
        let end = if byte == b'"' { end_of_string(json, at) } else { at + 1 };
        match (byte, opaque_from) {
            (b',' | b'}', Some(from)) if from == depth => opaque_from = None,
            (_, Some(_)) => text_bytes += end - at,
            (b'"', None) => string = json.get(at + 1..end - 1).unwrap_or_default(),
            (b':', None) => {
                (key, string) = (string, &[]);
                fields += 1;
                opaque_from = is_opaque(key).then_some(depth);
                // An escape could disguise any of the keys that matter here.
                text_bytes += if key.contains(&b'\\') { ENVELOPE_BYTES } else { 0 };
            }
            (b',' | b'}' | b']', None) => {
                text_bytes += if depth > 1 || matches!(key, b"delta") { string.len() } else { 0 };
                string = &[];
            }
            (b'{', None) => fields += 1,
            _ => {}
        }
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at = end;
    }
    (text_bytes.min(json.len()), fields)
}

/// The position after the string that begins at `start`.
fn end_of_string(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < json.len() && json[at] != b'"' {
        at += if json[at] == b'\\' { 2 } else { 1 };
    }
    json.len().min(at + 1)
}
