//! A server's tools, gathered from all pages of its list.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use rmcp::model::{PaginatedRequestParams, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use sha2::{Digest, Sha256};

use super::definition::Definition;
use super::fault::{FaultKind, LinkFault};
use super::page::{self, MOST_TOOLS, TOO_LARGE};
use crate::policy::Limits;
use crate::support::json_size::{MESSAGE_VALUES, count_values};

const MOST_PAGES: usize = 64;

/// How much is kept of one list.
#[derive(Clone, Copy)]
pub(super) struct ListingRoom {
    /// With more, the list is refused.
    tools: usize,
    /// Of all definitions together. The further ones cannot be used.
    bytes: usize,
}

impl ListingRoom {
    /// Small, since any caller can make this program keep a brought server's list.
    pub(super) const OF_BROUGHT: Self = Self { tools: 1000, bytes: 1 << 20 };

    /// What is kept of all pages together may be as large as one message.
    pub(super) fn of_upstream(limits: &Limits) -> Self {
        Self { tools: MOST_TOOLS, bytes: limits.upstream_message_bytes }
    }
}

pub(super) struct ToolListing {
    /// By name: each tool's definition, or why its entry cannot be used.
    pub(super) tools: BTreeMap<String, Result<Definition, String>>,
    pub(super) has_nameless_entry: bool,
    /// How long the server says that the list holds. No word of that means no time at all.
    pub(super) lifetime: Duration,
    bytes_left: usize,
    values_left: usize,
}

impl ToolListing {
    /// Keeps only the tools whose names are wanted.
    pub(super) async fn fetch(
        peer: &Peer<RoleClient>,
        room: ListingRoom,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Self, LinkFault> {
        let mut listing = Self {
            tools: BTreeMap::new(),
            has_nameless_entry: false,
            lifetime: Duration::MAX,
            bytes_left: room.bytes,
            values_left: MESSAGE_VALUES,
        };
        // A cursor may be as long as a message, so only its digest is remembered.
        let (mut cursor, mut followed) = (None::<String>, HashSet::new());
        for _ in 0..MOST_PAGES {
            let is_empty_cursor = cursor.as_deref() == Some("");
            let page = match peer.list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor))).await {
                Ok(page) => page,
                // Some servers write "no more pages" as an empty cursor, and then refuse it.
                Err(ServiceError::McpError(error)) if is_empty_cursor && LinkFault::carried_by(&error).is_none() => {
                    return Ok(listing);
                }
                Err(error) => return Err(error.into()),
            };
            listing.lifetime = listing.lifetime.min(Duration::from_millis(page.ttl_ms.unwrap_or(0)));
            page.tools.into_iter().filter(|tool| is_wanted(&tool.name)).for_each(|tool| listing.add(tool));
            if listing.tools.len() > room.tools {
                return Err(LinkFault::new(FaultKind::TooLarge, format_args!("a list may have {} tools", room.tools)));
            }
            cursor = page.next_cursor.filter(|next| followed.insert(Sha256::digest(next)));
            if cursor.is_none() {
                return Ok(listing);
            }
        }
        Err(LinkFault::new(FaultKind::Malformed, format_args!("its list did not end within {MOST_PAGES} pages")))
    }

    fn add(&mut self, tool: Tool) {
        let name = tool.name.to_string();
        if name.is_empty() {
            self.has_nameless_entry = true;
            return;
        }
        let entry = match page::flaw_of(&tool) {
            Some(flaw) => Err(flaw.to_owned()),
            None => Ok(Definition::from(tool)),
        };
        let entry = match self.tools.get(&name) {
            None => entry.and_then(|definition| self.make_room_for(definition)),
            Some(earlier) if earlier.is_err() || *earlier == entry => return,
            Some(_) => Err("the server lists it more than once, in different ways".to_owned()),
        };
        self.tools.insert(name, entry);
    }

    fn make_room_for(&mut self, definition: Definition) -> Result<Definition, String> {
        let json = serde_json::to_vec(&definition).unwrap_or_default();
        let left = self.bytes_left.checked_sub(json.len()).zip(self.values_left.checked_sub(count_values(&json)));
        (self.bytes_left, self.values_left) = left.ok_or(TOO_LARGE)?;
        Ok(definition)
    }

    /// Each way in which the list departs from `pinned`, in words. None means that the tool may be called.
    pub(super) fn differences_from(&self, pinned: &Definition) -> Vec<String> {
        match self.tools.get(&pinned.name) {
            Some(Ok(live)) => pinned.differences(live),
            Some(Err(flaw)) => vec![flaw.clone()],
            None => vec!["the server no longer lists it".to_owned()],
        }
    }
}
