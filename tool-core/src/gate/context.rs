//! Typed values that belong to one run.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use crate::tool::ToolInfo;

/// Values that a caller's tools may need, one per type: a token, a transaction, a locale.
///
/// It is never stored, logged or shown to a model. Clones share the values.
///
/// ```
/// use tool_core::context::Context;
/// use tool_core::{Actor, Caller};
///
/// struct ApiToken(String);
/// struct Locale(&'static str);
///
/// let context = Context::new().with(ApiToken("t-1".into())).with(Locale("de"));
/// let caller = Caller::new(Actor::user("u1")).with_context(context);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Context(Vec<Arc<dyn Any + Send + Sync>>);

impl Context {
    /// A context that holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `value`, in place of any other of its type. If it is a `Context`, adds all that it holds.
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        match (&value as &dyn Any).downcast_ref::<Self>() {
            Some(other) => other.0.iter().for_each(|value| self.insert(value.clone())),
            None => self.insert(Arc::new(value)),
        }
        self
    }

    /// The value of this type.
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }

    /// The name of a type that `tool` needs and this lacks.
    pub(crate) fn lacks(&self, tool: &ToolInfo) -> Option<&'static str> {
        let lacking = tool.needs.iter().find(|need| !self.0.iter().any(|value| type_of(value) == need.id));
        lacking.map(|need| need.name)
    }

    fn insert(&mut self, value: Arc<dyn Any + Send + Sync>) {
        self.0.retain(|known| type_of(known) != type_of(&value));
        self.0.push(value);
    }
}

/// The type of the value, not of the `Arc` around it.
fn type_of(value: &Arc<dyn Any + Send + Sync>) -> TypeId {
    <dyn Any>::type_id(&**value)
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

/// Two are equal if they share the very same values.
impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().all(|a| other.0.iter().any(|b| Arc::ptr_eq(a, b)))
    }
}

impl Eq for Context {}
