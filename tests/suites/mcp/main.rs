//! The MCP server, as a client meets it on the wire.

mod approval;
mod calls;
mod client;
mod defaults;
mod framing;
mod http;
mod listing;
mod tools;
