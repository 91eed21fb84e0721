//! Talking to providers over HTTP.

pub(crate) mod client;
