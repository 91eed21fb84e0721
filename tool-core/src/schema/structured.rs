//! What an MCP server asks of a tool's types, beyond its declaration.

use serde_json::{Map, Value};

use super::ToolSchema;
use super::declare::OutputSchema;
use super::shape::generate;
use crate::support::json::Json;

impl ToolSchema {
    /// An output as the `structuredContent` that its `outputSchema` declares, if it has one.
    pub(crate) fn structured(&self, output: Value) -> Option<Value> {
        match self.output() {
            OutputSchema::Unstructured | OutputSchema::ContentBlock => None,
            OutputSchema::Object(_) => Some(output),
            OutputSchema::Wrapped(_) => Some(Value::from_iter([(OutputSchema::WRAPPER, output)])),
        }
    }

    /// Whether the tool declares an `outputSchema`.
    pub(crate) fn has_structured_output(&self) -> bool {
        self.output().schema().is_some()
    }

    /// Whether the tool's output is a resource.
    pub(crate) fn returns_resource(&self) -> bool {
        matches!(self.output(), OutputSchema::ContentBlock)
    }

    /// The input schema as schemars wrote it, if every revision of MCP takes that.
    pub(crate) fn verbatim(&self) -> Option<Map<String, Value>> {
        let sorted = Json::from_schema(generate::input(self.subject.source.input.generate).0.as_value());
        let Value::Object(schema) = sorted.into_value() else { return None };
        let mut properties = schema.get("properties")?.as_object()?.values();
        let fits =
            self.input.model.wrapper.is_none() && schema.get("type")? == "object" && properties.all(Value::is_object);
        fits.then_some(schema)
    }
}
