//! What must be escaped before a person is shown a model's text.

use std::fmt::Write;

/// Writes each invisible character, a line break too, as a JSON escape. One line of JSON keeps its value.
pub(crate) fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if !is_invisible(c) {
            shown.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _infallible = write!(shown, "\\u{unit:04x}");
        }
    }
    shown
}

/// Whether `c` could move the cursor, reorder text or hide in it.
pub(crate) fn is_invisible(c: char) -> bool {
    match c {
        _ if c.is_ascii() => c.is_ascii_control(),
        // Fillers and variation selectors count as printable, but draw nothing.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{3164}' => true,
        '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0000}'..='\u{e0fff}' => true,
        // The standard library knows what is printable. After a letter it leaves combining marks alone.
        _ => format!("a{c}").escape_debug().count() > 2,
    }
}
