//! Keeps text from a model, a tool or a file from moving the cursor, or hiding a part of itself.
//!
//! Whatever is shown to a person goes through here. `store::sql` and the JSON writers have escapes of their
//! own, since theirs are read back and must not change.

use std::fmt::Write;

/// Text that stays on its line, with every character visible.
pub(crate) fn line(text: &str) -> String {
    escaped(text, is_invisible).collect()
}

/// A [`line`] of at most `limit` characters and an ellipsis. It reads no more of `text` than it shows.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    let mut chars = escaped(text, is_invisible);
    let mut clipped: String = chars.by_ref().take(limit).collect();
    clipped.extend(chars.next().map(|_| '…'));
    clipped
}

/// Running text. It keeps its lines and tabs, and the joiners that emoji and many scripts need.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) fn prose(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_unsafe = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || reorders(c);
    let lines: Vec<String> = text.split("\r\n").map(|line| escaped(line, is_unsafe).collect()).collect();
    lines.join("\r\n")
}

/// The same JSON value on the same lines, with every character visible. Outside its strings JSON has only ASCII.
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) fn json(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c == '\n' || !is_invisible(c) {
            shown.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _infallible = write!(shown, "\\u{unit:04x}");
        }
    }
    shown
}

fn escaped(text: &str, is_unsafe: impl Fn(char) -> bool) -> impl Iterator<Item = char> {
    text.chars().flat_map(move |c| {
        let escape = is_unsafe(c).then(|| c.escape_default());
        let plain = escape.is_none().then_some(c);
        escape.into_iter().flatten().chain(plain)
    })
}

/// Whether `c` could move the cursor, reorder text or hide in it.
pub(crate) fn is_invisible(c: char) -> bool {
    match c {
        _ if c.is_ascii() => c.is_ascii_control(),
        // Fillers and variation selectors count as printable, but draw nothing.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{3164}' => true,
        '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0000}'..='\u{e0fff}' => true,
        // So do the empty Braille cell and the null notehead.
        '\u{2800}' | '\u{1d159}' => true,
        // The standard library knows what is printable. After a letter it leaves combining marks alone.
        _ => format!("a{c}").escape_debug().count() > 2,
    }
}
