//! A provider's key, and keeping it out of errors.

use std::env;

use percent_encoding::percent_decode_str;
use url::Url;

use super::clients::setup;
use crate::agent::{ModelError, ModelRequest};
use crate::policy::Provider;

/// A run of this many characters of a secret is hidden, so an echo that is cut or escaped is caught too.
const REVEALING_CHARS: usize = 8;

const NO_KEY: &str = "holds characters that no key has";

pub(super) struct Credentials {
    key: Option<String>,
}

impl Credentials {
    pub(super) fn fetched(key: String) -> Result<Self, ModelError> {
        match fault_in(&key) {
            None => Ok(Self { key: Some(key) }),
            Some(fault) => Err(setup(format!("the key that was fetched for it {fault}"))),
        }
    }

    /// Reads the key anew for each send, so that it is kept nowhere.
    pub(super) fn from_environment(provider: &Provider) -> Result<Self, ModelError> {
        let Some(variable) = provider.api_key_env() else {
            return Ok(Self { key: None });
        };
        let problem = match env::var(variable).as_deref().map(str::trim) {
            Ok(key) => match fault_in(key) {
                None => return Ok(Self { key: Some(key.to_owned()) }),
                Some(fault) => fault,
            },
            Err(env::VarError::NotUnicode(_)) => NO_KEY,
            Err(env::VarError::NotPresent) => "is not set",
        };
        // A name that is not written like a variable may be the key itself, put in the wrong place.
        let conventional = variable.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let name = if conventional { format!("`{variable}`") } else { "that `api_key_env` names".to_owned() };
        Err(setup(format!("the environment variable {name} {problem}")))
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// `text` without the key, the run's headers and the credentials in the provider's URLs.
    pub(super) fn hide_in(&self, request: &ModelRequest<'_>, text: &str) -> String {
        let provider = request.provider();
        let urls =
            [Some(provider.url()), provider.proxy()].into_iter().flatten().filter_map(|url| Url::parse(url).ok());
        let mut secrets = Vec::from_iter(self.key.clone());
        let headers = request.headers().iter().map(|(_, value)| value);
        secrets.extend(headers.filter(|value| value.len() >= REVEALING_CHARS).cloned());
        for url in urls {
            secrets
                .extend(url.password().map(|password| percent_decode_str(password).decode_utf8_lossy().into_owned()));
            secrets.extend(
                url.query_pairs().map(|(_, value)| value.into_owned()).filter(|value| value.len() >= REVEALING_CHARS),
            );
        }
        hide(text, &secrets)
    }
}

pub(super) fn fault_in(key: &str) -> Option<&'static str> {
    if key.is_empty() {
        return Some("is empty");
    }
    (!key.bytes().all(|byte| matches!(byte, b' '..=b'~'))).then_some(NO_KEY)
}

fn hide(text: &str, secrets: &[String]) -> String {
    let mut hidden = vec![false; text.len()];
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        let length = secret.len().min(REVEALING_CHARS);
        for (start, run) in text.as_bytes().windows(length).enumerate() {
            if secret.as_bytes().windows(length).any(|part| part == run) {
                hidden[start..start + length].fill(true);
            }
        }
    }
    let mut shown = String::new();
    let mut hiding = false;
    for (position, char) in text.char_indices() {
        match (hidden[position], hiding) {
            (false, _) => shown.push(char),
            (true, false) => shown.push_str("[hidden]"),
            (true, true) => {}
        }
        hiding = hidden[position];
    }
    shown
}
