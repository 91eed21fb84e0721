//! A tool's top-level arguments one at a time, as a grant names them.

use serde_json::Value;

use super::ToolSchema;
use super::decode::{ArgumentError, ArgumentLimits};
use super::shape::{Field, Object};

impl ToolSchema {
    /// The names in the canonical JSON, each with whether every call has it.
    pub(crate) fn parameters(&self) -> Vec<(String, bool)> {
        let variants = self.input.model.variants();
        let mut parameters = Vec::<(String, bool)>::new();
        for Field { name, .. } in variants.iter().flatten().flat_map(|object| &object.fields) {
            if parameters.iter().all(|(known, _)| known != name) {
                let requires =
                    |variant: &Option<&Object>| variant.and_then(|v| v.field(name)).is_some_and(|f| f.required);
                parameters.push((name.clone(), variants.iter().all(requires)));
            }
        }
        parameters
    }

    /// One argument, checked against its schema and read as the decoder would read it.
    pub(crate) fn canonical_argument(
        &self,
        name: &str,
        value: &Value,
        limits: ArgumentLimits,
    ) -> Result<Value, ArgumentError> {
        let mut refusal = None;
        for object in self.input.model.variants().into_iter().flatten() {
            let Some(field) = object.field(name) else { continue };
            match self.input.argument(&object.fields, field, &value.to_string(), limits) {
                Ok(value) => return Ok(value.into_value()),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        let parameters = self.parameters();
        Err(refusal
            .unwrap_or_else(|| ArgumentError::unknown_argument(name, parameters.iter().map(|(name, _)| &**name))))
    }

    /// What an argument is when it is left out: its declared default, or null for a plain optional.
    pub(crate) fn default_argument(&self, name: &str) -> Option<Value> {
        let mut defaults = self.fields_named(name).map(Field::when_absent);
        let first = defaults.next()??;
        defaults.all(|other| other.as_ref() == Some(&first)).then(|| first.into_value())
    }

    fn fields_named(&self, name: &str) -> impl Iterator<Item = &Field> {
        self.input.model.variants().into_iter().flatten().filter_map(move |object| object.field(name))
    }
}
