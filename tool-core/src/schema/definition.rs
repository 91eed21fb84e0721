//! What an approval's digest knows of a tool's type. Stored runs depend on these bytes, so they never change.

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};

use super::ToolSchema;
use super::shape::generate;
use crate::support::json::Json;

impl ToolSchema {
    /// The input schema with sorted keys. It does not depend on how any dialect is rendered, and has no
    /// defaults: serde computes those, so one may be the time or a fresh id.
    pub(crate) fn definition(&self) -> &str {
        self.definition.get_or_init(|| self.write_definition())
    }

    fn write_definition(&self) -> String {
        let source = self.subject.source.input.generate;
        let mut schema = generate::with_references(source);
        // `generate::input` finds the bounds in more schemas than this does, and so would change stored digests.
        if generate::may_lack_bounds(&schema) && generate::has_few_cycles(&schema) {
            schema = generate::with_bounds(schema, source);
        }
        RecursiveTransform(|schema: &mut Schema| drop(schema.remove("default"))).transform(&mut schema);
        Json::from_schema(schema.as_value()).to_string()
    }
}
