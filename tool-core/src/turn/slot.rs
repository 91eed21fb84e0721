//! One call of a reply, and how far it has got.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::handles::{Expansion, HiddenPart};
use super::mark::Mark;
use super::own_tools::OwnTool;
use crate::call::{Release, cap, interrupted};
use crate::conversation::{Aside, CallStatus, Tally, ToolCall, ToolResult};
use crate::gate::audit::{AuditEntry, AuditKind, AuditRecord};
use crate::gate::{Access, Actor, Reason};
use crate::label::{Label, TrustZone};
use crate::support::named::named;
use crate::support::{Timestamp, is_default};
use crate::tool::Effect;

/// The most of an edited call's arguments that the model is told beside its result.
const EDITED_ARGUMENT_BYTES: usize = 2000;

/// A shorter hidden text is found in ordinary words by chance.
const LEAST_CONCEALED_BYTES: usize = 4;

const UNFIT_VALUE: &str = "The text that a handle stands for does not fit its parameter, so the call did not run. Pass \
    another handle, or have the text put in the form that the parameter needs by asking a question about it.";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Slot {
    pub(crate) place: Place,
    pub(crate) stage: Stage,
    /// Whether the call has ever needed a second person. No edit takes that away.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) needs_second_person: bool,
    /// The release that it had before it came to wait again, if that was a person's or a try on it is in doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lapsed: Option<Release>,
    /// How many tries of a write that is safe to repeat may have taken effect.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) doubtful_tries: u32,
    /// Until when the last of those tries may still be running.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) not_before: Option<Timestamp>,
    /// Set if the call is of one of the library's own tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) own_tool: Option<OwnTool>,
    /// Set if the model's arguments have handles.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) expansion: Option<Expansion>,
    /// The model's proposal, and then each edit. A call that has never needed a release has none.
    /// They can be large, so a store keeps them apart from the slot.
    #[serde(skip)]
    pub(crate) proposals: Vec<Proposal>,
    /// Whether the call's end has been reported to whoever watches.
    #[serde(skip)]
    pub(super) is_announced: bool,
    /// Whether the call's result is in the run's log.
    #[serde(skip)]
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub(crate) is_logged: bool,
}

/// Which call of which round. Unlike a call's id, it is no text of a model's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) round: u32,
    pub(crate) index: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.round, self.index + 1)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Stage {
    /// As far as is known, it needs no release.
    Free,
    /// A person must decide.
    Waiting {
        reason: Reason,
        /// Why a grant for this tool does not cover the call.
        #[serde(default, skip_serializing_if = "is_default")]
        near_miss: Option<String>,
        /// Whether the request for approval has been recorded.
        is_asked: bool,
    },
    /// It may start, and nothing has begun.
    Released(Release),
    /// Its release is spent. The body may have begun, and may be running until `deadline`.
    Started { release: Release, deadline: Timestamp },
    /// It has the result that the model gets, which a store keeps with the transcript.
    Done {
        fate: Fate,
        #[serde(skip, default = "unread_result")]
        result: ToolResult,
    },
}

fn unread_result() -> ToolResult {
    ToolResult::new(CallStatus::NotRun, "")
}

/// How a call ended, as its receipt tells it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Fate {
    /// No release was spent on it: it ran without needing one, or was refused before a person gave one.
    Unreleased,
    Denied {
        by: Actor,
        reason: String,
    },
    /// It was taken back while it waited.
    Withdrawn {
        by: Actor,
    },
    /// Its body ended.
    Ran {
        release: Release,
        status: CallStatus,
    },
    /// It never began. A person stopped the run, or else `why` is the gate's reason.
    CalledOff {
        release: Release,
        by: Option<Actor>,
        why: String,
    },
    /// It may have taken effect, and a person must find out.
    Unknown {
        release: Release,
    },
    Settled {
        release: Release,
        by: Actor,
        finding: Finding,
    },
}

impl Fate {
    pub(crate) fn has_begun(&self) -> bool {
        matches!(self, Self::Ran { .. } | Self::Unknown { .. } | Self::Settled { .. })
    }
}

