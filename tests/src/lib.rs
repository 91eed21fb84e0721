//! Fixtures that the suites share.

#[cfg(feature = "http")]
pub mod mock_provider;
