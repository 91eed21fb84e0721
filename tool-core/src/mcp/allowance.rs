//! How many calls an actor may have open, and how fast they may make them.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::ServerLimits;
use super::held::Owner;
use crate::gate::Actor;

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Allowances(Mutex<HashMap<Owner, Spent>>);

struct Spent {
    open: usize,
    /// When the actor has their whole minute's allowance again. Each call moves it on by its share of a minute.
    restored: Instant,
}

/// One open call.
pub(super) struct Place<'a>(&'a Allowances, Owner);

/// The limit that a call would pass, in words for the model.
pub(super) enum Exhausted {
    Open(usize),
    Rate { per_minute: u32, wait: Duration },
}

impl Allowances {
    pub(super) fn enter(&self, actor: &Actor, limits: &ServerLimits) -> Result<Place<'_>, Exhausted> {
        let (owner, now, per_minute) = (Owner::of(actor), Instant::now(), limits.calls_per_minute);
        let mut all = self.lock();
        // Idle actors are swept only when the table would grow, and it then gets room for as many again.
        if all.len() == all.capacity() {
            all.retain(|_, spent| spent.open > 0 || spent.restored > now);
            let kept = all.len();
            all.reserve(kept);
        }
        let spent = all.entry(owner.clone()).or_insert(Spent { open: 0, restored: now });
        if spent.open >= limits.calls_per_actor {
            return Err(Exhausted::Open(limits.calls_per_actor));
        }
        let restored = spent.restored.max(now) + MINUTE.checked_div(per_minute).unwrap_or(2 * MINUTE);
        if restored > now + MINUTE {
            return Err(Exhausted::Rate { per_minute, wait: restored - (now + MINUTE) });
        }
        *spent = Spent { open: spent.open + 1, restored };
        Ok(Place(self, owner))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Owner, Spent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if let Some(spent) = self.0.lock().get_mut(&self.1) {
            spent.open -= 1;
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
