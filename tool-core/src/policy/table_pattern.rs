//! A pattern for tables or columns: a name, or a prefix that ends in `*`.

use crate::support::{const_text, sql_name};

/// Why `pattern` would not match what its author meant. It completes a sentence about the pattern.
pub(crate) const fn fault(pattern: &str) -> Option<&'static str> {
    if pattern.is_empty() {
        return Some("is empty; give a name, or a prefix that ends in `*`");
    }
    if pattern.trim_ascii().len() != pattern.len() {
        return Some("begins or ends with a space; remove it");
    }
    let mut bytes = pattern.as_bytes();
    while let [byte, rest @ ..] = bytes {
        match byte {
            b'*' if rest.is_empty() => {}
            b'*' | b'%' | b'?' => return Some("has a wildcard that matches nothing; use one `*`, at the end"),
            b'"' | b'\'' | b'`' | b'[' | b']' => return Some("is quoted; write the bare name"),
            b'.' => return Some("has a dot; write the bare name, which counts in every schema"),
            b',' => return Some("has a comma; give each name an entry of its own"),
            _ if byte.is_ascii_control() => return Some("has a control character; remove it"),
            _ => {}
        }
        bytes = rest;
    }
    None
}

#[track_caller]
pub(crate) const fn assert_valid(mut patterns: &[&str]) {
    while let [pattern, rest @ ..] = patterns {
        if let Some(fault) = fault(pattern) {
            const_text::fail(&["the pattern `", pattern, "` ", fault]);
        }
        patterns = rest;
    }
}

/// Whether a pattern matches any part of `name`, which a database may list as `main."Payroll"`.
pub(crate) fn any_matches<'a>(mut patterns: impl Iterator<Item = &'a str>, name: &str) -> bool {
    let parts: Vec<String> = name.split('.').map(|part| sql_name::fold(&sql_name::unquote(part))).collect();
    patterns.any(|pattern| {
        let pattern = sql_name::fold(pattern);
        match pattern.strip_suffix('*') {
            Some(prefix) => parts.iter().any(|part| part.starts_with(prefix)),
            None => parts.contains(&pattern),
        }
    })
}
