//! A tool's output as MCP's structured content, which older clients take only as an object.

use super::Subject;
use super::json::Json;
use super::model::{Model, Shape};
use super::profile::MCP_OUTPUT;
use super::render::render;

/// The property that holds an output which is not always an object.
const WRAPPER: &str = "result";

pub(super) struct Output {
    /// `None` for text and for `()`, which have no structure to declare.
    pub(super) schema: Option<Json>,
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    wrapped: bool,
    /// Whether it is a [`Resource`](crate::mcp::Resource), which has a content block of its own.
    #[cfg(feature = "mcp")]
    pub(super) resource: bool,
}

impl Output {
    pub(super) fn new(subject: &Subject) -> Self {
        let source = (subject.source.output)();
        #[cfg(feature = "mcp")]
        if source == (super::SchemaSource::of::<(), crate::mcp::Resource>().output)() {
            return Self { schema: None, wrapped: false, resource: true };
        }
        let model = Model::new(&source, WRAPPER);
        let (shape, nullable) = (&model[model.root.shape], model.root.nullable);
        let unstructured = match shape {
            Shape::Null => true,
            Shape::Text(_) => !nullable,
            Shape::Choice(all) => !nullable && all.iter().all(|c| c.value.as_str().is_some()),
            _ => false,
        };
        let wrapped = nullable || !matches!(shape, Shape::Object(_));
        let wrapper = wrapped.then_some(WRAPPER);
        let schema = || render(subject.name, &model, wrapper, &MCP_OUTPUT).schema;
        Self {
            schema: (!unstructured).then(schema),
            wrapped,
            #[cfg(feature = "mcp")]
            resource: false,
        }
    }

    #[cfg(feature = "mcp")]
    pub(super) fn structured(&self, output: serde_json::Value) -> Option<serde_json::Value> {
        self.schema.as_ref()?;
        Some(match self.wrapped {
            true => serde_json::Value::from_iter([(WRAPPER, output)]),
            false => output,
        })
    }
}
