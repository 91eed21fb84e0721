//! Seeded properties over the whole corpus, with the `jsonschema` crate and serde as the judges.

use fastrand::Rng;
use serde_json::{Value, json};
use tool_core::{ChangeKind, Dialect};

use crate::corpus;
use crate::harness::{Case, Tools};
use crate::values::{Generator, as_declared, as_json_schema};

/// Values that are valid under `schema`.
fn valid_values(schema: &Value, count: usize, rng: &mut Rng) -> Vec<Value> {
    let validator = jsonschema::validator_for(schema).unwrap();
    let mut generator = Generator { root: schema, rng };
    let values = (0..count * 40).map(|_| generator.value(schema, 0));
    let values: Vec<_> = values.filter(|v| validator.is_valid(v)).take(count).collect();
    assert_eq!(values.len(), count, "too few values for {schema}");
    values
}

/// Natural JSON for a type, each with the Rust value that serde reads from it, serialised.
fn samples(case: &Case, count: usize, rng: &mut Rng) -> Vec<(Value, Value)> {
    let values = valid_values(&case.raw_schema, count, rng).into_iter();
    let read = values.filter_map(|natural| Some(((case.by_serde)(&natural)?, natural)));
    let samples: Vec<_> = read.map(|(intended, natural)| (natural, intended)).collect();
    assert!(samples.len() > count / 4, "too few samples of {}", case.name);
    samples
}

fn declared(tools: &Tools, name: &str, dialect: Dialect) -> Value {
    let none = json!({"type": "object", "properties": {}});
    let entry = tools.entry(name, dialect);
    as_json_schema(crate::harness::input_schema(&entry).unwrap_or(&none))
}

fn each_case(mut check: impl FnMut(&Tools, &Case, &mut Rng)) {
    let mut rng = Rng::with_seed(3);
    for tools in &corpus::all() {
        tools.cases.iter().for_each(|case| check(tools, case, &mut rng));
    }
}

#[test]
fn natural_json_decodes_as_serde_reads_it() {
    each_case(|tools, case, rng| {
        for (natural, intended) in samples(case, 30, rng) {
            for text in [natural.to_string(), format!("{natural:#}")] {
                assert_eq!(tools.call(case.name, &text), Ok(intended.clone()), "{}: {text}", case.name);
            }
        }
    });
}

#[test]
fn every_value_can_be_sent_in_every_dialect_and_arrives_intact() {
    each_case(|tools, case, rng| {
        let samples = samples(case, 16, rng);
        for &dialect in Dialect::ALL {
            let schema = declared(tools, case.name, dialect);
            let validator = jsonschema::validator_for(&schema).unwrap();
            for (_, intended) in &samples {
                let context = format!("{dialect}: {intended} under {schema}");
                let sent = as_declared(&schema, intended).expect(&context);
                assert!(validator.is_valid(&sent), "{sent} is invalid; {context}");
                let arrived = tools.call(case.name, &sent.to_string());
                assert_eq!(arrived.as_ref(), Ok(intended), "{sent}; {context}");

                let shown = tools.shown(case.name, &sent.to_string()).expect(&context);
                assert_eq!(tools.call(case.name, &shown), arrived, "{shown}; {context}");
                assert_eq!(tools.shown(case.name, &shown), Some(shown));
            }
        }
    });
}

/// The strings, numbers and booleans in a value.
fn leaves(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(map) => map.values().flat_map(leaves).collect(),
        Value::Number(number) => vec![json!(number.as_f64())],
        scalar => vec![scalar.clone()],
    }
}

#[test]
fn a_valid_value_is_refused_only_for_what_a_description_states() {
    let (mut accepted, mut refused) = (0, 0);
    each_case(|tools, case, rng| {
        for &dialect in Dialect::ALL {
            let schema = declared(tools, case.name, dialect);
            let changes = tools.declarations_of(&[case.name], dialect).changes();
            let described = changes.iter().any(|c| c.kind() == ChangeKind::Described);
            for sent in valid_values(&schema, 12, rng) {
                let context = format!("{dialect}: {sent} under {schema}");
                match tools.call(case.name, &sent.to_string()) {
                    // serde carries whole seconds over from a duration's nanoseconds.
                    Ok(_) if case.name == "standard" => {}
                    Ok(arrived) => {
                        let kept = leaves(&as_declared(&schema, &arrived).expect(&context));
                        assert!(leaves(&sent).iter().all(|leaf| kept.contains(leaf)), "{arrived}; {context}");
                        accepted += 1;
                    }
                    Err(refusal) => {
                        // schemars gives integer keys a pattern that admits `007`, which serde does not.
                        let is_about_keys = ["more than once", "`names.007`"].iter().any(|s| refusal.contains(s));
                        assert!(described || is_about_keys, "{refusal}; {context}");
                        refused += 1;
                    }
                }
            }
        }
    });
    assert!(refused * 5 < accepted, "{refused} refused, {accepted} accepted");
}

#[test]
fn outputs_match_their_output_schemas() {
    each_case(|tools, case, rng| {
        let schema = &tools.entry(case.name, Dialect::Mcp)["outputSchema"];
        let validator = jsonschema::validator_for(schema).unwrap();
        for (_, output) in samples(case, 12, rng) {
            assert!(validator.is_valid(&json!({"result": [output]})), "{output} under {schema}");
        }
        assert!(!validator.is_valid(&json!({"result": []})));
    });
}

fn damage(text: &str, rng: &mut Rng) -> String {
    const PIECES: [&str; 24] = [
        "", "\"", "\\", ",", ":", "{", "}", "[", "]", "0", "999", "-", ".0", "e2", " ", "\n", "null", "true",
        "\\u0061", "\\ud800", "\"x\":1,", "\"x\"", "é", "\u{1}",
    ];
    let mut characters: Vec<_> = text.chars().collect();
    let start = rng.usize(..=characters.len());
    let end = (start + rng.usize(..12)).min(characters.len());
    let (piece, removed): (Vec<_>, _) = match rng.u8(..4) {
        0 => (characters[start..end].to_vec(), 0),
        _ => (rng.choice(PIECES).unwrap().chars().collect(), rng.usize(..3).min(end - start)),
    };
    characters.splice(start..start + removed, piece);
    characters.into_iter().collect()
}

/// With an extra layer of encoding even natural JSON is rewritten, and must come out the same.
#[test]
fn damaged_arguments_get_one_answer_by_either_route() {
    let (mut accepted, mut refused) = (0, 0);
    each_case(|tools, case, rng| {
        let validator = jsonschema::validator_for(&case.raw_schema).unwrap();
        for (natural, _) in samples(case, 10, rng) {
            for _ in 0..40 {
                let text = damage(&natural.to_string(), rng);
                let direct = tools.call(case.name, &text);
                match serde_json::from_str::<Value>(&text) {
                    Err(_) => assert!(direct.is_err() || text.trim().is_empty(), "{text}"),
                    Ok(Value::Object(_)) if case.name != "text_tool" => {
                        let encoded = tools.call(case.name, &json!(text).to_string());
                        assert_eq!(direct, encoded, "{}: {text}", case.name);
                    }
                    Ok(_) => {}
                }
                match direct {
                    Ok(arrived) => {
                        assert!(validator.is_valid(&arrived), "{}: {text}", case.name);
                        accepted += 1;
                    }
                    Err(_) => refused += 1,
                }
            }
        }
    });
    assert!(accepted > 1_000 && refused > 1_000, "{accepted} accepted, {refused} refused");
}
