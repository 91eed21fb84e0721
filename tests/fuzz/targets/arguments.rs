//! Any text as arguments: what is accepted is within the declared bounds, and is what an approver is shown.
#![no_main]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{Access, Actor, CallStatus, Caller, ConversationClass, Gate, Policy, ToolCall, Turn};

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
#[tool(group = groups::Content)]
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
    any: serde_json::Value,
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

    fn needs_approval(&self, review: Review<'_, Self>) -> bool {
        *review.state()
    }
}

registry! { TOOLS for bool: [Take] }

static ACCESS: LazyLock<[Access; 2]> = LazyLock::new(|| {
    [false, true].map(|asks| Gate::new(&TOOLS, asks, Policy::new()).unwrap().access(Caller::default()).unwrap())
});

libfuzzer_sys::fuzz_target!(|arguments: &str| block_on(async {
    let ([direct, asking], mut class) = (&*ACCESS, ConversationClass::new());
    let result = direct.call("take", arguments, &mut class).await;
    match asking.offer(&class).await.unwrap().accept([ToolCall::new("", "take", arguments)]).await {
        Turn::Ready(_) => assert_eq!(result.status(), CallStatus::InvalidArguments),
        Turn::NeedsApproval(pending) => {
            let approved = pending.approve(&Actor::admin("a")).unwrap().run(&mut class).await;
            assert_eq!((approved[0].status(), approved[0].text()), (CallStatus::Ok, result.text()));
        }
    }
}));
