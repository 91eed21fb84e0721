//! Which places in a call's arguments may hold a handle.

use super::ToolSchema;
use super::shape::{Node, Object, PAIR, Shape, ShapeModel, Takes, tuple_key};
use crate::support::json::{Json, Kind};

/// One step into the arguments as the model sent them.
#[derive(Debug, Clone, Copy)]
pub(crate) enum PathStep<'a> {
    Key(&'a str),
    Index(usize),
}

impl ToolSchema {
    /// The handles that the string at `path` in `arguments` may hold. `arguments` may be in any declared form.
    ///
    /// It is `None` unless every variant that could read the string has the same `Untrusted` there.
    pub(crate) fn untrusted_at(&self, arguments: &Json<'_>, path: &[PathStep<'_>]) -> Option<&Takes> {
        let model = &self.input.model;
        match (&model.wrapper, arguments.members(), path) {
            (Some(wrapper), [(only, inner)], [_, inside @ ..]) if only == wrapper => takes(model, inner, inside),
            _ => takes(model, arguments, path),
        }
    }
}

fn takes<'m>(model: &'m ShapeModel, mut value: &Json<'_>, path: &[PathStep<'_>]) -> Option<&'m Takes> {
    let mut places = vec![Candidate::Value(&model.root)];
    for &step in path {
        let mut inner: Vec<Candidate<'m>> = Vec::new();
        for place in places.iter().flat_map(|place| place.alternatives(model)) {
            match place.enter(model, value, step) {
                Descent::Inner(next) if inner.iter().any(|known| known.is(next)) => {}
                Descent::Inner(next) => inner.push(next),
                Descent::OtherVariant => {}
                Descent::Untyped => return None,
            }
        }
        value = match step {
            PathStep::Key(key) => value.get(key)?,
            PathStep::Index(index) => value.items().get(index)?,
        };
        places = inner;
    }
    let nodes = places.iter().flat_map(|place| place.alternatives(model)).map(Candidate::node);
    let nodes: Vec<&Node> = nodes.collect::<Option<_>>()?;
    let takes = nodes.iter().find_map(|node| model.handles_at(node))?;
    // A name may be a number once it is expanded.
    let kinds: &[Kind] = if *takes == Takes::Text { &[Kind::String] } else { &[Kind::String, Kind::Number] };
    let mut readers = nodes.iter().filter(|node| kinds.iter().any(|kind| model.takes(node.shape, *kind)));
    readers.all(|node| model.handles_at(node) == Some(takes)).then_some(takes)
}

