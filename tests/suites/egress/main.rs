//! The egress policy. Only loopback servers that a test starts are ever sent to; other URLs go to the
//! check alone.

mod check;
mod client;
mod limits;
mod open_web;
mod policy;
mod redirects;
mod server;
mod tools;
mod zones;
