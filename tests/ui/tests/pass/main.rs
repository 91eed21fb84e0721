//! What must compile. These are ordinary tests, because one passing case would make trybuild build
//! the failing ones rather than check them.

mod classified;
