//! Completes a model with two things that only the type can tell: which objects keep keys that their
//! schema is silent on, and where null differs from leaving a field out.

use super::probe::{NONSENSE, ParentObject, Read, TypeProbe, ValuePlace};
use crate::schema::shape::{ANY, Object, Rest, Shape, ShapeId, ShapeModel};
use crate::support::json::Json;

pub(super) fn complete(model: &mut ShapeModel, read: Option<Read>) {
    model.foreign = TypeProbe::new(model, read).holds_raw_json();
    let probe = TypeProbe::new(model, read.filter(|_| !model.foreign && TypeProbe::suits(model)));
    let mut survey = Survey { model, probe, seen: vec![false; model.shapes.len()], findings: Vec::new() };
    survey.visit(model.root.shape, ValuePlace::Root, false);
    for Observation { shape, open, null_differs } in survey.findings {
        let Shape::Object(object) = &mut model.shapes[shape.0] else { continue };
        if open {
            object.rest = Some(Rest { key: None, value: ANY.clone() });
        }
        for (field, null_differs) in object.fields.iter_mut().zip(null_differs) {
            field.null_differs = null_differs;
        }
    }
}

struct Survey<'a> {
    model: &'a ShapeModel,
    probe: TypeProbe<'a>,
    seen: Vec<bool>,
    findings: Vec<Observation>,
}

struct Observation {
    shape: ShapeId,
    open: bool,
    /// For each field.
    null_differs: Vec<bool>,
}

impl Survey<'_> {
    fn visit(&mut self, shape: ShapeId, place: ValuePlace<'_>, is_branch: bool) {
        if std::mem::replace(&mut self.seen[shape.0], true) {
            return;
        }
        match &self.model[shape] {
            Shape::List(list) => self.visit(list.item.shape, ValuePlace::Item(&place, &[]), false),
            Shape::Tuple(members) => {
                let before = vec![Json::Null; members.len()];
                for (index, member) in members.iter().enumerate() {
                    self.visit(member.shape, ValuePlace::Item(&place, &before[..index]), false);
                }
            }
            Shape::Union(union) => union.branches.iter().for_each(|branch| self.visit(branch.shape, place, true)),
            Shape::Object(object) => {
                let parent = ParentObject { place, fields: &object.fields, sent: &[] };
                self.findings.push(self.examine(shape, object, &parent, is_branch));
                for field in &object.fields {
                    self.visit(field.node.shape, ValuePlace::Member(&parent, &field.name), false);
                }
                if let Some(rest) = &object.rest {
                    // A key that maps of text and of numbers both take.
                    self.visit(rest.value.shape, ValuePlace::Member(&parent, "0"), false);
                }
            }
            _ => {}
        }
    }

    fn examine(&self, shape: ShapeId, object: &Object, parent: &ParentObject<'_>, is_branch: bool) -> Observation {
        let foreign = self.model.foreign;
        let stranger = self.probe.watch_key(parent, NONSENSE);
        // A derived struct is named, even where a `deserialize_with` reads it by way of a map.
        let is_named = self.model.names.contains_key(&shape);
        let keeps_others = match (stranger.as_text, stranger.identifier) {
            (true, _) => object.fields.is_empty() || !is_named,
            (false, Some(_)) => false,
            // Nothing was seen. Only a schema written by hand has this form.
            (false, None) => object.fields.is_empty() && !is_named && !is_branch,
        };
        let null_differs = object.fields.iter().map(|field| {
            if field.required || !field.node.nullable {
                return false;
            }
            let seen = self.probe.watch_key(parent, &field.name);
            let is_read_by_own_code =
                seen.identifier.is_some() && seen.identifier != stranger.identifier && !seen.holds_option;
            is_read_by_own_code || (foreign && field.node.default.is_none())
        });
        Observation {
            shape,
            open: object.silent_on_rest && (foreign || keeps_others),
            null_differs: null_differs.collect(),
        }
    }
}
