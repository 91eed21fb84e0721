//! Holds the JSON Schema for editors to what the loader does.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tool_core::{Adapter, Enforcement, Policy, PolicyError, PolicyFile, TrustZone};

use crate::VERSION_1;

/// The tables with fixed keys: where each is in the fixture, and in the schema.
const TABLES: &[(&str, &str)] = &[
    ("", ""),
    ("/providers/vendor", "/properties/providers/additionalProperties"),
    ("/configurations/cloud", "/properties/configurations/additionalProperties"),
    ("/skills/triage", "/properties/skills/additionalProperties"),
    ("/approvals", "/properties/approvals"),
    ("/upstreams/files", "/properties/upstreams/additionalProperties"),
    ("/upstreams/tickets", "/properties/upstreams/additionalProperties"),
    ("/egress", "/properties/egress"),
    ("/tables", "/properties/tables"),
];

const UPSTREAMS: &str =
    "[upstreams.files]\ncommand = ['serve']\n[upstreams.tickets]\nurl = 'http://localhost'\napi_key_env = 'KEY'";

fn schema() -> Value {
    serde_json::from_str(PolicyFile::SCHEMA).unwrap()
}

fn load(file: &Value) -> Result<Policy, PolicyError> {
    crate::load(&toml::to_string(file).unwrap())
}

/// The fixture with one key set or removed.
fn edited(table: &str, key: &str, value: Option<Value>) -> Value {
    let mut file: Value = toml::from_str(&format!("{VERSION_1}[approvals]\n{UPSTREAMS}")).unwrap();
    let table = file.pointer_mut(table).unwrap().as_object_mut().unwrap();
    match value {
        Some(value) => table.insert(key.to_owned(), value),
        None => table.remove(key),
    };
    file
}

fn keys(schema: &Value, table: &str) -> BTreeSet<String> {
    schema.pointer(table).unwrap()["properties"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn both_know_the_same_keys() {
    let schema = schema();
    let validator = jsonschema::validator_for(&schema).unwrap();
    for (table, in_schema) in TABLES {
        let file = edited(table, "zzzz", Some(json!(1)));
        assert!(!validator.is_valid(&file), "{table}");
        let error = load(&file).unwrap_err().to_string();
        let listed = error.split_once("expected one of ").unwrap().1.split(", ");
        assert_eq!(
            listed.map(|key| key.trim_matches('`').to_owned()).collect::<BTreeSet<_>>(),
            keys(&schema, in_schema)
        );
    }
}

#[test]
fn both_take_the_same_values_for_each_key() {
    let schema = schema();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let mut values = vec![json!(true), json!(0), json!(1), json!(2), json!(u32::MAX), json!(1_u64 << 32), json!(0.5)];
    values.extend([json!([]), json!([1]), json!({}), json!({"content": 1}), json!({"tools": []})]);
    values.extend([json!(["eu-only_2"]), json!(["a b"]), json!([""]), json!(["2a"]), json!(["a".repeat(65)])]);
    values.extend([json!(""), json!("a b"), json!("laptop"), json!("http://localhost"), json!("ftp://localhost")]);
    let names = TrustZone::ALL.iter().map(|zone| zone.as_str());
    let names = names.chain(Adapter::ALL.iter().map(|adapter| adapter.as_str()));
    for name in names.chain(Enforcement::ALL.iter().map(|mode| mode.as_str())) {
        values.extend([
            json!(name),
            json!(format!(" {}_", name.to_uppercase().replace('-', " "))),
            json!(format!("{name}s")),
        ]);
    }
    // A schema cannot know which names an application or the rest of the file defines.
    let only_names = |error: &PolicyError| {
        let nouns = ["tool", "group", "provider", "configuration", "skill"].map(|noun| format!("unknown {noun} "));
        error.problems().iter().all(|problem| nouns.iter().any(|noun| problem.message().starts_with(noun)))
    };
    for (table, in_schema) in TABLES {
        for key in keys(&schema, in_schema) {
            for value in values.iter().cloned().map(Some).chain([None]) {
                let file = edited(table, &key, value.clone());
                if (table.starts_with("/egress") || table.starts_with("/tables"))
                    && file.pointer(table).unwrap()[&key][0].is_string()
                {
                    // The schema leaves the form of addresses and table names to the loader.
                    continue;
                }
                let loads = load(&file).err().is_none_or(|error| only_names(&error));
                assert_eq!(validator.is_valid(&file), loads, "{table}/{key} = {value:?}");
            }
        }
    }
}

#[test]
fn both_take_the_same_tables_as_endpoints() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for (entry, is_valid) in [
        (json!({"url": "a.example"}), true),
        (json!({"url": "a.example", "trust_zone": "Private Hosted", "accepts": ["personal"]}), true),
        (json!({"trust_zone": "local"}), false),
        (json!({"url": "a.example", "trust_zone": "lokal"}), false),
        (json!({"url": "a.example", "accepts": ["a b"]}), false),
        (json!({"url": "a.example", "zone": "local"}), false),
    ] {
        for (key, value) in [("own_sites", json!([entry])), ("endpoints", json!({"rag": [entry]}))] {
            let file = edited("/egress", key, Some(value));
            assert_eq!((validator.is_valid(&file), load(&file).is_ok()), (is_valid, is_valid), "{key}: {entry}");
        }
    }
}

#[test]
fn editors_are_offered_every_zone_adapter_and_mode() {
    let schema = schema();
    let provider = &schema["properties"]["providers"]["additionalProperties"]["properties"];
    assert_eq!(provider["trust_zone"]["anyOf"][0]["enum"], json!(TrustZone::ALL));
    assert_eq!(provider["adapter"]["anyOf"][0]["enum"], json!(Adapter::ALL));
    assert_eq!(schema["properties"]["enforcement"]["anyOf"][0]["enum"], json!(Enforcement::ALL));
}
