//! A release that the application gives before any tool has run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::gate::Access;
use crate::gate::call::{Admitted, Standpoint, catch};
use crate::schema::ToolSchema;
use crate::support::{UnknownName, escape};

/// Releases one call that the application knew its user wanted: from a button, a form or a scheduled job.
///
/// It belongs to one run and is spent once. A pinned argument must equal its pin, and an open one may be
/// anything. Any other must be absent or its default.
///
/// ```
/// use serde_json::json;
/// use tool_core::approval::Grant;
///
/// let grant = Grant::new("send_email").pin("to", json!(["ann@example.org"])).leave_open("body");
/// let written = json!({"tool": "send_email", "pinned": {"to": ["ann@example.org"]}, "open": ["body"]});
/// assert_eq!(grant, serde_json::from_value(written)?);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Grant {
    tool: String,
    #[serde(default)]
    pinned: BTreeMap<String, Value>,
    #[serde(default)]
    open: BTreeSet<String>,
}

impl Grant {
    /// A grant for one call of this tool without arguments.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), pinned: BTreeMap::new(), open: BTreeSet::new() }
    }

    /// The argument must have this value, once both are decoded.
    pub fn pin(mut self, argument: impl Into<String>, value: impl Into<Value>) -> Self {
        self.pinned.insert(argument.into(), value.into());
        self
    }

    /// The model may choose the argument, which must be marked `#[tool(open)]`. If the tool sends its
    /// arguments out, that holds only while the conversation is `PublicContent` and has no tag.
    pub fn leave_open(mut self, argument: impl Into<String>) -> Self {
        self.open.insert(argument.into());
        self
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Checks it against its tool, and gives it back with each pin as that tool would read it.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub(crate) fn checked(mut self, access: &Access) -> Result<Self, String> {
        let (gate, name) = (&access.gate, escape::line(&self.tool));
        let fault = |why: &dyn fmt::Display| format!("the grant for `{name}` is invalid: {why}");
        let known = || gate.tools().iter().map(|tool| tool.name());
        let (index, tool) =
            access.find(&self.tool).ok_or_else(|| fault(&UnknownName::new("tool", &self.tool, known())))?;
        let schema = catch(|| gate.toolbox().schema(index)).map_err(|panic| fault(&panic))?;
        let parameters = schema.parameters();
        for argument in self.pinned.keys().chain(&self.open) {
            if !parameters.iter().any(|(known, _)| known == argument) {
                return Err(fault(&UnknownName::new("argument", argument, parameters.iter().map(|(it, _)| &**it))));
            }
        }
        for argument in &self.open {
            if self.pinned.contains_key(argument) {
                return Err(fault(&format_args!("`{argument}` is both pinned and open")));
            }
            if !tool.open.contains(&argument.as_str()) {
                return Err(fault(&format_args!("`{argument}` is not marked `#[tool(open)]`; pin it")));
            }
        }
        for (argument, pin) in &mut self.pinned {
            *pin = schema.canonical_argument(argument, pin, gate.limits().into()).map_err(|error| fault(&error))?;
        }
        Ok(self)
    }

    /// Spends the first of `grants` that covers a call with these canonical arguments.
    pub(super) fn take_covering(
        grants: &mut Vec<Self>,
        at: Standpoint<'_>,
        admitted: Admitted,
        arguments: &str,
    ) -> bool {
        let Ok(arguments) = serde_json::from_str(arguments) else { return false };
        let (tool, schema) = (admitted.tool, at.access.gate.toolbox().schema(admitted.index));
        // What the model puts in an open field of a sink leaves, so it must have had nothing private to put there.
        let openable = if tool.sends_to().is_none() || at.seen.is_public() { tool.open } else { &[] };
        let covering = grants.iter().position(|it| it.tool == tool.name() && it.covers(&arguments, openable, schema));
        covering.map(|index| grants.remove(index)).is_some()
    }

    fn covers(&self, arguments: &Map<String, Value>, openable: &[&str], schema: &ToolSchema) -> bool {
        let is_default = |name: &str, value| schema.default_argument(name).is_some_and(|default| same(&default, value));
        let pins_hold = self.pinned.iter().all(|(name, pin)| match arguments.get(name) {
            Some(value) => same(value, pin),
            None => is_default(name, pin),
        });
        let is_open = |name: &String| self.open.contains(name) && openable.contains(&name.as_str());
        let mut others = arguments.iter().filter(|(name, _)| !self.pinned.contains_key(*name));
        pins_hold && others.all(|(name, value)| is_open(name) || is_default(name, value))
    }
}

/// Equality in which `10` is `10.0`. A number that a float cannot hold exactly equals only the same integer.
fn same(a: &Value, b: &Value) -> bool {
    const EXACT: f64 = (1u64 << 53) as f64;
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => match (a.as_i128(), b.as_i128()) {
            (Some(a), Some(b)) => a == b,
            _ => a.as_f64() == b.as_f64() && a.as_f64().is_some_and(|number| number.abs() < EXACT),
        },
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

// Pins are arguments, which stay out of logs.
impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grant").field("tool", &self.tool).finish_non_exhaustive()
    }
}
