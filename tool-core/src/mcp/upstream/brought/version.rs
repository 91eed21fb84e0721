//! The word that stands for one definition of a tool at one URL.

use sha2::{Digest, Sha256};
use url::Url;

use crate::mcp::upstream::definition::Definition;

/// The start of a version depends on the URL alone, so that a move is noticed without asking the new address.
const URL_BYTES: usize = 4;

/// The rest covers both. A server chooses all its definitions, so it must be too long to find two that share it.
const DEFINITION_BYTES: usize = 16;

pub(super) fn of(url: &Url, definition: &Definition) -> String {
    let both = serde_json::to_vec(&(url.as_str(), definition)).unwrap_or_default();
    digest(url.as_str().as_bytes(), URL_BYTES) + &digest(&both, DEFINITION_BYTES)
}

/// Whether `version` can be that of a tool at `url`.
pub(super) fn is_at(version: &str, url: &Url) -> bool {
    version.starts_with(&digest(url.as_str().as_bytes(), URL_BYTES))
}

fn digest(bytes: &[u8], length: usize) -> String {
    Sha256::digest(bytes).iter().take(length).map(|byte| format!("{byte:02x}")).collect()
}
