//! Fixtures that the suites share.

pub mod desk;

#[cfg(feature = "http")]
pub mod mock_provider;
