use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::testing::{self, block_on};
use tool_core::{CallStatus, ToolResult};

/// Return a value.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Echo;

impl Run for Echo {
    type State = Value;
    type Output = Value;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Value, ToolError> {
        Ok(cx.state().clone())
    }
}

/// Attach images.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Files, effect = ReadOnly)]
#[data_class(group)]
struct Draw {
    count: usize,
    bytes: usize,
    kind: String,
}

impl Run for Draw {
    type State = NoState;
    type Output = ();

    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        (0..self.count).try_for_each(|_| cx.attach_image(&self.kind, &vec![0xff; self.bytes]))
    }
}

/// A thousand rows of this width, which counts those that are asked of it.
#[derive(Clone, JsonSchema)]
#[schemars(with = "Vec<String>")]
struct Rows(usize, Arc<AtomicUsize>);

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..1000).map(|_| {
            self.1.fetch_add(1, Ordering::Relaxed);
            "x".repeat(self.0)
        }))
    }
}

/// Export rows.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn export(#[state] rows: &Rows) -> Rows {
    rows.clone()
}

fn echo(value: Value) -> ToolResult {
    block_on(testing::call::<Echo>(value, ""))
}

#[test]
fn a_string_goes_bare_and_anything_else_as_json() {
    let awkward: String = (0..128u8).map(char::from).chain("é😀".chars()).collect();
    let bare = echo(json!(awkward));
    assert_eq!((bare.text(), bare.is_json()), (awkward.as_str(), false));
    for value in [json!([awkward]), json!({"a": awkward}), json!(7), json!(null), json!({})] {
        let result = echo(value.clone());
        assert_eq!((result.text(), result.is_json()), (value.to_string().as_str(), true));
    }
}

#[test]
fn a_result_is_cut_just_past_the_cap_with_a_marker() {
    assert_eq!(echo(json!("x".repeat(50_000))).text(), "x".repeat(50_000));
    for value in [json!("x".repeat(50_001)), json!("😀".repeat(13_000)), json!(vec!["x".repeat(1_000_000); 5])] {
        let result = echo(value);
        assert!(result.text().contains(" bytes are left out here.]\n"));
        assert!((49_980..=50_000).contains(&result.text().len()) && !result.text().contains('\u{fffd}'));
        assert_eq!((result.status(), result.is_json()), (CallStatus::Ok, false));
    }
}

#[test]
fn images_are_bounded_in_number_size_and_type() {
    let draw = |count: usize, bytes: usize, kind| {
        block_on(testing::call::<Draw>((), json!({"count": count, "bytes": bytes, "kind": kind})))
    };
    let drawn = draw(8, 3, "image/png");
    assert_eq!(
        (drawn.images().len(), drawn.images()[0].media_type(), drawn.images()[0].base64()),
        (8, "image/png", "////")
    );
    assert_eq!((drawn.text(), drawn.is_json()), ("Done.", false));
    assert_eq!(draw(1, 3 << 20, "image/jpeg").status(), CallStatus::Ok);
    for refused in [draw(9, 3, "image/png"), draw(1, (3 << 20) + 1, "image/png"), draw(1, 3, "image/svg+xml")] {
        assert_eq!((refused.status(), refused.images().len()), (CallStatus::Failed, 0));
    }
}

#[test]
fn an_output_without_an_end_is_read_up_to_64_mib() {
    let rows = Rows(8 << 20, Arc::default());
    assert!(block_on(testing::call::<export>(rows.clone(), "{}")).text().ends_with("was not read further.]"));
    assert_eq!(rows.1.load(Ordering::Relaxed), 8);
}
