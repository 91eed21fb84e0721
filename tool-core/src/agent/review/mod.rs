//! What the review page reads: short rows for its lists, and one run with what its viewer may do to it.

mod excerpts;
mod rows;
mod run;

pub(crate) use self::excerpts::{Excerpts, Quotation};
pub(crate) use self::rows::ListedRun;
pub(crate) use self::run::{CallRights, Obstacle, RunReview};
