//! Writes a state as pieces that join into one JSON object, so that a save need hold only what changed.

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};

use serde::Serialize;
use serde_json::{Result, to_string};

use super::state::{OpenTurn, State};
use crate::gate::turn::Stage;
use crate::store::Piece;

// The keys, in the order of the text.
const HEAD: u64 = 0;
const UNKNOWN_WRITES: u64 = 1;
const CONVERSATION: u64 = 2;
const FIRST_MESSAGE: u64 = 3;
const REPLY: u64 = 1 << 48;
const TERMS: u64 = REPLY + 1;
const FIRST_SLOT: u64 = REPLY + 2;
const END: u64 = 1 << 49;

/// What the store holds of a run. The default is nothing.
#[derive(Default)]
pub(super) struct Stored {
    /// The small pieces, which are compared as text.
    small: BTreeMap<u64, String>,
    unknown_writes: Option<usize>,
    messages: usize,
    generation: u64,
    /// The round of the open turn.
    turn: Option<u32>,
    stages: Vec<Discriminant<Stage>>,
}

/// What a save must write and delete.
pub(super) struct Changes {
    pub(super) replace_all: bool,
    pub(super) pieces: Vec<Piece>,
    pub(super) removed: Vec<u64>,
}

impl Stored {
    /// The changes that bring the store to `state`. This then describes the store after them.
    pub(super) fn advance(&mut self, state: &State) -> Result<Changes> {
        let conversation = &state.conversation;
        if conversation.generation() != self.generation || conversation.messages().len() < self.messages {
            *self = Self { generation: conversation.generation(), ..Self::default() };
        }
        let mut changes = Changes { replace_all: self.small.is_empty(), pieces: Vec::new(), removed: Vec::new() };

        let mut head = to_string(state)?;
        head.pop();
        self.put_small(HEAD, head, &mut changes);
        if self.unknown_writes.replace(state.unknown_writes.len()) != Some(state.unknown_writes.len()) {
            changes.put(UNKNOWN_WRITES, format!(r#","unknownWrites":{}"#, to_string(&state.unknown_writes)?));
        }
        self.put_small(CONVERSATION, format!(r#","conversation":{}"#, conversation.opening()?), &mut changes);
        for (index, message) in conversation.messages().iter().enumerate().skip(self.messages) {
            changes.pieces.push(Piece { transcript: true, ..element(FIRST_MESSAGE, index, message)? });
        }
        self.messages = conversation.messages().len();
        self.advance_turn(state.turn.as_ref(), state.rounds, &mut changes)?;
        self.put_small(END, if state.turn.is_some() { "]}}" } else { r#"]},"turn":null}"# }.to_owned(), &mut changes);
        Ok(changes)
    }

    fn advance_turn(&mut self, turn: Option<&OpenTurn>, round: u32, changes: &mut Changes) -> Result<()> {
        if self.turn.take_if(|stored| turn.is_none() || *stored != round).is_some() {
            changes.removed.extend(REPLY..FIRST_SLOT + self.stages.len() as u64);
            self.stages.clear();
            self.small.remove(&TERMS);
        }
        let Some(OpenTurn { reply, batch, terms, seen }) = turn else { return Ok(()) };
        if self.turn.replace(round).is_none() {
            changes.put(REPLY, format!(r#"]}},"turn":{{"reply":{},"seen":{}"#, to_string(reply)?, to_string(seen)?));
        }
        self.put_small(TERMS, format!(r#","terms":{},"batch":["#, to_string(terms)?), changes);
        // A call may wait anew, with other arguments or for another reason. Such a turn is saved once per suspension.
        for (index, slot) in batch.slots.iter().enumerate() {
            if slot.waiting().is_some() || self.stages.get(index) != Some(&discriminant(&slot.stage)) {
                changes.pieces.push(element(FIRST_SLOT, index, slot)?);
            }
        }
        self.stages = batch.slots.iter().map(|slot| discriminant(&slot.stage)).collect();
        Ok(())
    }

    fn put_small(&mut self, key: u64, text: String, changes: &mut Changes) {
        if self.small.get(&key) != Some(&text) {
            self.small.insert(key, text.clone());
            changes.put(key, text);
        }
    }
}

impl Changes {
    fn put(&mut self, key: u64, text: String) {
        self.pieces.push(Piece { key, text, transcript: false });
    }
}

/// One element of an array whose first has the key `first`.
fn element(first: u64, index: usize, value: &impl Serialize) -> Result<Piece> {
    let mut text = to_string(value)?;
    text.insert_str(0, if index == 0 { "" } else { "," });
    Ok(Piece { key: first + index as u64, text, transcript: false })
}
