//! What is read although it is not the type's natural JSON.

use serde_json::{Value, json};

use crate::corpus::shapes;

#[track_caller]
fn reads(tool: &str, sent: Value, intended: Value) {
    assert_eq!(shapes::tools().call(tool, &sent.to_string()), Ok(intended));
}

#[test]
fn blank_and_null_are_no_arguments() {
    let tools = shapes::tools();
    for text in ["", " \n", "null", "{}", " { } ", r#""{}""#] {
        assert_eq!(tools.call("unit", text), Ok(Value::Null), "{text}");
        assert_eq!(tools.call("no_fields", text), Ok(json!({})), "{text}");
        let nothing = json!({"note": null, "globs": null, "at": null});
        assert_eq!(tools.call("optionals", text), Ok(nothing), "{text}");
        assert!(tools.call("plain", text).unwrap_err().contains("`query`: missing"));
    }
}

#[test]
fn null_stands_for_a_default_at_any_depth() {
    let paging = json!({"limit": 0, "cursor": null});
    reads(
        "deep_defaults",
        json!({"pages": [{"limit": null}], "first": null}),
        json!({"pages": [paging], "first": paging}),
    );
    reads(
        "external",
        json!({"actions": [{"Move": {"to": {"x": 1, "y": 2}, "speed": null}}]}),
        json!({"actions": [{"Move": {"to": {"x": 1.0, "y": 2.0}, "speed": 0}}]}),
    );
    reads(
        "untagged_objects",
        json!({"target": {"path": "a", "follow": null}}),
        json!({"target": {"path": "a", "follow": false}}),
    );
}

#[test]
fn null_stays_null_where_the_type_holds_it() {
    reads(
        "defaults",
        json!({"query": "", "limit": null, "format": null}),
        json!({"query": "", "limit": 10, "tags": [], "format": null}),
    );
}

#[test]
fn one_extra_layer_of_encoding_is_removed() {
    let plain = json!({"query": "a", "limit": 1, "exact": true});
    let once = json!(plain.to_string());
    reads("plain", once.clone(), plain);
    let twice = json!(once.to_string()).to_string();
    assert!(shapes::tools().call("plain", &twice).unwrap_err().contains("expected an object"));

    let wrapped = json!({"input": {"id": 1, "op": "Clear"}});
    reads("flattened_enum", json!(wrapped.to_string()), json!({"id": 1, "op": "Clear"}));
}

