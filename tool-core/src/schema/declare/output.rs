//! A tool's output as MCP's structured content, which older clients take only as an object.

use crate::schema::SchemaSubject;
use crate::schema::render::profile::MCP_OUTPUT;
use crate::schema::render::render;
use crate::schema::shape::{Shape, ShapeModel};
use crate::support::json::OwnedJson;

pub(crate) enum OutputSchema {
    /// Text or `()`.
    Unstructured,
    /// A type that MCP has a content block for. Its schema repeats its title under `x-content-block`.
    ContentBlock,
    Object(OwnedJson),
    /// Anything else, declared inside [`Self::WRAPPER`].
    Wrapped(OwnedJson),
}

impl OutputSchema {
    pub(crate) const WRAPPER: &str = "result";

    pub(crate) fn new(subject: &SchemaSubject) -> Self {
        let source = (subject.source.output)();
        // A struct that flattens such a type has the keyword too, but a title of its own.
        if source.get("x-content-block").is_some_and(|name| source.get("title") == Some(name)) {
            return Self::ContentBlock;
        }
        let model = ShapeModel::new(&source, Self::WRAPPER);
        let schema = |wrapper| render(subject.name, &model, wrapper, &MCP_OUTPUT).schema;
        match (&model[model.root.shape], model.root.nullable) {
            (Shape::Null, _) | (Shape::Text(_), false) => Self::Unstructured,
            (Shape::Choice(all), false) if all.iter().all(|choice| choice.value.as_str().is_some()) => {
                Self::Unstructured
            }
            (Shape::Object(_), false) => Self::Object(schema(None)),
            _ => Self::Wrapped(schema(Some(Self::WRAPPER))),
        }
    }

    pub(crate) fn schema(&self) -> Option<&OwnedJson> {
        match self {
            Self::Unstructured | Self::ContentBlock => None,
            Self::Object(schema) | Self::Wrapped(schema) => Some(schema),
        }
    }
}
