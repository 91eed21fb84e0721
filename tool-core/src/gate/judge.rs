//! Where data with a label may go, and what a call needs before it may run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Access, Excess};
use crate::label::Label;
use crate::tool::ToolInfo;

/// What the gate makes of one call of an offered tool.
#[derive(Clone, Copy)]
pub(crate) enum Ruling<'a> {
    Runs,
    /// It runs only when released.
    Waits(Reason),
    /// Its arguments would reach a party that may not get the conversation. Nothing releases it.
    Leaks(Leak<'a>),
}

#[derive(Clone, Copy)]
pub(crate) struct Leak<'a>(Excess<&'a str>);

impl Access {
    /// The one place that judges a call. Observe mode relaxes none of it.
    ///
    /// `seen` is the label of all that could have gone into the arguments, and `asks` is what the tool's
    /// own `needs_approval` says of them. A tool with `second_person_if` always
    /// waits, and that function is asked where the release is sought.
    #[inline]
    pub(crate) fn judge<'a>(&self, tool: &ToolInfo, seen: &'a Label, asks: bool) -> Ruling<'a> {
        if let Some(leak) = self.leak(tool, seen) {
            Ruling::Leaks(leak)
        } else if self.needs_second_person(tool) {
            Ruling::Waits(Reason::SecondPerson)
        } else if self.policy().always_approved.contains(tool.name()) {
            Ruling::Waits(Reason::Policy)
        } else if asks {
            Ruling::Waits(Reason::Arguments)
        } else if tool.needs_approval() {
            Ruling::Waits(Reason::Declared)
        } else if tool.sends_to().is_some() && seen.is_tainted() {
            Ruling::Waits(Reason::Tainted)
        } else {
            Ruling::Runs
        }
    }

    /// Why a party that gets this tool's arguments may not get data with `label`: its sink, or its upstream.
    #[inline]
    pub(crate) fn leak<'a>(&self, tool: &ToolInfo, label: &'a Label) -> Option<Leak<'a>> {
        self.policy().recipients(tool).find_map(|party| party.excess(label)).map(Leak)
    }

    #[inline]
    pub(crate) fn needs_second_person(&self, tool: &ToolInfo) -> bool {
        tool.needs_second_person() || self.policy().second_person.contains(tool.name())
    }

    /// Whether some of the tool's calls do, if not all.
    pub(crate) fn may_need_second_person(&self, tool: &ToolInfo) -> bool {
        self.needs_second_person(tool) || tool.second_person_if.is_some()
    }
}

impl Leak<'_> {
    /// Its word in the audit trail.
    pub(crate) fn as_str(&self) -> &'static str {
        match self.0 {
            Excess::Class { .. } => "aboveSink",
            Excess::Tag { .. } => "notAcceptedBySink",
        }
    }
}

impl fmt::Display for Leak<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (zone, data) = (self.0.zone(), self.0.data());
        write!(f, "its arguments go to a party in the zone {zone}, which may not get {data} in this conversation")
    }
}

/// Why a call waits for a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Reason {
    /// Its tool writes, or is declared to need approval, and has no rule.
    Declared,
    /// A third party's text is in the conversation, and the call sends its arguments out or has a rule
    /// that is not asked then.
    Tainted,
    /// Its tool's rule said no, panicked or timed out.
    RuleDeclined,
    /// Rules have released as many writes as [`Limits::unattended_writes`](crate::Limits::unattended_writes) allows.
    TooManyUnattended,
    /// An earlier call of its tool ended with an unknown outcome.
    OutcomeUnknown,
    /// Its tool's `needs_approval` asked for a person.
    Arguments,
    /// The policy lists its tool under `approvals.always`.
    Policy,
    /// Only someone who is neither the caller nor an editor of the call may release it.
    SecondPerson,
    /// An approver edited it.
    Edited,
}

impl Reason {
    /// Whether a rule or a grant may release a call that is [judged](Access::judge) to wait for this.
    pub(crate) fn allows_unattended(self) -> bool {
        matches!(self, Self::Declared | Self::Tainted)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Declared => "every call of this tool needs approval",
            Self::Tainted => "a third party's text is in the conversation",
            Self::RuleDeclined => "the tool's rule did not release it",
            Self::TooManyUnattended => "rules have released as many writes as they may",
            Self::OutcomeUnknown => "an earlier call of this tool ended with an unknown outcome",
            Self::Arguments => "the tool asks for approval of these arguments",
            Self::Policy => "the policy has every call of this tool approved by a person",
            Self::SecondPerson => "it needs a second person's approval",
            Self::Edited => "an approver edited it",
        })
    }
}
