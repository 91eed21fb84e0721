//! A copy of a conversation for a provider that refused the whole. The history itself stays as it is.

use super::trim::with_outdated_signatures;
use super::{Conversation, Message};

const IMAGE_LEFT_OUT: &str = "\n[An image was left out here, since the provider does not take it.]";

impl Conversation {
    /// The length of the longest text that [`abridged`](Self::abridged) would cut.
    pub(crate) fn longest_abridgeable(&self) -> usize {
        let longest_in = |message: &Message| match message {
            Message::User(turn) => turn.notice.then_some(turn.text.len()),
            Message::Model(turn) => turn.results.iter().map(|result| result.text.len()).max(),
        };
        self.messages.iter().filter_map(longest_in).max().unwrap_or(0)
    }

    /// The images of its results in Base64, oldest first.
    pub(crate) fn result_images(&self) -> impl Iterator<Item = &str> {
        let results = self.messages.iter().flat_map(|message| match message {
            Message::User(_) => &[][..],
            Message::Model(turn) => &turn.results,
        });
        results.flat_map(|result| &result.images).map(|image| image.base64())
    }

    /// The images that the user attached in Base64, oldest first.
    pub(crate) fn attached_images(&self) -> impl Iterator<Item = &str> {
        let files = self.messages.iter().flat_map(|message| match message {
            Message::User(turn) => turn.attachments(),
            Message::Model(_) => &[],
        });
        files.filter(|file| !file.is_pdf()).map(|file| file.base64())
    }

    /// A copy in which results and notices keep `text_bytes` at most, and a note stands for each image that
    /// `is_left_out`. The user's words are never cut.
    pub(crate) fn abridged(&self, text_bytes: usize, is_left_out: impl Fn(&str) -> bool) -> Self {
        let mut copy = self.clone();
        let mut is_altered = false;
        for mut message in std::mem::take(&mut copy.messages) {
            if is_altered {
                message = with_outdated_signatures(message);
            }
            match &mut message {
                Message::User(turn) => {
                    is_altered |= turn.notice && cut_middle(&mut turn.text, text_bytes);
                    for _ in turn.attachments.extract_if(.., |file| is_left_out(file.base64())) {
                        turn.text.push_str(IMAGE_LEFT_OUT);
                        is_altered = true;
                    }
                }
                Message::Model(turn) => {
                    for result in &mut turn.results {
                        is_altered |= cut_middle(&mut result.text, text_bytes);
                        for _ in result.images.extract_if(.., |image| is_left_out(image.base64())) {
                            result.text.push_str(IMAGE_LEFT_OUT);
                            is_altered = true;
                        }
                    }
                }
            }
            copy.messages.push(message);
        }
        copy
    }
}

/// Keeps the start and the end of a text that is longer than `bytes`, and says whether it was.
fn cut_middle(text: &mut String, bytes: usize) -> bool {
    if text.len() <= bytes {
        return false;
    }
    let middle = text.floor_char_boundary(bytes - bytes / 4)..text.ceil_char_boundary(text.len() - bytes / 4);
    let note = format!("\n[{} bytes were left out here, since they do not fit your context.]\n", middle.len());
    text.replace_range(middle, &note);
    true
}
