//! A streamed reply's text with its handles expanded for the run's owner.

use std::sync::{Mutex, PoisonError};

use crate::conversation::{Aside, Handle};

pub(super) struct SpokenText<'a> {
    aside: &'a Aside,
    /// The end of the text so far, if a handle may be beginning there, and how many more bytes handles may add.
    held: Mutex<(String, usize)>,
}

impl<'a> SpokenText<'a> {
    pub(super) fn new(aside: &'a Aside, room: usize) -> Self {
        Self { aside, held: Mutex::new((String::new(), room)) }
    }

    /// What can be shown once `piece` has arrived.
    pub(super) fn add(&self, piece: &str) -> String {
        if self.aside.hidden_count() == 0 {
            return piece.to_owned();
        }
        let (held, room) = &mut *self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.push_str(piece);
        let unfinished = held.split_off(Handle::start_of_unfinished(held));
        self.aside.expand(&std::mem::replace(held, unfinished), room).into_owned()
    }

    /// What was held back when the reply ended.
    pub(super) fn rest(&self) -> String {
        std::mem::take(&mut self.held.lock().unwrap_or_else(PoisonError::into_inner).0)
    }
}
