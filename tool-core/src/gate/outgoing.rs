//! A request that has passed the gate, before it is written in any format.

use std::borrow::Cow;

use crate::conversation::{Conversation, ToolChoice};
use crate::label::TrustZone;
use crate::policy::{Configuration, Provider};
use crate::schema::Declarations;

/// What both the loop's `ModelRequest` and the formats' `Request` stand for.
#[derive(Clone)]
#[cfg_attr(not(feature = "wire"), allow(dead_code, reason = "some fields matter only to the formats"))]
pub(crate) struct Outgoing<'a> {
    pub(crate) provider: &'a Provider,
    pub(crate) configuration: &'a Configuration,
    pub(crate) conversation: &'a Conversation,
    /// The zone that the gate counted the configuration in, which may be lower than the provider's.
    pub(crate) zone: TrustZone,
    /// Whether the configuration stands in for the caller's own.
    pub(crate) is_fallback: bool,
    /// The tools that the choice leaves of the offer.
    pub(crate) callable: Cow<'a, Declarations>,
    /// The whole offer, where that may be more.
    pub(crate) offered: Option<&'a Declarations>,
    pub(crate) choice: &'a ToolChoice,
    pub(crate) answer_schema: Option<&'a str>,
    /// Whether the provider's strict mode can hold that schema.
    pub(crate) answer_is_strict: bool,
    pub(crate) run_headers: &'a [(String, String)],
    pub(crate) streamed: bool,
}
