//! Declarations that every provider accepts, from one Rust type.
//!
//! [`shape`] turns schemars' output into one model of the type's JSON. [`render`] writes that model
//! within a provider's subset of JSON Schema, [`declare`] puts it in the provider's envelope, and
//! [`decode`] checks arguments against it.

#[cfg(feature = "runtime")]
mod answer;
mod declare;
pub(crate) mod decode;
#[cfg(feature = "runtime")]
mod definition;
mod parameters;
mod render;
pub(crate) mod shape;
#[cfg(feature = "mcp")]
mod structured;

use std::sync::OnceLock;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

#[cfg(feature = "runtime")]
#[allow(unused_imports)]
pub(crate) use self::answer::AnswerSchema;
pub(crate) use self::declare::LazySheet;
use self::declare::Output;
pub use self::declare::{Adapter, Declarations, Dialect, TooManyTools};
pub use self::decode::ArgumentError;
use self::decode::ArgumentLimits;
pub use self::render::change::{Change, ChangeKind};
use self::shape::{Model, generate};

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

    fn output(&self) -> &Output {
        self.output.get_or_init(|| Output::new(&self.subject))
    }
}
