//! Any JSON as a tool's schema, on the first line: every dialect gets valid JSON, the lock file reads back, and
//! decoding the rest of the input ends. What an upstream's tool would be sent needs no further repair.
#![no_main]

use std::borrow::Cow;
use std::cell::RefCell;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use tool_core::lock::Lock;
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{Caller, ConversationClass, Dialect, Gate, Policy};
use tool_core_fuzz::alike;

thread_local!(static SCHEMA: RefCell<Schema> = RefCell::default());

/// Have whatever schema the fuzzer chose.
#[derive(Tool, Serialize, Deserialize)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Chosen {
    #[serde(flatten)]
    fields: Value,
}

impl JsonSchema for Chosen {
    fn schema_name() -> Cow<'static, str> {
        "Chosen".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        SCHEMA.with_borrow(Schema::clone)
    }
}

impl Run for Chosen {
    type State = NoState;
    type Output = Self;

    async fn call(self, _: Cx<'_, Self>) -> Result<Self, ToolError> {
        Ok(self)
    }
}

/// Have it as the tool of an upstream's snapshot does, whose results are checked in the same way.
#[derive(Tool)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Pinned {
    arguments: Value,
}

impl<'de> Deserialize<'de> for Pinned {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        Value::deserialize(json).map(|arguments| Self { arguments })
    }
}

impl JsonSchema for Pinned {
    fn schema_name() -> Cow<'static, str> {
        "Pinned".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Chosen::json_schema(generator)
    }
}

impl Run for Pinned {
    type State = NoState;
    type Output = String;

    async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {
        Ok(self.arguments.to_string())
    }
}

registry! { TOOLS for (): [Chosen, Pinned] }

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (schema, arguments) = input.split_once('\n').unwrap_or((input, "{}"));
    let Ok(schema) = serde_json::from_str(schema) else { return };
    SCHEMA.set(schema);
    let access = Gate::new(&TOOLS, (), Policy::new()).unwrap().access(Caller::default()).unwrap();
    for &dialect in Dialect::ALL {
        let declarations = access.declarations(dialect).unwrap();
        serde_json::from_str::<serde::de::IgnoredAny>(declarations.json()).unwrap();
        declarations.changes();
    }
    let lock = Lock::of(&TOOLS);
    assert_eq!(lock.to_string().parse::<Lock>().unwrap(), lock);

    let call = |tool, arguments| block_on(access.call(tool, arguments, &mut ConversationClass::new()));
    call("chosen", arguments);
    let first = call("pinned", arguments);
    if !first.is_error()
        && let Ok(sent @ Value::Object(_)) = serde_json::from_str(first.text())
    {
        let second = call("pinned", first.text());
        let again = serde_json::from_str(second.text());
        assert!(again.is_ok_and(|again| alike(&sent, &again)), "{sent}, and then {}", second.text());
    }
});
