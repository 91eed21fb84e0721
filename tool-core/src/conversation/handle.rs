//! The text that stands for a hidden value.

use std::fmt;

const OPENING: &str = "{{hidden:";
const CLOSING: &str = "}}";

/// The most digits that a handle's number has.
const DIGITS: usize = 9;

/// The number of a hidden value in its conversation, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Handle(pub(crate) usize);

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OPENING}{}{CLOSING}", self.0)
    }
}

impl Handle {
    /// The first handle in `text`, with the text before it and after it.
    pub(crate) fn split(text: &str) -> Option<(&str, Self, &str)> {
        text.match_indices(OPENING).find_map(|(start, _)| {
            let (digits, rest) = leading_digits(&text[start + OPENING.len()..]);
            let number = digits.parse().ok().filter(|_| !digits.starts_with('0') || digits == "0")?;
            Some((&text[..start], Self(number), rest.strip_prefix(CLOSING)?))
        })
    }

    /// Where the end of `text` begins that more text could make a handle of.
    #[cfg(feature = "runtime")]
    pub(crate) fn start_of_unfinished(text: &str) -> usize {
        let is_unfinished = |end: &str| match end.strip_prefix(OPENING) {
            Some(inside) => matches!(leading_digits(inside).1, "" | "}"),
            None => OPENING.starts_with(end),
        };
        let mut starts = text.len().saturating_sub(OPENING.len() + DIGITS + 1)..text.len();
        starts.find(|&start| text.get(start..).is_some_and(is_unfinished)).unwrap_or(text.len())
    }
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take(DIGITS).take_while(u8::is_ascii_digit).count())
}
