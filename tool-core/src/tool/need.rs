//! The values of a run's context that a tool asks for.

use std::any::TypeId;

/// A tool that may read `Value` from its caller's context. `#[tool(needs = Value)]` implements it.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "the tool `{Self}` does not declare that it needs `{Value}`",
    label = "not declared",
    note = "add `needs = {Value}` to its `#[tool(…)]`, or in a function a parameter `#[context] name: &{Value}`"
)]
pub trait Needs<Value> {}

/// One type that a tool needs in the context.
#[doc(hidden)]
#[derive(Debug)]
pub struct Need {
    pub(crate) id: TypeId,
    /// As the author wrote it.
    pub(crate) name: &'static str,
}

impl Need {
    pub const fn of<Value: Send + Sync + 'static>(name: &'static str) -> Self {
        Self { id: TypeId::of::<Value>(), name }
    }
}
