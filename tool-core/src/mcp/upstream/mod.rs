//! The client that reaches other people's MCP servers, on rmcp.
//!
//! A [`pool`] has a [`link`] for each upstream and credential. A link keeps one [`connection`] alive, and compares
//! what the server lists with each pinned [`definition`].

mod answer;
mod child;
mod connection;
mod definition;
mod fault;
mod http;
mod inspect;
mod link;
mod pipes;
mod pool;
mod tap;

pub use self::fault::UpstreamError;
pub use self::inspect::{Difference, Snapshot, check, snapshot};
use crate::gate::Gate;
use crate::tool::remote::Driver;

#[doc(hidden)]
pub const DRIVER: Driver = Driver { client: pool::Pool::boxed, digest: definition::digest };

/// Ends the gate's connections in good order: each child sees its input end, and has a second to exit.
///
/// A later call connects again. Without this, children are killed when the program or its runtime ends.
pub async fn close(gate: &Gate) {
    if let Some(remote) = gate.remote() {
        remote.client.close().await;
    }
}
