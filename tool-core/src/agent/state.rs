//! All that is needed to resume a run in another process.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::settings::Settings;
use super::{Metadata, RunStatus, UnknownWrite};
use crate::conversation::{Conversation, ConversationClass, Reply, Usage};
use crate::gate::audit::AuditRecord;
use crate::gate::turn::{Batch, Grant, Stage};
use crate::gate::{Actor, Caller, Reason};
use crate::store::{Phase, StoreError, StoredRun};
use crate::support::version::Version;
use crate::support::{Timestamp, is_default};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State<History = Conversation> {
    pub(super) version: Version<2>,
    /// From the first suspension on, it is narrowed to the tools that were offered then.
    pub(super) caller: Caller,
    pub(super) rounds: u32,
    pub(super) broken_replies: u32,
    pub(super) usage: Usage,
    pub(super) ended: Option<RunStatus>,
    /// Stored, because the process that ends a run need not be the one that began it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) keep_transcript: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) metadata: Metadata,
    /// How many runs stand above it: 0 unless it is a sub-agent's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) depth: u32,
    /// Those that no call has used yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) grants: Vec<Grant>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) settings: Settings,
    /// What counts against the budget for the replies that reported no usage.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) estimated_tokens: u64,
    /// Records of a write that the audit log could not take. The next save offers them again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) unlogged: Vec<AuditRecord>,
    pub(super) unknown_writes: Vec<UnknownWrite>,
    pub(super) conversation: History,
    pub(super) turn: Option<OpenTurn>,
}

/// A conversation whose messages were passed over, which is enough to list its run.
#[derive(Deserialize)]
pub(super) struct Skimmed {
    class: ConversationClass,
}

pub(super) trait Labelled: DeserializeOwned {
    fn class(&self) -> &ConversationClass;
}

impl Labelled for Skimmed {
    fn class(&self) -> &ConversationClass {
        &self.class
    }
}

impl Labelled for Conversation {
    fn class(&self) -> &ConversationClass {
        self.class()
    }
}

/// A reply whose calls are not all answered, and which is therefore not yet in the conversation.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OpenTurn {
    pub(super) reply: Reply,
    pub(super) batch: Batch,
    pub(super) terms: Option<Terms>,
    /// What the model had seen when it wrote the calls.
    #[serde(default = "unrecorded")]
    pub(super) seen: ConversationClass,
}

/// Stands for a `seen` that an earlier writer did not store. No source has an empty name.
fn unrecorded() -> ConversationClass {
    let mut class = ConversationClass::new();
    class.raise("", crate::label::DataClass::SecretAdjacent);
    class
}

/// What an approval of a turn is good for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) expires: Timestamp,
    /// The fingerprint of each tool that needs approval.
    pub(super) definitions: BTreeMap<String, String>,
    /// How often the turn has been edited or has come to wait again, so that no earlier digest fits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) changes: u32,
}

impl State {
    pub(super) fn new(caller: Caller, conversation: Conversation) -> Self {
        Self {
            version: Version::FIRST,
            caller,
            rounds: 0,
            broken_replies: 0,
            usage: Usage::default(),
            ended: None,
            keep_transcript: false,
            metadata: Metadata::new(),
            depth: 0,
            grants: Vec::new(),
            settings: Settings::default(),
            estimated_tokens: 0,
            unlogged: Vec::new(),
            unknown_writes: Vec::new(),
            conversation,
            turn: None,
        }
    }

    /// Whether it holds anything that a reader of version 1 would wrongly ignore.
    pub(super) fn needs_version_2(&self) -> bool {
        let owner = &self.caller.actor;
        let is_scoped = |actor: &Actor| actor.tenant().is_some() || actor.spans_tenants();
        let is_new = |stage: &Stage| match stage {
            Stage::Waiting(call) => !matches!(call.reason, Reason::Declared | Reason::Arguments),
            Stage::Approved(approver) => is_scoped(approver),
            Stage::Unattended(_) => true,
            Stage::Ready | Stage::Started(_) | Stage::Done(_) => false,
        };
        is_scoped(owner)
            || self.is_sub_agent()
            || !(self.metadata.is_empty() && self.grants.is_empty() && self.unlogged.is_empty())
            || !is_default(&self.settings)
            || matches!(self.ended, Some(RunStatus::Withdrawn | RunStatus::OverBudget | RunStatus::InvalidAnswer))
            || self.conversation.needs_version_2()
            || self.turn.as_ref().is_some_and(|turn| {
                turn.terms.as_ref().is_some_and(|terms| terms.changes > 0)
                    || turn.batch.slots.iter().any(|slot| is_new(&slot.stage))
            })
    }

