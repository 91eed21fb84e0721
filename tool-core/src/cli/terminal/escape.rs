//! Keeps text from a model, a tool or a file from moving the cursor, or hiding a part of itself.

use crate::support::escape::{is_invisible, reveal};

/// Running text. It keeps its lines and tabs, and the joiners that emoji and many scripts need.
pub(super) fn prose(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let escaped = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || reorders(c);
    let lines: Vec<String> = text.split("\r\n").map(|line| escape(line, escaped)).collect();
    lines.join("\r\n")
}

/// Text that stays on its line, with every character visible.
pub(super) fn line(text: &str) -> String {
    escape(text, is_invisible)
}

/// The same JSON value, with every character visible. Outside its strings JSON has only ASCII.
pub(super) fn json(text: &str) -> String {
    text.split('\n').map(reveal).collect::<Vec<_>>().join("\n")
}

fn escape(text: &str, escaped: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if escaped(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}
