//! The one place that decides what a model is offered, and what a call of it needs. No tool's body runs here.

mod access;
mod actor;
pub(crate) mod audit;
mod caller;
mod contact;
mod context;
mod decide;
mod decision;
#[cfg(feature = "console")]
mod explain;
pub(crate) mod flows;
mod handle;
#[cfg(feature = "runtime")]
#[path = "host/tokio.rs"]
pub(crate) mod host;
#[cfg(not(feature = "runtime"))]
#[path = "host/bare.rs"]
pub(crate) mod host;
mod need;
mod offer;
#[cfg(any(feature = "runtime", feature = "wire"))]
pub(crate) mod outgoing;
mod party;
mod recording;
mod remote;
mod rules;
mod servers;
mod toolbox;
mod validate;
mod warnings;

pub use self::access::Access;
pub(crate) use self::access::Current;
pub use self::actor::Actor;
pub use self::caller::Caller;
pub use self::context::Context;
pub use self::decision::{Decision, Denial, Excess};
pub use self::handle::Gate;
pub use self::need::{Need, Reason};
pub use self::offer::{Offer, SendRefused};
#[cfg(feature = "http")]
pub(crate) use self::party::Party;
pub use self::remote::Tokens;
#[cfg(feature = "runtime")]
pub(crate) use self::rules::Route;
pub use self::servers::{HttpServer, Servers};
