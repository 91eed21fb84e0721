//! What must be escaped before a person is shown a model's text.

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
