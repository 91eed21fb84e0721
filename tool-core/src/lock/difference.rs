//! Says in words how two records differ.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::entry::{Home, LockEntry, NameSet, Recipient, ReviewBound};
use super::shape::{ARRAY, NULL, OBJECT, OR, ROOT};
use crate::label::{EgressScope, Origin};
use crate::support::escape;

/// One way in which a tool is not as it was locked. It displays as a sentence, and serializes as
/// `{"tool", "widens", "message"}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    tool: String,
    widens: bool,
    message: String,
}

impl Difference {
    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Whether a model may now see or do something that it could not before.
    pub fn widens(&self) -> bool {
        self.widens
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

pub(super) fn between(locked: &BTreeMap<String, LockEntry>, current: &BTreeMap<String, LockEntry>) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (tool, old, new) in pairs(locked, current) {
        let mut report = ToolDifferences { tool, differences: &mut differences };
        match (old, new) {
            (Some(old), Some(new)) => {
                report.declaration(old, new);
                report.output(old, new);
            }
            (None, Some(new)) => {
                report.say(true, format!("is new, in the group `{}`; is {} right?", new.group, new.class.variant()));
                report.origin(Origin::ThirdParty, new.origin);
                report.hiding(None, new);
                report.rule(None, new.unattended_if.as_deref());
                report.review_bound(None, new.reviewed_up_to.as_ref());
                report.calls(&NameSet::new(), &new.calls);
                report.home(None, new.upstream.as_ref());
            }
            (_, None) => report.say(false, "is gone"),
        }
    }
    let (mut widening, mut others): (Vec<_>, _) = differences.into_iter().partition(Difference::widens);
    widening.append(&mut others);
    widening
}

/// Every key of either map, in order, with its old and its new value.
fn pairs<'a, V>(
    old: &'a BTreeMap<String, V>,
    new: &'a BTreeMap<String, V>,
) -> impl Iterator<Item = (&'a str, Option<&'a V>, Option<&'a V>)> {
    let mut keys: Vec<&str> = old.keys().chain(new.keys()).map(String::as_str).collect();
    keys.sort_unstable();
    keys.dedup();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key)))
}

struct ToolDifferences<'a> {
    tool: &'a str,
    differences: &'a mut Vec<Difference>,
}

