//! The spellings of one SQL identifier.

const QUOTES: [(&str, &str); 4] = [("\"", "\""), ("`", "`"), ("'", "'"), ("[", "]")];

/// Lowers each letter alone: `str::to_lowercase` treats a final sigma apart, which would break prefixes.
pub(crate) fn fold(name: &str) -> String {
    name.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

/// Takes off the space around a name, and one pair of quotes.
pub(crate) fn unquote(name: &str) -> String {
    let name = name.trim();
    let inner = QUOTES.iter().find_map(|&(open, close)| {
        Some(name.strip_prefix(open)?.strip_suffix(close)?.replace(&close.repeat(2), close))
    });
    inner.unwrap_or_else(|| name.to_owned())
}

pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
