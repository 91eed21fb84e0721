//! Any text as arguments, from a model or from an approver's edit. What is accepted is within the declared
//! bounds, and is what an approver is shown. The parser and the decoder agree with serde_json.
#![no_main]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{
    Access, Actor, CallStatus, Caller, ConversationClass, Gate, PendingCall, Policy, ToolCall, ToolResult, Turn,
};
use tool_core_fuzz::{alike, assert_one_line};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Shape {
    Circle {
        #[schemars(range(max = 9))]
        radius: u8,
    },
    Dot,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "t", content = "c", rename_all = "snake_case")]
enum Step {
    By(i16),
    Stay,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Fast,
    Slow { by: f32 },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Either {
    Text(String),
    List(Vec<u8>),
    Nested(Vec<Either>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    #[serde(default)]
    children: Vec<Tree>,
}

/// Take a bit of everything.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, needs_approval = Self::needs_approval)]
#[data_class(PublicContent)]
struct Take {
    #[schemars(range(min = 1, max = 100))]
    count: u32,
    #[schemars(length(max = 3), regex(pattern = "^[a-z]+$"))]
    code: Option<String>,
    #[serde(default)]
    tags: BTreeMap<String, Vec<u8>>,
    #[serde(default)]
    set: BTreeSet<i64>,
    pair: Option<(u8, String)>,
    shape: Option<Shape>,
    step: Option<Step>,
    mode: Option<Mode>,
    either: Option<Either>,
    tree: Option<Tree>,
    #[serde(default)]
    any: Value,
    extra: Option<u128>,
}

impl Run for Take {
    type State = bool;
    type Output = Self;

    async fn call(self, _: Cx<'_, Self>) -> Result<Self, ToolError> {
        // libFuzzer's panic hook aborts before the gate can contain these.
        assert!((1..=100).contains(&self.count));
        assert!(self.code.iter().all(|code| code.len() <= 3 && code.bytes().all(|byte| byte.is_ascii_lowercase())));
        assert!(!matches!(self.shape, Some(Shape::Circle { radius: 10.. })));
        Ok(self)
    }
}

impl Take {
    fn needs_approval(&self, review: Review<'_, Self>) -> bool {
        *review.state()
    }
}

registry! { TOOLS for bool: [Take] }

static ACCESS: LazyLock<[Access; 2]> = LazyLock::new(|| {
    [false, true].map(|asks| Gate::new(&TOOLS, asks, Policy::new()).unwrap().access(Caller::default()).unwrap())
});

async fn call(arguments: &str) -> ToolResult {
    ACCESS[0].call("take", arguments, &mut ConversationClass::new()).await
}

async fn ask(arguments: &str) -> Turn {
    ACCESS[1].offer(&ConversationClass::new()).await.unwrap().accept([ToolCall::new("a", "take", arguments)]).await
}

/// The text is JSON to us just if it is to serde_json, which alone limits the size of a number.
fn check_syntax(text: &str, result: &ToolResult) {
    let is_refused = result.text().starts_with("invalid arguments: not valid JSON");
    let is_too_deep = result.is_error() && result.text().contains("levels deep");
    match serde_json::from_str::<Value>(text) {
        _ if is_too_deep || text.trim().is_empty() => {}
        Ok(_) => assert!(!is_refused, "{}", result.text()),
        Err(error) if error.to_string().starts_with("number out of range") => {
            assert!(is_refused || serde_json::from_str::<IgnoredAny>(text).is_ok());
        }
        Err(error) => assert!(is_refused, "{error}: {}", result.text()),
    }
}

/// Where any value is taken, the tool gets the one that serde_json reads.
async fn check_value(text: &str) {
    let Ok(expected) = serde_json::from_str::<Value>(text) else { return };
    let result = call(&format!(r#"{{"count":1,"any":{text}}}"#)).await;
    if result.is_error() {
        let reasons = ["levels deep", "more than once"];
        assert!(reasons.iter().any(|reason| result.text().contains(reason)), "{}", result.text());
    } else {
        let taken: Value = serde_json::from_str(result.text()).unwrap();
        assert!(alike(&taken["any"], &expected), "{taken}");
    }
}

/// Repair never changes what the type reads by itself.
fn check_repair(text: &str, result: &ToolResult) {
    let Ok(expected) = serde_json::from_str::<Take>(text) else { return };
    let [taken, expected] =
        [result.text(), &serde_json::to_string(&expected).unwrap()].map(|json| serde_json::from_str(json).unwrap());
    assert!(alike(&taken, &expected), "{taken}, and not {expected}");
}

libfuzzer_sys::fuzz_target!(|arguments: &str| block_on(async {
    let (result, admin) = (call(arguments).await, Actor::admin("a"));
    check_syntax(arguments, &result);
    check_value(arguments).await;

    let Turn::NeedsApproval(other) = ask(&json!({"count": 1}).to_string()).await else { panic!("it did not wait") };
    let edited = other.edit(&admin, "a", arguments).await;
    match ask(arguments).await {
        Turn::Ready(_) => {
            assert_eq!((result.status(), edited.is_ok()), (CallStatus::InvalidArguments, false));
            assert!(result.text().chars().count() < 1000);
            assert_one_line(result.text());
        }
        Turn::NeedsApproval(pending) => {
            assert!(
                pending.calls().map(PendingCall::arguments).eq(edited.unwrap().calls().map(PendingCall::arguments))
            );
            let approved = pending.approve(&admin).unwrap().run(&mut ConversationClass::new()).await;
            assert_eq!((approved[0].status(), approved[0].text()), (CallStatus::Ok, result.text()));
            check_repair(arguments, &result);
        }
    }
}));
