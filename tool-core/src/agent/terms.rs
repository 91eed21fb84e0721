//! How long the releases of a turn hold, and for which definitions of their tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::digest;
use crate::gate::Access;
use crate::support::{Timestamp, is_default};
use crate::turn::{ApprovalError, Calls, Slot, Stage};

/// A turn has terms from the first time that it waits or is postponed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) expires: Timestamp,
    /// The fingerprint of each tool that has a proposal.
    pub(super) definitions: BTreeMap<String, String>,
    /// How often the turn has been edited or has come to wait again, so that no earlier digest fits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) changes: u32,
}

impl Terms {
    pub(super) fn new(access: &Access) -> Self {
        Self { expires: expiry(access), definitions: BTreeMap::new(), changes: 0 }
    }

    /// Notes the fingerprints of the open calls' tools. One that is known already stays.
    pub(super) fn cover(&mut self, calls: &Calls, access: &Access) {
        for proposal in calls.slots.iter().filter(|slot| slot.result().is_none()).filter_map(Slot::proposal) {
            if !self.definitions.contains_key(&proposal.tool) {
                self.definitions
                    .extend(digest::of_definition(access, &proposal.tool).map(|it| (proposal.tool.clone(), it)));
            }
        }
    }

    /// Whether the proposal in `slot` may be released or edited now.
    pub(super) fn check(&self, slot: &Slot, access: &Access) -> Result<(), ApprovalError> {
        if Timestamp::now() >= self.expires {
            return Err(ApprovalError::Expired);
        }
        // A tool that is gone has no fingerprint. Nobody may release it, and the gate refuses it.
        let tool = slot.proposal().map_or("", |proposal| &proposal.tool);
        match self.definitions.get(tool).zip(digest::of_definition(access, tool)) {
            Some((then, now)) if *then != now => Err(ApprovalError::ToolChanged { tool: tool.to_owned() }),
            _ => Ok(()),
        }
    }

    /// Has each call whose release no longer holds wait again, on new terms. The other calls keep their releases.
    pub(super) fn lapse(&mut self, calls: &mut Calls, access: &Access) {
        let open = calls.slots.iter().filter(|slot| matches!(slot.stage, Stage::Released(_) | Stage::Waiting { .. }));
        let lapsed: Vec<_> =
            open.filter_map(|slot| Some((slot.place.index, self.check(slot, access).err()?))).collect();
        // Waiting alone renews nothing: such a call can only be denied or withdrawn.
        if lapsed.iter().all(|&(index, _)| calls.slots[index].waits()) {
            return;
        }
        for (index, why) in lapsed {
            calls.lapse(index, if why == ApprovalError::Expired { "expired" } else { "toolChanged" }, access);
            if let Some(proposal) = calls.slots[index].proposal() {
                self.definitions.remove(&proposal.tool);
            }
        }
        if Timestamp::now() >= self.expires {
            self.expires = expiry(access);
        }
    }
}

/// When an approval or a grant that is asked for now ends.
pub(super) fn expiry(access: &Access) -> Timestamp {
    Timestamp::now().plus(access.gate.limits().approval_lifetime)
}
