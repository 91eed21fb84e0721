//! What a careful programmer would write without any framework.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tool_core::{DataClass, ToolInfo};

use super::tools::{ALLOWED_GROUPS, Found, TOOLS, ZONE};

/// A `HashMap` and four tests.
pub struct Table {
    tools: HashMap<&'static str, &'static ToolInfo>,
    admin: bool,
    ceiling: DataClass,
}

impl Table {
    pub fn new() -> Self {
        let tools = TOOLS.tools().iter().map(|&tool| (tool.name(), tool)).collect();
        Self { tools, admin: false, ceiling: ZONE.ceiling() }
    }

    pub fn allows(&self, name: &str) -> bool {
        self.tools.get(name).is_some_and(|tool| self.permits(tool))
    }

    pub fn allowed(&self) -> impl Iterator<Item = &'static str> {
        TOOLS.tools().iter().filter(|tool| self.permits(tool)).map(|tool| tool.name())
    }

    fn permits(&self, tool: &ToolInfo) -> bool {
        tool.is_enabled_by_default()
            && (!tool.is_admin_only() || self.admin)
            && ALLOWED_GROUPS.contains(&tool.group().name())
            && tool.class() <= self.ceiling
    }
}

/// Splits a JSON array into the text of its items.
pub fn split(list: &str) -> Vec<String> {
    let items: Vec<&RawValue> = serde_json::from_str(list).expect("an array");
    items.iter().map(|item| item.get().to_owned()).collect()
}

/// The floor for a list: one allocation of the right size, and one copy of each ready item.
pub fn join(items: &[String]) -> String {
    let mut list = String::with_capacity(items.iter().map(|item| item.len() + 1).sum::<usize>() + 1);
    list.push('[');
    for item in items {
        list.push_str(item);
        list.push(',');
    }
    list.pop();
    list.push(']');
    list
}

/// The floor for a call: serde_json in and out, with no name to look up and no future.
pub fn call<T: DeserializeOwned>(arguments: &str, body: impl Fn(T) -> Option<Found>) -> Option<String> {
    serde_json::to_string(&body(serde_json::from_str(arguments).ok()?)?).ok()
}
