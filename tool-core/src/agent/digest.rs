//! The ids and hashes that tie a decision to one state of one run.

use std::hash::{BuildHasher, RandomState};

use sha2::{Digest, Sha256};

use super::state::{OpenTurn, State, Terms};
use crate::gate::Access;
use crate::support::Timestamp;

/// Unique and sortable by time. It is no secret: who may see a run is checked separately.
pub(super) fn new_run_id() -> String {
    format!("{:011x}{:016x}", Timestamp::now().unix_millis(), random())
}

/// Not for secrets. Each `RandomState` has keys of its own, seeded by the operating system.
pub(super) fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Covers the run, the turn, every call of it with its arguments, what was shown, and the terms.
pub(super) fn of_approval(run: &str, state: &State, turn: &OpenTurn, terms: &Terms) -> String {
    let mut hash = Fields::new("approval");
    hash.add(&[run, &state.rounds.to_string(), &terms.expires.unix_millis().to_string()]);
    hash.add(&[state.caller.actor.id().unwrap_or_default(), state.caller.configuration().unwrap_or_default()]);
    hash.add(&[state.conversation.class().get().as_str()]);
    for slot in &turn.batch.slots {
        hash.add(&["call", &slot.call.name, &slot.call.arguments]);
    }
    for shown in turn.batch.waiting() {
        hash.add(&["shown", &shown.tool, &shown.arguments, shown.class.as_str(), shown.effect.as_str()]);
        hash.add(&[shown.preview().unwrap_or_default()]);
    }
    for (tool, definition) in &terms.definitions {
        hash.add(&["definition", tool, definition]);
    }
    hash.finish()
}

/// Changes whenever the run is saved, so that a finding cannot land on a later write.
pub(super) fn of_revision(run: &str, revision: u64) -> String {
    let mut hash = Fields::new("revision");
    hash.add(&[run, &revision.to_string()]);
    hash.finish()
}

/// Covers what a registered tool says it is and what its arguments mean. Its body cannot be seen.
pub(super) fn of_definition(access: &Access, name: &str) -> Option<String> {
    let (index, tool) = access.find(name)?;
    let mut hash = Fields::new("definition");
    hash.add(&[tool.name(), tool.doc_comment, tool.group().name(), tool.class().as_str(), tool.effect().as_str()]);
    hash.add(&[&tool.is_admin_only().to_string(), tool.permission().unwrap_or_default()]);
    hash.add(&[&access.gate.toolbox().schema(index).definition()]);
    Some(hash.finish())
}

struct Fields(Sha256);

impl Fields {
    fn new(purpose: &str) -> Self {
        let mut hash = Self(Sha256::new());
        hash.add(&["tool-core 1", purpose]);
        hash
    }

    /// Each field is preceded by its length, so that text cannot move from one to the next.
    fn add(&mut self, fields: &[&str]) {
        for field in fields {
            self.0.update((field.len() as u64).to_le_bytes());
            self.0.update(field);
        }
    }

    /// 128 bits, which is short enough to type.
    fn finish(self) -> String {
        self.0.finalize().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
    }
}
