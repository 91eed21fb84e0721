//! Keeps text from a model, a tool or a file from moving the cursor, or hiding a part of itself.

use crate::invisible::is_invisible;

/// Running text. It keeps its lines and tabs, and the joiners that emoji and many scripts need.
pub(super) fn prose(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let escaped = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || reorders(c);
    let lines: Vec<String> = text.split("\r\n").map(|line| replace(line, escaped, as_in_rust)).collect();
    lines.join("\r\n")
}

/// Text that stays on its line, with every character visible.
pub(super) fn line(text: &str) -> String {
    replace(text, is_invisible, as_in_rust)
}

/// The same JSON value, with every character visible. Outside its strings JSON has only ASCII.
pub(super) fn json(text: &str) -> String {
    let as_in_json = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    replace(text, |c| c != '\n' && is_invisible(c), as_in_json)
}

fn as_in_rust(c: char) -> String {
    c.escape_default().to_string()
}

fn replace(text: &str, escaped: impl Fn(char) -> bool, spelling: impl Fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if escaped(c) { shown.push_str(&spelling(c)) } else { shown.push(c) }
    }
    shown
}
