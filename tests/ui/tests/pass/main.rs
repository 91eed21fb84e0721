//! What must compile. These are ordinary tests, because one passing case would make trybuild build
//! the failing ones rather than check them.

// No expansion may cause a warning.
#![deny(warnings)]

mod classified;
mod functions;
mod hygiene;
mod labels;
mod registries;
mod tools;
