//! Function tools in a crate that has neither serde nor schemars, and knows tool-core only as `renamed`.

#![deny(missing_docs)]

use renamed::prelude::*;

/// Repeat a word.
#[renamed::tool(crate = renamed, group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub fn repeat(
    #[schemars(length(max = 8))] word: String,
    #[serde(default)] times: usize,
    #[cfg(any())] never: Unknown,
) -> String {
    word.repeat(times)
}

/// Do nothing.
#[renamed::tool(crate = renamed, group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub async fn rest() {}

registry! { pub TOOLS for (): [repeat, rest] }

#[cfg(feature = "upstream")]
renamed::upstream! { pub Server from "../../fixtures/snapshot-v1.json":
    #![tool(sends_to = Nobody)]
    #[tool(group = renamed::groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] echo,
}