/// What an operator found out about a write whose outcome was unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finding {
    /// It took effect.
    Applied,
    /// It did not.
    NotApplied,
    /// It cannot be told.
    Unknown,
}

named!(Finding as "finding" { Applied = "applied", NotApplied = "notApplied", Unknown = "unknown" });

/// What a person, a rule or a grant is asked to release. Exactly these arguments run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Proposal {
    pub(crate) id: String,
    pub(crate) tool: String,
    /// The label of what the tool returns.
    pub(crate) label: Label,
    pub(crate) effect: Effect,
    pub(crate) arguments: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) preview: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) sends_to: Option<TrustZone>,
    /// Whether the conversation holds more than the tool's sink may get without a person's review.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_reviewed_send: bool,
    /// The writes that the same release covers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) calls: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) hidden_parts: Vec<HiddenPart>,
    /// Where its arguments' values appear. The loop adds them when the call comes to wait.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) marks: Vec<Mark>,
    /// Who chose these arguments, if the model did not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) editor: Option<Actor>,
    #[serde(skip)]
    pub(crate) is_stored: bool,
}

impl Slot {
    pub(crate) fn new(place: Place, stage: Stage) -> Self {
        let proposals = Vec::new();
        Self {
            place,
            stage,
            needs_second_person: false,
            lapsed: None,
            doubtful_tries: 0,
            not_before: None,
            own_tool: None,
            expansion: None,
            proposals,
            is_announced: false,
            is_logged: false,
        }
    }

    /// The proposal that counts now.
    pub(crate) fn proposal(&self) -> Option<&Proposal> {
        self.proposals.last()
    }

    /// The arguments that would run, given the model's own call.
    pub(super) fn arguments<'a>(&'a self, call: &'a ToolCall) -> &'a str {
        let expanded = self.expansion.as_ref().and_then(|expansion| expansion.json.as_ref());
        self.proposal().map(|proposal| &proposal.arguments).or(expanded).unwrap_or(&call.arguments)
    }

    /// Expands the handles in the model's arguments. If that cannot be done, it ends the call and says no.
    pub(super) fn expand(&mut self, call: &ToolCall, aside: &Aside, access: &Access) -> bool {
        // No code of a withheld tool may run, and making its schema would run some.
        let Some((index, tool)) = access.find(call.name()).filter(|&(index, _)| access.decision_at(index).is_offered())
        else {
            return true;
        };
        match Expansion::of(call.arguments(), aside, Some(access.gate.toolbox().schema(index)), access.gate.limits()) {
            Ok(expansion) => {
                let taints = |it: &Expansion| it.is_misplaced || (it.has_private_words && tool.sends_to().is_some());
                self.expansion = expansion.map(|it| Expansion { taints: taints(&it), ..it });
            }
            Err(why) => self.end(Fate::Unreleased, ToolResult::new(CallStatus::InvalidArguments, why)),
        }
        self.result().is_none()
    }

    pub(super) fn is_tainted_by_handles(&self) -> bool {
        self.expansion.as_ref().is_some_and(|expansion| expansion.taints)
    }

