//! Objects: which field each key is, and whether any is missing.

use std::collections::HashSet;

use super::{Conformed, Conformer, Reading, at};
use crate::schema::decode::error::ValueStep;
use crate::schema::decode::probe::{ParentObject, ValuePlace};
use crate::schema::decode::reader::is_reserved;
use crate::schema::decode::{ArgumentError, expected};
use crate::schema::shape::{Field, Node, Object, Shape};
use crate::support::json::{Json, Kind, Quoted};

type SentMember<'v> = (&'v str, &'v Json<'v>);

/// What a key is that is no field's name.
enum Other<'a> {
    /// Another name for this field.
    Field(&'a Field),
    /// A key that is passed on, with what its value must be.
    Kept(&'a Node),
}

impl<'a> Conformer<'a> {
    pub(super) fn object(&mut self, node: &Node, object: &'a Object, value: &Json, place: ValuePlace<'_>) -> Conformed {
        let sent = value.members();
        // The usual case, in which no key can be unknown, missing or repeated.
        let is_as_declared = sent.len() == object.fields.len()
            && object.fields.iter().zip(sent).all(|(field, (key, _))| field.name == *key && !is_reserved(key));
        let members = sent.iter().map(|(key, value)| (&**key, value));
        if !is_as_declared {
            return self.members(node, object, value, members, place);
        }
        let parent = ParentObject { place, fields: &object.fields, sent };
        let count = self.entries(&parent, members.map(Some), &[])?;
        if object.count.admits(count) { Ok(()) } else { self.mismatch(node, value) }
    }

    /// Finds the field of each key, whatever their order and spelling.
    pub(super) fn members<'v>(
        &mut self,
        node: &Node,
        object: &'a Object,
        value: &Json,
        members: impl Iterator<Item = SentMember<'v>> + Clone,
        place: ValuePlace<'_>,
    ) -> Conformed {
        self.check_keys(members.clone().map(|(key, _)| key))?;
        let parent = ParentObject { place, fields: &object.fields, sent: value.members() };
        let (mut renamed, mut kept) = (Vec::<(&str, SentMember<'v>)>::new(), Vec::new());
        for (key, value) in members.clone().filter(|(key, _)| object.field(key).is_none()) {
            let taken = |field: &Field| {
                members.clone().any(|(key, _)| key == field.name) || renamed.iter().any(|(name, _)| *name == field.name)
            };
            match self.other_key(node, object, &parent, (key, value), taken) {
                Ok(Other::Field(field)) => renamed.push((&field.name, (key, value))),
                Ok(Other::Kept(node)) => kept.push((key, node, value)),
                Err(refusal) => return at(ValueStep::Key(key), Err(refusal)),
            }
        }
        let sent = |field: &Field| {
            let by_other_name = || renamed.iter().find(|(name, _)| *name == field.name).map(|(_, sent)| *sent);
            members.clone().find(|(key, _)| *key == field.name).or_else(by_other_name)
        };
        // A trial has no words, so it can leave this to the loop below.
        if !self.trial {
            self.check_required(object.fields.iter().filter(|field| field.required && sent(field).is_none()))?;
        }

        let count = self.entries(&parent, object.fields.iter().map(sent), &kept)?;
        if object.count.admits(count) { Ok(()) } else { self.mismatch(node, value) }
    }

    /// Writes what was sent for each field, in the declared order, and then the other keys. Gives their number.
    fn entries<'v>(
        &mut self,
        parent: &ParentObject<'_>,
        sent: impl Iterator<Item = Option<SentMember<'v>>>,
        kept: &[(&str, &Node, &Json<'_>)],
    ) -> Result<usize, Option<ArgumentError>> {
        let mut count = kept.len();
        self.write('{');
        for (field, sent) in parent.fields.iter().zip(sent) {
            match sent {
                None if field.required => return Err(None),
                Some((key, value)) if !self.stands_for_absent(field, value) => {
                    count += 1;
                    self.member(&field.name, key, &field.node, value, ValuePlace::Member(parent, &field.name))?;
                }
                _ => {}
            }
        }
        for &(key, node, value) in kept {
            self.member(key, key, node, value, ValuePlace::Member(parent, key))?;
        }
        self.write('}');
        Ok(count)
    }

    fn other_key(
        &mut self,
        node: &Node,
        object: &'a Object,
        parent: &ParentObject<'_>,
        (key, value): SentMember<'_>,
        is_taken: impl Fn(&Field) -> bool,
    ) -> Result<Other<'a>, Option<ArgumentError>> {
        let by_safe_name = object.fields.iter().find(|field| field.safe_name.as_deref() == Some(key));
        if let Some(field) = by_safe_name.filter(|field| self.reading >= Reading::Declared && !is_taken(field)) {
            return Ok(Other::Field(field));
        }
        let rest = match &object.rest {
            Some(rest) => match rest.key.as_ref().map_or(Ok(true), |pattern| pattern.admits(key)) {
                Ok(admitted) => admitted.then_some(rest),
                Err(problem) => return self.refuse(|| problem),
            },
            None => None,
        };
        // Even a key that the object would keep may be an alias, and must then meet its field's bounds.
        self.unsettled |= !object.fields.is_empty();
        let asks = self.reading == Reading::Forgiving || (rest.is_some() && !self.trial);
        let asks = asks && !object.fields.is_empty() && self.may_probe();
        match (asks.then(|| self.probe.field(node.shape, parent, key, value)).flatten(), rest) {
            (Some(field), _) if is_taken(field) => {
                self.refuse(|| format!("another name for `{}`, which is given too", field.name))
            }
            // It stays as sent, since stored digests have it so.
            (Some(field), Some(_)) if !field.required => Ok(Other::Kept(&field.node)),
            (Some(field), _) => Ok(Other::Field(field)),
            (None, Some(rest)) => Ok(Other::Kept(&rest.value)),
            (None, None) => self.refuse(|| expected::unknown_field(object, key)),
        }
    }

    /// Null stands for an optional field that cannot hold it, and so does an empty string.
    fn stands_for_absent(&self, field: &Field, value: &Json) -> bool {
        match value {
            _ if field.required => false,
            Json::Null => self.reading >= Reading::Declared && !field.node.nullable,
            Json::String(text) if text.is_empty() && self.reading == Reading::Forgiving => {
                match &self.model[field.node.shape] {
                    Shape::Choice(choices) => choices.iter().all(|choice| choice.value != *value),
                    _ => !self.model.takes(field.node.shape, Kind::String),
                }
            }
            _ => false,
        }
    }

    pub(super) fn member(
        &mut self,
        name: &str,
        sent_as: &str,
        node: &Node,
        value: &Json,
        place: ValuePlace<'_>,
    ) -> Conformed {
        self.separate();
        self.write(format_args!("{}:", Quoted(name)));
        self.child(ValueStep::Key(sent_as), node, value, place)
    }

    pub(super) fn check_keys<'k>(&self, keys: impl Iterator<Item = &'k str> + Clone) -> Conformed {
        // Most objects have so few keys that a set would cost more than it saves.
        const FEW: usize = 16;
        let mut later = HashSet::new();
        for (index, key) in keys.clone().enumerate() {
            let problem = if is_reserved(key) {
                "this key is reserved"
            } else if keys.clone().take(index.min(FEW)).any(|early| early == key)
                || (index >= FEW && !later.insert(key))
            {
                "given more than once"
            } else {
                continue;
            };
            return at(ValueStep::Key(key), self.refuse(|| problem.to_owned()));
        }
        Ok(())
    }

    fn check_required<'f>(&self, mut missing: impl Iterator<Item = &'f Field>) -> Conformed {
        let Some(first) = missing.next() else { return Ok(()) };
        let problem = || {
            let expected = expected::node(self.model, &first.node);
            match expected::list(missing.map(|field| format!("`{}`", field.name)), ", ").as_str() {
                "" => format!("missing; expected {expected}"),
                others => format!("missing; expected {expected}; also missing: {others}"),
            }
        };
        at(ValueStep::Key(&first.name), self.refuse(problem))
    }
}
