//! Which tools a conversation has loaded or called, for a request that cannot declare them all.

use serde::{Deserialize, Serialize};

/// In the order of their first use, so that a request's list only grows at its end. Each has the time of its last use.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RecentTools(Vec<(String, u64)>);

impl RecentTools {
    pub(crate) const fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn note<'a>(&mut self, tools: impl IntoIterator<Item = &'a str>) {
        let now = self.0.iter().map(|(_, time)| *time).max().unwrap_or(0).saturating_add(1);
        for tool in tools {
            match self.0.iter_mut().find(|(name, _)| name == tool) {
                Some((_, time)) => *time = now,
                None => self.0.push((tool.to_owned(), now)),
            }
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, time)| (name.as_str(), *time))
    }
}