#[test]
fn values_in_strings_are_read_where_no_string_fits() {
    reads(
        "plain",
        json!({"query": "007", "limit": "6", "exact": "false"}),
        json!({"query": "007", "limit": 6, "exact": false}),
    );
    reads(
        "nested",
        json!({"from": r#"{"x":"1.5","y":2}"#, "via": "[]"}),
        json!({"from": {"x": 1.5, "y": 2.0}, "via": []}),
    );
    reads(
        "internal",
        json!({"figure": {"r": "2", "kind": "circle"}, "other": "null"}),
        json!({"figure": {"kind": "circle", "r": 2.0}, "other": null}),
    );
}

#[test]
fn a_string_stays_a_string_wherever_one_fits() {
    reads("untagged", json!({"value": "12", "ids": "[1]"}), json!({"value": "12", "ids": [1]}));
    let payload = json!({"payload": "{}", "more": ["1"]});
    reads("payload", payload.clone(), payload);
    reads("optionals", json!({"note": "null"}), json!({"note": "null", "globs": null, "at": null}));
}

#[test]
fn a_whole_number_is_an_integer_however_it_is_written() {
    let tools = shapes::tools();
    let limit = |number| {
        let text = format!(r#"{{"query":"","limit":{number},"exact":true}}"#);
        tools.call("plain", &text).map(|plain| plain["limit"].clone()).ok()
    };
    for (number, intended) in [("5.0", 5), ("1e2", 100), ("1200E-2", 12), ("-0", 0), ("0.0e99", 0)] {
        assert_eq!(limit(number), Some(json!(intended)), "{number}");
    }
    for number in ["5.5", "1e-1", "1e99", "1e99999999999999999999", "\"007\""] {
        assert_eq!(limit(number), None, "{number}");
    }
}

#[test]
fn a_scalar_is_read_as_the_only_value_that_it_can_stand_for() {
    let plain = |query, exact| json!({"query": query, "limit": 1, "exact": exact});
    for (sent, intended) in [(json!(-12), "-12"), (json!(true), "true")] {
        reads("plain", plain(sent, json!(true)), plain(json!(intended), json!(true)));
    }
    for (sent, intended) in [(json!("True"), true), (json!(0), false), (json!("1"), true)] {
        reads("plain", plain(json!(""), sent), plain(json!(""), json!(intended)));
    }
    crate::refusals::refuses(
        shapes::tools(),
        r#"
        plain | {"query":1.10,"limit":1,"exact":true} | expected a string, got 1.10
        plain | {"query":"","limit":1,"exact":2} | expected true or false, got 2
        bounded | {"limit":1,"name":123456,"digits":[1,2]} | at most 5 characters long, got "123456"
        "#,
    );
}

#[test]
fn an_empty_string_leaves_an_optional_field_out_where_it_does_not_fit() {
    reads("optionals", json!({"note": "", "globs": "", "at": ""}), json!({"note": "", "globs": null, "at": null}));
    reads("plain_enum", json!({"unit": "Celsius", "other": ""}), json!({"unit": "Celsius", "other": null}));
    assert_eq!(shapes::tools().call("defaults", r#"{"query":"","limit":""}"#).unwrap()["limit"], 10);
    assert!(shapes::tools().call("switch", r#"{"x":""}"#).is_err());
}

#[test]
fn integers_keep_every_digit() {
    let text = format!(r#"{{"signed":{},"unsigned":{}}}"#, i128::MIN, u128::MAX);
    assert_eq!(shapes::tools().call_for_text("wide", &text), Ok(format!("[{text}]")));
}

#[test]
fn a_root_enum_is_read_with_or_without_its_wrapper() {
    let open = json!({"action": "Open", "input": "a"});
    reads("internal_tool", open.clone(), open.clone());
    reads("internal_tool", json!({"input_2": open}), open.clone());
    reads("internal_tool", json!({"input_2": open.to_string()}), open);
    reads("text_tool", json!("a"), json!("a"));
    reads("text_tool", json!({"input": "a"}), json!("a"));
}

#[test]
fn natural_json_wins_over_a_reshaped_form() {
    let named = json!({"row": {"item_0": 1, "item_1": "a"}});
    reads("contested_tuple", named.clone(), named);
    reads("contested_map", json!({"env": []}), json!({"env": []}));
}

#[test]
fn an_approver_is_shown_natural_json() {
    let tools = shapes::tools();
    let sent = r#"{ "input": {"key": "\u0061", "op": "Get", "id": "7"} }"#;
    assert_eq!(tools.shown("flattened_enum", sent).unwrap(), r#"{"id":7,"op":"Get","key":"a"}"#);
    assert_eq!(tools.shown("tags", r#"{"tags":[{"key":"a","value":[]}]}"#).unwrap(), r#"{"tags":{"a":[]}}"#);
    assert_eq!(tools.shown("unit", "").unwrap(), "{}");
}

mod unusual {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer};
    use serde_json::json;
    use serde_json::value::RawValue;

    fn or_zero<'de, D: Deserializer<'de>>(input: D) -> Result<u8, D::Error> {
        Ok(u8::deserialize(input).unwrap_or(0))
    }

    types! {
        #[serde(untagged)]
        enum Either { Left { a: u8, b: String }, Right { a: String, b: u8 } }

        #[serde(untagged)]
        enum TextOrMap { Text(String), Map(BTreeMap<String, u8>) }
    }

    echo_tools! {
        Raw => struct Raw { #[schemars(with = "serde_json::Value")] raw: Box<RawValue> }
        Forgiving => struct Forgiving {
            #[serde(deserialize_with = "or_zero")]
            #[schemars(range(max = 5))]
            level: u8,
        }
        Torn => struct Torn { either: Either }
        Open => #[serde(from = "TextOrMap")] struct Open { value: TextOrMap }
    }

    impl From<TextOrMap> for Open {
        fn from(value: TextOrMap) -> Self {
            Self { value }
        }
    }

    #[test]
    fn a_raw_value_is_passed_through() {
        assert_eq!(tools().call("raw", r#"{"raw": [1, "a"]}"#), Ok(json!({"raw": [1, "a"]})));
    }

    #[test]
    fn a_deserializer_that_swallows_errors_cannot_hide_a_refusal() {
        assert!(tools().call("forgiving", r#"{"level":6}"#).unwrap_err().contains("at most 5"));
    }

    #[test]
    fn strings_with_two_meanings_are_refused() {
        let refusal = tools().call("torn", r#"{"either":{"a":"1","b":"2"}}"#).unwrap_err();
        assert!(refusal.contains("more than one way"), "{refusal}");
    }

    #[test]
    fn a_map_may_have_the_wrappers_name_as_a_key() {
        for text in [r#"{"input":{"input":1}}"#, r#"{"input":{"input":"1"}}"#, r#"{"input":1}"#] {
            assert_eq!(tools().call("open", text), Ok(json!({"value": {"input": 1}})), "{text}");
            let shown = tools().shown("open", text).unwrap();
            assert_eq!(tools().call("open", &shown), Ok(json!({"value": {"input": 1}})), "{shown}");
        }
    }
}
