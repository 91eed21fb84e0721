//! Fixtures that the suites share.

mod body;
pub mod desk;
pub mod history;
#[cfg(feature = "runtime")]
pub mod shop;
#[cfg(feature = "runtime")]
pub mod stores;

#[cfg(feature = "http")]
pub mod mock_provider;
