//! The MCP server, as a client meets it on the wire.

mod accept;
mod approval;
mod blocking;
mod calls;
mod client;
mod client_keys;
#[cfg(feature = "http")]
mod defaults;
mod framing;
mod http;
mod labels;
mod listing;
mod load;
mod second_person;
mod tools;
mod web;
