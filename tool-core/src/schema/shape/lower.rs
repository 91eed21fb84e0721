//! From a JSON Schema to shapes.
//!
//! `$ref`, `allOf` and keywords beside a union all say "these schemas apply together", so each
//! shape is built from a list of parts. A union hands the other parts down to every branch, which
//! is what turns a flattened enum into one plain object per variant.

use std::collections::{BTreeMap, HashMap};
use std::ptr;

use super::pattern::Pattern;
use super::rules::{self, Count, IntegerRules, Keywords, NumberRules, TextRules, Unit};
use super::{ANY, Choice, Field, List, Node, Object, Rest, Shape, ShapeId, Takes, Union};
use crate::label::UNTRUSTED_KEYWORD;
use crate::support::json::{Json, Kind, OwnedJson};

/// Keywords that [`Lowering::gather`] deals with, or that say nothing to a model.
const GATHERED: &str = "$comment $defs $id $ref $schema allOf anyOf default definitions \
    deprecated description discriminator examples nullable oneOf readOnly title writeOnly x-content-block";

/// Keywords that end up in a shape.
const STRUCTURAL: &str = "additionalItems additionalProperties const enum exclusiveMaximum exclusiveMinimum format \
    items maxItems maxLength maxProperties maximum minItems minLength minProperties minimum \
    multipleOf pattern patternProperties prefixItems properties propertyNames required type \
    unevaluatedProperties uniqueItems";

/// The most shapes in one model. Each flattened enum multiplies them.
pub(crate) const MOST_SHAPES: usize = 100_000;

/// Shapes as the schema has them: unions may still nest, and hold null.
pub(crate) struct RawShapes {
    pub(crate) shapes: Vec<Shape>,
    pub(crate) names: BTreeMap<ShapeId, String>,
    pub(crate) root: Node,
}

pub(crate) fn lower(document: &OwnedJson) -> RawShapes {
    let mut lowering = Lowering {
        document,
        shapes: vec![Shape::Any],
        names: BTreeMap::new(),
        known: HashMap::from([(Vec::new(), ANY.shape)]),
    };
    let root = lowering.node(&[document], Vec::new());
    RawShapes { shapes: lowering.shapes, names: lowering.names, root }
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Keywords(&'a OwnedJson),
    Union { branches: &'a OwnedJson, tagged: bool },
}

impl Part<'_> {
    fn identity(&self) -> *const OwnedJson {
        let (Self::Keywords(json) | Self::Union { branches: json, .. }) = self;
        *json
    }
}

/// What [`Lowering::gather`] has found for one node.
struct Gathered<'a> {
    node: Node,
    parts: Vec<Part<'a>>,
    name: Option<&'a str>,
    visited: Vec<*const OwnedJson>,
}

struct Lowering<'a> {
    document: &'a OwnedJson,
    shapes: Vec<Shape>,
    names: BTreeMap<ShapeId, String>,
    /// Entered before a shape is built, so that a recursive type finds itself.
    known: HashMap<Vec<*const OwnedJson>, ShapeId>,
}

