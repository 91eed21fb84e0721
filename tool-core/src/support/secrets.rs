//! Keeping keys out of the text that a server or a library gives back.

use std::collections::HashSet;

/// A run of this many bytes gives a secret away. A shorter one turns up in unrelated text.
const REVEALING_BYTES: usize = 8;

const HIDDEN: &str = "[hidden]";

/// The credentials that a server was given, and might repeat.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Values that may be secret. Those too short to be told from ordinary text are left out.
    pub(crate) fn of(values: impl IntoIterator<Item = String>) -> Self {
        Self(values.into_iter().filter(|value| value.len() >= REVEALING_BYTES).collect())
    }

    /// Adds values that are surely secret, however short.
    pub(crate) fn with_keys(mut self, keys: impl IntoIterator<Item = String>) -> Self {
        self.0.extend(keys.into_iter().filter(|key| !key.is_empty()));
        self
    }

    /// Hides every revealing run of a secret, so that an echo which was cut or escaped is caught too.
    pub(crate) fn hide_in_error(&self, text: &str) -> String {
        let mut is_hidden = vec![false; text.len()];
        for secret in &self.0 {
            let length = secret.len().min(REVEALING_BYTES);
            let runs: HashSet<_> = secret.as_bytes().windows(length).collect();
            for (start, run) in text.as_bytes().windows(length).enumerate() {
                if runs.contains(run) {
                    is_hidden[start..start + length].fill(true);
                }
            }
        }
        let (mut shown, mut was_hidden) = (String::new(), false);
        for (position, char) in text.char_indices() {
            match (is_hidden[position], was_hidden) {
                (false, _) => shown.push(char),
                (true, false) => shown.push_str(HIDDEN),
                (true, true) => {}
            }
            was_hidden = is_hidden[position];
        }
        shown
    }

    /// Hides whole secrets only. Data must arrive intact, and a key's prefix or a user's name in it is no secret.
    #[cfg(feature = "upstream")]
    pub(crate) fn hide_in_output(&self, mut text: String) -> String {
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, HIDDEN);
            }
        }
        text
    }
}

/// Words for the variable that the policy names under `key`. A name that is not written like a variable may be the
/// secret itself, put in the wrong place, and is not repeated.
pub(crate) fn variable_in_words(name: &str, key: &str) -> String {
    if name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_')) {
        format!("the environment variable `{name}`")
    } else {
        format!("the environment variable that `{key}` names")
    }
}
