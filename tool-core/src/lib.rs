//! LLM tools behind one gate. What a tool returns goes only where its [label](flow::Label) allows, or where a person who
//! read it sent it. A write runs only when released, at most once, and is never lost in silence. A third party's text
//! cannot act by itself, unless a tool's code or a grant allows it. No tenant sees another's runs.
//!
//! In the loop, [`Untrusted`](flow::Untrusted) fields keep a stranger's words from the model that acts, so it can have a
//! mail summarized and then write with no approval.
//!
//! ```
//! use tool_core::prelude::*;
//! use tool_core::{Actor, Caller, ConversationClass, Gate, Policy, TrustZone, testing::block_on};
//!
//! /// Tell the operating system that the server runs on.
//! #[tool_core::tool(group = groups::System, effect = ReadOnly)]
//! #[data_class(SystemDiagnostics)]
//! fn get_os() -> &'static str {
//!     std::env::consts::OS
//! }
//!
//! registry! { TOOLS for (): [get_os] }
//!
//! let gate = Gate::new(&TOOLS, (), Policy::new())?;
//! let local = gate.access(Caller::new(Actor::user("u1")).with_zone(TrustZone::Local))?;
//! let cloud = gate.access(Caller::new(Actor::user("u1")).with_zone(TrustZone::ExternalGlobal))?;
//! let mut class = ConversationClass::new();
//!
//! // An outside model cannot call it. A local one can,
//! assert!(block_on(cloud.call("get_os", "{}", &mut class)).is_error());
//! assert_eq!(block_on(local.call("get_os", "{}", &mut class)).text(), std::env::consts::OS);
//! // and from then on that conversation cannot go outside.
//! assert!(block_on(cloud.offer(&class)).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at | Feature |
//! |---|---|---|
//! | write tools | [`tool`](macro@tool), [`Tool`](trait@Tool), [`Run`], [`registry!`], [`testing`] | |
//! | keep their classes true | [`Classified`](trait@Classified), [`lock`] | |
//! | decide who gets which | [`Gate`], [`Policy`] | |
//! | keep your own LLM client | [`Access::offer`] | |
//! | have the loop run them | `Agent`, `HttpModel` | `runtime`, `http` |
//! | read and write providers' formats yourself | `wire` | `wire` |
//! | approve a write in another process | `store` | `sqlite`, `postgres` |
//! | let people approve in a browser | `console` | `console` |
//! | let operators set the policy | `PolicyFile`, `cli` | `policy-file`, `cli` |
//! | serve them over MCP | `mcp` | `mcp` |
//! | put other people's MCP servers behind the gate | [`upstream!`] | `upstream` |
//!
//! The promise holds in enforce mode, for sends that pass the check. It prevents mistakes and is no
//! sandbox: a wrong zone or label is believed.
#![cfg_attr(docsrs, feature(doc_cfg))]

// The layers, lowest first. Each imports only from those before it.
mod support;

mod label;

mod schema;

mod conversation;
mod policy;

mod tool;

mod registry;

mod gate;

mod egress;
mod tables;

mod call;

mod turn;

#[cfg(feature = "runtime")]
pub mod store;

#[cfg(feature = "runtime")]
mod agent;

#[cfg(feature = "console")]
pub mod console;
pub mod lock;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(all(feature = "upstream", not(feature = "mcp")))]
mod mcp;
#[cfg(feature = "policy-file")]
mod policy_file;
#[cfg(feature = "wire")]
mod provider;

#[cfg(feature = "cli")]
pub mod cli;
pub mod testing;

/// The version that tools' types derive `JsonSchema` of.
#[doc(no_inline)]
pub use schemars;
/// Derives [`Classified`](trait@Classified), which lists the attributes.
pub use tool_core_derive::Classified;
/// Derives [`Group`](trait@Group), which lists the attributes.
pub use tool_core_derive::Group;
/// Derives [`Provide`](trait@Provide) for the fields marked `#[provide]`.
pub use tool_core_derive::Provide;
/// Derives [`Tag`](trait@tags::Tag), which lists the attributes.
pub use tool_core_derive::Tag;
/// Derives [`Tool`](trait@Tool), which lists the attributes.
pub use tool_core_derive::Tool;
#[doc = include_str!("tool/function.md")]
pub use tool_core_derive::tool;

