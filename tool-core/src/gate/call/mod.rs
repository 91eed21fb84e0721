//! One call, from a model's text to a result. [`Access::invoke`](crate::Access::invoke) and
//! [`Cx::call`] are the only places that start a tool's body, and both ask the gate first.

mod contain;
mod cx;
mod decoded;
mod encode;
mod handler;
mod invoke;
mod nested;
mod outcome;
mod review;
mod toolbox;

#[cfg(feature = "runtime")]
pub(crate) use self::contain::Cancel;
pub(crate) use self::contain::{Cancellation, catch};
pub use self::cx::{Cx, Progress};
pub(crate) use self::cx::{Parent, Scope};
pub(crate) use self::decoded::Decoded;
pub(crate) use self::encode::cap;
pub use self::handler::Handler;
pub(crate) use self::invoke::{Admitted, Clearance, Invocation};
pub(crate) use self::outcome::{interrupted, never_started};
pub(crate) use self::review::Standpoint;
pub use self::review::{Review, only_public, untainted};
pub(crate) use self::toolbox::Toolbox;
