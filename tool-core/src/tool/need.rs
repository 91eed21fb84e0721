//! The values of a run's context that a tool asks for.

use std::any::TypeId;

/// A tool that may read `Value` from its caller's context. `#[tool(needs = Value)]` implements it.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "the tool `{Self}` does not declare that it needs `{Value}`",
    label = "not declared",
    note = "name the type in its `#[tool(needs = Type)]`, or in a function take `#[context] name: &Type`"
)]
pub trait Needs<Value> {}

/// One type that a tool needs in the context.
#[doc(hidden)]
#[derive(Debug)]
pub struct ContextNeed {
    pub(crate) id: TypeId,
    /// As the author wrote it.
    pub(crate) name: &'static str,
}

impl ContextNeed {
    pub const fn of<Value: Send + Sync + 'static>(name: &'static str) -> Self {
        Self { id: TypeId::of::<Value>(), name }
    }
}
