//! What can be said of data, and of the places that it may go to.

mod class;
mod group;
mod tag;
mod untrusted;
mod whole;

pub use self::class::{DataClass, TrustZone};
pub use self::group::{EgressScope, Group, GroupInfo};
pub use self::tag::{Personal, Tag};
pub(crate) use self::tag::{Tags, is_tag_name};
pub(crate) use self::untrusted::UNTRUSTED_KEYWORD;
pub(crate) use self::untrusted::{HiddenValue, hiding};
pub use self::untrusted::{Name, Untrusted};
pub use self::whole::{Label, Origin, Sink};
