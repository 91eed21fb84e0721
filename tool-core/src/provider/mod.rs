//! The way to a model: each provider's format, and a client that speaks them.

#[cfg(feature = "http")]
pub(crate) mod http;
pub mod wire;
