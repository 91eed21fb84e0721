//! Threads: stored conversations with one owner and one line of history.

mod error;
mod handle;
mod list;
mod load;
mod message;
mod step;
mod view;

pub use self::error::ThreadError;
pub use self::handle::Thread;
pub use self::list::{ThreadList, ThreadSummary};
pub use self::step::{Cursor, Step, StepKind};
pub use self::view::{Steps, ThreadView};
