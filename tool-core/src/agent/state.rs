//! All that is needed to resume a run in another process: version 1 of the stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{RunStatus, UnknownWrite};
use crate::conversation::{Conversation, Reply, Usage};
use crate::gate::Caller;
use crate::gate::turn::Batch;
use crate::store::{Phase, StoreError, StoredRun};
use crate::support::Timestamp;
use crate::support::version::Version;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    version: Version<1>,
    /// From the first suspension on, its request is the tools that were offered then.
    pub(super) caller: Caller,
    pub(super) conversation: Conversation,
    pub(super) rounds: u32,
    pub(super) broken_replies: u32,
    pub(super) usage: Usage,
    pub(super) turn: Option<OpenTurn>,
    pub(super) unknown_writes: Vec<UnknownWrite>,
    pub(super) ended: Option<RunStatus>,
    /// Stored, because the process that ends a run need not be the one that began it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) keep_transcript: bool,
}

/// A reply whose calls are not all answered, and which is therefore not yet in the conversation.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenTurn {
    pub(super) reply: Reply,
    pub(super) batch: Batch,
    pub(super) terms: Option<Terms>,
}

/// What an approval of a turn is good for.
#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) expires: Timestamp,
    /// The fingerprint of each tool that needs approval.
    pub(super) definitions: BTreeMap<String, String>,
}

impl State {
    pub(super) fn new(caller: Caller, conversation: Conversation) -> Self {
        Self {
            version: Version::FIRST,
            caller,
            conversation,
            rounds: 0,
            broken_replies: 0,
            usage: Usage::default(),
            turn: None,
            unknown_writes: Vec::new(),
            ended: None,
            keep_transcript: false,
        }
    }

    pub(super) fn read(stored: &StoredRun) -> Result<Self, StoreError> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }

        let unreadable =
            |why: String| StoreError::new(format!("run {:?} cannot be read and was left as it is: {why}", stored.id));
        let state: Self =
            serde_json::from_str(&stored.state).map_err(|error| match serde_json::from_str(&stored.state) {
                Ok(Header { version }) if version > 1 => {
                    unreadable(format!("it has format version {version}; upgrade tool-core"))
                }
                // serde's own message may quote the transcript.
                _ => unreadable(format!("it is corrupt at line {}, column {}", error.line(), error.column())),
            })?;
        if !state.fits(stored) {
            return Err(unreadable("it is corrupt: its parts contradict each other".to_owned()));
        }
        Ok(state)
    }

    fn fits(&self, stored: &StoredRun) -> bool {
        let waits = self.turn.as_ref().is_some_and(|turn| turn.batch.waiting().next().is_some());
        let answerable = self.turn.as_ref().is_none_or(|turn| turn.reply.calls.len() == turn.batch.slots.len());
        let has_terms = self.turn.as_ref().is_some_and(|turn| turn.terms.is_some());
        answerable
            && if waits { stored.phase == self.waiting_phase() } else { stored.phase != Phase::Suspended }
            && (has_terms || !waits)
            && stored.owner.as_deref() == self.caller.actor.id()
    }

    /// The phase to wait for approval in. A purge must not take the record of an unknown write.
    pub(super) fn waiting_phase(&self) -> Phase {
        if self.unknown_writes.is_empty() { Phase::Suspended } else { Phase::Unsettled }
    }

    /// Moves the open turn into the conversation, answering whatever calls are left.
    pub(super) fn close_turn(&mut self) {
        if let Some(OpenTurn { reply, batch, .. }) = self.turn.take() {
            self.conversation.push_turn(reply, batch.into_results());
        }
    }
}
