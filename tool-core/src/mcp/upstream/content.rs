//! The blocks and the structured content of a result, as text and images for a model.
//!
//! Binary data is told by its content, whatever the server calls it. What a model cannot take leaves a note.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use super::definition::sorted;
use crate::conversation::media_type_of;
use crate::support::escape;
use crate::support::json_size::{MESSAGE_VALUES, count_values};

/// The most characters of a type's name that a note repeats.
const TYPE_CHARS: usize = 100;

#[derive(Default)]
pub(super) struct ResultContent {
    lines: Vec<String>,
    /// Each is its media type and its bytes.
    pub(super) images: Vec<(&'static str, Vec<u8>)>,
}

impl ResultContent {
    /// No link is followed.
    pub(super) fn read(blocks: &[Value], structured: &Value) -> Self {
        let mut content = Self::default();
        let (shown, for_user): (Vec<_>, Vec<_>) = blocks.iter().partition(|block| is_for_model(block));
        for block in &shown {
            if content.add_block(block).is_none() {
                let kind = escape::clip(block["type"].as_str().unwrap_or("none"), TYPE_CHARS);
                content.lines.push(format!("[a block of the type `{kind}` was left out: it cannot be read]"));
            }
        }
        if !for_user.is_empty() {
            content.lines.push("[content that is meant for the user alone was left out]".to_owned());
        }
        if !structured.is_null() && !repeats(structured, blocks, &shown) {
            content.lines.push(structured.to_string());
        }
        content
    }

    /// The text, with a line for each block.
    pub(super) fn text(&self) -> String {
        self.lines.join("\n")
    }

    fn add_block(&mut self, block: &Value) -> Option<()> {
        match block["type"].as_str()? {
            "text" => self.lines.push(block["text"].as_str()?.to_owned()),
            "image" | "audio" => self.add_binary(&block["data"], &block["mimeType"])?,
            "resource" => {
                let resource = &block["resource"];
                self.lines.extend(resource["uri"].as_str().map(|uri| format!("[{uri}]")));
                match resource["text"].as_str() {
                    Some(text) => self.lines.push(text.to_owned()),
                    None => self.add_binary(&resource["blob"], &resource["mimeType"])?,
                }
            }
            "resource_link" => {
                let details = ["name", "title", "mimeType", "description"].map(|key| block[key].as_str());
                let details: String = details.into_iter().flatten().map(|detail| format!("; {detail}")).collect();
                self.lines.push(format!("[a link to {}{details}]", block["uri"].as_str()?));
            }
            _ => return None,
        }
        Some(())
    }

    fn add_binary(&mut self, base64: &Value, claimed_type: &Value) -> Option<()> {
        let bytes = decode(base64.as_str()?)?;
        match (media_type_of(&bytes), plain_text(&bytes)) {
            (Some(image), _) if image.starts_with("image/") => self.images.push((image, bytes)),
            (None, Some(text)) => self.lines.push(text.to_owned()),
            (known_type, _) => {
                let kind = escape::clip(known_type.or(claimed_type.as_str()).unwrap_or("binary data"), TYPE_CHARS);
                let why = "it is neither text nor a PNG, JPEG, GIF or WebP image";
                self.lines.push(format!("[{kind}, {} bytes, was left out: {why}]", bytes.len()));
            }
        }
        Some(())
    }
}

fn is_for_model(block: &Value) -> bool {
    let audience = block["annotations"]["audience"].as_array();
    audience.is_none_or(|roles| roles.is_empty() || roles.iter().any(|role| role == "assistant"))
}

/// Servers also send Base64 in lines, unpadded, or as a `data:` URL.
fn decode(base64: &str) -> Option<Vec<u8>> {
    let base64 = base64.split_once(";base64,").map_or(base64, |(_, data)| data);
    let digits: Vec<u8> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
    STANDARD_NO_PAD.decode(digits).ok()
}

fn plain_text(bytes: &[u8]) -> Option<&str> {
    let is_binary = |char: char| char.is_control() && !char.is_whitespace();
    str::from_utf8(bytes).ok().filter(|text| !text.is_empty() && !text.contains(is_binary))
}

/// Whether the structured content adds nothing to the blocks.
///
/// The official SDKs wrap a value that is no object under `result` or `content`, and send a list as a block an item.
fn repeats(structured: &Value, blocks: &[Value], shown: &[&Value]) -> bool {
    let texts: Vec<&str> =
        shown.iter().filter(|it| it["type"] == "text").filter_map(|it| it["text"].as_str()).collect();
    let as_json: HashSet<String> = texts.iter().filter_map(|text| parsed(text)).map(canonical).collect();
    let wrapped = structured.as_object().filter(|members| members.len() == 1);
    let wrapped = wrapped.and_then(|members| members.get("result").or(members.get("content")));
    let spells = |text: &str, value: &Value| value == text || parsed(text).is_some_and(|json| json == *value);
    let is_block_by_block = |items: &Vec<Value>| {
        let pairs = || texts.iter().zip(items);
        !items.is_empty()
            && (items == blocks || (items.len() == texts.len() && pairs().all(|(text, item)| spells(text, item))))
    };
    [structured].into_iter().chain(wrapped).any(|value| {
        value.as_str().is_some_and(|text| texts.contains(&text))
            || as_json.contains(&canonical(value.clone()))
            || value.as_array().is_some_and(is_block_by_block)
    })
}

/// A text is one value to the message's bound, however many it spells out.
fn parsed(text: &str) -> Option<Value> {
    (count_values(text.as_bytes()) <= MESSAGE_VALUES).then(|| serde_json::from_str(text).ok()).flatten()
}

fn canonical(value: Value) -> String {
    sorted(value).to_string()
}
