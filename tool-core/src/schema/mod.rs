//! Declarations that every provider accepts, from one Rust type.
//!
//! schemars' output is lowered and normalised into a [`Model`](model::Model). One renderer writes
//! that model within each provider's profile, and the decoder checks arguments against it.

mod adapter;
mod budget;
mod change;
mod declarations;
mod declare;
pub(crate) mod decode;
mod dialect;
mod format;
mod generate;
pub(crate) mod json;
mod lower;
pub(crate) mod model;
mod normalise;
mod output;
mod parameters;
mod profile;
mod render;
pub(crate) mod rules;
mod sheet;

use std::sync::OnceLock;

pub use adapter::Adapter;
pub use change::{Change, ChangeKind};
pub use declarations::{Declarations, TooManyTools};
pub use decode::ArgumentError;
use decode::ArgumentLimits;
pub use dialect::Dialect;
use model::Model;
use output::Output;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
pub(crate) use sheet::LazySheet;

/// The property that holds arguments which are not a plain object.
const WRAPPER: &str = "input";

/// What the registry knows of a tool's types.
#[derive(Clone, Copy)]
pub(crate) struct SchemaSource {
    pub(crate) input: fn() -> Schema,
    pub(crate) output: fn() -> Schema,
}

impl SchemaSource {
    pub(crate) const fn of<I: JsonSchema, O: JsonSchema>() -> Self {
        Self {
            input: || generate::input(SchemaGenerator::into_root_schema_for::<I>),
            output: || generate::output(SchemaGenerator::into_root_schema_for::<O>),
        }
    }
}

/// The tool that a schema is of.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) read_only: bool,
    pub(crate) idempotent: bool,
    pub(crate) open_world: bool,
    pub(crate) source: SchemaSource,
}

/// What one tool's declarations are made from, and its decoder.
pub(crate) struct ToolSchema {
    subject: Subject,
    input: Model,
    output: OnceLock<Output>,
}

impl ToolSchema {
    pub(crate) fn new(subject: Subject) -> Self {
        Self { subject, input: Model::new(&(subject.source.input)(), WRAPPER), output: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn decode<T: DeserializeOwned>(
        &self,
        arguments: &str,
        limits: ArgumentLimits,
    ) -> Result<T, ArgumentError> {
        decode::decode(&self.input, arguments, limits)
    }

    /// The arguments as the type's natural, compact JSON, which decodes to the same value.
    ///
    /// This checks the schema alone: the type's own `Deserialize` may still refuse the result.
    pub(crate) fn canonical(&self, arguments: &str, limits: ArgumentLimits) -> Result<String, ArgumentError> {
        decode::canonical(&self.input, arguments, limits)
    }

    /// The input schema with sorted keys. It does not depend on how any dialect is rendered, and has no
    /// defaults: serde computes those, so one may be the time or a fresh id.
    #[cfg(feature = "runtime")]
    pub(crate) fn definition(&self) -> String {
        use schemars::transform::{RecursiveTransform, Transform};

        let mut schema = (self.subject.source.input)();
        RecursiveTransform(|schema: &mut Schema| drop(schema.remove("default"))).transform(&mut schema);
        json::Json::from_schema(schema.as_value()).to_string()
    }

    /// An output as the `structuredContent` that its `outputSchema` declares, if it has one.
    #[cfg(feature = "mcp")]
    pub(crate) fn structured(&self, output: serde_json::Value) -> Option<serde_json::Value> {
        self.output().structured(output)
    }

    /// Whether the tool declares an `outputSchema`.
    #[cfg(feature = "mcp")]
    pub(crate) fn has_structured_output(&self) -> bool {
        self.output().schema.is_some()
    }

    /// Whether the tool's output is a [`Resource`](crate::mcp::Resource).
    #[cfg(feature = "mcp")]
    pub(crate) fn returns_resource(&self) -> bool {
        self.output().resource
    }

    /// The input schema as schemars wrote it, if every revision of MCP takes that.
    #[cfg(feature = "mcp")]
    pub(crate) fn verbatim(&self) -> Option<serde_json::Map<String, serde_json::Value>> {
        let sorted = json::Json::from_schema((self.subject.source.input)().as_value());
        let serde_json::Value::Object(schema) = sorted.into_value() else { return None };
        let mut properties = schema.get("properties")?.as_object()?.values();
        let fits = self.input.wrapper.is_none() && schema.get("type")? == "object" && properties.all(|p| p.is_object());
        fits.then_some(schema)
    }

    fn output(&self) -> &Output {
        self.output.get_or_init(|| Output::new(&self.subject))
    }
}
