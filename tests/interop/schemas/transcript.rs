//! Text that must be the same whichever features serde_json and schemars are built with.

use serde_json::{Value, json};
use tool_core::Dialect;

use crate::harness::Tools;

/// The first line tells the features. The rest must not depend on them.
pub fn of(shapes: &Tools) -> String {
    let preserve_order = json!({"b": 0, "a": 0}).to_string().starts_with(r#"{"b""#);
    let arbitrary_precision = serde_json::from_str::<Value>("1e999").is_ok();
    let mut lines = vec![format!("preserve_order={preserve_order} arbitrary_precision={arbitrary_precision}")];
    for &dialect in Dialect::ALL {
        let declarations = shapes.declarations(dialect);
        lines.push(declarations.json().to_owned());
        lines.extend(declarations.changes().iter().map(ToString::to_string));
    }
    let calls = [
        ("floats", r#"{"single":0.1,"double":1.25}"#),
        ("floats", r#"{"double":"2","single":1e2}"#),
        ("floats", r#"{"single":1,"double":2.5}"#),
        ("wide", r#"{"signed":-170141183460469231731687303715884105728,"unsigned":1e30}"#),
        ("internal", r#"{"figure":{"kind":"circle","r":1.5}}"#),
        ("internal", r#"{"figure":{"r":"1.5","kind":"circle"}}"#),
        ("flattened_enum", r#"{"key":"a","op":"Get","id":7.0}"#),
        ("payload", r#"{"payload":{"a":0.5,"b":[-1]},"more":"[]"}"#),
        ("tags", r#"{"tags":[{"key":"b","value":[]},{"key":"a","value":[]}]}"#),
    ];
    for (tool, arguments) in calls {
        lines.push(format!("{:?} {:?}", shapes.shown(tool, arguments), shapes.call_for_text(tool, arguments)));
    }
    lines.join("\n") + "\n"
}
