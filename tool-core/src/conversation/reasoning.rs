//! The blocks of reasoning that some servers leave at the start of a reply's text.

const TAGS: &[(&str, &str)] =
    &[("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>"), ("[THINK]", "[/THINK]")];

/// No tag is longer.
const MAX_TAG_BYTES: usize = 16;

/// The text after any leading blocks, or else the opening tag of a block that has not ended.
pub(super) fn skip(mut text: &str) -> Result<&str, &'static str> {
    while let Some((opening, closing)) = TAGS.iter().find(|(opening, _)| text.trim_start().starts_with(opening)) {
        text = text.split_once(closing).ok_or(*opening)?.1.trim_start();
    }
    Ok(text)
}

/// Keeps those blocks out of a text that arrives in pieces.
#[derive(Default)]
pub(crate) struct ReasoningFilter {
    /// What may yet turn out to be part of a block.
    held: String,
    has_passed_text: bool,
}

impl ReasoningFilter {
    /// Takes the next piece, and gives `show` what is now known to be no reasoning.
    pub(crate) fn push(&mut self, piece: &str, show: impl FnOnce(&str)) {
        if self.has_passed_text {
            return show(piece);
        }
        self.held.push_str(piece);
        match skip(&self.held) {
            Err(opening) => {
                // Only the end is kept, where the closing tag may have begun.
                let end = self.held.ceil_char_boundary(self.held.len().saturating_sub(MAX_TAG_BYTES));
                self.held = match self.held[end..].rsplit_once(opening) {
                    Some((_, inside)) => [opening, inside].concat(),
                    None => [opening, &self.held[end..]].concat(),
                };
            }
            Ok(words) if TAGS.iter().any(|(opening, _)| opening.starts_with(words.trim_start())) => {
                self.held = words.trim_start().to_owned();
            }
            Ok(words) => {
                self.has_passed_text = true;
                show(words.trim_start());
            }
        }
    }

    pub(crate) fn has_passed_text(&self) -> bool {
        self.has_passed_text
    }
}
