//! An output's shape as a flat list of paths, so that one new field is one new line.
//!
//! Descriptions, bounds and Rust names are left out: they say nothing of what is disclosed.

use std::collections::{BTreeMap, BTreeSet};

use crate::schema::shape::{Node, Object, Shape, ShapeId, ShapeModel, Takes};
use crate::support::json::Quoted;

/// Each path, such as `authors[].email`, with what may be there, such as `string | null`.
pub(super) type Paths = BTreeMap<String, String>;

/// The path of the output itself.
pub(super) const ROOT: &str = ".";
pub(super) const OR: &str = " | ";
pub(super) const NULL: &str = "null";
pub(super) const OBJECT: &str = "object";
pub(super) const ARRAY: &str = "array";

pub(super) fn paths(schema: &schemars::Schema) -> Paths {
    let model = ShapeModel::new(schema, "output");
    let mut paths = Paths::new();
    for (path, kinds) in ShapeWalk::through(&model).kinds {
        let mut kinds: Vec<&str> = kinds.iter().map(String::as_str).collect();
        kinds.sort_unstable();
        kinds.dedup();
        if let Some(null) = kinds.iter().position(|&kind| kind == NULL) {
            kinds.remove(null);
            kinds.push(NULL);
        }
        paths.insert(path, kinds.join(OR));
    }
    paths
}

/// The places in a tool's arguments that take a handle, such as `to[]: Channel` and `note: text`.
pub(super) fn untrusted(schema: &schemars::Schema) -> BTreeSet<String> {
    let model = ShapeModel::new(schema, "input");
    if model.has_untrusted() && model.fault.is_none() { ShapeWalk::through(&model).untrusted } else { BTreeSet::new() }
}

struct ShapeWalk<'a> {
    model: &'a ShapeModel,
    kinds: BTreeMap<String, Vec<String>>,
    untrusted: BTreeSet<String>,
    /// For each shape that the walk is inside, and each recursive one, the path that spells it out.
    open: Vec<Option<String>>,
    recursive: Vec<bool>,
}

impl<'a> ShapeWalk<'a> {
    fn through(model: &'a ShapeModel) -> Self {
        let (open, recursive) = (vec![None; model.shapes.len()], vec![false; model.shapes.len()]);
        let mut walk = Self { model, kinds: BTreeMap::new(), untrusted: BTreeSet::new(), open, recursive };
        walk.node(&model.root, "", false);
        walk
    }

    fn note(&mut self, path: &str, kind: impl Into<String>) {
        self.kinds.entry(shown(path).to_owned()).or_default().push(kind.into());
    }

    fn node(&mut self, node: &Node, path: &str, is_variant: bool) {
        if node.nullable && !matches!(self.model[node.shape], Shape::Any) {
            self.note(path, NULL);
        }
        if let Some(takes) = self.model.handles_at(node) {
            let kind = match takes {
                Takes::Text => "text",
                // Moving a type to another module changes nothing that it takes.
                Takes::Name(type_path) => type_path.rsplit("::").next().unwrap_or(type_path),
            };
            self.untrusted.insert(format!("{}: {kind}", shown(path)));
        }
        if let Some(first) = &self.open[node.shape.0] {
            let reference = format!("same as {}", shown(first));
            self.recursive[node.shape.0] = true;
            return self.note(path, reference);
        }
        self.open[node.shape.0] = Some(path.to_owned());
        self.shape(node.shape, path, is_variant);
        // Spelling a recursive shape out again could take exponential time and space.
        if !self.recursive[node.shape.0] {
            self.open[node.shape.0] = None;
        }
    }

    fn shape(&mut self, shape: ShapeId, path: &str, is_variant: bool) {
        match &self.model[shape] {
            Shape::Any => self.note(path, "any"),
            Shape::Null => self.note(path, NULL),
            Shape::Bool => self.note(path, "boolean"),
            Shape::Integer(_) => self.note(path, "integer"),
            Shape::Number(_) => self.note(path, "number"),
            Shape::Text(_) => self.note(path, "string"),
            Shape::Choice(choices) => {
                for choice in choices {
                    self.note(
                        path,
                        choice.value.as_str().map_or_else(|| choice.value.to_string(), |text| format!("'{text}'")),
                    );
                }
            }
            Shape::List(list) => {
                self.note(path, ARRAY);
                self.node(&list.item, &format!("{path}[]"), false);
            }
            Shape::Tuple(members) => {
                self.note(path, ARRAY);
                for (index, member) in members.iter().enumerate() {
                    self.node(member, &format!("{path}[{index}]"), false);
                }
            }
            Shape::Object(object) => self.object(object, path, is_variant),
            Shape::Union(union) => union.branches.iter().for_each(|branch| self.node(branch, path, true)),
        }
    }

    fn object(&mut self, object: &Object, path: &str, is_variant: bool) {
        self.note(path, OBJECT);
        let mut fields = Vec::from_iter(&object.fields);
        fields.sort_by_key(|field| &field.name);
        // A variant's fields go under its tag, or one variant could gain another's field unnoticed.
        let tags = fields.iter().filter(|_| is_variant).filter_map(|field| self.model.tag(field));
        let tagged = tags.fold(path.to_owned(), |path, tag| format!("{path}({})", step(tag)));
        for field in fields {
            let parent = if self.model.tag(field).is_some() { path } else { &tagged };
            self.node(&field.node, &join(parent, &step(&field.name)), false);
        }
        if let Some(rest) = &object.rest {
            self.node(&rest.value, &join(&tagged, "*"), false);
        }
    }
}

fn shown(path: &str) -> &str {
    if path.is_empty() { ROOT } else { path }
}

fn join(path: &str, step: &str) -> String {
    if path.is_empty() { step.to_owned() } else { format!("{path}.{step}") }
}

/// Quotes a name that could be taken for a path.
fn step(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    if is_plain { name.to_owned() } else { Quoted(name).to_string() }
}
