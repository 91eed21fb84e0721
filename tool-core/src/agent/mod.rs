//! The loop: ask a model, run its calls through the gate, and suspend for approval.
//!
//! A `Driver` holds one run's `State` in one process. Each file below adds the methods of one stage, in this order:
//!
//! | Stage | Files |
//! |---|---|
//! | Set going | `builder`, `launch`, and then `start`, `thread::message` or `resume` |
//! | Each round | `rounds`; `send` with `request` and `compact`; `reply`; `calls` with `own_tools` and `questions` |
//! | With a person | `decide`, `grants`, `withdraw`, `settle` |
//! | Stop | `finish` |
//!
//! `journal` writes the state in the forms of `stored` and `log`, and `open` reads it back.

mod amend;
mod answer;
mod budget;
mod builder;
mod calls;
mod child;
mod choice;
mod compact;
mod controls;
mod crew;
mod decide;
mod digest;
mod driver;
mod event;
mod event_form;
mod finish;
mod grants;
mod intake;
mod journal;
mod launch;
mod legacy;
mod listing;
mod log;
mod marks;
mod mending;
mod model;
mod open;
mod outcome;
mod outline;
mod own_tools;
mod parent;
mod pending;
mod pulse;
mod questions;
mod receipt;
mod reply;
mod request;
mod resume;
#[cfg(feature = "console")]
mod review;
mod rounds;
mod send;
mod settings;
mod settle;
mod setup;
mod signal;
mod spans;
mod spoken;
mod start;
mod state;
mod status;
mod stored;
mod terms;
mod thread;
mod unsettled;
mod withdraw;
mod wording;
mod work;

pub use self::answer::AnswerError;
pub use self::builder::{InThread, OneOff, Resume, Resumed, RunBuilder, Starts};
pub use self::event::{Event, EventStream};
pub use self::listing::{Listing, Page};
pub use self::model::{Model, ModelError, ModelErrorKind, ModelRequest, Retry, TextStream};
pub use self::outcome::{Failure, Outcome, RunError};
pub use self::pending::PendingRun;
pub use self::receipt::{CallReceipt, CallState, Edit, Receipt, ReleasedBy};
pub use self::request::Headers;
pub use self::settle::Findings;
pub use self::setup::Agent;
#[cfg(feature = "cli")]
pub(crate) use self::setup::OnResume;
pub use self::state::Metadata;
pub use self::status::RunStatus;
pub use self::thread::{Cursor, Step, StepKind, Steps, Thread, ThreadError, ThreadList, ThreadSummary, ThreadView};
pub use self::unsettled::{UnknownWrite, UnsettledRun};
#[cfg(feature = "console")]
pub(crate) use self::{
    outline::{Gist, WantedBy},
    review::{CallRights, Excerpts, ListedRun, Obstacle, Quotation, RunReview},
};
