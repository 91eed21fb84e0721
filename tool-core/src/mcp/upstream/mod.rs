//! The client that reaches other people's MCP servers, on rmcp.
//!
//! The gate's [`client`] has [`links`] to each upstream, one for each credential. A [`link`] keeps one [`connection`]
//! alive, and compares the server's [`listing`] with each pinned [`definition`]. [`delivery`] takes one call through
//! a link, and [`answer`] reads what comes back. Every byte from a server passes [`message`] first.
//! The servers that a caller has [`brought`] take the same way.

mod answer;
pub mod brought;
mod child;
mod client;
mod connection;
mod content;
mod definition;
mod delivery;
mod fault;
mod http;
mod inspect;
mod link;
mod links;
mod listing;
mod message;
mod page;
mod pipes;
mod posting;
mod tap;

pub use self::brought::version_of;
pub use self::fault::UpstreamError;
pub use self::inspect::{Snapshot, SnapshotDifference, check, snapshot};
use crate::gate::Gate;
use crate::tool::remote::UpstreamDriver;

#[doc(hidden)]
pub const DRIVER: UpstreamDriver = UpstreamDriver { client: client::McpClient::boxed, digest: definition::digest };

/// Ends the gate's connections, and waits until their children are gone.
///
/// A child sees its input end. On Unix it gets SIGTERM if it is still there after two seconds, and SIGKILL after four
/// more. A later call connects again. Without this, children end in the same way once the program has, on Unix.
pub async fn close(gate: &Gate) {
    if let Some(remote) = gate.remote() {
        remote.client.close().await;
    }
}
