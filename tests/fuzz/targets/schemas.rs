//! Any JSON as a tool's schema, on the first line: every dialect gets valid JSON, the lock file reads
//! back, and decoding the rest of the input ends.
#![no_main]

use std::borrow::Cow;
use std::cell::RefCell;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use tool_core::lock::Lock;
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{Caller, ConversationClass, Dialect, Gate, Policy};

thread_local!(static SCHEMA: RefCell<Schema> = RefCell::default());

/// Have whatever schema the fuzzer chose.
#[derive(Tool, Serialize, Deserialize)]
#[tool(group = groups::Content)]
#[data_class(PublicContent)]
struct Chosen {
    #[serde(flatten)]
    fields: serde_json::Value,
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

registry! { TOOLS for (): [Chosen] }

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
    block_on(access.call("chosen", arguments, &mut ConversationClass::new()));
});
