//! Drives the built program as an operator would. Its provider is a scripted mock on loopback, and no model.

mod adoption;
mod approvals;
mod calls;
mod embedded;
mod inspecting;
#[cfg(unix)]
mod interruptions;
mod mcp;
mod policy;
mod runs;
mod site;
#[cfg(unix)]
mod terminal;
