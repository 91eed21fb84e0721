//! Serves a gate's tools over the Model Context Protocol, on stdio or streamable HTTP.
//!
//! It speaks revision 2026-07-28 and the earlier ones that open with `initialize`. Start at [`Server`].

#[cfg(feature = "mcp")]
mod server;
#[cfg(feature = "upstream")]
pub(crate) mod upstream;

#[cfg(feature = "mcp")]
pub use self::server::{HttpBody, HttpService, Resource, Server, ServerLimits};
