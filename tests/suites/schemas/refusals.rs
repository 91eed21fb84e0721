//! What is refused, and the words that the model gets.

use serde_json::json;

use crate::corpus::{formats, shapes};
use crate::harness::Tools;

/// Each line is a tool, its arguments and the end of the refusal, divided by ` | `.
#[track_caller]
pub fn refuses(tools: Tools, table: &str) {
    let mut wrong = Vec::new();
    for line in table.trim().lines() {
        let [tool, text, expected] = line.trim().split(" | ").collect::<Vec<_>>()[..] else {
            panic!("not three columns: {line}");
        };
        let answer = tools.call(tool, text);
        if !answer.as_ref().is_err_and(|refusal| refusal.ends_with(expected)) {
            wrong.push(format!("{tool} {text}: {answer:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn broken_json_is_never_repaired() {
    refuses(
        shapes::tools(),
        r#"
        letter | {"letter":"a" | the text ends too early; send one complete JSON object
        letter | {"letter":"a",} | unexpected "}" at byte 14; send one complete JSON object
        letter | {'letter':'a'} | at byte 1; send one complete JSON object
        letter | {"letter":"a"}{} | unexpected "{}" at byte 14; send one complete JSON object
        letter | {"letter":"\ud800"} | send one complete JSON object
        letter | "{\"letter\":" | expected an object, got "{\"letter\":"
        "#,
    );
}

#[test]
fn fields_must_be_known_present_and_given_once() {
    refuses(
        shapes::tools(),
        r#"
        plain | {"qeury":"a"} | `qeury`: unknown field; the fields are `query`, `limit`, `exact`; did you mean `query`?
        plain | {"limit":1} | `query`: missing; expected a string; also missing: `exact`
        plain | {"query":null,"limit":1,"exact":true} | `query`: expected a string, got null
        unit | {"a":1} | `a`: unknown field; this tool takes no arguments
        skipped | {"shown":1,"_hidden":2} | `_hidden`: unknown field; the fields are `shown`
        flattened_option | {"id":1,"page":1} | `page`: unknown field; the fields are `id`
        flattened | {"query":"","page":1} | `page`: unknown field; the fields are `query`, `cursor`, `limit`
        internal | {"figure":{"kind":"nothing","r":1}} | `figure.r`: unknown field; the fields are `kind`
        letter | {"letter":"a","letter":"b"} | `letter`: given more than once
        letter | {"letter":"a","l\u0065tter":"b"} | `letter`: given more than once
        defaults | {"query":"","limit":null,"limit":1} | `limit`: given more than once
        tags | {"tags":{"a":[],"a":[]}} | `tags.a`: given more than once
        tags | {"tags":[{"key":"a","value":[]},{"key":"a","value":[]}]} | `tags.a`: given more than once
        payload | {"payload":[{"a":1,"a":2}],"more":[]} | `payload[0].a`: given more than once
        payload | {"payload":{"$serde_json::private::RawValue":"1"},"more":[]} | this key is reserved
        "#,
    );
}

#[test]
fn an_array_is_not_an_object() {
    refuses(
        shapes::tools(),
        r#"
        letter | ["a"] | expected an object with `letter`, got an array of 1 item
        no_fields | [] | expected an object, got an array of 0 items
        map_tool | [] | expected an object, got an array of 0 items
        unit | [] | expected an object, got an array of 0 items
        nested | {"from":[1,2],"via":[]} | `from`: expected an object with `x`, `y`, got an array of 2 items
        internal_tool | ["Close"] | got an array of 1 item
        "#,
    );
}

#[test]
fn ranges_lengths_and_patterns_hold() {
    let edges = json!({"limit": 100, "name": "ééééé", "digits": [0, 9, 9]});
    assert_eq!(shapes::tools().call("bounded", &edges.to_string()), Ok(edges));
    refuses(
        shapes::tools(),
        r#"
        bounded | {"limit":101,"name":"ab","digits":[1,2]} | `limit`: expected an integer that is at least 1 and at most 100, got 101
        bounded | {"limit":0,"name":"ab","digits":[1,2]} | at most 100, got 0
        bounded | {"limit":"9999","name":"ab","digits":[1,2]} | at most 100, got 9999
        bounded | {"limit":1,"name":"😀","digits":[1,2]} | at most 5 characters long, got "😀"
        bounded | {"limit":1,"name":"abcdef","digits":[1,2]} | at most 5 characters long, got "abcdef"
        bounded | {"limit":1,"name":"ab","digits":[1]} | at most 3 items long, got an array of 1 item
        bounded | {"limit":1,"name":"ab","digits":[1,2,3,4]} | got an array of 4 items
        bounded | {"limit":1,"name":"ab","digits":[1,10]} | `digits[1]`: expected an integer that is at least 0 and at most 9, got 10
        floats | {"single":1,"double":2.01} | `double`: expected a number that is at least 0.5 and at most 2, got 2.01
        floats | {"single":1e39,"double":1} | `single`: 1e39 is too far from 0 for this field
        newtypes | {"from":1,"to":51} | `to`: expected an integer that is at least 1 and at most 50, or null, got 51
        non_zero | {"count":1,"step":0} | and other than 0, got 0
        flattened | {"query":"","limit":101} | at most 100, got 101
        internal | {"figure":{"kind":"circle","r":-1}} | `figure.r`: expected a number that is at least 0, got -1
        patterned | {"slug":"a b"} | `slug`: expected a string that is a match for `^[a-z]+$`, got "a b"
        number_keys | {"names":{"one":""}} | `names.one`: expected a key that is a match for `^\d+$`
        sets | {"ids":[1,2,1.0],"scales":[]} | `ids[2]`: repeats an earlier item; each may appear once
        sets | {"ids":[1, 1],"scales":[]} | `ids[1]`: repeats an earlier item; each may appear once
        tuples | {"range":[1],"nested":[]} | `range`: expected an array of 2 items, got an array of 1 item
        "#,
    );
}

#[test]
fn a_union_is_explained_by_its_likeliest_branch() {
    refuses(
        shapes::tools(),
        r#"
        documented | {"mode":"fast"} | `mode`: expected one of "Auto", "Fast", "Slow", got "fast"; did you mean `Fast`?
        internal | {"figure":{"kind":"oval"}} | `figure.kind`: expected one of "circle", "square", "dot", "nothing", got "oval"
        internal | {"figure":{"side":1}} | `figure.kind`: missing; expected "square"
        external | {"actions":["Stop",{"Wait":true}]} | `actions[1].Wait`: expected an integer that is at least 0 and at most 65535, got true
        untagged_objects | {"target":{"path":1}} | `target.path`: expected a string, got 1
        untagged_objects | {"target":1} | `target`: expected an object with `id`, or an object with `path`, got 1
        flattened_enum | {"input":{"id":1,"op":"Get"}} | `input.key`: missing; expected a string
        flattened_enum | {"input":{"op":"Clear"},"id":1} | `id`: unknown field; everything belongs inside `input`
        adjacent_tool | {} | `input`: missing; expected an object with `action`: "Seek", `with`, or an object with `action`: "Rewind"
        "#,
    );
}

#[test]
fn formats_are_checked_by_the_schema_and_then_by_the_type() {
    refuses(
        formats::tools(),
        r#"
        id | {"id":"67e55044"} | `id`: expected a string that is a UUID, got "67e55044"
        contact | {"email":"abc"} | `email`: expected a string that is an email address, got "abc"
        contact | {"email":"a@example.org","site":"example.org"} | an absolute URI, or null, got "example.org"
        calendar | {"days":{"a b":["2030-02-29"]}} | `days["a b"][0]`: expected a string that is a date such as 2030-01-31, got "2030-02-29"
        dates | {"day":"2030-01-01","at":"2030-01-01T10:00:00","weekday":"Mon"} | got "2030-01-01T10:00:00"
        link | {"page":"http://"} | `page`: empty host: "http://"
        local_times | {"at":"2030-01-01T10:00:00","times":["10:00:00","noon"]} | `times[1]`: input contains invalid characters
        local_times | {"times":[],"at":"noon"} | `at`: input contains invalid characters
        "#,
    );
}

#[test]
fn a_refusal_is_short_and_has_no_control_characters() {
    let long = "\u{1b}[2Jé".repeat(10_000);
    let mut tree = json!({"name": "", "children": [], long.as_str(): 1});
    for _ in 0..25 {
        tree = json!({"name": "", "children": [tree]});
    }
    let refusals = [
        shapes::tools().call("family", &tree.to_string()),
        shapes::tools().call("patterned", &json!({"slug": long}).to_string()),
        shapes::tools().call("plain", &long),
        formats::tools().call("link", &json!({"page": format!("http://[{long}")}).to_string()),
    ];
    for refusal in refusals.map(Result::unwrap_err) {
        assert!(refusal.chars().count() < 1_000, "{refusal}");
        assert!(!refusal.contains(char::is_control), "{refusal:?}");
    }
}

mod by_hand {
    use std::collections::BTreeMap;

    use tool_core::{ChangeKind, Dialect};

    types! {
        struct Level(#[schemars(range(min = 1))] u8);
        struct Name(String);
        struct Alias(Name);
        struct Inside { #[schemars(length(max = 2))] alias: Alias, next: Option<Box<Inside>> }
    }

    echo_tools! {
        Wrapped => struct Wrapped {
            #[serde(default)]
            #[schemars(inner(range(min = 0, max = 5)))]
            levels: Vec<Level>,
            #[schemars(regex(pattern = "^a"))]
            name: Option<Name>,
            free: Option<Name>,
            inside: Option<Inside>,
        }
        Extended => struct Extended {
            #[serde(default)]
            #[schemars(extend("exclusiveMinimum" = 0, "multipleOf" = 0.1))]
            step: f64,
            #[serde(default)]
            #[schemars(extend("exclusiveMaximum" = 10, "multipleOf" = 5))]
            count: u8,
            #[serde(default)]
            #[schemars(extend("maxProperties" = 1))]
            map: BTreeMap<String, u8>,
            #[serde(default)]
            #[schemars(extend("enum" = [1, 2]))]
            level: u8,
            #[serde(default)]
            #[schemars(extend("contains" = {"const": 1}))]
            list: Vec<u8>,
        }
    }

    #[test]
    fn bounds_on_a_newtype_field_hold_with_the_types_own() {
        let valid = r#"{"levels":[1,5],"name":"abc","free":"xyz","inside":{"alias":"ab"}}"#;
        assert!(tools().call("wrapped", valid).is_ok());
        super::refuses(
            tools(),
            r#"
            wrapped | {"levels":[6]} | at least 1 and at most 5, got 6
            wrapped | {"levels":[0]} | at least 1 and at most 5, got 0
            wrapped | {"name":"xyz"} | a match for `^a`, or null, got "xyz"
            wrapped | {"inside":{"alias":"","next":{"alias":"abc"}}} | at most 2 characters long, got "abc"
            "#,
        );
    }

    #[test]
    fn added_keywords_are_checked() {
        let valid = r#"{"step":0.3,"count":5,"map":{"a":1},"level":2}"#;
        assert!(tools().call("extended", valid).is_ok());
        super::refuses(
            tools(),
            r#"
            extended | {"step":0} | above 0 and a multiple of 0.1, got 0
            extended | {"step":0.25} | got 0.25
            extended | {"count":10} | at most 9 and a multiple of 5, got 10
            extended | {"count":4} | got 4
            extended | {"map":{"a":1,"b":2}} | at most 1 entry long, got an object with `a`, `b`
            extended | {"level":3} | one of 1, 2, got 3
            "#,
        );
    }

    #[test]
    fn what_cannot_be_checked_is_reported_in_every_dialect() {
        for &dialect in Dialect::ALL {
            let changes = tools().declarations(dialect).changes();
            let unsupported = changes.iter().filter(|c| c.kind() == ChangeKind::Unsupported);
            let mut paths: Vec<_> = unsupported.map(|change| change.path()).collect();
            paths.sort_unstable();
            assert_eq!(paths, ["list"], "{dialect}");
        }
    }
}
