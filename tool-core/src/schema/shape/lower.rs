//! From a JSON Schema to shapes.
//!
//! `$ref`, `allOf` and keywords beside a union all say "these schemas apply together", so each
//! shape is built from a list of parts. A union hands the other parts down to every branch, which
//! is what turns a flattened enum into one plain object per variant.

use std::collections::BTreeMap;
use std::ptr;

use super::rules::{self, Count, IntegerRules, Keywords, NumberRules, Pattern, TextRules, Unit};
use super::{ANY, Choice, Field, List, Node, Object, Rest, Shape, ShapeId, Union};
use crate::support::json::{Json, ShortKey};

/// Keywords that [`Lowering::gather`] deals with, or that say nothing to a model.
const GATHERED: &str = "$comment $defs $id $ref $schema allOf anyOf default definitions \
    deprecated description examples oneOf readOnly title writeOnly x-content-block";

/// Keywords that end up in a shape.
const STRUCTURAL: &str = "additionalProperties const enum exclusiveMaximum exclusiveMinimum format \
    items maxItems maxLength maxProperties maximum minItems minLength minProperties minimum \
    multipleOf pattern patternProperties prefixItems properties required type \
    unevaluatedProperties uniqueItems";

/// Shapes as the schema has them: unions may still nest, and hold null.
pub(crate) struct Lowered {
    pub(crate) shapes: Vec<Shape>,
    pub(crate) names: BTreeMap<ShapeId, String>,
    pub(crate) root: Node,
}

pub(crate) fn lower(document: &Json) -> Lowered {
    let mut lowering = Lowering {
        document,
        shapes: vec![Shape::Any],
        names: BTreeMap::new(),
        known: BTreeMap::from([(Vec::new(), ANY.shape)]),
    };
    let root = lowering.node(&[document], Vec::new());
    Lowered { shapes: lowering.shapes, names: lowering.names, root }
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Keywords(&'a Json),
    Union { branches: &'a Json, tagged: bool },
}

impl Part<'_> {
    fn identity(&self) -> *const Json {
        let (Self::Keywords(json) | Self::Union { branches: json, .. }) = self;
        *json
    }
}

/// What [`Lowering::gather`] has found for one node.
struct Gathered<'a> {
    node: Node,
    parts: Vec<Part<'a>>,
    name: Option<&'a str>,
    visited: Vec<*const Json>,
}

struct Lowering<'a> {
    document: &'a Json,
    shapes: Vec<Shape>,
    names: BTreeMap<ShapeId, String>,
    /// Entered before a shape is built, so that a recursive type finds itself.
    known: BTreeMap<Vec<*const Json>, ShapeId>,
}

