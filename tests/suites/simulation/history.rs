//! What really happened, as the model, the bodies, the people and the store each saw it.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};

use tool_core::approval::{Lasts, Receipt};
use tool_core::{AuditRecord, RunStatus};

use crate::process::Build;

/// Events are numbered in the order in which they happen.
pub type Moment = u64;

/// A write that the model asked for.
#[derive(Debug, Clone)]
pub struct Call {
    pub tool: &'static str,
    pub at: Moment,
    /// The first message of its conversation, which tells that from every other.
    pub conversation: Moment,
    /// The message that began its run.
    pub message: Moment,
    pub channel: u64,
    pub tries: Vec<Try>,
}

/// One start of a call's body.
#[derive(Debug, Clone)]
pub struct Try {
    pub at: Moment,
    pub by: Build,
    pub key: String,
    pub end: End,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    Done,
    Failed,
    NotBegun,
    /// It took effect, and its upstream's answer was lost.
    Unanswered,
    /// It took effect, and never returned.
    Hung,
}

impl End {
    pub fn took_effect(self) -> bool {
        matches!(self, Self::Done | Self::Unanswered | Self::Hung)
    }
}

/// An audit record that the store took.
#[derive(Clone)]
pub struct Landed {
    pub at: Moment,
    pub by: Build,
    pub record: AuditRecord,
}

impl Debug for Landed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let AuditRecord { kind, actor, detail, .. } = &self.record;
        let [actor, detail] = [actor, detail].map(|word| word.as_deref().unwrap_or_default());
        write!(f, "{} in {}: {kind} {actor} {detail}", self.at, self.by.process)
    }
}

/// Something that a person did, and that may call releases off.
#[derive(Debug)]
pub struct Act {
    pub kind: ActKind,
    /// A thread's name, or for a withdrawal a run's id.
    pub on: String,
    pub person: &'static str,
    pub process: u64,
    pub began: Moment,
    pub succeeded: Option<Moment>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ActKind {
    Send { message: Moment },
    Stop,
    Withdraw,
}

/// How a message to a thread was answered.
#[derive(Debug)]
pub struct Answered {
    pub thread: &'static str,
    pub message: Moment,
    pub began: Moment,
    pub run: String,
    pub status: RunStatus,
}

/// A verdict with a grant for one channel. No channel is granted twice, so a post tells which grant it needs.
#[derive(Debug, Clone)]
pub struct Gift {
    pub giver: &'static str,
    pub by: Build,
    pub with: Call,
    pub lasts: Lasts,
    pub is_refused: bool,
}

#[derive(Default)]
pub struct History {
    now: Moment,
    /// By the moment at which each was made, which is its `number` argument.
    pub calls: BTreeMap<Moment, Call>,
    /// By run.
    pub trail: BTreeMap<String, Vec<Landed>>,
    /// By run: the last receipt that the judge saw.
    pub receipts: BTreeMap<String, Receipt>,
    /// By call: who tried to approve it.
    pub approvers: BTreeMap<Moment, Vec<&'static str>>,
    /// The calls whose approver was told that the approval was taken.
    pub confirmed: Vec<Moment>,
    pub acts: Vec<Act>,
    pub answers: Vec<Answered>,
    /// By thread: when it was last deleted or purged.
    pub erased: BTreeMap<String, Moment>,
    /// By channel.
    pub gifts: BTreeMap<u64, Vec<Gift>>,
    /// By channel: when someone was told that its grant is revoked.
    pub revoked: BTreeMap<u64, Moment>,
    /// The first case of each rule that was broken.
    pub faults: BTreeMap<&'static str, String>,
    pub counts: BTreeMap<String, u32>,
}

impl History {
    pub fn next_moment(&mut self) -> Moment {
        self.now += 1;
        self.now
    }

    pub fn count(&mut self, what: &str) {
        *self.counts.entry(what.to_owned()).or_default() += 1;
    }

    pub fn count_if(&mut self, happened: bool, what: &str) {
        if happened {
            self.count(what);
        }
    }

    pub fn require(&mut self, holds: bool, rule: &'static str, case: impl Debug) {
        if !holds {
            self.faults.entry(rule).or_insert_with(|| format!("{case:?}"));
        }
    }
}
