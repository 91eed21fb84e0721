//! Free-form JSON, lists, tuples and maps, in their natural and their reshaped forms.

use std::collections::HashSet;

use super::{Conformed, Conformer, at};
use crate::schema::decode::error::ValueStep;
use crate::schema::decode::expected;
use crate::schema::decode::probe::ValuePlace;
use crate::schema::shape::{ANY, List, Node, Object, PAIR, tuple_key};
use crate::support::json::Json;

impl<'a> Conformer<'a> {
    /// Nothing in free-form JSON needs its place, since nothing there is refused for its kind.
    pub(super) fn free_form(&mut self, value: &Json) -> Conformed {
        if let Json::Array(items) = value {
            return self.tuple(std::iter::repeat(&ANY), items, ValuePlace::Root);
        }
        self.check_keys(value.members().iter().map(|(key, _)| &**key))?;
        self.write('{');
        for (key, value) in value.members() {
            self.member(key, key, &ANY, value, ValuePlace::Root)?;
        }
        self.write('}');
        Ok(())
    }

    pub(super) fn list(&mut self, list: &List, items: &[Json], place: ValuePlace<'_>) -> Conformed {
        // Items are compared as they are written.
        self.unsettled |= list.unique;
        let mut seen = HashSet::new();
        self.write('[');
        for (index, item) in items.iter().enumerate() {
            self.separate();
            let start = self.out.len();
            self.child(ValueStep::Index(index), &list.item, item, ValuePlace::Item(&place, &[]))?;
            if list.unique && !self.trial && !seen.insert(self.out[start..].to_owned()) {
                let problem = || "repeats an earlier item; each may appear once".to_owned();
                return at(ValueStep::Index(index), self.refuse(problem));
            }
        }
        self.write(']');
        Ok(())
    }

    pub(super) fn tuple<'n>(
        &mut self,
        members: impl IntoIterator<Item = &'n Node>,
        items: &[Json],
        place: ValuePlace<'_>,
    ) -> Conformed {
        self.write('[');
        for (index, (member, item)) in members.into_iter().zip(items).enumerate() {
            self.separate();
            self.child(ValueStep::Index(index), member, item, ValuePlace::Item(&place, &items[..index]))?;
        }
        self.write(']');
        Ok(())
    }

    pub(super) fn tuple_from_object(
        &mut self,
        node: &Node,
        members: &[Node],
        value: &Json,
        place: ValuePlace<'_>,
    ) -> Conformed {
        let before = vec![Json::Null; members.len()];
        self.write('[');
        for (index, member) in members.iter().enumerate() {
            let key = tuple_key(index);
            let Some(item) = value.get(&key) else {
                return self.mismatch(node, value);
            };
            self.separate();
            self.child(ValueStep::Key(&key), member, item, ValuePlace::Item(&place, &before[..index]))?;
        }
        self.write(']');
        Ok(())
    }

    pub(super) fn map_from_pairs(
        &mut self,
        node: &Node,
        map: &'a Object,
        value: &Json,
        place: ValuePlace<'_>,
    ) -> Conformed {
        let mut members = Vec::new();
        for (index, pair) in value.items().iter().enumerate() {
            match (PAIR.map(|name| pair.get(name)), pair.members().len()) {
                ([Some(Json::String(key) | Json::Number(key)), Some(value)], 2) => {
                    members.push((&**key, value));
                }
                _ => {
                    let problem = || {
                        let found = expected::found(pair);
                        format!("expected an object with a string `key` and a `value`, got {found}")
                    };
                    return at(ValueStep::Index(index), self.refuse(problem));
                }
            }
        }
        // Each value lies one level deeper than its place in the map.
        self.depth += 1;
        let outcome = self.members(node, map, value, members.iter().copied(), place);
        self.depth -= 1;
        outcome
    }
}
