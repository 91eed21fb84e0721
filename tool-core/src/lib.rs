//! LLM tools behind one gate.

mod arguments;
mod schema;

pub use arguments::ArgumentError;
pub use schema::{Change, ChangeKind, Declarations, Dialect, TooManyTools};
