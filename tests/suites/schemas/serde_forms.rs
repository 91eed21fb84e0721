//! What a type's `Deserialize` accepts although schemars does not declare it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tool_core::{ChangeKind, Dialect};

use crate::harness::{input_schema, is_strict};
use crate::refusals::refuses;

#[derive(Deserialize)]
#[serde(untagged)]
enum Few<T> {
    One(T),
    Many(Vec<T>),
}

fn few<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    Ok(match Few::deserialize(input)? {
        Few::One(one) => vec![one],
        Few::Many(many) => many,
    })
}

fn words<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(few::<D, String>(input)?.iter().flat_map(|text| text.split(',')).map(str::to_owned).collect())
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    let value = Value::deserialize(input)?;
    let minutes = || value.as_str()?.strip_suffix('m')?.parse::<u64>().ok().map(|minutes| minutes * 60);
    value.as_u64().or_else(minutes).and_then(|n| n.try_into().ok()).ok_or_else(|| serde::de::Error::custom("no time"))
}

fn given<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Option<u8>>, D::Error> {
    Option::deserialize(input).map(Some)
}

fn an_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object"})
}

fn with_a_size(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "properties": {"size": {"type": "integer", "maximum": 9}}})
}

types! {
    struct Room {
        #[serde(alias = "n", alias = "zimmer")]
        #[schemars(range(max = 99))]
        number: u8,
    }

    enum Pace {
        #[serde(alias = "quick")]
        Fast,
        Slow,
        #[serde(alias = "hold")]
        Wait { #[serde(alias = "s")] seconds: u8 },
        #[schemars(skip)]
        Secret,
    }

    #[serde(tag = "kind")]
    enum Step {
        #[serde(alias = "walk")]
        Go { #[serde(alias = "m")] #[schemars(range(max = 9))] metres: u8 },
        Stop,
    }

    struct Edit {
        #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
        rank: Option<Option<u8>>,
    }

    struct Nothing {}
}

echo_tools! {
    Book => struct Book { #[serde(alias = "who")] guest: String, #[serde(default)] rooms: Vec<Room> }
    Flat => struct Flat { night: u8, #[serde(flatten)] room: Room }
    Drive => struct Drive { pace: Option<Pace>, step: Option<Step> }
    Extra => struct Extra {
        #[serde(alias = "n")]
        #[schemars(range(max = 9))]
        size: Option<u8>,
        #[serde(flatten)]
        others: BTreeMap<String, u8>,
    }
    Label => struct Label {
        #[serde(default, deserialize_with = "few")]
        #[schemars(length(max = 2), inner(length(max = 3)))]
        short: Vec<String>,
        #[serde(default, deserialize_with = "few")]
        rooms: Vec<Room>,
        #[serde(default, deserialize_with = "words")]
        words: Vec<String>,
        #[serde(default, deserialize_with = "words")]
        #[schemars(length(max = 2))]
        two: Vec<String>,
        #[serde(default)]
        plain: Vec<String>,
    }
    Pause => struct Pause {
        #[serde(default, deserialize_with = "seconds")]
        any: u32,
        #[serde(default, deserialize_with = "seconds")]
        #[schemars(range(max = 90))]
        brief: u32,
    }
    Update => struct Update { note: Option<String>, edits: Vec<Edit> }
    Search => struct Search {
        #[schemars(schema_with = "an_object")]
        filter: Value,
        #[serde(default)]
        #[schemars(schema_with = "with_a_size")]
        page: BTreeMap<String, Value>,
        nothing: Option<Nothing>,
    }
}

#[track_caller]
fn reads(tool: &str, sent: Value, at: &str, intended: Value) {
    let arrived = tools().call(tool, &sent.to_string()).unwrap();
    assert_eq!(arrived.pointer(at), Some(&intended));
    let shown = tools().shown(tool, &sent.to_string()).unwrap();
    assert_eq!(tools().call(tool, &shown), Ok(arrived), "{shown}");
}

#[test]
fn a_fields_alias_is_read_as_the_field() {
    reads("book", json!({"who": "Ann"}), "/guest", json!("Ann"));
    let rooms = json!({"guest": "", "rooms": [{"n": "7"}, {"zimmer": 8}, {"number": 9}]});
    reads("book", rooms, "/rooms", json!([{"number": 7}, {"number": 8}, {"number": 9}]));
    reads("flat", json!({"n": 7, "night": 1}), "/number", json!(7));
    reads("drive", json!({"step": {"m": 3, "kind": "Go"}}), "/step/metres", json!(3));
    reads("extra", json!({"n": 9, "x": 200}), "", json!({"size": 9, "x": 200}));
    assert_eq!(tools().shown("book", r#"{"who":"Ann"}"#).unwrap(), r#"{"guest":"Ann"}"#);
}

#[test]
fn a_variants_alias_is_read_as_the_variant() {
    reads("drive", json!({"pace": "quick"}), "/pace", json!("Fast"));
    reads("drive", json!({"pace": {"hold": {"s": 2}}}), "/pace", json!({"Wait": {"seconds": 2}}));
    reads("drive", json!({"step": {"kind": "walk", "metres": 1}}), "/step/kind", json!("Go"));
}

#[test]
fn an_alias_opens_no_way_around_the_schema() {
    refuses(
        tools(),
        r#"
        book | {"who":"a","guest":"b"} | `who`: another name for `guest`, which is given too
        book | {"guest":"","rooms":[{"n":1,"zimmer":2}]} | another name for `number`, which is given too
        book | {"whom":"a"} | `whom`: unknown field; the fields are `guest`, `rooms`
        book | {"guest":"","rooms":[{"n":100}]} | `rooms[0].n`: expected an integer that is at least 0 and at most 99, got 100
        flat | {"night":1,"n":100} | at most 99, got 100
        flat | {"night":1,"x":1} | `x`: unknown field; the fields are `night`, `number`
        drive | {"step":{"kind":"Go","m":10}} | at most 9, got 10
        drive | {"pace":"Secret"} | got "Secret"
        extra | {"n":10} | `n`: expected an integer that is at least 0 and at most 9, or null, got 10
        "#,
    );
}

#[test]
fn a_fields_own_deserializer_may_take_other_forms() {
    reads("label", json!({"short": "red"}), "/short", json!(["red"]));
    reads("label", json!({"short": "42"}), "/short", json!(["42"]));
    reads("label", json!({"rooms": {"number": 1}}), "/rooms", json!([{"number": 1}]));
    reads("label", json!({"words": "a,b"}), "/words", json!(["a", "b"]));
    reads("label", json!({"two": "a,b"}), "/two", json!(["a", "b"]));
    reads("pause", json!({"brief": 60}), "/brief", json!(60));
    reads("pause", json!({"any": "2m"}), "/any", json!(120));
    refuses(
        tools(),
        r#"
        label | {"short":"green"} | at most 3 characters long, got "green"
        label | {"short":["a","b","c"]} | got an array of 3 items
        label | {"rooms":{"number":100}} | at most 99, got 100
        label | {"plain":"a,b"} | `plain`: expected an array, got "a,b"
        pause | {"any":"soon"} | got "soon"
        pause | {"brief":"2m"} | at most 90, got "2m"
        "#,
    );
}

#[test]
fn every_dialect_can_say_leave_clear_and_set() {
    let edits = json!([{}, {"rank": null}, {"rank": 1}]);
    reads("update", json!({"edits": edits}), "/edits", edits.clone());
    for &dialect in Dialect::ALL {
        let schema = crate::values::as_json_schema(input_schema(&tools().entry("update", dialect)).unwrap());
        assert!(jsonschema::is_valid(&schema, &json!({"note": "", "edits": edits})), "{dialect}: {schema}");
    }
    let change = tools().declarations_of(&["update"], Dialect::OpenAiChatStrict).changes().remove(0);
    assert_eq!((change.path(), change.kind()), ("edits[].rank", ChangeKind::FellBack));
}

#[test]
fn a_schema_by_hand_is_open_unless_it_says_otherwise() {
    let sent = json!({"filter": {"a": [1]}, "page": {"size": 9, "from": "x"}, "nothing": {}});
    reads("search", sent.clone(), "", sent);
    let entry = tools().entry("search", Dialect::OpenAiChatStrict);
    assert!(!is_strict(&entry));
    assert_eq!(input_schema(&entry).unwrap()["properties"]["filter"]["additionalProperties"], true);
    refuses(
        tools(),
        r#"
        search | {"filter":7} | `filter`: expected an object, got 7
        search | {"filter":{},"page":{"size":10}} | at most 9, got 10
        search | {"filter":{},"nothing":{"a":1}} | `nothing.a`: unknown field; there are no fields here
        "#,
    );
}