impl<'a> Lowering<'a> {
    fn node(&mut self, schemas: &[&'a OwnedJson], inherited: Vec<Part<'a>>) -> Node {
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

    fn gather(&self, schema: &'a OwnedJson, into: &mut Gathered<'a>) {
        if into.visited.contains(&ptr::from_ref(schema)) {
            return;
        }
        into.visited.push(schema);
        self.annotate(schema, into);

        let mut structural = admits_nothing(schema);
        for (keyword, value) in schema.members() {
            let among = |list: &str| list.split(' ').any(|known| known == keyword);
            let is_checked = match &**keyword {
                "not" => rules::is_zero(value) || admits_nothing(schema),
                "propertyNames" => limits_keys_by_pattern(schema, value),
                "patternProperties" => !["additionalProperties", "unevaluatedProperties"]
                    .iter()
                    .any(|other| schema.get(other).is_some_and(|other| !admits_nothing(other))),
                // Draft 4 writes `true` here, beside `minimum` or `maximum`.
                "exclusiveMinimum" | "exclusiveMaximum" => *value != Json::Bool(true),
                _ => among(STRUCTURAL),
            };
            structural |= is_checked;
            if !is_checked && !among(GATHERED) && keyword != UNTRUSTED_KEYWORD {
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

    fn annotate(&self, schema: &'a OwnedJson, into: &mut Gathered<'a>) {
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
        if let Some(marker) = schema.get(UNTRUSTED_KEYWORD) {
            node.untrusted.get_or_insert(marker.as_str().map_or(Takes::Text, |path| Takes::Name(path.to_owned())));
        }
        // OpenAPI's way to allow null.
        node.nullable |= schema.get("nullable") == Some(&Json::Bool(true));
        if node.default.is_none() {
            node.default = schema.get("default").cloned();
        }
    }

    /// Follows a local reference to its schema and the name it has there.
    fn resolve(&self, reference: &str) -> Option<(Option<&'a str>, &'a OwnedJson)> {
        let mut found = (None, self.document);
        let pointer = reference.strip_prefix('#').filter(|pointer| pointer.is_empty() || pointer.starts_with('/'))?;
        for step in pointer.split('/').skip(1) {
            let step = percent_decode(step)?.replace("~1", "/").replace("~0", "~");
            found = match found.1.members().iter().find(|(name, _)| *name == step) {
                Some((name, target)) => (Some(&**name), target),
                None => (None, found.1.items().get(step.parse::<usize>().ok()?)?),
            };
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
        if self.shapes.len() > MOST_SHAPES {
            return ANY.shape;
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
                Part::Keywords(schema) if admits_nothing(schema) => return Shape::Choice(Vec::new()),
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

    fn choice(&mut self, mut values: Vec<&OwnedJson>) -> Shape {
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
        // Before 2020-12, `prefixItems` was a list under `items`.
        let (prefixes, mut items): (Vec<_>, Vec<_>) =
            keywords.all("items").partition(|items| items.kind() == Kind::Array);
        let mut count = Count::read(keywords, &Unit::ITEMS);
        if let Some(members @ [first, others @ ..]) =
            keywords.all("prefixItems").chain(prefixes).next().map(Json::items)
        {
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
        let mut properties = BTreeMap::<&str, Vec<&OwnedJson>>::new();
        for (name, schema) in keywords.all("properties").flat_map(Json::members) {
            properties.entry(name).or_default().push(schema);
        }
        // Only `required` keeps the order of declaration in every build of schemars.
        let mut ordered = Vec::<(&str, _, _)>::new();
        let required = keywords.all("required").flat_map(Json::items);
        for name in required.filter_map(Json::as_str) {
            if ordered.iter().all(|(seen, ..)| *seen != name) {
                ordered.push((name, properties.get_mut(name).map(std::mem::take).unwrap_or_default(), true));
            }
        }
        for (name, schemas) in properties {
            if !schemas.is_empty() {
                ordered.push((name, schemas, false));
            }
        }
        let field = |(name, schemas, required): (&str, Vec<_>, bool)| Field {
            name: name.to_owned(),
            safe_name: None,
            required,
            null_differs: false,
            node: self.node(&schemas, Vec::new()),
        };
        let fields = ordered.into_iter().map(field).collect();
        let rest = self.rest(keywords);
        let silent_on_rest = rest.is_none() && REST.iter().all(|keyword| keywords.all(keyword).next().is_none());
        let is_roots = |listed| self.document.get("properties").is_some_and(|roots| ptr::eq(roots, listed));
        let lists_properties =
            keywords.all("properties").any(|listed| !listed.members().is_empty() || is_roots(listed));
        Shape::Object(Object {
            fields,
            rest,
            silent_on_rest,
            lists_properties,
            count: Count::read(keywords, &Unit::ENTRIES),
        })
    }

    fn rest(&mut self, keywords: Keywords<'_, 'a>) -> Option<Rest> {
        let stated = || REST.iter().flat_map(|keyword| keywords.all(keyword));
        let mut values: Vec<_> = stated().filter(|schema| **schema != Json::Bool(false)).collect();
        let says = |keyword| keywords.all(keyword).next().is_some();
        let is_map = says("propertyNames") && stated().next().is_none() && !says("patternProperties");
        if values.is_empty() && (is_map || (!says("type") && !says("properties"))) {
            values.push(&Json::Bool(true));
        }
        let names = keywords.0.iter().filter_map(|schema| {
            schema.get("propertyNames").filter(|names| limits_keys_by_pattern(schema, names))?.get("pattern")?.as_str()
        });
        let mut key = names.map(Pattern::new).next();
        if values.is_empty() {
            let patterned = keywords.all("patternProperties").flat_map(Json::members);
            let patterns: Vec<_>;
            (patterns, values) = patterned.map(|(key, value)| (&**key, value)).unzip();
            values.dedup();
            key = (!values.is_empty()).then(|| Pattern::new(&patterns.join("|")));
        }
        (!values.is_empty()).then(|| Rest { key, value: self.node(&values, Vec::new()) })
    }
}

const REST: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

fn admits_nothing(schema: &OwnedJson) -> bool {
    *schema == Json::Bool(false)
        || schema.get("not").is_some_and(|not| [Json::Bool(true), Json::object([])].contains(not))
}

/// Whether `names`, the `propertyNames` of `object`, is no more than one pattern.
fn limits_keys_by_pattern(object: &OwnedJson, names: &OwnedJson) -> bool {
    let mut keywords = names.members().iter().map(|(keyword, _)| keyword);
    object.get("patternProperties").is_none() && keywords.all(|keyword| keyword == "type" || keyword == "pattern")
}

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

fn allowed_types(keywords: Keywords<'_, '_>) -> Vec<&'static str> {
    let allows = |declared: &OwnedJson, name: &str| {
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
fn allowed_values<'a>(keywords: Keywords<'_, 'a>) -> Option<Vec<&'a OwnedJson>> {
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
