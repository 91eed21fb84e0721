//! Running one tool's body. A body needs a [`Cx`], a `Cx` needs a scope, and a scope needs a [`Permit`].

#[cfg(feature = "runtime")]
mod blocking;
mod body;
mod contain;
mod cx;
mod encode;
mod examine;
mod forward;
mod handler;
mod nested;
mod outcome;
mod permit;
mod review;
mod scope;
mod start;

pub(crate) use self::body::Attempt;
#[cfg(feature = "runtime")]
pub(crate) use self::contain::Cancel;
pub(crate) use self::contain::{Cancellation, catch};
pub use self::cx::Cx;
pub(crate) use self::encode::cap;
pub(crate) use self::examine::Examined;
#[cfg(feature = "upstream")]
pub(crate) use self::forward::Unsendable;
pub use self::forward::forward;
pub use self::handler::Handler;
pub(crate) use self::outcome::{Refusal, interrupted, never_started, unknown_after, unrecorded};
pub(crate) use self::permit::{Hiding, Permit, Release};
pub use self::review::{Review, only_public, untainted};
pub use self::scope::Progress;
#[cfg(feature = "runtime")]
pub(crate) use self::scope::Scope;
pub(crate) use self::scope::{Parent, Surroundings};