impl ToolDifferences<'_> {
    fn say(&mut self, widens: bool, predicate: impl fmt::Display) {
        let message = escape::line(&format!("{} {predicate}", self.tool));
        self.differences.push(Difference { tool: self.tool.to_owned(), widens, message });
    }

    fn declaration(&mut self, old: &LockEntry, new: &LockEntry) {
        // No `..`, so that a field cannot be added to the format and left out here.
        let LockEntry {
            class,
            origin,
            holds,
            hides_fields: _,
            own_fields: _,
            untrusted: _,
            group,
            effect,
            approval,
            needs_approval_if,
            second_person,
            second_person_if,
            unattended_if,
            even_if_tainted,
            open,
            paths,
            admin,
            permission,
            needs,
            enabled,
            egress,
            sends_to,
            reviewed_up_to,
            calls,
            result_bytes,
            upstream,
            output: _,
        } = new;
        if *class != old.class {
            let lowered = *class < old.class;
            let verb = if lowered { "lowered" } else { "raised" };
            self.say(lowered, format!("was {verb} from {} to {}", old.class.variant(), class.variant()));
        }
        self.origin(old.origin, *origin);
        self.hiding(Some(old), new);
        self.restrictions(&old.holds, holds, "holds the tag");
        if *group != old.group {
            self.say(true, format!("moved from the group `{}` to `{group}`, so other grants apply", old.group));
        }
        if *effect != old.effect {
            // Either it does more, or it is guarded less.
            self.say(true, format!("is now {effect:?}, and was {:?}", old.effect));
        }
        self.guard(old.approval, *approval, "now needs approval", "no longer needs approval");
        self.condition("approval", old.needs_approval_if.as_deref(), needs_approval_if.as_deref());
        self.guard(old.second_person, *second_person, "now needs a second person", "no longer needs a second person");
        self.condition("a second person", old.second_person_if.as_deref(), second_person_if.as_deref());
        self.rule(old.unattended_if.as_deref(), unattended_if.as_deref());
        self.guard(
            !old.even_if_tainted,
            !even_if_tainted,
            "no longer asks a rule after a third party's text",
            "now asks its rule even after a third party's text",
        );
        self.allowances(&old.open, open, "lets a grant leave open the argument");
        self.allowances(&old.paths, paths, "lets an approver grant the whole folder of the argument");
        self.guard(old.admin, *admin, "is now for admins only", "is no longer for admins only");
        match (&old.permission, permission) {
            (None, Some(new)) => self.say(false, format!("now needs the permission `{new}`")),
            (Some(old), None) => self.say(true, format!("no longer needs the permission `{old}`")),
            (Some(old), Some(new)) if old != new => {
                self.say(true, format!("now needs the permission `{new}` instead of `{old}`"));
            }
            _ => {}
        }
        self.restrictions(&old.needs, needs, "needs the context");
        self.guard(!old.enabled, !enabled, "is now off by default", "is now on by default");
        if *egress != old.egress {
            let change = format!("now has the egress scope {egress:?}, and had {:?}", old.egress);
            self.say(*egress != EgressScope::None, change);
        }
        self.sink(old.sends_to.as_ref(), sends_to.as_ref());
        self.review_bound(old.reviewed_up_to.as_ref(), reviewed_up_to.as_ref());
        self.calls(&old.calls, calls);
        self.result_bytes(old.result_bytes, *result_bytes);
        self.home(old.upstream.as_ref(), upstream.as_ref());
    }

    fn origin(&mut self, old: Origin, new: Origin) {
        let lost = "is now Own, so its output does not taint; can no third party write any of it?";
        self.guard(old != Origin::Own, new != Origin::Own, "now counts as a third party's text", lost);
    }

    /// Whether the tool is `Fields`, its `Own` fields, and its `Untrusted` arguments. A new tool has no `old`.
    fn hiding(&mut self, old: Option<&LockEntry>, new: &LockEntry) {
        let (hid, hides, none) = (old.is_some_and(|old| old.hides_fields), new.hides_fields, &NameSet::new());
        self.guard(!hid, !hides, "is no longer Fields", "is now Fields, so what it does not hide does not taint");
        self.allowances(old.map_or(none, |old| &old.own_fields), &new.own_fields, "has the Own field");
        self.allowances(
            old.map_or(none, |old| &old.untrusted),
            &new.untrusted,
            "takes a third party's hidden words in",
        );
    }

    /// The function that says which calls have this `need`.
    fn condition(&mut self, need: &str, old: Option<&str>, new: Option<&str>) {
        if let Some(old) = old.filter(|_| old != new) {
            self.say(true, format!("no longer needs {need} if `{old}`"));
        }
        if let Some(new) = new.filter(|_| old != new) {
            self.say(false, format!("now needs {need} if `{new}`"));
        }
    }

    fn rule(&mut self, old: Option<&str>, new: Option<&str>) {
        match (old, new) {
            (None, Some(new)) => self.say(true, format!("may now be released by the rule `{new}`, with no person")),
            (Some(old), None) => self.say(false, format!("is no longer released by the rule `{old}`")),
            (Some(old), Some(new)) if old != new => {
                self.say(true, format!("may now be released by the rule `{new}` instead of `{old}`"));
            }
            _ => {}
        }
    }

    /// Naming a sink is what makes the gate check a call, so it is dropping one that widens.
    fn sink(&mut self, old: Option<&Recipient>, new: Option<&Recipient>) {
        match (old, new) {
            (None, Some(new)) => self.say(false, format!("is now checked as sending to {}", new.zone.variant())),
            (Some(old), None) => self.say(true, format!("is no longer checked as sending to {}", old.zone.variant())),
            (Some(old), Some(new)) => {
                if new.zone != old.zone {
                    let change = format!("now sends to {} instead of {}", new.zone.variant(), old.zone.variant());
                    self.say(new.zone > old.zone, change);
                }
                self.names(&new.accepts, &old.accepts, true, "may now send data with the tag");
                self.names(&old.accepts, &new.accepts, false, "may no longer send data with the tag");
            }
            (None, None) => {}
        }
    }

    fn review_bound(&mut self, old: Option<&ReviewBound>, new: Option<&ReviewBound>) {
        match (old.map(|old| old.class), new.map(|new| new.class)) {
            (old, Some(new)) if old != Some(new) => {
                self.say(old < Some(new), format!("now lets a person send up to {}", new.variant()));
            }
            (Some(old), None) => self.say(false, format!("no longer lets a person send up to {}", old.variant())),
            _ => {}
        }
        let [old, new] = [old, new].map(|bound| bound.map(|bound| bound.tags.clone()).unwrap_or_default());
        self.allowances(&old, &new, "lets a person send data with the tag");
    }

    fn calls(&mut self, old: &NameSet, new: &NameSet) {
        self.allowances(old, new, "has its release cover calls of");
    }

    /// The run's own limit is not known here, so a change to it or from it may show more.
    fn result_bytes(&mut self, old: Option<usize>, new: Option<usize>) {
        if old != new {
            let is_lowered = old.zip(new).is_some_and(|(old, new)| new < old);
            let [old, new] =
                [old, new].map(|limit| limit.map_or("the usual amount".to_owned(), |n| format!("{n} bytes")));
            self.say(!is_lowered, format!("now shows {new} of a result instead of {old}"));
        }
    }

    fn home(&mut self, old: Option<&Home>, new: Option<&Home>) {
        match (old, new) {
            (Some(old), Some(new)) if (&old.name, &old.tool) == (&new.name, &new.tool) => {
                if old.definition != new.definition {
                    self.say(true, "has another description or schema in its snapshot; has someone read it?");
                }
            }
            (_, Some(new)) => self.say(true, format!("now runs as `{}` on the upstream `{}`", new.tool, new.name)),
            (Some(old), None) => {
                self.say(true, format!("is no longer checked as sending to the upstream `{}`", old.name))
            }
            (None, None) => {}
        }
    }

    /// Compares a set in which a new name widens the gate.
    fn allowances(&mut self, old: &NameSet, new: &NameSet, predicate: &str) {
        self.names(new, old, true, &format!("now {predicate}"));
        self.names(old, new, false, &format!("no longer {predicate}"));
    }

    /// Compares a set in which a lost name widens it.
    fn restrictions(&mut self, old: &NameSet, new: &NameSet, predicate: &str) {
        self.names(new, old, false, &format!("now {predicate}"));
        self.names(old, new, true, &format!("no longer {predicate}"));
    }

    /// Says `predicate` of each name in `these` that `those` lacks.
    fn names(&mut self, these: &NameSet, those: &NameSet, widens: bool, predicate: &str) {
        for name in these.difference(those) {
            self.say(widens, format!("{predicate} `{name}`"));
        }
    }

    /// Compares a safeguard that a tool has or lacks. Losing it widens the gate.
    fn guard(&mut self, had: bool, has: bool, gained: &str, lost: &str) {
        if had != has {
            self.say(had, if has { gained } else { lost });
        }
    }

    fn output(&mut self, old: &LockEntry, new: &LockEntry) {
        let question = format!("; is {} still right?", new.class.variant());
        for (path, before, after) in pairs(&old.output, &new.output) {
            match (before, after) {
                (None, Some(_)) if is_told_by_members(path, new, old) => {}
                (Some(_), None) if is_told_by_members(path, old, new) => {}
                (None, Some(_)) => self.say(true, format!("now returns `{path}`{question}")),
                (Some(_), None) => self.say(false, format!("no longer returns `{path}`")),
                (Some(before), Some(after)) if before != after => {
                    let widens = after.split(OR).any(|kind| kind != NULL && before.split(OR).all(|old| old != kind));
                    let what = if path == ROOT { String::new() } else { format!("`{path}` as ") };
                    let question = if widens { question.as_str() } else { "" };
                    self.say(widens, format!("now returns {what}{after} instead of {before}{question}"));
                }
                _ => {}
            }
        }
    }
}

/// Whether `path` is a mere container in `with`, and has a member that `without` lacks as well.
fn is_told_by_members(path: &str, with: &LockEntry, without: &LockEntry) -> bool {
    let is_container = |kinds: &String| kinds.split(OR).all(|kind| [OBJECT, ARRAY, NULL].contains(&kind));
    let is_member = |other: &str| other.strip_prefix(path).is_some_and(|rest| rest.starts_with(['.', '[', '(']));
    with.output.get(path).is_some_and(is_container)
        && with.output.keys().any(|other| is_member(other) && !without.output.contains_key(other))
}
