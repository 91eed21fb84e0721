//! A provider's key, and keeping it out of errors.

use std::env;

use percent_encoding::percent_decode_str;
use url::Url;

use super::clients::setup;
use crate::agent::{ModelError, ModelRequest};
use crate::policy::Provider;
use crate::support::secrets::{Secrets, variable_in_words};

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
        Err(setup(format!("{} {problem}", variable_in_words(variable, "api_key_env"))))
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// `text` without the key, the run's headers and the credentials in the provider's URLs.
    pub(super) fn hide_in(&self, request: &ModelRequest<'_>, text: &str) -> String {
        let provider = request.provider();
        let urls =
            [Some(provider.url()), provider.proxy()].into_iter().flatten().filter_map(|url| Url::parse(url).ok());
        let mut keys = Vec::from_iter(self.key.clone());
        let mut values: Vec<String> = request.headers().iter().map(|(_, value)| value.clone()).collect();
        for url in urls {
            keys.extend(url.password().map(|password| percent_decode_str(password).decode_utf8_lossy().into_owned()));
            values.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
        }
        Secrets::of(values).with_keys(keys).hide_in_error(text)
    }
}

pub(super) fn fault_in(key: &str) -> Option<&'static str> {
    if key.is_empty() {
        return Some("is empty");
    }
    (!key.bytes().all(|byte| matches!(byte, b' '..=b'~'))).then_some(NO_KEY)
}
