//! An error and what lies behind it.

use std::error::Error;

/// `error`, then its source, then that one's.
pub(crate) fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// The whole chain on one line. An HTTP client's own text says only that sending failed, and its sources say why.
pub(crate) fn with_sources(error: &(dyn Error + 'static)) -> String {
    chain(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
