//! Flattens a tree of sets into the name table, in const and in linear time.

use super::Registry;
use super::catalogue::{Catalogue, VACANT};
use super::tree::{Member, SetInfo};
use crate::call::Handler;
use crate::label::{DataClass, Group, GroupInfo, TrustZone};
use crate::support::const_text;
use crate::tool::{Declaration, Effect, ToolInfo, groups};

#[doc(hidden)]
pub const fn slot_count(tools: usize) -> usize {
    (tools * 4).next_power_of_two()
}

#[doc(hidden)]
pub struct Layout<const TOOLS: usize, const SLOTS: usize, const MEMBERS: usize> {
    pub(super) root: &'static SetInfo,
    pub(super) zone: TrustZone,
    pub(super) ceiling: DataClass,
    pub(super) tools: [&'static ToolInfo; TOOLS],
    pub(super) places: [ToolPlace; TOOLS],
    tool_count: usize,
    /// One entry per group type; the first `group_count` are real.
    groups: [&'static GroupInfo; TOOLS],
    group_count: usize,
    slots: [u32; SLOTS],
    /// For each member of the root, the range of tools that it brought.
    pub(super) ranges: [(usize, usize); MEMBERS],
}

/// Where a tool came from, and which earlier tool it clashes with.
#[derive(Clone, Copy)]
pub(super) struct ToolPlace {
    /// The set's path. A reference to the set would make rustc's reachability pass quadratic: it walks
    /// all that a `static` points to, anew for each pointer.
    pub(super) listed_in: &'static str,
    group: usize,
    pub(super) same_name: Option<usize>,
    /// The first tool of another group type that has this group's name.
    pub(super) same_group_name: Option<usize>,
}

impl<const TOOLS: usize, const SLOTS: usize, const MEMBERS: usize> Layout<TOOLS, SLOTS, MEMBERS> {
    pub const fn new(root: &'static SetInfo, zone: TrustZone) -> Self {
        const FILLER: &ToolInfo = &Declaration::new("", "", "", groups::Accounts::INFO, Effect::ReadOnly).0;
        let mut layout = Self {
            root,
            zone,
            ceiling: zone.ceiling(),
            tools: [FILLER; TOOLS],
            places: [ToolPlace { listed_in: "", group: 0, same_name: None, same_group_name: None }; TOOLS],
            tool_count: 0,
            groups: [FILLER.group(); TOOLS],
            group_count: 0,
            slots: [VACANT; SLOTS],
            ranges: [(0, 0); MEMBERS],
        };
        let mut member = 0;
        while member < MEMBERS {
            let start = layout.tool_count;
            layout.add(&root.members[member], root.type_path);
            layout.ranges[member] = (start, layout.tool_count);
            member += 1;
        }
        layout
    }

    const fn add(&mut self, member: &Member, listed_in: &'static str) {
        match *member {
            Member::Tool(tool) => {
                let same_name = self.add_name(tool);
                let (group, same_group_name) = self.add_group(tool.group);
                self.tools[self.tool_count] = tool;
                self.places[self.tool_count] = ToolPlace { listed_in, group, same_name, same_group_name };
                self.tool_count += 1;
            }
            Member::Set(set) => {
                let mut members = set.members;
                while let [member, rest @ ..] = members {
                    self.add(member, set.type_path);
                    members = rest;
                }
            }
        }
    }

    /// Enters the next tool's name, or returns the tool that already has it.
    const fn add_name(&mut self, tool: &ToolInfo) -> Option<usize> {
        let mut slot = tool.name_hash as usize % SLOTS;
        while self.slots[slot] != VACANT {
            let earlier = self.slots[slot] as usize;
            let known = self.tools[earlier];
            if known.name_hash == tool.name_hash && const_text::equal(known.name(), tool.name()) {
                return Some(earlier);
            }
            slot = (slot + 1) % SLOTS;
        }
        self.slots[slot] = self.tool_count as u32;
        None
    }

    /// Returns the group's index and, if it is new but its name is not, a tool of the namesake.
    const fn add_group(&mut self, group: &'static GroupInfo) -> (usize, Option<usize>) {
        let (mut index, mut namesake) = (0, None);
        while index < self.group_count {
            let known = self.groups[index];
            if known.name_hash == group.name_hash {
                if known.identity == group.identity {
                    return (index, None);
                }
                if const_text::equal(known.name(), group.name()) {
                    namesake = Some(index);
                }
            }
            index += 1;
        }
        self.groups[index] = group;
        self.group_count += 1;
        let Some(namesake) = namesake else { return (index, None) };
        let mut tool = 0;
        while self.places[tool].group != namesake {
            tool += 1;
        }
        (index, Some(tool))
    }

    pub const fn registry<App>(&'static self, handlers: &'static [Option<Handler<App>>]) -> Registry<App> {
        let groups = self.groups.split_at(self.group_count).0;
        Registry { catalogue: Catalogue { tools: &self.tools, groups, slots: &self.slots }, handlers }
    }
}