impl<'a> Lowering<'a> {
    fn node(&mut self, schemas: &[&'a Json], inherited: Vec<Part<'a>>) -> Node {
        let mut gathered = Gathered { node: Node::of(ANY.shape), parts: inherited, name: None, visited: Vec::new() };
        for schema in schemas {
            self.gather(schema, &mut gathered);
        }
        let shape = self.shape(gathered.parts);
        if let Some(name) = gathered.name {
            self.names.entry(shape).or_insert_with(|| name.to_owned());
        }
        Node { shape, ..gathered.node }
    }

    fn gather(&self, schema: &'a Json, into: &mut Gathered<'a>) {
        if into.visited.contains(&ptr::from_ref(schema)) {
            return;
        }
        into.visited.push(schema);
        self.annotate(schema, into);

        let mut structural = *schema == Json::Bool(false);
        for (keyword, value) in schema.members() {
            let among = |list: &str| list.split(' ').any(|known| known == keyword);
            if among(STRUCTURAL) || (keyword == "not" && rules::is_zero(value)) {
                structural = true;
            } else if !among(GATHERED) {
                into.node.unchecked.push(format!("{keyword}: {value}"));
            }
        }
        let unions = [("oneOf", true), ("anyOf", false)].map(|(keyword, tagged)| {
            let branches = schema.get(keyword)?;
            Some(Part::Union { branches, tagged })
        });
        let keywords = structural.then_some(Part::Keywords(schema));
        for part in keywords.into_iter().chain(unions.into_iter().flatten()) {
            if into.parts.iter().all(|p| p.identity() != part.identity()) {
                into.parts.push(part);
            }
        }

        if let Some(reference) = schema.get("$ref").and_then(Json::as_str) {
            match self.resolve(reference) {
                Some((name, target)) => {
                    into.name = into.name.or(name);
                    self.gather(target, into);
                }
                None => into.node.unchecked.push(format!("$ref: {reference}")),
            }
        }
        for member in schema.get("allOf").map_or(&[][..], Json::items) {
            self.gather(member, into);
        }
    }

    fn annotate(&self, schema: &'a Json, into: &mut Gathered<'a>) {
        let text = |keyword| schema.get(keyword).and_then(Json::as_str);
        let node = &mut into.node;
        if ptr::eq(schema, self.document) {
            // The root's title is the type's name, and its description is the tool's.
            into.name = into.name.or(text("title"));
        } else {
            node.describe(text("title").unwrap_or_default());
            node.describe(text("description").unwrap_or_default());
        }
        if schema.get("deprecated") == Some(&Json::Bool(true)) {
            node.describe("Deprecated.");
        }
        for example in schema.get("examples").map_or(&[][..], Json::items) {
            node.describe(&format!("Example: {example}"));
        }
        if node.default.is_none() {
            node.default = schema.get("default").cloned();
        }
    }

    /// Follows a local reference to its schema and the name it has there.
    fn resolve(&self, reference: &str) -> Option<(Option<&'a str>, &'a Json)> {
        let mut found = (None, self.document);
        for step in reference.strip_prefix('#')?.split('/').skip(1) {
            let step = percent_decode(step)?.replace("~1", "/").replace("~0", "~");
            let (name, target) = found.1.members().iter().find(|(name, _)| *name == step)?;
            found = (Some(name.as_str()), target);
        }
        Some(found)
    }

    fn add(&mut self, shape: Shape) -> ShapeId {
        self.shapes.push(shape);
        ShapeId(self.shapes.len() - 1)
    }

    fn shape(&mut self, parts: Vec<Part<'a>>) -> ShapeId {
        let identity = parts.iter().map(Part::identity).collect();
        if let Some(known) = self.known.get(&identity) {
            return *known;
        }
        let id = self.add(Shape::Any);
        self.known.insert(identity, id);
        self.shapes[id.0] = self.build(parts);
        id
    }

    fn build(&mut self, mut parts: Vec<Part<'a>>) -> Shape {
        let mut schemas = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            match *part {
                Part::Keywords(Json::Bool(false)) => return Shape::Choice(Vec::new()),
                Part::Keywords(schema) => schemas.push(schema),
                Part::Union { branches, tagged } => {
                    parts.remove(index);
                    let branch = |branch| self.node(&[branch], parts.clone());
                    let branches = branches.items().iter().map(branch).collect();
                    return Shape::Union(Union { branches, tagged });
                }
            }
        }
        let keywords = Keywords(&schemas);
        if let Some(values) = allowed_values(keywords) {
            return self.choice(values);
        }
        let mut shapes = Vec::new();
        for name in allowed_types(keywords) {
            shapes.push(self.typed(name, keywords));
        }
        self.one_of(shapes)
    }

    fn one_of(&mut self, shapes: Vec<Shape>) -> Shape {
        let shapes = match <[Shape; 1]>::try_from(shapes) {
            Ok([only]) => return only,
            Err(shapes) => shapes.into_iter(),
        };
        Shape::Union(Union { branches: shapes.map(|shape| Node::of(self.add(shape))).collect(), tagged: true })
    }

    fn choice(&mut self, mut values: Vec<&Json>) -> Shape {
        let count = values.len();
        values.retain(|value| **value != Json::Null);
        let choices = values.iter().map(|value| Choice { value: (*value).clone(), description: String::new() });
        let mut shapes = vec![Shape::Choice(choices.collect())];
        shapes.extend((values.len() < count).then_some(Shape::Null));
        self.one_of(shapes)
    }

    fn typed(&mut self, name: &str, keywords: Keywords<'_, 'a>) -> Shape {
        match name {
            "boolean" => Shape::Bool,
            "integer" => Shape::Integer(IntegerRules::read(keywords)),
            "number" => Shape::Number(NumberRules::read(keywords)),
            "string" => Shape::Text(TextRules::read(keywords)),
            "array" => self.array(keywords),
            "object" => self.object(keywords),
            _ => Shape::Null,
        }
    }

