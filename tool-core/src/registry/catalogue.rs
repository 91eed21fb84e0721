//! A registry without its state type: what the gate reads.

use crate::label::GroupInfo;
use crate::support::const_text;
use crate::tool::ToolInfo;

pub(crate) struct Catalogue {
    pub(super) tools: &'static [&'static ToolInfo],
    pub(super) groups: &'static [&'static GroupInfo],
    /// Open addressing over name hashes: a tool's index, or [`VACANT`]. Never more than a quarter full.
    pub(super) slots: &'static [u32],
}

pub(super) const VACANT: u32 = u32::MAX;

impl Catalogue {
    pub(crate) const fn tools(&self) -> &'static [&'static ToolInfo] {
        self.tools
    }

    pub(crate) const fn groups(&self) -> &'static [&'static GroupInfo] {
        self.groups
    }

    pub(crate) fn find(&self, name: &str) -> Option<(usize, &'static ToolInfo)> {
        let mut slot = const_text::hash(name) as usize;
        loop {
            let index = self.slots[slot & (self.slots.len() - 1)] as usize;
            // A vacant slot indexes past the end.
            let tool = *self.tools.get(index)?;
            if tool.name() == name {
                return Some((index, tool));
            }
            slot = slot.wrapping_add(1);
        }
    }
}
