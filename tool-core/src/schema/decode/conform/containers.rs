//! Objects, maps, lists and tuples, in their natural and their reshaped forms.

use std::collections::BTreeSet;

use super::{Conformer, Outcome, Reading, at};
use crate::schema::decode::error::Step;
use crate::schema::decode::expected;
use crate::schema::shape::{ANY, Field, List, Node, Object, PAIR, tuple_key};
use crate::support::json::{Json, Quoted, is_reserved};

impl Conformer<'_> {
    pub(super) fn free_form(&mut self, value: &Json) -> Outcome {
        if let Json::Array(items) = value {
            return self.tuple(std::iter::repeat(&ANY), items);
        }
        let members = value.members().iter();
        let members: Vec<_> = members.map(|(key, value)| (key.as_str(), value)).collect();
        self.check_keys(&members)?;
        self.write('{');
        for (key, value) in members {
            self.member(key, key, &ANY, value)?;
        }
        self.write('}');
        Ok(())
    }

    pub(super) fn list(&mut self, list: &List, items: &[Json]) -> Outcome {
        let mut seen = BTreeSet::new();
        self.write('[');
        for (index, item) in items.iter().enumerate() {
            self.separate();
            let start = self.out.len();
            self.child(Step::Index(index), &list.item, item)?;
            if list.unique && !self.trial && !seen.insert(self.out[start..].to_owned()) {
                let problem = || "repeats an earlier item; each may appear once".to_owned();
                return at(Step::Index(index), self.refuse(problem));
            }
        }
        self.write(']');
        Ok(())
    }

    pub(super) fn tuple<'n>(&mut self, members: impl IntoIterator<Item = &'n Node>, items: &[Json]) -> Outcome {
        self.write('[');
        for (index, (member, item)) in members.into_iter().zip(items).enumerate() {
            self.separate();
            self.child(Step::Index(index), member, item)?;
        }
        self.write(']');
        Ok(())
    }

    pub(super) fn tuple_from_object(&mut self, node: &Node, members: &[Node], value: &Json) -> Outcome {
        self.write('[');
        for (index, member) in members.iter().enumerate() {
            let key = tuple_key(index);
            let Some(item) = value.get(&key) else {
                return self.mismatch(node, value);
            };
            self.separate();
            self.child(Step::Key(&key), member, item)?;
        }
        self.write(']');
        Ok(())
    }

    pub(super) fn map_from_pairs(&mut self, node: &Node, map: &Object, value: &Json) -> Outcome {
        let mut members = Vec::new();
        for (index, pair) in value.items().iter().enumerate() {
            match (PAIR.map(|name| pair.get(name)), pair.members().len()) {
                ([Some(Json::String(key) | Json::Number(key)), Some(value)], 2) => {
                    members.push((key.as_str(), value));
                }
                _ => {
                    let problem = || {
                        let found = expected::found(pair);
                        format!("expected an object with a string `key` and a `value`, got {found}")
                    };
                    return at(Step::Index(index), self.refuse(problem));
                }
            }
        }
        // Each value lies one level deeper than its place in the map.
        self.depth += 1;
        let outcome = self.object(node, map, value, members);
        self.depth -= 1;
        outcome
    }

    pub(super) fn object(
        &mut self,
        node: &Node,
        object: &Object,
        value: &Json,
        members: Vec<(&str, &Json)>,
    ) -> Outcome {
        self.check_keys(&members)?;
        let declared = self.reading >= Reading::Declared;
        let mut sent = vec![None; object.fields.len()];
        let mut others = Vec::new();
        for &(key, value) in &members {
            let is_named = |field: &Field| {
                let by_alias = declared && field.alias.as_deref() == Some(key);
                field.name == key || (by_alias && members.iter().all(|(k, _)| *k != field.name))
            };
            match (object.fields.iter().position(is_named), &object.rest) {
                (Some(index), _) => sent[index] = Some((key, value)),
                (None, Some(rest)) if rest.admits(key) => others.push((key, &rest.value, value)),
                _ => {
                    let problem = || expected::unknown_field(object, key);
                    return at(Step::Key(key), self.refuse(problem));
                }
            }
        }
        self.check_required(object, &sent)?;

        let mut count = others.len();
        self.write('{');
        for (field, sent) in object.fields.iter().zip(sent) {
            match sent {
                None => {}
                Some((_, Json::Null)) if declared && !field.required && !field.node.nullable => {}
                Some((key, value)) => {
                    count += 1;
                    self.member(&field.name, key, &field.node, value)?;
                }
            }
        }
        for (key, node, value) in others {
            self.member(key, key, node, value)?;
        }
        self.write('}');
        match object.count.admits(count) {
            true => Ok(()),
            false => self.mismatch(node, value),
        }
    }

    fn member(&mut self, name: &str, sent_as: &str, node: &Node, value: &Json) -> Outcome {
        self.separate();
        self.write(format_args!("{}:", Quoted(name)));
        self.child(Step::Key(sent_as), node, value)
    }

    fn check_keys(&self, members: &[(&str, &Json)]) -> Outcome {
        let mut seen = BTreeSet::new();
        for (key, _) in members {
            let problem = if is_reserved(key) {
                "this key is reserved"
            } else if !seen.insert(key) {
                "given more than once"
            } else {
                continue;
            };
            return at(Step::Key(key), self.refuse(|| problem.to_owned()));
        }
        Ok(())
    }

    fn check_required(&self, object: &Object, sent: &[Option<(&str, &Json)>]) -> Outcome {
        let fields = object.fields.iter().zip(sent);
        let missing = fields.filter(|(field, sent)| field.required && sent.is_none());
        let mut missing = missing.map(|(field, _)| field);
        let Some(first) = missing.next() else {
            return Ok(());
        };
        let problem = || {
            let expected = expected::node(self.model, &first.node);
            match expected::list(missing.map(|field| format!("`{}`", field.name)), ", ").as_str() {
                "" => format!("missing; expected {expected}"),
                others => format!("missing; expected {expected}; also missing: {others}"),
            }
        };
        at(Step::Key(&first.name), self.refuse(problem))
    }
}
