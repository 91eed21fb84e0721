//! A bound on serde's own work.
//!
//! serde reads an untagged enum by trying each variant in turn. Where two variants of a recursive
//! enum share a field, each level doubles the work, and a few hundred bytes would never finish.

use std::collections::HashMap;

use super::ArgumentError;
use crate::schema::shape::{Node, Shape, ShapeId, ShapeModel};
use crate::support::json::Json;

/// The values that serde may visit: this many, and [`VISITS_PER_BYTE`] for each byte.
const FREE_VISITS: usize = 1 << 16;
const VISITS_PER_BYTE: usize = 16;

pub(super) fn check(model: &ShapeModel, value: &Json, bytes: usize) -> Result<(), ArgumentError> {
    let mut effort = Effort { model, known: HashMap::new() };
    let allowed = FREE_VISITS.saturating_add(bytes.saturating_mul(VISITS_PER_BYTE));
    match effort.visits(&model.root, value) <= allowed {
        true => Ok(()),
        false => Err(ArgumentError::new("too many alternatives are nested in one another; send a flatter value")),
    }
}

struct Effort<'a> {
    model: &'a ShapeModel,
    known: HashMap<(ShapeId, *const ()), usize>,
}

impl Effort<'_> {
    /// The most values that serde visits in trying to read `value` as `node`.
    fn visits(&mut self, node: &Node, value: &Json) -> usize {
        let model = self.model;
        if value.items().is_empty() && value.members().is_empty() {
            return 1;
        }
        let inner: Vec<(&Node, &Json)> = match &model[node.shape] {
            Shape::List(list) => value.items().iter().map(|v| (&list.item, v)).collect(),
            Shape::Tuple(members) => members.iter().zip(value.items()).collect(),
            Shape::Object(object) => (value.members().iter())
                .filter_map(|(key, value)| {
                    let rest = object.rest.as_ref().map(|rest| &rest.value);
                    Some((object.field(key).map(|f| &f.node).or(rest)?, value))
                })
                .collect(),
            Shape::Union(union) => {
                let key = (node.shape, std::ptr::from_ref(value).cast());
                if let Some(known) = self.known.get(&key) {
                    return *known;
                }
                let each = union.branches.iter().map(|b| self.visits(b, value));
                let visits = match union.tagged {
                    true => each.max().unwrap_or(1),
                    false => each.fold(0, usize::saturating_add),
                };
                self.known.insert(key, visits);
                return visits;
            }
            _ => Vec::new(),
        };
        let each = inner.into_iter().map(|(node, v)| self.visits(node, v));
        each.fold(1, usize::saturating_add)
    }
}
