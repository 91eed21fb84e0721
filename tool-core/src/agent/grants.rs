//! Giving, listing and revoking the grants that a run or its thread holds.

use super::amend::{MOST_TRIES, contended};
use super::digest;
use super::driver::Driver;
use super::journal::amendment;
use super::log::json;
use super::open::Found;
use super::pending::PendingRun;
use super::setup::Agent;
use super::state::State;
use super::stored::ThreadHead;
use super::terms::expiry;
use crate::gate::audit::{AuditEntry, AuditKind, AuditRecord};
use crate::gate::{Access, Actor, Caller};
use crate::label::DataClass;
use crate::store::{Commit, StoreError, ThreadChange, ThreadKey, ThreadRow};
use crate::support::Timestamp;
use crate::turn::{Calls, Grant, Grants, HeldGrant, Lasts, PendingCall, Slot, Verdict};

impl Driver<'_> {
    pub(super) fn check_grant(&self, grant: Grant) -> Result<Grant, String> {
        let grant = grant.checked(&self.access)?;
        if grant.lasts == Lasts::Thread && self.state.thread.is_none() {
            return Err(format!("the grant for `{}` lasts for a thread, and this run is in none", grant.tool()));
        }
        Ok(grant)
    }

    /// An approver's grant must also cover a call that they are approving, which shows that they may release its tool.
    pub(super) fn check_given(&self, grant: &Grant, turn: &Calls, verdict: &Verdict) -> Result<Grant, String> {
        let grant = self.check_grant(grant.clone())?;
        let mut why = "none is a call of its tool".to_owned();
        for proposal in turn.approved_by(verdict).filter_map(Slot::proposal).filter(|it| it.tool == grant.tool()) {
            let arguments = serde_json::from_str(&proposal.arguments).unwrap_or_default();
            match grant.covers(&arguments, &self.access, turn.seen.label()) {
                Ok(()) => return Ok(grant),
                Err(near_miss) => why = near_miss,
            }
        }
        Err(format!("the grant for `{}` must cover a call that is being approved, but {why}", grant.tool()))
    }

    /// Adds checked grants. Those that an approver gives are recorded.
    pub(super) fn hold_grants(&mut self, grants: Vec<Grant>, given_by: Option<&Actor>) -> Result<(), String> {
        let access = &self.access;
        let record = |grant: &Grant| {
            let entry = AuditEntry::about(AuditKind::Granted, access.find(grant.tool())?.1);
            Some(access.record_of(entry.by(given_by?).detail(grant.lasts.as_str())))
        };
        let records: Vec<_> = grants.iter().filter_map(record).collect();
        let with_fingerprint = |grant: Grant| {
            let fingerprint = digest::of_definition(access, grant.tool());
            (grant, fingerprint)
        };
        self.state.grants.add(grants.into_iter().map(with_fingerprint).collect(), given_by, expiry(access))?;
        self.hold.records.extend(records);
        Ok(())
    }
}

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

    /// Those that are neither used up nor expired, and whose tool has not changed.
    pub(super) fn usable(&self, mut grants: Grants) -> Vec<HeldGrant> {
        let (access, now) = (Access::new(self.gate.clone(), Caller::default()), Timestamp::now());
        grants.drop_changed(|tool| digest::of_definition(&access, tool));
        grants.held.into_iter().filter(|held| held.left > 0 && now < held.expires).collect()
    }
}
