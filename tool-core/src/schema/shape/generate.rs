//! Running schemars.
//!
//! schemars drops `range`, `length` and `regex` from a field whose type it writes as a `$ref`, such
//! as a newtype. It keeps them when told to inline every type, but then loses the types' own bounds
//! and doc comments. So the schema with references is the one used, and gets the bounds from the other.

use std::collections::BTreeSet;

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::ShapeModel;
use super::lower::percent_decode;

const BOUNDS: [&str; 8] = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern", "format"];

/// The most references that are inlined. Among types that all contain one another, their number grows as a factorial.
const MOST_INLINED: usize = 20_000;

pub(crate) const BOUNDS_IN_DOUBT: &str = "too many of its types contain one another to find a `range`, `length` or \
    `regex` on a field whose type is a newtype; mark its newtypes `#[schemars(inline)]`";

pub(crate) type Generate = fn(SchemaGenerator) -> Schema;

pub(crate) fn output(generate: Generate) -> Schema {
    generate(SchemaSettings::draft2020_12().for_serialize().into())
}

/// The schema, and whether it is sure to have every bound that its author wrote.
pub(crate) fn input(generate: Generate) -> (Schema, bool) {
    let (schema, mut room) = (with_references(generate), MOST_INLINED);
    if !may_lack_bounds(&schema) {
        return (schema, true);
    }
    let affordable = can_inline(schema.as_value(), schema.as_value(), &mut vec![String::new()], &mut room);
    match affordable || has_few_cycles(&schema) {
        true => (with_bounds(schema, generate), true),
        false => (schema, false),
    }
}

/// Whether so few types contain themselves that they are inlined however large the result is.
pub(crate) fn has_few_cycles(schema: &Schema) -> bool {
    ShapeModel::new(schema, "").recursive.len() <= 6
}

pub(crate) fn with_references(generate: Generate) -> Schema {
    generate(SchemaSettings::draft2020_12().for_deserialize().into())
}

/// Whether some named type is one that `range`, `length` or `regex` applies to.
pub(crate) fn may_lack_bounds(schema: &Schema) -> bool {
    let takes_bounds = |definition: &Value| {
        definition["type"] != "object" && ["enum", "oneOf", "anyOf"].iter().all(|key| definition.get(key).is_none())
    };
    schema.as_value()["$defs"].as_object().into_iter().flat_map(|all| all.values()).any(takes_bounds)
}

/// Follows each reference that schemars would inline, while there is `room` for another.
fn can_inline(document: &Value, schema: &Value, inside: &mut Vec<String>, room: &mut usize) -> bool {
    if let Some(pointer) = target(schema).filter(|pointer| !inside.contains(pointer)) {
        let Some(left) = room.checked_sub(1) else { return false };
        *room = left;
        let definition = document.pointer(&pointer).unwrap_or(&Value::Null);
        inside.push(pointer);
        let fits = can_inline(document, definition, inside, room);
        inside.pop();
        if !fits {
            return false;
        }
    }
    let members = schema.as_object().into_iter().flatten().filter(|(key, _)| *key != "$defs");
    let mut inner = members.map(|(_, inner)| inner).chain(schema.as_array().into_iter().flatten());
    inner.all(|inner| can_inline(document, inner, inside, room))
}

pub(crate) fn with_bounds(mut schema: Schema, generate: Generate) -> Schema {
    let settings = SchemaSettings::draft2020_12().for_deserialize();
    let inlined = generate(settings.with(|settings| settings.inline_subschemas = true).into());
    let mut search = Search { document: schema.as_value(), entered: BTreeSet::new(), dropped: Vec::new() };
    search.compare("", inlined.as_value());
    for (pointer, keyword, bound) in search.dropped {
        if let Some(Value::Object(field)) = schema.pointer_mut(&pointer) {
            field.insert(keyword.to_owned(), bound);
        }
    }
    schema
}

struct Search<'a> {
    document: &'a Value,
    entered: BTreeSet<String>,
    /// Each bound, with the pointer to the `$ref` that it belongs beside.
    dropped: Vec<(String, &'static str, Value)>,
}

fn target(schema: &Value) -> Option<String> {
    percent_decode(schema["$ref"].as_str()?.strip_prefix('#')?)
}

impl Search<'_> {
    /// Walks the document from `pointer` in step with the same place in the inlined schema.
    fn compare(&mut self, pointer: &str, inlined: &Value) {
        let Some(schema) = self.document.pointer(pointer).filter(|_| inlined.get("$ref").is_none()) else { return };
        if let Some(target) = target(schema) {
            for keyword in BOUNDS {
                if let Some(bound) = inlined.get(keyword).filter(|bound| !self.states(schema, keyword, bound)) {
                    self.dropped.push((pointer.to_owned(), keyword, bound.clone()));
                }
            }
            if self.entered.insert(target.clone()) {
                self.compare(&target, inlined);
            }
        }
        for keyword in ["items", "additionalProperties", "unevaluatedProperties"] {
            self.compare(&format!("{pointer}/{keyword}"), &inlined[keyword]);
        }
        for keyword in ["properties", "patternProperties"] {
            for (name, inner) in inlined[keyword].as_object().into_iter().flatten() {
                self.compare(&format!("{pointer}/{keyword}/{}", name.replace('~', "~0").replace('/', "~1")), inner);
            }
        }
        for keyword in ["prefixItems", "allOf", "anyOf", "oneOf"] {
            for (index, inner) in inlined[keyword].as_array().into_iter().flatten().enumerate() {
                self.compare(&format!("{pointer}/{keyword}/{index}"), inner);
            }
        }
        // An `Option` is a union around a reference, but only a second type once inlined.
        if inlined["type"].is_array() {
            self.compare(&format!("{pointer}/anyOf/0"), inlined);
        }
    }

    /// Whether the schema has this bound, itself or through its references.
    fn states(&self, schema: &Value, keyword: &str, bound: &Value) -> bool {
        let chain = std::iter::successors(Some(schema), |schema| self.document.pointer(&target(schema)?));
        // A newtype that holds only itself refers on for ever.
        chain.take(64).any(|schema| schema[keyword] == *bound)
    }
}
