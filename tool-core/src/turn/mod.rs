//! One reply's calls, from accepted to done. The loop, the MCP server, the `call` command and a user's own client
//! all run them through [`Calls::run`], and differ only in their [`Journal`].

mod assess;
mod calls;
mod deferral;
#[cfg(any(feature = "console", feature = "mcp"))]
mod description;
mod folder;
mod grant;
mod grants;
mod handles;
mod mark;
mod own_client;
mod own_tools;
mod pending;
mod ready;
mod refusal;
mod run;
mod slot;
mod together;
mod verdict;

#[cfg(feature = "console")]
pub(crate) use self::description::list_in_words;
pub use self::grant::{Grant, Lasts};
pub use self::handles::HiddenPart;
pub use self::mark::{Appears, Mark};
pub use self::own_client::{ApprovalRefused, PendingTurn, Turn};
pub use self::pending::PendingCall;
pub use self::ready::ReadyTurn;
pub use self::refusal::ApprovalError;
pub use self::verdict::Verdict;
#[cfg(feature = "runtime")]
pub(crate) use self::{
    calls::{Calls, Means},
    grants::Grants,
    handles::Expansion,
    own_tools::{AnswerKind, AskAboutHidden, OwnTool, ReadMore},
    run::{Entered, Journal, Progressed, Watch},
    slot::{Fate, Place, Proposal, Slot, Stage},
    together::together,
};
pub use self::{grants::HeldGrant, slot::Finding};
