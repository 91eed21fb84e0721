//! A registry joined with its state, so that nothing above it is generic.

use std::sync::{Arc, OnceLock};

use crate::label::EgressScope;
use crate::policy::Limits;
use crate::registry::{Catalogue, Handlers, Registry};
use crate::schema::decode::{ArgumentError, ArgumentLimits};
use crate::schema::{SchemaSubject, ToolSchema};
use crate::tool::Effect;

/// Indexes are the catalogue's.
pub(crate) struct Toolbox {
    catalogue: &'static Catalogue,
    pub(crate) handlers: Box<dyn Handlers>,
    schemas: Box<[OnceLock<ToolSchema>]>,
}

impl Toolbox {
    pub(crate) fn new<App: Send + Sync>(registry: &'static Registry<App>, app: Arc<App>) -> Self {
        Self {
            catalogue: &registry.catalogue,
            handlers: registry.bind(app),
            schemas: registry.tools().iter().map(|_| OnceLock::new()).collect(),
        }
    }

    pub(crate) fn catalogue(&self) -> &'static Catalogue {
        self.catalogue
    }

    pub(crate) fn schema(&self, index: usize) -> &ToolSchema {
        self.schemas[index].get_or_init(|| {
            let tool = self.catalogue.tools()[index];
            let is_upstream_write = tool.upstream().is_some() && tool.effect().is_write();
            ToolSchema::new(SchemaSubject {
                name: tool.name(),
                description: tool.description(),
                read_only: !tool.effect().is_write(),
                idempotent: tool.effect() != Effect::NonIdempotentWrite,
                open_world: tool.group().egress() != EgressScope::None
                    || tool.sends_to().is_some()
                    || tool.upstream().is_some()
                    || tool.brought.is_some(),
                is_own: !tool.label().is_tainted(),
                source: self.handlers.source(index).refusing_unlisted_keys(is_upstream_write),
            })
        })
    }

    /// The arguments as the tool will read them, which is how an approver sees them.
    pub(crate) fn canonical(&self, index: usize, arguments: &str, limits: &Limits) -> Result<String, ArgumentError> {
        self.schema(index).canonical(arguments, limits.into())
    }
}

impl From<&Limits> for ArgumentLimits {
    fn from(limits: &Limits) -> Self {
        Self { bytes: limits.argument_bytes, depth: limits.argument_depth }
    }
}