#[derive(Clone, Copy)]
enum Candidate<'m> {
    Value(&'m Node),
    /// An entry of a map that is sent as a list of pairs, with the map's values.
    Pair(&'m Node),
}

enum Descent<'m> {
    Inner(Candidate<'m>),
    /// This alternative cannot be the one that reads the value.
    OtherVariant,
    /// The schema does not say what reads it.
    Untyped,
}

impl<'m> Candidate<'m> {
    fn node(self) -> Option<&'m Node> {
        if let Self::Value(node) = self { Some(node) } else { None }
    }

    fn is(self, other: Self) -> bool {
        matches!((self, other), (Self::Value(a), Self::Value(b)) | (Self::Pair(a), Self::Pair(b)) if std::ptr::eq(a, b))
    }

    fn alternatives(self, model: &'m ShapeModel) -> Vec<Self> {
        match self.node().map(|node| &model[node.shape]) {
            Some(Shape::Union(union)) => union.branches.iter().map(Self::Value).collect(),
            _ => vec![self],
        }
    }

    fn enter(self, model: &'m ShapeModel, value: &Json<'_>, step: PathStep<'_>) -> Descent<'m> {
        let inner =
            |node: Option<&'m Node>| node.map_or(Descent::OtherVariant, |node| Descent::Inner(Self::Value(node)));
        let node = match (self, step) {
            (Self::Pair(values), PathStep::Key(key)) if key == PAIR[1] => return inner(Some(values)),
            (Self::Pair(_), _) => return Descent::Untyped,
            (Self::Value(node), _) => node,
        };
        match (&model[node.shape], step) {
            (Shape::Any, _) => Descent::Untyped,
            (Shape::List(list), PathStep::Index(_)) => inner(Some(&list.item)),
            (Shape::Tuple(members), PathStep::Index(index)) => inner(members.get(index)),
            (Shape::Tuple(members), PathStep::Key(key)) => {
                inner(members.iter().enumerate().find(|(index, _)| tuple_key(*index) == key).map(|(_, member)| member))
            }
            (Shape::Object(object), PathStep::Index(_)) => {
                object.as_map().map_or(Descent::OtherVariant, |map| Descent::Inner(Self::Pair(&map.value)))
            }
            (Shape::Object(object), PathStep::Key(_)) if has_other_tag(model, object, value) => Descent::OtherVariant,
            (Shape::Object(object), PathStep::Key(key)) => {
                let by_safe_name = || object.fields.iter().find(|field| field.safe_name.as_deref() == Some(key));
                match (object.field(key).or_else(by_safe_name), object.as_map()) {
                    (Some(field), _) => inner(Some(&field.node)),
                    (None, Some(map)) => inner(Some(&map.value)),
                    // Beside a flattened map, the key may be some field's alias.
                    (None, None) if object.rest.is_some() => Descent::Untyped,
                    (None, None) => Descent::OtherVariant,
                }
            }
            _ => Descent::OtherVariant,
        }
    }
}

fn has_other_tag(model: &ShapeModel, object: &Object, value: &Json<'_>) -> bool {
    object
        .fields
        .iter()
        .filter(|field| field.node.untrusted.is_none())
        .any(|field| model.tag(field).zip(value.get(&field.name)).is_some_and(|(tag, sent)| sent.as_str() != Some(tag)))
}

#[cfg(test)]
#[expect(dead_code, reason = "these types are only asked for their schema")]
mod tests {
    use std::collections::BTreeMap;

    use schemars::JsonSchema;
    use serde::Deserialize;

    use super::*;
    use crate::label::Untrusted;
    use crate::schema::{SchemaSource, SchemaSubject};
    use crate::support::json;

    #[derive(Deserialize, JsonSchema)]
    enum Channel {
        /// With a doc comment, the schema is a union.
        General,
        Random,
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Either {
        Named(Untrusted<Channel>),
        Plain(String),
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "do")]
    enum Action {
        Post {
            to: Option<Untrusted<Channel>>,
            text: Untrusted<String>,
            either: Either,
            lists: Vec<(u8, Option<Untrusted<String>>)>,
            map: BTreeMap<String, Untrusted<String>>,
            count: Untrusted<u8>,
        },
        Run {
            text: String,
        },
    }

    #[test]
    fn only_a_place_that_is_sure_to_be_untrusted_takes_a_handle() {
        let source = SchemaSource::of::<Action, ()>();
        let (read_only, idempotent, open_world, is_own) = Default::default();
        let schema = ToolSchema::new(SchemaSubject {
            name: "act",
            description: "",
            read_only,
            idempotent,
            open_world,
            is_own,
            source,
        });
        let channel = Takes::Name(std::any::type_name::<Channel>().to_owned());
        for (arguments, path, expected) in [
            (r#"{"do":"Post","text":""}"#, "text", Some(&Takes::Text)),
            (r#"{"input":{"do":"Post","to":""}}"#, "input.to", Some(&channel)),
            (r#"{"do":"Post","lists":[[1,""]]}"#, "lists.0.1", Some(&Takes::Text)),
            (r#"{"do":"Post","lists":[{"item_1":""}]}"#, "lists.0.item_1", Some(&Takes::Text)),
            (r#"{"do":"Post","map":{"k":""}}"#, "map.k", Some(&Takes::Text)),
            (r#"{"do":"Post","map":[{"value":""}]}"#, "map.0.value", Some(&Takes::Text)),
            (r#"{"do":"Post","map":[{"key":""}]}"#, "map.0.key", None),
            (r#"{"do":"Post","lists":[["",""]]}"#, "lists.0.0", None),
            (r#"{"do":"Post","lists":""}"#, "lists", None),
            (r#"{"do":"Post","either":""}"#, "either", None),
            (r#"{"do":"Post","count":""}"#, "count", None),
            (r#"{"do":"Run","text":""}"#, "text", None),
            (r#"{"text":""}"#, "text", None),
            (r#"{"do":"Post"}"#, "do", None),
        ] {
            let steps: Vec<_> =
                path.split('.').map(|step| step.parse().map_or(PathStep::Key(step), PathStep::Index)).collect();
            let takes = json::parse(arguments, 9).ok().map(|parsed| schema.untrusted_at(&parsed, &steps));
            assert_eq!(takes, Some(expected), "{arguments}");
        }
    }
}
