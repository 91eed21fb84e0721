//! A registry joined with its state, so that nothing above it is generic.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::label::EgressScope;
use crate::policy::Limits;
use crate::registry::{Catalogue, Handlers, Registry};
use crate::schema::decode::{ArgumentError, ArgumentLimits};
use crate::schema::{Declarable, Declarations, Dialect, SchemaSubject, TooManyTools, ToolSchema};
use crate::tool::Effect;

/// How many different lists of tools are kept.
const KEPT_LISTS: usize = 16;

/// Indexes are the catalogue's.
pub(crate) struct Toolbox {
    catalogue: &'static Catalogue,
    pub(crate) handlers: Box<dyn Handlers>,
    schemas: Box<[OnceLock<ToolSchema>]>,
    /// The lists that were made last, each with its tools. A list is most of a request, so runs share it.
    lists: Mutex<VecDeque<(Vec<Declarable>, Declarations)>>,
}

impl Toolbox {
    pub(crate) fn new<App: Send + Sync>(registry: &'static Registry<App>, app: Arc<App>) -> Self {
        Self {
            catalogue: &registry.catalogue,
            handlers: registry.bind(app),
            schemas: registry.tools().iter().map(|_| OnceLock::new()).collect(),
            lists: Mutex::default(),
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

    /// These tools as a request's list. It is kept under the tools themselves, so no decision of the gate is kept.
    pub(crate) fn declare(&self, dialect: Dialect, tools: Vec<Declarable>) -> Result<Declarations, TooManyTools> {
        let lists = || self.lists.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, list)) = lists().iter().find(|(listed, list)| list.dialect() == dialect && *listed == tools) {
            return Ok(list.clone());
        }
        let list = Declarations::of(dialect, &tools, |index| self.schema(index))?;
        let mut lists = lists();
        lists.truncate(KEPT_LISTS - 1);
        lists.push_front((tools, list.clone()));
        Ok(list)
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
