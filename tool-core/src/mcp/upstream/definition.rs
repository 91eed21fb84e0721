//! What a snapshot pins of a tool, and how a server's definition differs from that.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::escape;
use crate::tool::remote::Pinned;

/// The most characters of a text or value that a difference shows.
const MOST_SHOWN: usize = 400;

/// How much of a text that both sides have in common is shown before the place where they part.
const LEAD_IN: usize = 80;

/// The differences of one tool that are put into words.
const MOST_TOLD: usize = 20;

/// A server's hints and titles are neither believed nor shown to anyone, so they are not pinned.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Definition {
    pub(super) name: String,
    #[serde(default)]
    pub(super) description: String,
    pub(super) input_schema: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(super) output_schema: Value,
}

impl From<rmcp::model::Tool> for Definition {
    fn from(tool: rmcp::model::Tool) -> Self {
        let value = |schema| sorted(Value::Object(Arc::unwrap_or_clone(schema)));
        Self {
            name: tool.name.into_owned(),
            description: tool.description.unwrap_or_default().into_owned(),
            input_schema: value(tool.input_schema),
            output_schema: tool.output_schema.map(value).unwrap_or_default(),
        }
    }
}

/// With serde_json's `preserve_order`, keys would otherwise stay as they came.
pub(super) fn sorted(mut value: Value) -> Value {
    value.sort_all_objects();
    value
}

pub(super) fn digest(definition: &str) -> String {
    let text = sorted(serde_json::from_str(definition).unwrap_or_default()).to_string();
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Definition {
    /// The macro has checked the text. If it were unreadable all the same, no server's tool would match.
    pub(super) fn of(pinned: &Pinned) -> Self {
        serde_json::from_str(pinned.definition).unwrap_or_default()
    }

    /// Each way in which the server's definition departs from this one, in words.
    pub(super) fn differences(&self, live: &Self) -> Vec<String> {
        let mut found = Vec::new();
        if live.description != self.description {
            found.push(format!("its description {}", reworded(&self.description, &live.description)));
        }
        let schemas =
            [("input", &self.input_schema, &live.input_schema), ("output", &self.output_schema, &live.output_schema)];
        for (side, pinned, live) in schemas {
            match (pinned, live) {
                (Value::Null, Value::Object(_)) => found.push(format!("it now has an {side} schema")),
                (Value::Object(_), Value::Null) => found.push(format!("it no longer has an {side} schema")),
                _ => Comparison { side, path: Vec::new(), found: &mut found }.values(pinned, live),
            }
        }
        found
    }
}

struct Comparison<'a> {
    side: &'static str,
    path: Vec<String>,
    found: &'a mut Vec<String>,
}

impl Comparison<'_> {
    fn values(&mut self, pinned: &Value, live: &Value) {
        match (pinned, live) {
            _ if pinned == live => {}
            (Value::Object(pinned), Value::Object(live)) => {
                for key in pinned.keys().chain(live.keys()).collect::<BTreeSet<_>>() {
                    self.member(key, pinned.get(key), live.get(key));
                }
            }
            (Value::Array(pinned), Value::Array(live)) if pinned.len() == live.len() => {
                for (index, (pinned, live)) in pinned.iter().zip(live).enumerate() {
                    self.member(&index.to_string(), Some(pinned), Some(live));
                }
            }
            (Value::String(pinned), Value::String(live)) => self.say(&reworded(pinned, live)),
            _ if is_same_number(pinned, live) => {}
            _ => self.say(&format!("is now {}, and was {}", shown(live), shown(pinned))),
        }
    }

    fn member(&mut self, key: &str, pinned: Option<&Value>, live: Option<&Value>) {
        self.path.push(key.to_owned());
        match (pinned, live) {
            (Some(pinned), Some(live)) => self.values(pinned, live),
            (None, Some(live)) => self.say(&format!("is new: {}", shown(live))),
            (_, None) => self.say("is gone"),
        }
        self.path.pop();
    }

    fn say(&mut self, predicate: &str) {
        if self.found.len() < MOST_TOLD {
            let path = escape::clip(&self.path.join("."), MOST_SHOWN);
            self.found.push(format!("in its {} schema, `{path}` {predicate}", self.side));
        } else if self.found.len() == MOST_TOLD {
            self.found.push("it has more differences than these".to_owned());
        }
    }
}

/// `1.0` is `1`, and a decimal that serde_json has written and read again may be off in its last digit.
fn is_same_number(pinned: &Value, live: &Value) -> bool {
    let close = |(a, b): (f64, f64)| (a - b).abs() <= a.abs() * 4.0 * f64::EPSILON;
    (pinned.is_f64() || live.is_f64()) && pinned.as_f64().zip(live.as_f64()).is_some_and(close)
}

fn shown(value: &Value) -> String {
    escape::clip(&value.to_string(), MOST_SHOWN)
}

/// Both texts from just before the place where they part, so that a long one cannot push a change out of sight.
fn reworded(pinned: &str, live: &str) -> String {
    let common = pinned.bytes().zip(live.bytes()).take_while(|(a, b)| a == b).count();
    let start = pinned.floor_char_boundary(common.saturating_sub(LEAD_IN));
    let quote = |text: &str| {
        let rest = text.get(start..).unwrap_or(text);
        format!("\"{}{}\"", if start > 0 { "…" } else { "" }, escape::clip(rest, MOST_SHOWN))
    };
    format!("is now {}, and was {}", quote(live), quote(pinned))
}
