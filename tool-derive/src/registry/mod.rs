//! `registry!`, which tool-core wraps to pass in its own path.

mod cfg;
mod expand;
mod parse;

pub(crate) use self::expand::expand;
pub(crate) use self::parse::Invocation;
