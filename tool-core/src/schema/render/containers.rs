//! Objects, maps, lists and tuples.

use super::change::ChangeKind;
use super::profile::Optional;
use super::{Renderer, SchemaDraft};
use crate::schema::shape::rules::{Constraint, Count};
use crate::schema::shape::{ANY, Field, List, Node, Object, PAIR, Rest, Shape, tuple_key};
use crate::support::json::{Json, OwnedJson};

/// A property's name, its schema, and whether it is required.
type Property = (String, OwnedJson, bool);

impl Renderer<'_> {
    pub(super) fn root(&mut self, wrapper: Option<&str>) -> SchemaDraft {
        let root = &self.model.root;
        if let Some(wrapper) = wrapper {
            self.reshape(&format!("the root must be a plain object, so the value is sent as `{wrapper}`"));
            let value = self.child("", root);
            return self.closed(vec![(wrapper.to_owned(), value, true)]);
        }
        let mut draft = match &self.model[root.shape] {
            Shape::Object(object) => {
                self.enter_root();
                self.object(object)
            }
            Shape::Any => {
                let mut draft = self.properties(Vec::new());
                self.rest(&mut draft, &Rest { key: None, value: ANY.clone() }, true);
                draft
            }
            _ => self.closed(Vec::new()),
        };
        self.describe_unchecked(&mut draft, root);
        draft
    }

    fn closed(&self, all: Vec<Property>) -> SchemaDraft {
        let mut draft = self.properties(all);
        if self.profile.closes {
            draft.set("additionalProperties", Json::Bool(false));
        }
        draft
    }

    fn may_reshape(&self) -> bool {
        self.profile.reshapes && !self.contested
    }

    pub(super) fn object_or_pairs(&mut self, object: &Object) -> SchemaDraft {
        match object.as_map() {
            // Pairs would say no more of free-form JSON than a bare object does.
            Some(map) if self.may_reshape() && map.value.shape != ANY.shape => self.pairs(map, object.count),
            None if object.fields.is_empty() && self.profile.protobuf => {
                self.cannot_express("an object without fields");
                SchemaDraft::default()
            }
            _ => self.object(object),
        }
    }

    fn object(&mut self, object: &Object) -> SchemaDraft {
        let fields = object.fields.iter();
        let fields = fields.map(|field| self.within(&format!(".{}", field.name), |r| r.field(field)));
        let fields = fields.collect();
        // Another program's schema is often open only by silence. A model needs no more than its fields.
        let fields_suffice =
            self.model.foreign && object.silent_on_rest && (!object.fields.is_empty() || self.path.is_empty());
        let mut draft = match &object.rest {
            None => self.closed(fields),
            Some(_) if fields_suffice && self.profile.complete => self.closed(fields),
            Some(_) if fields_suffice => self.properties(fields),
            Some(rest) => {
                let mut draft = self.properties(fields);
                self.rest(&mut draft, rest, object.fields.is_empty());
                draft
            }
        };
        self.constrain(&mut draft, object.count.constraints());
        draft
    }

    fn field(&mut self, field: &Field) -> Property {
        let node = &field.node;
        let name = match &field.safe_name {
            Some(safe) if !self.profile.names.allows(&field.name) => {
                self.reshape(&format!("the name is not allowed, so it is sent as `{safe}`"));
                safe
            }
            _ => &field.name,
        };
        let (mut nullable, mut required) = (node.nullable, field.required);
        let null_is_default = !field.null_differs && matches!(node.default, None | Some(Json::Null));
        let only_adds_null = !matches!(self.model[node.shape], Shape::Any | Shape::Null);
        match self.profile.optional {
            _ if required => {}
            Optional::WithoutNull if nullable && null_is_default && only_adds_null => {
                nullable = false;
                let reason = "null is not declared, since the field can be left out";
                self.record(ChangeKind::Reshaped, reason);
            }
            Optional::RequiredOrNull if field.null_differs => {
                self.cannot_express("a field where null may differ from leaving it out");
            }
            Optional::RequiredOrNull => {
                (nullable, required) = (true, true);
                let reason = "every field must be required, so null stands for leaving it out";
                self.record(ChangeKind::Reshaped, reason);
            }
            Optional::AsIs | Optional::WithoutNull => {}
        }
        (name.clone(), self.node(node, nullable), required)
    }

    /// Declares the keys that are not fields. `every_key` says that there is no field, so that a pattern holds for all keys.
    fn rest(&mut self, draft: &mut SchemaDraft, rest: &Rest, every_key: bool) {
        let free = rest.value.shape == ANY.shape;
        if self.profile.has("additionalProperties") {
            let values = match free {
                true => Json::Bool(true),
                false => self.child(".*", &rest.value),
            };
            draft.set("additionalProperties", values);
        } else if free {
            let note = "Takes any keys, with any JSON values.".to_owned();
            self.describe(draft, "an object with keys of any name", note);
        } else {
            let values = self.child(".*", &rest.value);
            let note = format!("Takes keys of any name, each with a value of the schema {values}.");
            self.describe(draft, "an object with keys of any name", note);
        }

        let Some(pattern) = &rest.key else { return };
        let key = pattern.constraint();
        if every_key && self.profile.has("propertyNames") && self.profile.can_say(&key) {
            draft.set("propertyNames", Json::object([("pattern", key.value)]));
        } else {
            let reason = "the pattern for keys is in the description";
            self.record(ChangeKind::Described, reason);
            let note = format!("Each such key must be {}.", key.phrase);
            draft.notes.push(note);
        }
    }

    fn pairs(&mut self, map: &Rest, count: Count) -> SchemaDraft {
        self.reshape("a map is sent as a list of key and value pairs");
        let key = map.key.iter().map(|key| key.constraint()).collect();
        let key = self.constrained("string", key).finish("");
        let pair = PAIR.into_iter().zip([key, self.child(".*", &map.value)]);
        let pair = pair.map(|(name, schema)| (name.to_owned(), schema, true));
        let mut draft = SchemaDraft::typed("array");
        draft.set("items", self.closed(pair.collect()).finish(""));
        draft.notes.push("Each key may appear once.".to_owned());
        self.constrain(&mut draft, count.of_items().constraints());
        draft
    }

    pub(super) fn list(&mut self, list: &List) -> SchemaDraft {
        let mut draft = SchemaDraft::typed("array");
        draft.set("items", self.child("[]", &list.item));
        let mut constraints = list.count.constraints();
        constraints.extend(list.unique.then(Constraint::unique));
        self.constrain(&mut draft, constraints);
        draft
    }

    pub(super) fn tuple(&mut self, members: &[Node]) -> SchemaDraft {
        let member = |(index, member)| self.child(&format!("[{index}]"), member);
        let schemas: Vec<_> = members.iter().enumerate().map(member).collect();
        if self.may_reshape() {
            self.reshape("a tuple is sent as an object with one property for each item");
            let property = |(index, schema)| (tuple_key(index), schema, true);
            return self.closed(schemas.into_iter().enumerate().map(property).collect());
        }

        let mut draft = SchemaDraft::typed("array");
        let mut distinct = Vec::new();
        for schema in &schemas {
            if !distinct.contains(schema) {
                distinct.push(schema.clone());
            }
        }
        let schemas = Json::Array(schemas);
        if self.profile.has("prefixItems") {
            draft.set("prefixItems", schemas);
        } else {
            let note = format!("The items have these schemas, in order: {schemas}.");
            self.describe(&mut draft, "a tuple", note);
        }
        // Many clients refuse an array without `items`, and older ones read nothing else.
        draft.set("items", Json::object([("anyOf", Json::Array(distinct))]));
        self.constrain(&mut draft, Count::exactly(members.len()).constraints());
        draft
    }

    fn properties(&self, all: Vec<Property>) -> SchemaDraft {
        let required = all.iter().filter(|(.., required)| *required);
        let required: Vec<_> = required.map(|(name, ..)| name.as_str().into()).collect();
        let schemas = all.into_iter().map(|(name, schema, _)| (name.into(), schema));
        let mut draft = SchemaDraft::typed("object");
        draft.set("properties", Json::Object(schemas.collect()));
        if !required.is_empty() || self.profile.optional == Optional::RequiredOrNull {
            draft.set("required", Json::Array(required));
        }
        draft
    }
}
