//! Drives the built program as an operator would. Its provider is a scripted mock on loopback, and no model.

mod adoption;
mod approvals;
mod calls;
mod console;
mod context;
mod embedded;
mod flows;
mod grants;
mod inspecting;
#[cfg(unix)]
mod interruptions;
mod mcp;
mod policy;
mod receipts;
mod releases;
mod runs;
mod site;
mod tenants;
#[cfg(unix)]
mod terminal;
mod threads;
