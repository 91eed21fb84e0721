//! A tool that calls another is held to the callee's declared bounds.

use std::sync::Mutex;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;
use tool_core::{Caller, Gate, Policy};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Free {
    _size: u8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Nested {
    #[schemars(range(max = 9))]
    _size: u8,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Shown {
    #[schemars(range(max = 9))]
    size: u8,
}

/// List things.
#[derive(Default, Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[serde(rename_all = "camelCase")]
struct List {
    #[schemars(range(max = 100))]
    page_size: u32,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(min = 2))]
    word: String,
    #[schemars(length(max = 1))]
    free: Vec<Free>,
    nested: Option<Nested>,
    #[serde(flatten)]
    shown: Shown,
}

/// Move.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[serde(tag = "how", content = "with", rename_all = "kebab-case")]
enum Go {
    OnFoot {
        #[schemars(range(max = 5))]
        speed: u8,
    },
    ByCar {
        speed: u8,
    },
    ByLift(Shown),
}

type App = Mutex<Option<Inner>>;

enum Inner {
    List(List),
    Go(Go),
}

/// Call what the state holds.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
async fn outer(#[state] inner: &App, #[cx] cx: Cx<'_>) -> String {
    let inner = inner.lock().unwrap().take().unwrap();
    let outcome = match inner {
        Inner::List(list) => cx.call(list).await,
        Inner::Go(go) => cx.call(go).await,
    };
    outcome.unwrap_or_else(|error| error.into_error().to_string())
}

tool_core_tests::body!(List -> String, |_, _| Ok("ran".to_owned()));
tool_core_tests::body!(Go -> String, |_, _| Ok("ran".to_owned()));

fn nested(inner: Inner) -> String {
    registry! { TOOLS for App: [outer, List, Go] }
    let gate = Gate::new(&TOOLS, Mutex::new(Some(inner)), Policy::new()).unwrap();
    crate::call(&gate.access(Caller::default()).unwrap(), "outer", "{}").text().to_owned()
}

#[test]
fn a_call_within_the_bounds_runs() {
    let full = List { page_size: 100, word: "ab".into(), free: vec![Free { _size: 200 }], ..List::default() };
    let goes = [Go::OnFoot { speed: 5 }, Go::ByCar { speed: 200 }, Go::ByLift(Shown { size: 9 })];
    for inner in [List::default(), full].map(Inner::List).into_iter().chain(goes.map(Inner::Go)) {
        assert_eq!(nested(inner), "ran");
    }
}

#[test]
fn a_call_outside_them_does_not() {
    let two = vec![Free { _size: 0 }, Free { _size: 0 }];
    let cases = [
        (Inner::List(List { page_size: 101, ..List::default() }), "`pageSize`: expected an integer"),
        (Inner::List(List { word: "a".into(), ..List::default() }), "`word`: expected a string"),
        (Inner::List(List { free: two, ..List::default() }), "got an array of 2 items"),
        (Inner::List(List { shown: Shown { size: 10 }, ..List::default() }), "`size`: expected"),
        (Inner::List(List { nested: Some(Nested { _size: 10 }), ..List::default() }), "`nested._size`: expected"),
        (Inner::Go(Go::OnFoot { speed: 6 }), "at most 5, got 6"),
        (Inner::Go(Go::ByLift(Shown { size: 10 })), "`with.size`: expected"),
    ];
    for (inner, expected) in cases {
        let text = nested(inner);
        assert!(text.starts_with("`outer` cannot call") && text.contains(expected), "{text}");
    }
}
