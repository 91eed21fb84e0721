//! What a run does about a provider's refusal of its request, and what it remembers for the next one.
//!
//! None of it is stored: a resumed run meets the same refusal, and mends it again.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::conversation::{Conversation, picture};

/// No result is cut to less than this.
const LEAST_TEXT_BYTES: usize = 512;

/// By the name of the configuration that refused.
#[derive(Default)]
pub(super) struct Mending(HashMap<String, Concessions>);

impl Mending {
    pub(super) fn at(&mut self, configuration: &str) -> &mut Concessions {
        self.0.entry(configuration.to_owned()).or_default()
    }

    pub(super) fn asks_in_words(&self, configuration: &str) -> bool {
        self.0.get(configuration).is_some_and(|concessions| concessions.asks_in_words)
    }

    /// `conversation` as this configuration is sent it.
    pub(super) fn fit<'c>(&self, configuration: &str, conversation: &'c Conversation) -> Cow<'c, Conversation> {
        match self.0.get(configuration) {
            Some(Concessions { text_bytes, images, .. }) if text_bytes.is_some() || !images.is_empty() => {
                Cow::Owned(conversation.abridged(text_bytes.unwrap_or(usize::MAX), |image| images.contains(image)))
            }
            _ => Cow::Borrowed(conversation),
        }
    }
}

/// How the requests to one configuration differ from the run's own wishes. Each method says whether it found
/// anything more to give up, so that no request is sent twice.
#[derive(Default)]
pub(super) struct Concessions {
    /// The tool choice is not forced.
    asks_in_words: bool,
    /// The most that is sent of one result.
    text_bytes: Option<usize>,
    /// The images that are left out, in Base64.
    images: HashSet<String>,
}

impl Concessions {
    pub(super) fn stop_forcing(&mut self) -> bool {
        !std::mem::replace(&mut self.asks_in_words, true)
    }

    /// Halves the longest results. Once those are short, it leaves out the results' images.
    pub(super) fn abridge(&mut self, conversation: &Conversation) -> bool {
        let half = conversation.longest_abridgeable().min(self.text_bytes.unwrap_or(usize::MAX)) / 2;
        if half < LEAST_TEXT_BYTES {
            return self.leave_out(conversation.result_images());
        }
        self.text_bytes = Some(half);
        true
    }

    /// Leaves out the images that the provider's `complaint` is most likely about.
    ///
    /// Few providers say which one they mean. So the guess grows by half with each refusal, which bounds the
    /// requests by the logarithm of the number of images.
    pub(super) fn leave_out_suspects(&mut self, conversation: &Conversation, complaint: &str) -> bool {
        let images = conversation.attached_images().chain(conversation.result_images());
        let mut suspects: Vec<_> = images.filter(|image| !self.images.contains(*image)).collect();
        let is_too_large = |image: &&str, limit| picture::longest_side(image).is_some_and(|side| side > limit);
        if let Some(limit) = pixel_limit_in(complaint)
            && self.leave_out(suspects.iter().copied().filter(|image| is_too_large(image, limit)))
        {
            return true;
        }
        // Among equals the newest comes first, since the provider has taken the older ones before.
        suspects.reverse();
        if ["bytes", "MB", "MiB"].iter().any(|unit| complaint.contains(unit)) {
            suspects.sort_by_key(|image| Reverse(image.len()));
        } else {
            suspects.sort_by_cached_key(|image| Reverse(picture::longest_side(image).unwrap_or(u32::MAX)));
        }
        let count = (self.images.len() / 2).max(1);
        self.leave_out(suspects.into_iter().take(count))
    }

    fn leave_out<'i>(&mut self, images: impl Iterator<Item = &'i str>) -> bool {
        let before = self.images.len();
        self.images.extend(images.map(str::to_owned));
        self.images.len() > before
    }
}

/// The number in words such as "max allowed size: 2000 pixels".
fn pixel_limit_in(complaint: &str) -> Option<u32> {
    let (before, _) = complaint.rsplit_once(" pixels")?;
    before.rsplit(' ').next()?.replace(',', "").parse().ok()
}
