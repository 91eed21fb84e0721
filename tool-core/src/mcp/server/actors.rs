//! What the server remembers of each actor: their open calls, their rate, and their history outside sessions.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::ServerLimits;
use super::held::Owner;
use super::history::History;
use crate::gate::Actor;

const MINUTE: Duration = Duration::from_secs(60);

/// Only time removes an actor, so nobody can have another's label forgotten.
#[derive(Default)]
pub(super) struct Actors(Mutex<HashMap<Owner, Record>>);

struct Record {
    open: usize,
    last_seen: Instant,
    /// When the actor has their whole minute's allowance again. Each call moves it on by its share of a minute.
    restored: Instant,
    history: Arc<History>,
    /// When they last came with a session that the server does not have.
    lost_session: Option<Instant>,
}

impl Record {
    fn new() -> Self {
        let now = Instant::now();
        Self { open: 0, last_seen: now, restored: now, history: Arc::new(History::unseen()), lost_session: None }
    }

    fn is_stale(&self, limits: &ServerLimits) -> bool {
        self.open == 0 && self.last_seen.elapsed() > limits.label_time && self.restored <= Instant::now()
    }
}

/// One open call.
pub(super) struct Place<'a> {
    actors: &'a Actors,
    owner: Owner,
    /// Of all the actor's calls outside a session.
    pub(super) history: Arc<History>,
}

/// The limit that a call would pass, in words for the model.
pub(super) enum Exhausted {
    Open(usize),
    Rate { per_minute: u32, wait: Duration },
}

impl Actors {
    pub(super) fn enter(&self, actor: &Actor, limits: &ServerLimits) -> Result<Place<'_>, Exhausted> {
        self.visit(actor, limits, |record| {
            if record.open >= limits.calls_per_actor {
                return Err(Exhausted::Open(limits.calls_per_actor));
            }
            let (now, per_minute) = (Instant::now(), limits.calls_per_minute);
            let restored = record.restored.max(now) + MINUTE.checked_div(per_minute).unwrap_or(2 * MINUTE);
            if restored > now + MINUTE {
                return Err(Exhausted::Rate { per_minute, wait: restored - (now + MINUTE) });
            }
            (record.open, record.restored) = (record.open + 1, restored);
            Ok(Place { actors: self, owner: Owner::of(actor), history: record.history.clone() })
        })
    }

    /// A client whose session is gone opens another, and goes on with the same conversation.
    pub(super) fn note_lost_session(&self, actor: &Actor, limits: &ServerLimits) {
        self.visit(actor, limits, |record| record.lost_session = Some(Instant::now()));
    }

    pub(super) fn has_lost_session(&self, actor: &Actor, limits: &ServerLimits) -> bool {
        let lost = self.lock().get(&Owner::of(actor)).and_then(|record| record.lost_session);
        lost.is_some_and(|lost| lost.elapsed() <= limits.label_time)
    }

    fn visit<T>(&self, actor: &Actor, limits: &ServerLimits, change: impl FnOnce(&mut Record) -> T) -> T {
        let mut records = self.lock();
        // The table is swept only when it would grow, and then gets room for as many again.
        if records.len() == records.capacity() {
            records.retain(|_, record| !record.is_stale(limits));
            let kept = records.len();
            records.reserve(kept);
        }
        let record = records.entry(Owner::of(actor)).or_insert_with(Record::new);
        if record.is_stale(limits) {
            *record = Record::new();
        }
        record.last_seen = Instant::now();
        change(record)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Owner, Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if let Some(record) = self.actors.lock().get_mut(&self.owner) {
            (record.open, record.last_seen) = (record.open - 1, Instant::now());
        }
    }
}

impl fmt::Display for Exhausted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(most) => {
                write!(f, "Not run: {most} calls may be open at once. Make this one again when one has ended.")
            }
            Self::Rate { per_minute, wait } => {
                let seconds = wait.as_secs_f64().ceil();
                write!(f, "Not run: {per_minute} calls may be made in a minute. Make this one again in {seconds} s.")
            }
        }
    }
}
