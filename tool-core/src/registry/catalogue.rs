//! A registry without its state type: what the gate reads.

use crate::label::{DataClass, GroupInfo};
use crate::support::const_text;
use crate::tool::ToolInfo;

pub(crate) struct Catalogue {
    pub(super) tools: &'static [&'static ToolInfo],
    pub(super) groups: &'static [&'static GroupInfo],
    /// Open addressing over name hashes: a tool's index, or [`VACANT`]. Never more than a quarter full.
    pub(super) slots: &'static [u32],
    /// One mask for each [`Row`], with a bit per tool.
    pub(super) masks: &'static [u64],
}

pub(super) const VACANT: u32 = u32::MAX;

/// A set of tools that is known at compile time.
#[derive(Clone, Copy)]
pub(crate) enum Row {
    EnabledByDefault,
    /// Not for every caller: it has tags, or needs an admin, a permission or context.
    Restricted,
    Class(DataClass),
    /// By index in the catalogue's groups.
    Group(usize),
}

impl Row {
    pub(super) const fn index(self) -> usize {
        match self {
            Self::EnabledByDefault => 0,
            Self::Restricted => 1,
            Self::Class(class) => 2 + class as usize,
            Self::Group(group) => 2 + DataClass::ALL.len() + group,
        }
    }
}

impl Catalogue {
    pub(crate) const fn tools(&self) -> &'static [&'static ToolInfo] {
        self.tools
    }

    pub(crate) const fn groups(&self) -> &'static [&'static GroupInfo] {
        self.groups
    }

    pub(crate) fn mask(&self, row: Row) -> &'static [u64] {
        let words = self.tools.len().div_ceil(64);
        &self.masks[row.index() * words..][..words]
    }

    #[inline]
    pub(crate) fn find(&self, name: &str) -> Option<(usize, &'static ToolInfo)> {
        let mut slot = const_text::hash(name) as usize;
        loop {
            let index = self.slots[slot & (self.slots.len() - 1)] as usize;
            // A vacant slot indexes past the end.
            let tool = *self.tools.get(index)?;
            if same_name(tool.name().as_bytes(), name.as_bytes()) {
                return Some((index, tool));
            }
            slot = slot.wrapping_add(1);
        }
    }
}

/// Compares the usual name by its two ends, which may overlap. That is quicker than a call to `memcmp`.
#[inline]
fn same_name(a: &[u8], b: &[u8]) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    match a.len() {
        length if length != b.len() => false,
        8..=16 => same_ends::<8>(a, b),
        17..=32 => same_ends::<16>(a, b),
        _ => a == b,
    }
}
