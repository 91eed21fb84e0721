//! The number of values in a JSON text, found without building any of them.
//!
//! A bound on bytes does not bound memory: `{"a":0}` is 7 bytes as text, and about a hundred times that in each
//! copy of a `serde_json::Value`.

/// The values that one MCP message may hold, from a client or from an upstream.
pub(crate) const MESSAGE_VALUES: usize = 100_000;

/// `serde_json::Value` reads the string under this key as JSON in its turn.
const EMBEDDED_JSON: &str = "$serde_json::private::RawValue";

/// Counts every scalar, array and object; keys do not count. `json` need not be valid, and no parser builds more
/// values from it than this.
pub(crate) fn count_values(json: &[u8]) -> usize {
    let mut values = 0;
    let mut expects_value = true;
    let mut last_string: &[u8] = &[];
    let mut rest = json.trim_ascii_start();
    while let Some(&byte) = rest.first() {
        let length = if byte == b'"' { string_length(rest) } else { 1 };
        let (token, after) = rest.split_at(length);
        // An object's member is counted at its key.
        values += usize::from(expects_value && !matches!(byte, b']' | b'}'));
        expects_value = matches!(byte, b'[' | b'{' | b',');
        match byte {
            b'"' => last_string = token,
            // No text holds more values than bytes.
            b':' if is_embedded_json_key(std::mem::take(&mut last_string)) => return values + after.len(),
            _ => {}
        }
        rest = after.trim_ascii_start();
    }
    values
}

/// The length of the string that `text` starts with, quotes included. An unclosed one takes all of `text`.
fn string_length(text: &[u8]) -> usize {
    let mut escaped = false;
    for (index, &byte) in text.iter().enumerate().skip(1) {
        if byte == b'"' && !escaped {
            return index + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

/// The key may be spelt with escapes, so it is decoded.
fn is_embedded_json_key(quoted: &[u8]) -> bool {
    quoted.len() > EMBEDDED_JSON.len() && serde_json::from_slice::<String>(quoted).is_ok_and(|key| key == EMBEDDED_JSON)
}

#[cfg(test)]
mod tests {
    use super::count_values;

    #[test]
    fn values_count_and_keys_and_the_insides_of_strings_do_not() {
        for (json, values) in [
            ("", 0),
            (" 12.5 ", 1),
            ("[ ]", 1),
            ("[[],{ },null]", 4),
            (r#"{"a":{"b":[1, 2]},"c":true}"#, 6),
            (r#"["[1,2,\",{","\\",3]"#, 4),
            (r#"[1,"never closed, ["#, 3),
        ] {
            assert_eq!(count_values(json.as_bytes()), values, "{json}");
        }
    }
}
