//! Options that take a conversation further than the provider.

use super::Configuration;

const OUTSIDE_PARTIES: &[&str] = &["mcp_servers", "web_search_options"];

impl Configuration {
    /// An option that hands the conversation to parties other than the provider.
    pub(crate) fn outside_option(&self) -> Option<&str> {
        self.options.keys().map(String::as_str).find(|key| OUTSIDE_PARTIES.contains(key))
    }
}
