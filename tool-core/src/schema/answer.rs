//! The schema of a run's typed answer, declared and checked as a tool's arguments are.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::Dialect;
use super::declare::input_schema;
use super::decode::{ArgumentError, ArgumentLimits, Decoder};
use super::render::{profile, render};
use super::shape::generate;

const NAME: &str = "answer";

/// It is made from a schema and not from a type, since a resumed run has only the stored schema.
pub(crate) struct AnswerSchema(Decoder);

impl AnswerSchema {
    /// The schema to store for `T`.
    pub(crate) fn of<T: JsonSchema>() -> Schema {
        generate::input(SchemaGenerator::into_root_schema_for::<T>).0
    }

    pub(crate) fn new(schema: &Schema) -> Self {
        Self(Decoder::new(schema, None))
    }

    /// The schema of an object, as JSON, and whether it is fit for the dialect's strict mode.
    pub(crate) fn declare(&self, dialect: Dialect) -> (String, bool) {
        let model = &self.0.model;
        let (rendered, strict) = match (dialect.strict(), dialect) {
            (Some(strict), _) => input_schema(NAME, model, strict),
            (None, Dialect::Gemini) => {
                (render(NAME, model, model.wrapper.as_deref(), &profile::GEMINI_JSON_SCHEMA), false)
            }
            // Ollama compiles an answer's schema into a grammar, as llama.cpp does a tool's.
            (None, _) => (input_schema(NAME, model, Dialect::OpenAiChat).0, false),
        };
        (rendered.schema.to_string(), strict)
    }

    /// The answer as canonical JSON.
    pub(crate) fn check(&self, text: &str, limits: ArgumentLimits) -> Result<String, ArgumentError> {
        self.0.canonical(text, limits)
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, text: &str, limits: ArgumentLimits) -> Result<T, ArgumentError> {
        self.0.decode(text, limits)
    }
}
