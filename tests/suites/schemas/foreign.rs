//! A tool that holds raw JSON under another program's schema, in the forms that zod and pydantic write.

use std::borrow::Cow;
use std::cell::RefCell;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::{ChangeKind, Dialect};

use crate::harness::{Approval, Case, Tools, input_schema, is_strict};

thread_local!(static SCHEMA: RefCell<Value> = RefCell::default());

/// Returns its arguments.
#[derive(Tool, Deserialize)]
#[tool(group = groups::Rag, effect = ReadOnly)]
#[data_class(PublicContent)]
#[serde(from = "Value")]
struct Foreign {
    arguments: Value,
}

impl From<Value> for Foreign {
    fn from(arguments: Value) -> Self {
        Self { arguments }
    }
}

impl JsonSchema for Foreign {
    fn schema_name() -> Cow<'static, str> {
        "Foreign".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        SCHEMA.with_borrow(|schema| schema.clone().try_into().unwrap())
    }
}

impl Run for Foreign {
    type State = Approval;
    type Output = (Value,);

    async fn call(self, _: Cx<'_, Self>) -> Result<(Value,), ToolError> {
        Ok((self.arguments,))
    }
}

/// The tool `foreign`, which has this schema until the thread asks for another.
pub fn with_schema(schema: Value) -> Tools {
    registry! { TOOLS for Approval: [Foreign] }
    SCHEMA.set(schema.clone());
    Tools::new(&TOOLS, vec![Case { name: "foreign", raw_schema: schema, by_serde: |value| Some(value.clone()) }])
}

/// Each schema, with arguments of which some are valid.
pub fn samples() -> Vec<(Value, Value)> {
    let zod = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {
            "id": {"anyOf": [{"type": "string", "minLength": 2}, {"type": "boolean"}]},
            "parent": {"$ref": "#/properties/id/anyOf/0"},
            "span": {"type": "array", "items": [{"type": "number"}, {"const": "px"}], "minItems": 2, "maxItems": 2},
            "env": {"type": "object", "propertyNames": {"type": "string", "pattern": "^[A-Z]+$"}, "additionalProperties": {"type": "string"}},
            "note": {"anyOf": [{"not": {}}, {"type": "string", "maxLength": 5000}]},
            "tree": {"$ref": "#/definitions/Tree"},
        },
        "required": ["id"],
        "additionalProperties": false,
        "definitions": {"Tree": {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/definitions/Tree"}}}}},
    });
    let zod_calls = json!([
        {"id": true, "parent": "ab", "span": [1, "px"], "env": {"A": "b"}, "note": "", "tree": {"kids": [{"x": 1}]}},
        {"id": "a"}, {"id": true, "parent": "a"}, {"id": true, "span": [1, "em"]}, {"id": true, "env": {"a": "b"}},
        {"id": true, "note": []}, {"id": true, "tree": {"kids": [1]}}, {"id": true, "other": 1},
    ]);
    let pydantic = json!({
        "type": "object",
        "title": "Log",
        "properties": {
            "path": {"type": "string", "title": "Path"},
            "since": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}], "default": null},
            "count": {"type": "integer", "exclusiveMinimum": 0, "default": 10},
            "order": {"allOf": [{"$ref": "#/$defs/Order"}], "default": "new"},
        },
        "required": ["path"],
        "$defs": {"Order": {"enum": ["new", "old"], "type": "string"}},
    });
    let pydantic_calls = json!([
        {"path": "a", "since": null, "count": 1, "order": "old", "other": [1]},
        {"path": "a", "count": 0}, {"path": "a", "order": "any"}, {"count": 1},
    ]);
    let either = json!({
        "type": "object",
        "properties": {"id": {"type": "integer"}, "name": {"type": "string"}},
        "anyOf": [{"required": ["id"]}, {"required": ["name"]}],
    });
    vec![
        (zod, zod_calls),
        (pydantic, pydantic_calls),
        (either, json!([{"id": 1}, {"name": "a", "x": 1}, {"x": 1}])),
        (json!({"type": "object", "properties": {}}), json!([{}, {"a": 1}, [1]])),
    ]
}

#[test]
fn arguments_are_judged_as_a_validator_judges_them() {
    for (schema, calls) in samples() {
        let tools = with_schema(schema.clone());
        for call in calls.as_array().unwrap() {
            let expected = jsonschema::is_valid(&schema, call).then_some(call);
            assert_eq!(tools.call("foreign", &call.to_string()).ok().as_ref(), expected, "{call} under {schema}");
        }
    }
}

#[test]
fn each_is_declared_within_the_rules_of_every_dialect() {
    for (schema, _) in samples() {
        let tools = with_schema(schema);
        for &dialect in Dialect::ALL {
            let entry = tools.entry("foreign", dialect);
            let faults = input_schema(&entry).map(|schema| crate::rules::faults_in(dialect, &entry, schema));
            assert_eq!(faults.unwrap_or_default(), [""; 0], "{dialect}: {entry}");
            let changes = tools.declarations(dialect).changes();
            assert!(changes.iter().all(|change| change.kind() != ChangeKind::Unsupported), "{changes:?}");
        }
    }
}

#[test]
fn a_schema_that_is_open_only_by_silence_can_still_be_strict() {
    assert!(is_strict(&with_schema(samples().remove(1).0).entry("foreign", Dialect::OpenAiChatStrict)));
}

#[test]
fn a_schema_too_large_to_write_out_is_left_out() {
    let doubling = (0..40).map(|level| {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        (level.to_string(), json!({"type": "object", "properties": {"a": next, "b": next}}))
    });
    let tools = with_schema(json!({"$ref": "#/$defs/0", "$defs": Value::from_iter(doubling)}));
    let declarations = tools.declarations(Dialect::OpenAiChat);
    assert!(declarations.is_empty() && declarations.changes()[0].reason().contains("more than 100000 parts"));
}
