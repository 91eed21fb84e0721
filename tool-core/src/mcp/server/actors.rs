//! What the server remembers of each actor: their open calls, their rate, and the label of what they were given.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::ServerLimits;
use super::held::OwnerKey;
use super::history::{AcrossSessions, History};
use crate::gate::Actor;

const MINUTE: Duration = Duration::from_secs(60);

/// Only time removes an actor, so nobody can have another's label forgotten.
#[derive(Default)]
pub(super) struct Actors(Mutex<HashMap<OwnerKey, ActorState>>);

struct ActorState {
    open: usize,
    sessions: usize,
    last_seen: Instant,
    /// When the actor has their whole minute's allowance again. Each call moves it on by its share of a minute.
    restored: Instant,
    across_sessions: AcrossSessions,
    /// Of their calls outside a session.
    history: Arc<History>,
    /// When they last came with a session that the server does not have.
    lost_session: Option<Instant>,
}

impl ActorState {
    fn new() -> Self {
        let now = Instant::now();
        let across_sessions = AcrossSessions::default();
        let history = Arc::new(History::unseen(&across_sessions));
        Self { open: 0, sessions: 0, last_seen: now, restored: now, across_sessions, history, lost_session: None }
    }

    fn is_stale(&self, limits: &ServerLimits) -> bool {
        let is_away = self.open == 0 && self.sessions == 0;
        is_away && self.last_seen.elapsed() > limits.label_time && self.restored <= Instant::now()
    }
}

/// One open call.
pub(super) struct OpenCall<'a> {
    actors: &'a Actors,
    owner: OwnerKey,
    /// Of all the actor's calls outside a session.
    pub(super) history: Arc<History>,
}

/// One stdio connection or HTTP session. Its actor is remembered while it lasts, and for `label_time` after.
pub(super) struct OpenSession {
    actors: Arc<Actors>,
    owner: OwnerKey,
    pub(super) history: History,
}

/// The limit that a call would pass, in words for the model.
pub(super) enum Exhausted {
    Open(usize),
    Rate { per_minute: u32, wait: Duration },
}

impl Actors {
    pub(super) fn enter(&self, actor: &Actor, limits: &ServerLimits) -> Result<OpenCall<'_>, Exhausted> {
        self.visit(actor, limits, |state| {
            if state.open >= limits.calls_per_actor {
                return Err(Exhausted::Open(limits.calls_per_actor));
            }
            let (now, per_minute) = (Instant::now(), limits.calls_per_minute);
            let restored = state.restored.max(now) + MINUTE.checked_div(per_minute).unwrap_or(2 * MINUTE);
            if restored > now + MINUTE {
                return Err(Exhausted::Rate { per_minute, wait: restored - (now + MINUTE) });
            }
            (state.open, state.restored) = (state.open + 1, restored);
            Ok(OpenCall { actors: self, owner: OwnerKey::of(actor), history: state.history.clone() })
        })
    }

    /// A client whose session is gone opens another, and goes on with the same conversation.
    pub(super) fn note_lost_session(&self, actor: &Actor, limits: &ServerLimits) {
        self.visit(actor, limits, |state| state.lost_session = Some(Instant::now()));
    }

    /// With `only_source` the session is a new conversation, unless it may replace one that was lost.
    pub(super) fn open_session(
        self: &Arc<Self>,
        actor: &Actor,
        only_source: bool,
        limits: &ServerLimits,
    ) -> OpenSession {
        let history = self.visit(actor, limits, |state| {
            state.sessions += 1;
            let may_continue = state.lost_session.is_some_and(|lost| lost.elapsed() <= limits.label_time);
            if only_source && !may_continue {
                History::empty(&state.across_sessions)
            } else {
                History::unseen(&state.across_sessions)
            }
        });
        OpenSession { actors: self.clone(), owner: OwnerKey::of(actor), history }
    }

    fn visit<T>(&self, actor: &Actor, limits: &ServerLimits, change: impl FnOnce(&mut ActorState) -> T) -> T {
        let mut states = self.lock();
        // The table is swept only when it would grow, and then gets room for as many again.
        if states.len() == states.capacity() {
            states.retain(|_, state| !state.is_stale(limits));
            let kept = states.len();
            states.reserve(kept);
        }
        let state = states.entry(OwnerKey::of(actor)).or_insert_with(ActorState::new);
        if state.is_stale(limits) {
            *state = ActorState::new();
        }
        state.last_seen = Instant::now();
        change(state)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<OwnerKey, ActorState>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        if let Some(state) = self.actors.lock().get_mut(&self.owner) {
            (state.open, state.last_seen) = (state.open - 1, Instant::now());
        }
    }
}

impl Drop for OpenSession {
    fn drop(&mut self) {
        if let Some(state) = self.actors.lock().get_mut(&self.owner) {
            (state.sessions, state.last_seen) = (state.sessions - 1, Instant::now());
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
