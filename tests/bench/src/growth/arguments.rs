use std::hint::black_box;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::{Actor, CallStatus, Caller, ConversationClass, Gate, Policy};

use super::race;
use crate::race::{Contender, Race, now};

/// Add up the lines of an order.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct AddUp {
    lines: Vec<Line>,
}

#[derive(Deserialize, JsonSchema)]
struct Line {
    #[schemars(length(max = 40))]
    article: String,
    #[schemars(range(max = 100))]
    count: u32,
}

impl Run for AddUp {
    type State = NoState;
    type Output = u32;

    async fn call(self, _: Cx<'_, Self>) -> Result<u32, ToolError> {
        Ok(self.lines.iter().filter(|line| !line.article.is_empty()).map(|line| line.count).sum())
    }
}

registry! { TOOLS for (): [AddUp] }

/// The last line decides which route the decoder takes, after it has read all the others.
pub fn races() -> Vec<Race> {
    let both = |last_count, status| {
        [("1 MiB", 1 << 20), ("0.1 MiB", (1 << 20) / 10)].map(|(size, bytes)| call(size, bytes, last_count, status))
    };
    vec![
        race("A call with large arguments", 10.0, both("1", CallStatus::Ok)),
        race("The same, with a quoted number to repair", 10.0, both(r#""1""#, CallStatus::Ok)),
        race("The same, with a value to refuse", 10.0, both("101", CallStatus::InvalidArguments)),
    ]
}

fn call(size: &'static str, bytes: usize, last_count: &str, status: CallStatus) -> Contender {
    const LINE: &str = r#"{"article":"blue pen","count":1},"#;
    let lines = bytes / LINE.len() - 1;
    let arguments = format!(r#"{{"lines":[{}{{"article":"ink","count":{last_count}}}]}}"#, LINE.repeat(lines - 1));
    let gate = Gate::new(&TOOLS, (), Policy::new()).expect("a valid policy");
    let access = gate.access(Caller::new(Actor::user("editor"))).expect("no configuration to miss");
    let call = move || now(access.call("add_up", black_box(&arguments), &mut ConversationClass::new()));

    let result = call();
    assert_eq!(result.status(), status, "{}", result.text());
    let expected = if result.is_error() { format!("lines[{}]", lines - 1) } else { lines.to_string() };
    assert!(result.text().contains(&expected), "{}", result.text());
    Contender::new(size, call)
}
