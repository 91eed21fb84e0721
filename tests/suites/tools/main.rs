//! What a tool's author relies on: the two forms, errors, outputs and the testing kit.

mod fields;
mod forms;
mod hooks;
mod kit;
mod results;
#[cfg(feature = "upstream")]
mod upstream_block;
