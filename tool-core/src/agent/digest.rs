//! The hashes that tie a decision to one state of one run.

use sha2::{Digest, Sha256};

use crate::conversation::{Conversation, Message};
use crate::gate::Access;
use crate::support::Timestamp;
use crate::turn::Calls;

/// Covers the run, its turn, what was shown of each call that has needed a release, the label and the terms. There
/// is one if calls wait.
pub(super) fn of_approval(run: &str, turn: &Calls, expires: Timestamp, changes: u32) -> Option<String> {
    if !turn.waits() {
        return None;
    }
    let mut hash = FieldHash::new("approval");
    hash.add(&[run, &expires.unix_millis().to_string(), &changes.to_string(), &turn.seen.label().to_string()]);
    for (slot, proposal) in turn.slots.iter().filter_map(|slot| Some((slot, slot.proposal()?))) {
        hash.add(&[if slot.waits() { "waits" } else { "decided" }, &slot.place.to_string()]);
        hash.add(&[&proposal.tool, &proposal.arguments, proposal.preview.as_deref().unwrap_or_default()]);
    }
    Some(hash.finish())
}

/// Covers the text and the attachments of a message to a thread.
pub(super) fn of_message(message: &Conversation) -> String {
    let mut hash = FieldHash::new("message");
    for message in message.messages() {
        match message {
            Message::User(turn) => {
                hash.add(&["user", turn.text()]);
                hash.add_each("attachment", turn.attachments().iter().map(|file| file.base64()));
            }
            Message::Model(turn) => hash.add(&["model", turn.reply().text()]),
        }
    }
    hash.finish()
}

/// A short word for one entry of a run's metadata, however long that is.
pub(super) fn of_metadata(key: &str, value: &str) -> String {
    let mut hash = FieldHash::new("metadata");
    hash.add(&[key, value]);
    format!("meta:{}", hash.finish())
}

/// Changes whenever the run is saved, so that a finding cannot land on a later write.
pub(super) fn of_revision(run: &str, revision: u64) -> String {
    let mut hash = FieldHash::new("revision");
    hash.add(&[run, &revision.to_string()]);
    hash.finish()
}

/// Covers what a registered tool says it is and what its arguments mean. Its body cannot be seen.
///
/// Waiting runs store it, so a later attribute is hashed only where a tool has it.
pub(super) fn of_definition(access: &Access, name: &str) -> Option<String> {
    let (index, tool) = access.find(name)?;
    let mut hash = FieldHash::new("definition");
    hash.add(&[tool.name(), tool.doc_comment, tool.group().name(), tool.class().as_str(), tool.effect().as_str()]);
    hash.add(&[&tool.is_admin_only().to_string(), tool.permission().unwrap_or_default()]);
    hash.add(&[access.gate.toolbox().schema(index).definition()]);
    hash.add_each("origin", (!tool.label().is_tainted()).then_some("own"));
    hash.add_each("holds", tool.label().tags());
    hash.add_each("sendsTo", tool.sends_to().map(|sink| sink.zone().as_str()));
    hash.add_each("accepts", tool.sends_to().into_iter().flat_map(|sink| sink.accepts()));
    hash.add_each("upstream", tool.pinned.into_iter().flat_map(|pinned| [pinned.upstream, pinned.name]));
    hash.add_each("secondPerson", tool.needs_second_person().then_some("true"));
    hash.add_each("secondPersonIf", tool.second_person_if);
    hash.add_each("reviewedUpTo", tool.reviewed_up_to().map(ToString::to_string));
    hash.add_each("calls", tool.calls().iter().map(|inner| inner.name()));
    hash.add_each("origin", tool.hides_fields().then_some("fields"));
    hash.add_each("path", tool.paths);
    hash.add_each("resultBytes", tool.result_bytes().map(|bytes| bytes.to_string()));
    Some(hash.finish())
}

struct FieldHash(Sha256);

impl FieldHash {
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

    fn add_each(&mut self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        values.into_iter().for_each(|value| self.add(&[name, value.as_ref()]));
    }

    /// 128 bits, which is short enough to type.
    fn finish(self) -> String {
        self.0.finalize().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
    }
}