    /// Moves the open turn into the conversation, answering whatever calls are left.
    pub(super) fn close_turn(&mut self) {
        if let Some(OpenTurn { reply, batch, .. }) = self.turn.take() {
            self.conversation.push_turn(reply, batch.into_results());
        }
    }
}

impl<History: Labelled> State<History> {
    /// The state of `stored`, if `viewer` may know of that run. To anyone else not even its damage shows.
    pub(super) fn read_for(viewer: &Actor, stored: &StoredRun) -> Result<Option<Self>, StoreError> {
        match Self::read(stored) {
            Ok(state) => Ok(viewer.oversees(state.caller.actor.identity()).then_some(state)),
            Err(error) if may_know_of_damaged(viewer, stored) => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn read(stored: &StoredRun) -> Result<Self, StoreError> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }

        let unreadable = |why: String| {
            StoreError::new(format!("run {:?} cannot be read and was left as it is: {why}", stored.row.id))
        };
        let mut state: Self =
            serde_json::from_str(&stored.head).map_err(|error| match serde_json::from_str(&stored.head) {
                Ok(Header { version }) if version > 2 => {
                    unreadable(format!("it has format version {version}; upgrade tool-core"))
                }
                // serde's own message may quote the transcript.
                _ => unreadable(format!("it is corrupt at line {}, column {}", error.line(), error.column())),
            })?;
        if !state.fits(stored) {
            return Err(unreadable("it is corrupt: its parts contradict each other".to_owned()));
        }
        state.complete_version_1();
        Ok(state)
    }

    /// Fills in what an earlier writer left out.
    fn complete_version_1(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        if turn.seen == unrecorded() {
            turn.seen = self.conversation.class().clone();
        }
        for slot in &mut turn.batch.slots {
            if let Stage::Waiting(call) = &mut slot.stage {
                call.id.clone_from(&slot.call.id);
            }
        }
    }

    fn fits(&self, stored: &StoredRun) -> bool {
        let owner = &self.caller.actor;
        let answerable = self.turn.as_ref().is_none_or(|turn| turn.reply.calls.len() == turn.batch.slots.len());
        let has_terms = self.turn.as_ref().is_some_and(|turn| turn.terms.is_some());
        answerable
            && if self.waits() { has_terms && stored.row.phase == self.phase() } else { stored.row.phase != Phase::Suspended }
            && stored.row.owner.as_deref() == owner.id()
            // An application's own store may not keep the tenant.
            && stored.row.tenant.as_deref().is_none_or(|tenant| owner.tenant() == Some(tenant))
    }

    pub(super) fn is_sub_agent(&self) -> bool {
        self.depth > 0
    }

    pub(super) fn waits(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.batch.waits())
    }

    /// The phase to store it in. A purge must not take the record of an unknown write.
    pub(super) fn phase(&self) -> Phase {
        match (self.ended.is_some(), self.waits()) {
            (false, false) => Phase::Running,
            _ if !self.unknown_writes.is_empty() => Phase::Unsettled,
            (true, _) => Phase::Ended,
            (false, true) => Phase::Suspended,
        }
    }
}

/// Goes by the store's columns and by what is left of the state. A run of an unknown tenant is no tenant's to see.
fn may_know_of_damaged(viewer: &Actor, stored: &StoredRun) -> bool {
    #[derive(Deserialize)]
    struct Owned {
        caller: Caller,
    }

    let owner = serde_json::from_str::<Owned>(&stored.head).ok().map(|state| state.caller.actor);
    let tenant = stored.row.tenant.as_deref().or(owner.as_ref().and_then(Actor::tenant));
    let tenant_is_lost = tenant.is_none() && owner.is_none() && stored.head.contains(r#""tenant":"#);
    viewer.oversees((tenant, stored.row.owner.as_deref())) && (!tenant_is_lost || viewer.spans_tenants())
}
