//! Turns what the layout found into compile errors.

use super::{Layout, Member};
use crate::support::const_text::{self, CompileError};

impl<const TOOLS: usize, const SLOTS: usize, const MEMBERS: usize> Layout<TOOLS, SLOTS, MEMBERS> {
    /// Stops the build if this member of the list brought a fault, naming all that it brought.
    #[track_caller]
    pub const fn check(&self, member: usize, explicit: bool) {
        let (start, end) = self.ranges[member];
        // Made on the first fault only: const evaluation is slow at filling buffers.
        let mut error = None;
        let mut index = start;
        while index < end {
            let place = &self.places[index];
            // A clash within one nested set is reported where that set is written.
            if let Some(earlier) = place.same_name
                && earlier < start
            {
                self.refuse_repeated_set(member);
                self.same_name(earlier, index, &mut error);
            }
            if let Some(earlier) = place.same_group_name
                && earlier < start
            {
                self.same_group_name(earlier, index, &mut error);
            }
            if self.tools[index].label.class as u8 > self.ceiling as u8 {
                self.above_ceiling(index, &mut error);
            }
            if explicit && !self.tools[index].states_origin {
                let fix = "add `#[origin(ThirdParty)]`, or `#[origin(Own)]` if only the operator or the acting user wrote its output";
                add(&mut error, &["the tool `", self.tools[index].name(), "` does not state its origin; ", fix]);
            }
            index += 1;
        }
        if let Some(error) = &error {
            error.raise();
        }
    }

    /// Fails if this member is a set that the list has had already. The error then names that set, and not each set inside it.
    #[track_caller]
    const fn refuse_repeated_set(&self, member: usize) {
        let Member::Set(set) = self.root.members[member] else { return };
        let mut earlier = self.root.members.split_at(member).0;
        while let [other, rest @ ..] = earlier {
            if let Member::Set(other) = other
                && const_text::equal(other.type_path, set.type_path)
            {
                const_text::fail(&["the set `", set.type_path, "` is included twice; remove one"]);
            }
            earlier = rest;
        }
    }

    const fn same_name(&self, earlier: usize, index: usize, error: &mut Option<CompileError>) {
        let (first, second) = (self.tools[earlier], self.tools[index]);
        let set = self.places[index].listed_in;
        let same_list = const_text::equal(self.places[earlier].listed_in, set);
        if same_list && !const_text::equal(set, self.root.type_path) {
            let already_said = error.is_some() && const_text::equal(self.places[index - 1].listed_in, set);
            if !already_said {
                add(error, &["the set `", set, "` is included twice; remove one"]);
            }
        } else if const_text::equal(first.type_path, second.type_path) {
            add(error, &["the tool `", first.type_path, "` is listed twice; remove one"]);
        } else {
            let (a, b) = (first.type_path, second.type_path);
            let fix = "`; rename one with `#[tool(name = \"…\")]`";
            add(error, &["two tools are named `", first.name(), "`: `", a, "` and `", b, fix]);
        }
    }

    const fn same_group_name(&self, earlier: usize, index: usize, error: &mut Option<CompileError>) {
        let (first, second) = (self.tools[earlier].group(), self.tools[index].group());
        let (a, b) = (first.type_path, second.type_path);
        let fix = "`; use one of them, or rename one with `#[group(name = \"…\")]`";
        add(error, &["two groups are named `", first.name(), "`: `", a, "` and `", b, fix]);
    }

    const fn above_ceiling(&self, index: usize, error: &mut Option<CompileError>) {
        let tool = self.tools[index];
        let (name, class) = (tool.name(), tool.class().variant());
        let (zone, ceiling) = (self.zone.variant(), self.ceiling.variant());
        let fix = "; leave the tool out, or name a more trusted zone";
        add(error, &["the tool `", name, "` is ", class, ", but the ceiling of the zone ", zone, " is ", ceiling, fix]);
    }
}

const fn add(error: &mut Option<CompileError>, parts: &[&str]) {
    if error.is_none() {
        *error = Some(CompileError::new());
    }
    if let Some(error) = error {
        error.add_line(parts);
    }
}