    /// A person's words about this call, with a handle in place of each hidden text that they quote.
    pub(super) fn conceal(&self, words: &str) -> String {
        let parts = self.proposals.first().into_iter().flat_map(|proposal| &proposal.hidden_parts);
        let mut parts: Vec<_> = parts.filter(|part| part.text.len() >= LEAST_CONCEALED_BYTES).collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.text.len()));
        parts.into_iter().fold(words.to_owned(), |words, part| {
            words.replace(&part.text, &part.handle).replace(&part.text_in_json(), &part.handle)
        })
    }

    pub(crate) fn waits(&self) -> bool {
        matches!(self.stage, Stage::Waiting { .. })
    }

    pub(crate) fn result(&self) -> Option<&ToolResult> {
        match &self.stage {
            Stage::Done { result, .. } => Some(result),
            _ => None,
        }
    }

    /// The release that is yet to be spent, or to lead to a result.
    pub(crate) fn open_release(&self) -> Option<&Release> {
        match &self.stage {
            Stage::Released(release) | Stage::Started { release, .. } => Some(release),
            _ => None,
        }
    }

    /// Whether `actor` had a hand in this call, and so is no second person to it.
    pub(crate) fn involves(&self, actor: &Actor, owner: &Actor) -> bool {
        let editors = self.proposals.iter().filter_map(|proposal| proposal.editor.as_ref());
        editors.chain([owner]).any(|involved| involved.identity() == actor.identity())
    }

    pub(crate) fn wait_for(&mut self, reason: Reason, near_miss: Option<String>) {
        let is_owed = |release: &&Release| matches!(release, Release::Person { .. }) || self.doubtful_tries > 0;
        self.lapsed = self.open_release().filter(is_owed).cloned().or(self.lapsed.take());
        self.needs_second_person |= reason == Reason::SecondPerson;
        let reason = if self.needs_second_person { Reason::SecondPerson } else { reason };
        self.stage = Stage::Waiting { reason, near_miss, is_asked: false };
    }

    /// Notes that a started write which is safe to repeat may have taken effect, and may still be running.
    pub(crate) fn note_doubtful_try(&mut self) {
        if let Stage::Started { deadline, .. } = self.stage {
            self.doubtful_tries += 1;
            self.not_before = Some(deadline);
        }
    }

    /// If its outcome is or was unknown, keeps rules and grants from releasing its tool, and the writes that it covers.
    pub(crate) fn note_doubt(&self, tally: &mut Tally) {
        if let Stage::Done { fate: Fate::Unknown { .. } | Fate::Settled { .. }, .. } = self.stage
            && let Some(proposal) = self.proposal()
        {
            tally.in_doubt.extend(proposal.calls.iter().chain([&proposal.tool]).cloned());
        }
    }

    /// The release that it holds, or else the one that it lost while it was owed an ending.
    pub(crate) fn last_release(&self) -> Option<&Release> {
        self.open_release().or(self.lapsed.as_ref())
    }

    /// Gives the call its result. If its body ran with an approver's arguments, the model is told them.
    ///
    /// No denial or refusal undoes a try that may have taken effect, so such a call ends as unknown instead.
    pub(crate) fn end(&mut self, mut fate: Fate, mut result: ToolResult) {
        if let Some(release) = self.last_release().filter(|_| self.doubtful_tries > 0 && !fate.has_begun()) {
            (fate, result) = (Fate::Unknown { release: release.clone() }, interrupted(Effect::NonIdempotentWrite));
        }
        let has_handles = self.expansion.is_some();
        if has_handles && result.status() == CallStatus::InvalidArguments && result.cause.is_some() {
            result.text = UNFIT_VALUE.to_owned();
        }
        if let Some(edit) = self.proposal().filter(|proposal| fate.has_begun() && proposal.editor.is_some()) {
            let arguments =
                if has_handles { "they are left out, since they may hold hidden text." } else { &edit.arguments };
            let arguments = cap(arguments.to_owned(), EDITED_ARGUMENT_BYTES);
            result.text = format!(
                "An approver edited this call, so it ran with the approver's arguments, not yours or the user's: \
                 {arguments}\nIts result: {}",
                result.text
            );
            result.json = false;
        }
        self.stage = Stage::Done { fate, result };
    }

    /// A record about the proposed call. There is none if the gate keeps no trail.
    pub(crate) fn record(
        &self,
        access: &Access,
        kind: AuditKind,
        by: Option<&Actor>,
        detail: Option<&str>,
    ) -> Option<AuditRecord> {
        let proposal = self.proposal()?;
        let entry = AuditEntry::new(kind, Some(&proposal.tool), proposal.label.class());
        let entry = by.into_iter().fold(detail.into_iter().fold(entry, AuditEntry::detail), AuditEntry::by);
        self.record_of(access, entry)
    }

    pub(super) fn record_of(&self, access: &Access, entry: AuditEntry<'_>) -> Option<AuditRecord> {
        let call = || access.run.is_some().then(|| self.place.to_string());
        access.gate.keeps_trail().then(|| AuditRecord { call: call(), ..access.record_of(entry) })
    }
}
