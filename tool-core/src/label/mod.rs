//! What can be said of data, and of the places that it may go to.

mod class;
mod group;

pub use self::class::{DataClass, TrustZone};
pub use self::group::{EgressScope, Group, GroupInfo};
