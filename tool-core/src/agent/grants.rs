//! Listing and revoking the grants that a run or its thread holds.

use super::journal::amendment;
use super::log::json;
use super::open::Found;
use super::pending::PendingRun;
use super::setup::Agent;
use super::stored::ThreadHead;
use super::{digest, state::State};
use crate::gate::audit::{AuditEntry, AuditKind, AuditRecord};
use crate::gate::{Access, Actor, Caller};
use crate::label::DataClass;
use crate::store::{Commit, StoreError, ThreadChange, ThreadKey, ThreadRow};
use crate::support::Timestamp;
use crate::turn::{Grant, Grants, HeldGrant, PendingCall};

/// How often a change is tried that keeps losing to the commits of a working run.
pub(super) const MOST_TRIES: usize = 32;

impl Agent {
    /// The grant to offer with the approval of `call`: its tool again in this thread, up to 50 times, with the same
    /// arguments but for the open ones, and for a path anything in the same folder.
    ///
    /// There is none outside a thread, or where no grant could have released the call.
    pub fn obvious_grant(&self, pending: &PendingRun, call: &PendingCall) -> Option<Grant> {
        let (_, tool) = self.gate.toolbox().catalogue().find(call.tool())?;
        let grant = Grant::like(tool, call.arguments(), pending.label())?;
        let access = Access::new(self.gate.clone(), Caller::default());
        grant.checked(&access).ok().filter(|_| pending.thread().is_some() && call.reason().allows_grant())
    }

    /// The grants that can still release calls in this run, or in its thread. Its owner and its approvers may see them.
    pub async fn grants(&self, run: &str, viewer: &Actor) -> Result<Vec<HeldGrant>, StoreError> {
        let Some(found) = self.find(run, viewer).await? else { return Ok(Vec::new()) };
        self.grants_of(&found).await
    }

    pub(super) async fn grants_of(&self, found: &Found) -> Result<Vec<HeldGrant>, StoreError> {
        let Some(key) = found.state.thread_key().filter(|_| found.legacy.is_none()) else {
            return Ok(self.usable(found.state.grants.clone()));
        };
        let head =
            self.store.load_thread(&key, u64::MAX).await?.map(|thread| ThreadHead::read(&thread.head)).transpose()?;
        Ok(head.map_or_else(Vec::new, |head| self.usable(head.carried.grants.into_owned())))
    }

    /// Revokes one of those, by its [id](HeldGrant::id), and says whether it was held. No call starts on it afterwards,
    /// in any process.
    pub async fn revoke(&self, run: &str, actor: &Actor, grant: u32) -> Result<bool, StoreError> {
        for _ in 0..MOST_TRIES {
            let Some(mut found) = self.find(run, actor).await?.filter(|found| found.legacy.is_none()) else {
                return Ok(false);
            };
            if let Some(key) = found.state.thread_key() {
                return self.revoke_in(&key, &found.state.caller, actor, grant).await;
            }
            let State { caller, grants, .. } = &mut found.state;
            let Some(record) = self.take_grant(grants, grant, run, caller, actor) else { return Ok(false) };
            let run = Some(amendment(&found.stored, &found.state));
            if self.commit_alone(Commit { run, thread: None, records: vec![record] }).await? {
                return Ok(true);
            }
        }
        Err(contended())
    }

    pub(super) async fn revoke_in(
        &self,
        key: &ThreadKey,
        owner: &Caller,
        actor: &Actor,
        grant: u32,
    ) -> Result<bool, StoreError> {
        for _ in 0..MOST_TRIES {
            let Some(thread) = self.store.load_thread(key, u64::MAX).await?.filter(|it| !it.head.is_empty()) else {
                return Ok(false);
            };
            let mut head = ThreadHead::read(&thread.head)?;
            let Some(record) = self.take_grant(head.carried.grants.to_mut(), grant, &thread.row.run, owner, actor)
            else {
                return Ok(false);
            };
            let row = ThreadRow { revision: thread.row.revision.saturating_add(1), ..thread.row };
            let thread = Some(ThreadChange::Save { row, head: json(&head), position: head.length, append: Vec::new() });
            if self.commit_alone(Commit { run: None, thread, records: vec![record] }).await? {
                return Ok(true);
            }
        }
        Err(contended())
    }

    /// Removes a grant, and gives the record of that.
    fn take_grant(&self, grants: &mut Grants, id: u32, run: &str, owner: &Caller, by: &Actor) -> Option<AuditRecord> {
        let held = grants.held.remove(grants.held.iter().position(|held| held.id == id)?);
        let mut access = Access::new(self.gate.clone(), owner.clone());
        access.run = Some(run.into());
        let class = access.find(held.grant.tool()).map_or(DataClass::SecretAdjacent, |(_, tool)| tool.class());
        Some(access.record_of(AuditEntry::new(AuditKind::Revoked, Some(held.grant.tool()), class).by(by)))
    }

    /// A commit that no driver makes.
    pub(super) async fn commit_alone(&self, commit: Commit) -> Result<bool, StoreError> {
        let is_stored = self.store.commit(&commit).await?;
        if is_stored {
            let _nothing_follows = self.gate.record_committed(&commit.records).await;
        }
        Ok(is_stored)
    }

    pub(super) fn usable(&self, mut grants: Grants) -> Vec<HeldGrant> {
        let (access, now) = (Access::new(self.gate.clone(), Caller::default()), Timestamp::now());
        grants.drop_changed(|tool| digest::of_definition(&access, tool));
        grants.held.into_iter().filter(|held| held.left > 0 && now < held.expires).collect()
    }
}

pub(super) fn contended() -> StoreError {
    StoreError::new("other commits kept coming first, so nothing was changed; try again")
}
