//! Fixtures that the suites share.
