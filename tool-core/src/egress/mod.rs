//! The HTTP client that holds a tool to the parties that it may reach.

#[cfg(feature = "http")]
mod client;
mod traffic;

#[cfg(feature = "http")]
pub use self::client::{Egress, EgressError, EgressErrorKind, EgressRequest, EgressResponse};
#[cfg(feature = "http")]
pub(crate) use self::traffic::Sender;
pub(crate) use self::traffic::Traffic;