#[cfg(feature = "runtime")]
pub use crate::agent::{
    Agent, Event, EventStream, Failure, Listing, Model, ModelError, ModelErrorKind, ModelRequest, Outcome, PendingRun,
    Resume, Retry, RunBuilder, RunError, RunStatus, TextStream, UnknownWrite, UnsettledRun,
};
pub use crate::call::{Cx, Progress, Review};
pub use crate::conversation::{
    CallStatus, Conversation, ConversationClass, Finish, Image, Message, ModelTurn, Reply, ToolCall, ToolResult, Usage,
    UserTurn,
};
#[cfg(feature = "http")]
pub use crate::egress::{Egress, EgressError, EgressErrorKind, EgressRequest, EgressResponse};
pub use crate::gate::audit::{AuditKind, AuditLog, AuditRecord};
pub use crate::gate::{Access, Actor, Caller, Decision, Denial, Excess, Gate, Offer, SendRefused};
pub use crate::label::{DataClass, EgressScope, Group, GroupInfo, TrustZone};
pub use crate::policy::{Configuration, Endpoint, Enforcement, Limits, Policy, PolicyError, Problem, Provider, Skill};
#[cfg(feature = "policy-file")]
pub use crate::policy_file::{PolicyFile, Stamp};
#[cfg(feature = "http")]
pub use crate::provider::http::HttpModel;
#[cfg(feature = "wire")]
pub use crate::provider::wire;
pub use crate::registry::Registry;
pub use crate::schema::{
    Adapter, ArgumentError, Change, ChangeKind, Declarations, DeclaredTool, Dialect, TooManyTools,
};
pub use crate::support::{Timestamp, UnknownName};
pub use crate::tables::{Table, TablePolicy, Tables};
pub use crate::tool::classified::Classified;
pub use crate::tool::{Effect, NoState, Provide, Run, Tool, ToolError, ToolInfo, groups};
pub use crate::turn::{ApprovalError, ApprovalRefused, Finding, PendingCall, PendingTurn, ReadyTurn, Turn, Verdict};

/// Releasing calls, and finding the runs that wait for it.
pub mod approval {
    #[cfg(feature = "runtime")]
    pub use crate::agent::{CallReceipt, CallState, Edit, Findings, Metadata, Page, Receipt, ReleasedBy};
    pub use crate::gate::{Need, Reason};
    pub use crate::turn::{Appears, Grant, HeldGrant, HiddenPart, Lasts, Mark};
}

/// Stored conversations with one owner and one line of history. [`Agent::thread`] opens one.
#[cfg(feature = "runtime")]
pub mod thread {
    pub use crate::agent::{Cursor, Step, StepKind, Steps, Thread, ThreadError, ThreadList, ThreadSummary, ThreadView};
}

/// Labels, and the rules that read them.
pub mod flow {
    pub use crate::call::{only_public, untainted};
    pub use crate::conversation::Source;
    pub use crate::label::{Label, Name, Origin, Sink, Untrusted};
}

/// What a class cannot say of data, such as that it is personal.
pub mod tags {
    /// Derives [`Tag`](trait@Tag), which lists the attributes.
    pub use tool_core_derive::Tag;

    pub use crate::label::{Personal, Tag};
}

/// Typed values that belong to one run, such as its user's token.
pub mod context {
    pub use crate::gate::Context;
    pub use crate::tool::Needs;
}

/// What a [`Conversation`] can hold beside text.
pub mod history {
    pub use crate::conversation::{Attachment, AttachmentError};
}

/// What a run can ask of a model.
pub mod request {
    #[cfg(feature = "runtime")]
    pub use crate::agent::{AnswerError, Headers, InThread, OneOff, Resumed, Starts};
    pub use crate::conversation::ToolChoice;
}

/// What an [`HttpModel`] is set up with.
#[cfg(feature = "http")]
pub mod http {
    /// Of reqwest 0.13, for [`HttpModel::with_client_settings`](crate::HttpModel::with_client_settings).
    pub use reqwest::ClientBuilder;

    pub use crate::provider::http::{Key, KeyRequest};
}

/// Other people's MCP servers. [`upstream!`](macro@crate::upstream) makes tools of them.
pub mod upstream {
    pub use crate::gate::{HttpServer, Servers, Tokens};
    #[cfg(feature = "upstream")]
    pub use crate::mcp::upstream::{Snapshot, SnapshotDifference, UpstreamError, check, close, snapshot, version_of};
    pub use crate::policy::Upstream;
}

/// For a derived tool that needs several parts of the application.
pub mod state {
    pub use crate::tool::Both;
}

/// What a file of tools needs.
pub mod prelude {
    pub use tool_core_derive::tool;

    pub use crate::flow::Untrusted;
    pub use crate::{
        Classified, Cx, Group, NoState, Provide, Review, Run, Tool, ToolError, flow, groups, registry, tags,
    };
}

// For the macros, whose user need not depend on it. rustc prints this path for an argument that lacks a derive.
#[doc(hidden)]
pub use serde;

/// What the macros' code names. It is no part of the public surface, but rustc's notes show its paths to users.
#[doc(hidden)]
pub mod macro_support {
    // At the root, its `Value::String` would make rustc write `std::string::String` in every message.
    pub use serde_json;
    pub use tool_core_derive::{registry, upstream};

    pub use crate::call::{Handler, forward};
    #[cfg(feature = "upstream")]
    pub use crate::mcp::upstream::{DRIVER, brought};
    pub use crate::registry::{Branch, Layout, Listed, Member, Set, SetFor, SetInfo, ToolFor, Unlisted, slot_count};
    pub use crate::tool::classified::{
        Claim, Lowered, NoClaim, Outline, Pair, Probe, Proof, Proven, Prover, Type, Unproven,
    };
    pub use crate::tool::remote::{Brought, Pinned, UpstreamDriver};
    pub use crate::tool::{
        ArgumentList, BodyResult, ContextNeed, Declaration, Faults, Hook, NoResult, Question, Returned, Returns,
        Titled, finish, finish_now, write_arguments,
    };

    /// Gives `dyn Trait` the same `'static` bound behind a reference as it has in a type argument.
    pub type Exactly<T> = T;
}
