//! Finding the branch of a union that a value belongs to.

use std::mem;

use super::{Conformed, Conformer, Reading, address, at};
use crate::schema::decode::error::ValueStep;
use crate::schema::decode::expected;
use crate::schema::decode::probe::{ParentObject, ValuePlace};
use crate::schema::shape::{Node, Shape, Union};
use crate::support::json::{Json, Kind, Quoted};

#[derive(Clone, Copy)]
pub(super) enum BranchChoice {
    Branch(usize),
    NoBranch,
    Ambiguous,
}

impl<'a> Conformer<'a> {
    pub(super) fn union(&mut self, node: &Node, union: &Union, value: &Json, place: ValuePlace<'_>) -> Conformed {
        let (untagged, reading) = (usize::from(!union.tagged), self.reading);
        if self.model.is_contested(union) {
            // Only the kinds of their parts may tell these variants apart, so changing a kind would be a guess.
            self.reading = reading.min(Reading::Quoted);
        }
        self.untagged += untagged;
        let outcome = self.nearest_reading(node, union, value, place);
        (self.untagged, self.reading) = (self.untagged - untagged, reading);
        outcome
    }

    fn nearest_reading(&mut self, node: &Node, union: &Union, value: &Json, place: ValuePlace<'_>) -> Conformed {
        let allowed = self.reading;
        for reading in [Reading::Natural, Reading::Declared, Reading::Quoted, Reading::Forgiving] {
            if reading > allowed {
                break;
            }
            self.reading = reading;
            let outcome = match self.verdict(node, union, value, place) {
                BranchChoice::NoBranch => None,
                BranchChoice::Branch(_) if self.trial => Some(Ok(())),
                BranchChoice::Branch(index) => Some(self.node(&union.branches[index], value, place)),
                BranchChoice::Ambiguous => Some(self.refuse(|| {
                    "could be read in more than one way; send numbers, booleans, arrays and \
                     objects as JSON, not as strings"
                        .to_owned()
                })),
            };
            self.reading = allowed;
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
        match self.trial {
            true => Err(None),
            false => self.explain(node, union, value, place),
        }
    }

    fn verdict(&mut self, node: &Node, union: &Union, value: &Json, place: ValuePlace<'_>) -> BranchChoice {
        let key = (address(value), node.shape, self.reading);
        if let Some(verdict) = self.memory.get_or_insert_default().verdicts.get(&key) {
            return *verdict;
        }
        let trial = mem::replace(&mut self.trial, true);
        let (mut first, mut ambiguous) = (None, false);
        for (index, branch) in union.branches.iter().enumerate() {
            // A string is not read as JSON where any branch takes strings.
            let quoted = value.kind() == Kind::String && !self.model.takes(branch.shape, Kind::String);
            if quoted || self.wrong_tag(branch, value, place).is_some() || self.node(branch, value, place).is_err() {
                continue;
            }
            ambiguous = first.is_some();
            first = first.or(Some(index));
            // serde takes the first that fits. Only a guess at quoted values must stand alone.
            if ambiguous || self.reading < Reading::Quoted {
                break;
            }
        }
        self.trial = trial;
        let verdict = match first {
            None => BranchChoice::NoBranch,
            Some(_) if ambiguous => BranchChoice::Ambiguous,
            Some(index) => BranchChoice::Branch(index),
        };
        if matches!(value.kind(), Kind::Array | Kind::Object) {
            self.memory.get_or_insert_default().verdicts.insert(key, verdict);
        }
        verdict
    }

    /// A tag of this branch that the value holds something else in: its key and the right text.
    fn wrong_tag(&mut self, branch: &Node, value: &Json, place: ValuePlace<'_>) -> Option<(&'a str, &'a str)> {
        let model = self.model;
        let Shape::Object(object) = &model[branch.shape] else {
            return None;
        };
        object.fields.iter().find_map(|field| {
            let tag = model.tag(field)?;
            let sent = (value.get(&field.name)).or_else(|| value.get(field.safe_name.as_ref()?))?;
            let parent = ParentObject { place, fields: &object.fields, sent: value.members() };
            let is_right = sent.as_str().is_some_and(|sent| {
                let Shape::Choice(only) = &model[field.node.shape] else { return false };
                sent == tag
                    || self.other_name(field.node.shape, only, sent, ValuePlace::Member(&parent, &field.name)).is_some()
            });
            (!is_right).then_some((field.name.as_str(), tag))
        })
    }

    /// Refuses in the words of the branch that the model most likely meant.
    fn explain(&mut self, node: &Node, union: &Union, value: &Json, place: ValuePlace<'_>) -> Conformed {
        let model = self.model;
        let same_kind = union.branches.iter();
        let same_kind = same_kind.filter(|branch| model.takes(branch.shape, value.kind()));
        let (mut candidates, mut wrong_tags) = (Vec::new(), Vec::new());
        for branch in same_kind {
            match self.wrong_tag(branch, value, place) {
                Some(wrong) => wrong_tags.push(wrong),
                None => candidates.push((self.likeness(branch, value), branch)),
            }
        }
        let most = candidates.iter().map(|(likeness, _)| *likeness).max();
        candidates.retain(|(likeness, _)| Some(*likeness) == most);
        match (candidates.as_slice(), wrong_tags.first()) {
            ([(_, only)], _) if value.kind() != Kind::String => self.node(only, value, place)?,
            ([], Some(&(key, _))) => {
                wrong_tags.retain(|(other, _)| *other == key);
                wrong_tags.dedup();
                let tags = wrong_tags.iter().map(|(_, tag)| Quoted(tag).to_string());
                let found = value.get(key).map(expected::found);
                let found = found.unwrap_or_else(|| "something else".to_owned());
                let problem = || format!("expected one of {}, got {found}", expected::list(tags, ", "));
                return at(ValueStep::Key(key), self.refuse(problem));
            }
            _ => {}
        }
        self.mismatch(node, value)
    }

    /// How many of a branch's fields the value has, and whether it has all the required ones.
    fn likeness(&self, branch: &Node, value: &Json) -> (usize, bool) {
        let Shape::Object(object) = &self.model[branch.shape] else { return (0, false) };
        let (sent, absent): (Vec<_>, Vec<_>) = object.fields.iter().partition(|f| value.get(&f.name).is_some());
        (sent.len(), absent.iter().all(|field| !field.required))
    }
}