    fn array(&mut self, keywords: Keywords<'_, 'a>) -> Shape {
        let mut items: Vec<_> = keywords.all("items").collect();
        let mut count = Count::read(keywords, &Unit::ITEMS);
        if let Some(members @ [first, others @ ..]) = keywords.all("prefixItems").next().map(Json::items) {
            if others.iter().any(|other| other != first) {
                let member = |member| self.node(&[member], Vec::new());
                return Shape::Tuple(members.iter().map(member).collect());
            }
            (items, count) = (vec![first], Count::exactly(members.len()));
        }
        Shape::List(List {
            item: self.node(&items, Vec::new()),
            count,
            unique: keywords.all("uniqueItems").any(|u| *u == Json::Bool(true)),
        })
    }

    fn object(&mut self, keywords: Keywords<'_, 'a>) -> Shape {
        let mut properties = BTreeMap::<&str, Vec<&Json>>::new();
        for (name, schema) in keywords.all("properties").flat_map(Json::members) {
            properties.entry(name).or_default().push(schema);
        }
        // Only `required` keeps the order of declaration in every build of schemars.
        let mut ordered = Vec::<(&str, _, _)>::new();
        let required = keywords.all("required").flat_map(Json::items);
        for name in required.filter_map(Json::as_str) {
            if ordered.iter().all(|(seen, ..)| *seen != name) {
                ordered.push((name, properties.remove(name).unwrap_or_default(), true));
            }
        }
        ordered.extend(properties.into_iter().map(|(name, all)| (name, all, false)));
        let field = |(name, schemas, required): (&str, Vec<_>, bool)| Field {
            name: name.to_owned(),
            key: ShortKey::new(name),
            alias: None,
            required,
            node: self.node(&schemas, Vec::new()),
        };
        Shape::Object(Object {
            fields: ordered.into_iter().map(field).collect(),
            rest: self.rest(keywords),
            count: Count::read(keywords, &Unit::ENTRIES),
        })
    }

    /// A struct that says nothing of other keys is closed: serde would drop them unread.
    fn rest(&mut self, keywords: Keywords<'_, 'a>) -> Option<Rest> {
        let mut values: Vec<_> = (keywords.all("additionalProperties"))
            .chain(keywords.all("unevaluatedProperties"))
            .filter(|schema| **schema != Json::Bool(false))
            .collect();
        let says = |keyword| keywords.all(keyword).next().is_some();
        if values.is_empty() && !says("type") && !says("properties") {
            values.push(&Json::Bool(true));
        }
        let mut key = None;
        if values.is_empty() {
            let patterned = keywords.all("patternProperties").flat_map(Json::members);
            let patterns: Vec<_>;
            (patterns, values) = patterned.map(|(key, value)| (key.as_str(), value)).unzip();
            key = Some(Pattern::new(&patterns.join("|")));
            values.dedup();
        }
        (!values.is_empty()).then(|| Rest { key, value: self.node(&values, Vec::new()) })
    }
}

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

fn allowed_types(keywords: Keywords<'_, '_>) -> Vec<&'static str> {
    let allows = |declared: &Json, name: &str| {
        let mut names = declared.items().iter().chain([declared]);
        names.any(|n| n.as_str() == Some(name) || (name == "integer" && n.as_str() == Some("number")))
    };
    let mut types = TYPES.to_vec();
    types.retain(|name| keywords.all("type").all(|declared| allows(declared, name)));
    if types.contains(&"number") {
        types.retain(|name| *name != "integer");
    }
    types
}

/// The values that every `enum` and `const` allows, if there is any such keyword.
fn allowed_values<'a>(keywords: Keywords<'_, 'a>) -> Option<Vec<&'a Json>> {
    let constants = keywords.all("const").map(std::slice::from_ref);
    let mut lists = keywords.all("enum").map(Json::items).chain(constants);
    let mut values: Vec<_> = lists.next()?.iter().collect();
    for list in lists {
        values.retain(|value| list.iter().any(|other| other.same(value)));
    }
    Some(values)
}

pub(crate) fn percent_decode(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, plain) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(plain.bytes());
    }
    String::from_utf8(bytes).ok()
}
