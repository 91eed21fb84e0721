//! What a call of an offered tool needs before it may run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::access::Access;
use super::decision::Excess;
use super::party::Party;
use crate::label::Label;
use crate::tool::ToolInfo;

/// What a call needs, from the least to the most. A tool's hooks and the limits on rules can only ask for more.
///
/// It is exhaustive on purpose: no default arm should decide whether a call runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need<'label> {
    /// It runs.
    Nothing,
    /// A grant or a person must release it.
    Release {
        /// Why.
        reason: Reason,
        /// Whether the tool's rule may release it too.
        rule: bool,
    },
    /// A person must release it.
    Person(Reason),
    /// A person who neither owns the run nor has edited the call must release it.
    SecondPerson,
    /// Its arguments would reach a party that may not get this part of the conversation. Nothing releases it.
    Refused(Excess<&'label str>),
}

impl Access {
    /// What a call of `tool` needs, whatever its arguments, if the model had seen data with the label `seen`.
    ///
    /// This is the one place that says so. Observe mode relaxes none of it.
    pub fn need<'label>(&self, tool: &ToolInfo, seen: &'label Label) -> Need<'label> {
        let is_reviewed = Self::needs_review(tool, seen);
        let at_sink = tool.sends_to().filter(|_| !is_reviewed).map(Party::from);
        let mut recipients = at_sink.into_iter().chain(self.policy().upstream_of(tool).map(Party::from));
        if let Some(excess) = recipients.find_map(|party| party.excess(seen)) {
            Need::Refused(excess)
        } else if self.needs_second_person(tool) {
            Need::SecondPerson
        } else if is_reviewed {
            Need::Person(Reason::Reviewed)
        } else if self.policy().always_approved.contains(tool.name()) {
            Need::Person(Reason::Policy)
        } else if tool.needs_approval() || (tool.sends_to().is_some() && seen.is_tainted()) {
            let rule = tool.rule().is_some() && (!seen.is_tainted() || tool.asks_rule_if_tainted());
            let is_for_taint = !tool.needs_approval() || (tool.rule().is_some() && !rule);
            Need::Release { reason: if is_for_taint { Reason::Tainted } else { Reason::Declared }, rule }
        } else {
            Need::Nothing
        }
    }

    /// Whether `seen` is more than the tool's sink may get, and within what the tool lets a person send after reading it.
    pub(crate) fn needs_review(tool: &ToolInfo, seen: &Label) -> bool {
        let (Some(sink), Some(bound)) = (tool.sends_to(), tool.reviewed_up_to()) else { return false };
        let mut bound = Label { class: bound.class().max(sink.zone().ceiling()), ..*bound };
        bound.tags.extend(&sink.accepts);
        Party::from(sink).excess(seen).is_some() && bound.covers(seen)
    }

    /// Whether some party that gets this tool's arguments may not get data with `label`, however it is reviewed.
    #[cfg(feature = "runtime")]
    pub(crate) fn would_leak(&self, tool: &ToolInfo, label: &Label) -> bool {
        self.policy().recipients(tool).any(|party| party.excess(label).is_some())
    }

    pub(crate) fn needs_second_person(&self, tool: &ToolInfo) -> bool {
        tool.needs_second_person() || self.policy().second_person.contains(tool.name())
    }

    /// Whether some of the tool's calls do, if not all.
    #[cfg(feature = "runtime")]
    pub(crate) fn may_need_second_person(&self, tool: &ToolInfo) -> bool {
        self.needs_second_person(tool) || tool.second_person_if.is_some()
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
    /// The conversation holds more than its tool's sink may get unless a person has read the arguments.
    Reviewed,
    /// It was released, but that expired or its tool changed before it began.
    Lapsed,
    /// It holds a third party's hidden text in an argument that does not take it, or sends out such text that is not public.
    HiddenText,
}

impl Reason {
    /// Whether a grant could have released a call that waits for this.
    #[cfg(feature = "runtime")]
    pub(crate) fn allows_grant(self) -> bool {
        matches!(self, Self::Declared | Self::Tainted | Self::HiddenText | Self::RuleDeclined | Self::TooManyUnattended)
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
            Self::Reviewed => "the conversation holds more than its recipient may get unreviewed",
            Self::HiddenText => "it would act on, or send out, text that a third party wrote",
            Self::Lapsed => "its release expired, or its tool changed, before it began",
        })
    }
}
