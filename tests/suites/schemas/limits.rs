//! Size, depth and work, at each limit and just past it.

use serde_json::{Value, json};

types! {
    #[serde(untagged)]
    enum Twin {
        Left { inner: Box<Twin>, left: u8 },
        Right { inner: Box<Twin>, right: u8 },
        End(u8),
    }

    #[serde(tag = "side")]
    enum Tagged {
        Left { inner: Box<Tagged> },
        Right { inner: Box<Tagged> },
        End { value: u8 },
    }
}

echo_tools! {
    Text => struct Text { text: String }
    Free => struct Free { value: Value }
    Lists => struct Lists { lists: Vec<Value> }
    Twins => struct Twins { twin: Twin }
    Tags => struct Tags { tag: Tagged }
}

#[test]
fn arguments_may_be_one_mebibyte() {
    let of_length = |bytes: usize| format!(r#"{{"text":"{}"}}"#, "a".repeat(bytes - 11));
    assert!(tools().call("text", &of_length(1 << 20)).is_ok());
    let refusal = tools().call("text", &of_length((1 << 20) + 1)).unwrap_err();
    assert!(refusal.ends_with("1048577 bytes long, and the limit is 1048576"), "{refusal}");
}

fn arrays(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

#[test]
fn arguments_may_nest_64_levels_however_they_are_encoded() {
    type Form = fn(String) -> String;
    let forms: [(&str, Form); 3] = [
        ("free", |inner| format!(r#"{{"value":{inner}}}"#)),
        ("free", |inner| json!(format!(r#"{{"value":{inner}}}"#)).to_string()),
        ("lists", |inner| json!({"lists": inner}).to_string()),
    ];
    for (tool, form) in forms {
        assert!(tools().call(tool, &form(arrays(63))).is_ok());
        for levels in [64, 400_000] {
            let refusal = tools().call(tool, &form(arrays(levels))).unwrap_err();
            assert!(refusal.ends_with("nested more than 64 levels deep"), "{refusal}");
        }
    }
}

#[test]
fn the_depth_limit_goes_no_higher_than_127() {
    let tools = tools().with_limits(|limits| limits.argument_depth = usize::MAX);
    let call = |levels| tools.call_for_text("free", &format!(r#"{{"value":{}}}"#, arrays(levels)));
    assert!(call(126).is_ok());
    assert!(call(127).unwrap_err().ends_with("nested more than 127 levels deep"));

    // Unions that are rewritten use the most stack.
    let tag = nest(125, json!({"side": "End", "value": "1"}), |inner| json!({"inner": inner, "side": "Left"}));
    assert!(tools.call_for_text("tags", &json!({"tag": tag}).to_string()).is_ok());
}

fn nest(levels: usize, end: Value, around: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(end, |inner, _| around(inner))
}

// At 60 levels, anything exponential would not finish.
#[test]
fn nested_unions_are_tried_once_each() {
    let tag = |value| {
        let end = json!({"side": "End", "value": value});
        json!({"tag": nest(60, end, |inner| json!({"inner": inner, "side": "Right"}))})
    };
    assert_eq!(tools().call("tags", &tag(json!("1")).to_string()), Ok(tag(json!(1))));
    let refusal = tools().call("tags", &tag(json!(true)).to_string()).unwrap_err();
    assert!(refusal.contains("inner.value`: expected an integer"), "{refusal}");

    let twin = nest(60, json!(true), |inner| json!({"inner": inner, "right": 1}));
    assert!(tools().call("twins", &json!({"twin": twin}).to_string()).is_err());
}

#[test]
fn a_value_that_serde_would_take_exponential_time_over_is_refused() {
    let twins = |levels| json!({"twin": nest(levels, json!(0), |inner| json!({"inner": inner, "right": 1}))});
    assert_eq!(tools().call("twins", &twins(13).to_string()), Ok(twins(13)));
    for levels in [14, 60] {
        let refusal = tools().call("twins", &twins(levels).to_string()).unwrap_err();
        assert!(refusal.ends_with("send a flatter value"), "{refusal}");
    }
}
