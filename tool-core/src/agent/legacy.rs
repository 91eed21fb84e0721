//! Reads a run that was stored in version 1 or 2, as one JSON text. Its next commit rewrites it.

use std::collections::BTreeMap;

use schemars::Schema;
use serde::Deserialize;
use serde_json::Value;

use super::settings::{LimitChanges, Settings};
use super::state::{Metadata, Pause, State, ThreadLink};
use super::status::RunStatus;
use super::stored::{contradictory, corrupt};
use super::terms::Terms;
use crate::call::Release;
use crate::conversation::{CallStatus, Conversation, ConversationClass, Reply, ToolCall, ToolResult, Usage};
use crate::gate::audit::AuditRecord;
use crate::gate::{Actor, Caller, Reason};
use crate::label::{DataClass, Label, TrustZone};
use crate::policy::Limits;
use crate::store::{StoreError, StoredRun};
use crate::support::Timestamp;
use crate::tool::Effect;
use crate::turn::{Calls, Fate, Grant, Place, Proposal, Slot, Stage};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldState {
    caller: Caller,
    rounds: u32,
    broken_replies: u32,
    usage: Usage,
    ended: Option<RunStatus>,
    #[serde(default)]
    keep_transcript: bool,
    #[serde(default)]
    metadata: Metadata,
    #[serde(default)]
    depth: u32,
    #[serde(default)]
    grants: Vec<Grant>,
    #[serde(default)]
    settings: OldSettings,
    #[serde(default)]
    estimated_tokens: u64,
    #[serde(default)]
    unlogged: Vec<AuditRecord>,
    unknown_writes: Vec<OldWrite>,
    conversation: Conversation,
    turn: Option<OldTurn>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldSettings {
    options: BTreeMap<String, Value>,
    /// All of them, whichever the run had changed.
    limits: Option<Limits>,
    answer: Option<Schema>,
}

#[derive(Deserialize)]
struct OldWrite {
    tool: String,
    arguments: String,
}

#[derive(Deserialize)]
struct OldTurn {
    reply: Reply,
    batch: Vec<OldSlot>,
    terms: Option<Terms>,
    /// Version 1 has none.
    seen: Option<ConversationClass>,
}

#[derive(Deserialize)]
struct OldSlot {
    call: ToolCall,
    stage: OldStage,
    #[serde(default)]
    editors: Vec<Actor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum OldStage {
    Waiting(Box<OldPending>),
    Approved(Actor),
    Unattended(OldUnattended),
    Ready,
    Started(Effect),
    Done(ToolResult),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum OldUnattended {
    Rule,
    Grant,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldPending {
    #[serde(flatten)]
    label: Label,
    effect: Effect,
    preview: Option<String>,
    /// Version 1 has none.
    reason: Option<Reason>,
    sends_to: Option<TrustZone>,
}

/// What today's code says of a tool, for the calls that were stored without it.
pub(super) type Describe<'a> = &'a dyn Fn(&str) -> Option<(Label, Effect)>;

/// The state, and the audit records that its writer could not get stored.
pub(super) fn read(
    what: &str,
    stored: &StoredRun,
    describe: Describe<'_>,
) -> Result<(State, Vec<AuditRecord>), StoreError> {
    let old: OldState = serde_json::from_str(&stored.head).map_err(|error| corrupt(what, &error))?;
    let mut state = State::new(old.caller, old.conversation);
    (state.rounds, state.broken_replies, state.usage) = (old.rounds, old.broken_replies, old.usage);
    (state.ended, state.metadata, state.depth) = (old.ended, old.metadata, old.depth);
    (state.estimated_tokens, state.rights_checked) = (old.estimated_tokens, stored.row.saved);
    let OldSettings { options, limits, answer } = old.settings;
    let limits = limits.map(|limits| LimitChanges::between(&Limits::default(), &limits)).unwrap_or_default();
    state.settings = Settings { options, limits, answer, ..Settings::default() };
    match state.owner().id() {
        Some(_) if old.keep_transcript => state.thread = Some(ThreadLink { name: stored.row.id.clone(), length: 0 }),
        _ => state.keeps_transcript = old.keep_transcript,
    }
    let mut grants = old.grants;
    // An unknown write's place was not stored. Round 0 is no turn's.
    for (index, OldWrite { tool, arguments }) in old.unknown_writes.into_iter().enumerate() {
        let result = ToolResult::new(CallStatus::OutcomeUnknown, "");
        let mut slot = Slot::new(
            Place { round: 0, index },
            Stage::Done { fate: Fate::Unknown { release: Release::Unrecorded }, result },
        );
        let call = ToolCall::new(format!("unknown{index}"), tool, arguments);
        slot.proposals.push(Proposal { effect: Effect::NonIdempotentWrite, ..proposal(&call, describe) });
        state.conversation.class_mut().unattended.in_doubt.insert(call.name);
        state.unknown.push(slot);
    }
    if let Some(OldTurn { reply, batch, terms, seen }) = old.turn {
        let seen = seen.unwrap_or_else(|| state.conversation.class().clone());
        if reply.calls.len() != batch.len() {
            return Err(contradictory(what));
        }
        let slots = batch.into_iter().enumerate().map(|(index, old)| {
            slot(Place { round: state.rounds, index }, old, &state, stored.row.saved, &mut grants, describe)
        });
        state.turn = Some(Calls { slots: slots.collect(), reply, seen, records: Vec::new() });
        state.terms = terms;
    }
    // A call that was under way may have been a sub-agent's, whose writes nobody counted.
    if state.open_slots().any(|slot| matches!(slot.stage, Stage::Started { .. })) {
        state.conversation.class_mut().unattended.writes = u32::MAX;
    }
    // These grants had no expiry, and no fingerprint of their tools.
    let grants = grants.into_iter().map(|grant| (grant, None)).collect();
    state.grants.add(grants, None, Timestamp::from_unix_millis(i64::MAX)).map_err(StoreError::new)?;
    state.custody.pause = state.is_midway().then_some(Pause::ForOperator);
    if state.fits(stored) { Ok((state, old.unlogged)) } else { Err(contradictory(what)) }
}

fn proposal(call: &ToolCall, describe: Describe<'_>) -> Proposal {
    let (label, effect) =
        describe(&call.name).unwrap_or((DataClass::SecretAdjacent.into(), Effect::NonIdempotentWrite));
    let ToolCall { id, name: tool, arguments } = call.clone();
    Proposal {
        id,
        tool,
        label,
        effect,
        arguments,
        preview: None,
        sends_to: None,
        is_reviewed_send: false,
        calls: Vec::new(),
        hidden_parts: Vec::new(),
        marks: Vec::new(),
        editor: None,
        is_stored: false,
    }
}

fn slot(
    place: Place,
    old: OldSlot,
    state: &State,
    saved: Timestamp,
    grants: &mut Vec<Grant>,
    describe: Describe<'_>,
) -> Slot {
    let (mut slot, mut proposal) = (Slot::new(place, Stage::Free), proposal(&old.call, describe));
    slot.stage = match old.stage {
        OldStage::Ready => return slot,
        OldStage::Waiting(pending) => {
            let OldPending { label, effect, preview, reason, sends_to } = *pending;
            proposal = Proposal { label, effect, preview, sends_to, ..proposal };
            slot.needs_second_person = reason == Some(Reason::SecondPerson);
            Stage::Waiting { reason: reason.unwrap_or(Reason::Declared), near_miss: None, is_asked: true }
        }
        OldStage::Approved(by) => {
            let is_second = old.editors.iter().chain([state.owner()]).all(|it| it.identity() != by.identity());
            Stage::Released(Release::Person { by, is_second })
        }
        OldStage::Unattended(OldUnattended::Rule) => Stage::Released(Release::Rule),
        // Its grant was taken from the list when the call was accepted, so it gets one for exactly these arguments.
        OldStage::Unattended(OldUnattended::Grant) => {
            let arguments: BTreeMap<String, Value> = serde_json::from_str(&proposal.arguments).unwrap_or_default();
            grants.insert(
                0,
                arguments.into_iter().fold(Grant::new(&proposal.tool), |grant, (name, value)| grant.pin(name, value)),
            );
            Stage::Released(Release::Unrecorded)
        }
        OldStage::Started(effect) => {
            proposal.effect = effect;
            Stage::Started { release: Release::Unrecorded, deadline: saved }
        }
        OldStage::Done(result)
            if old.editors.is_empty() || matches!(result.status(), CallStatus::NotApproved | CallStatus::NotRun) =>
        {
            return Slot::new(place, Stage::Done { fate: Fate::Unreleased, result });
        }
        // The model is yet to be told of the edit. An unknown outcome is among the state's unknown writes.
        OldStage::Done(result) => {
            slot.proposals.push(Proposal { editor: old.editors.last().cloned(), ..proposal });
            slot.end(Fate::Ran { release: Release::Unrecorded, status: result.status() }, result);
            return slot;
        }
    };
    // Only the latest arguments were kept, so each editor is listed with those.
    let edits = old.editors.into_iter().map(|editor| Proposal { editor: Some(editor), ..proposal.clone() });
    slot.proposals = [proposal.clone()].into_iter().chain(edits).collect();
    slot
}
