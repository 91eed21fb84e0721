//! Checks a grant against its tool when a run starts.

use std::fmt;

use super::Grant;
use crate::gate::Access;
use crate::gate::call::catch;
use crate::support::{UnknownName, escape};

impl Grant {
    /// The same grant with each pin as its tool would read it, or why it does not fit.
    pub(crate) fn checked(mut self, access: &Access) -> Result<Self, String> {
        let (gate, name) = (&access.gate, escape::line(&self.tool));
        let fault = |why: &dyn fmt::Display| format!("the grant for `{name}` is invalid: {why}");
        let known = || gate.tools().iter().map(|tool| tool.name());
        let (index, tool) =
            access.find(&self.tool).ok_or_else(|| fault(&UnknownName::new("tool", &self.tool, known())))?;
        let schema = catch(|| gate.toolbox().schema(index)).map_err(|panic| fault(&panic))?;
        let parameters = schema.parameters();
        for argument in self.pinned.keys().chain(&self.open) {
            if !parameters.iter().any(|(known, _)| known == argument) {
                return Err(fault(&UnknownName::new("argument", argument, parameters.iter().map(|(it, _)| &**it))));
            }
        }
        for argument in &self.open {
            if self.pinned.contains_key(argument) {
                return Err(fault(&format_args!("`{argument}` is both pinned and open")));
            }
            if !tool.open.contains(&argument.as_str()) {
                return Err(fault(&format_args!("`{argument}` is not marked `#[tool(open)]`; pin it")));
            }
        }
        for (argument, pin) in &mut self.pinned {
            *pin = schema.canonical_argument(argument, pin, gate.limits().into()).map_err(|error| fault(&error))?;
        }
        Ok(self)
    }
}
