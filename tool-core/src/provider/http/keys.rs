//! Keys that the application fetches, such as a cloud's short-lived tokens or each tenant's own.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::credentials::fault_in;
use crate::support::BoxFuture;

/// A key is fetched anew this long before it expires, or halfway through a shorter life.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);
/// No key is kept for longer, whatever it says.
const LONGEST_KEPT: Duration = Duration::from_secs(24 * 60 * 60);

/// What [`HttpModel::with_keys`](crate::HttpModel::with_keys) asks a key for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyRequest {
    pub(super) tenant: Option<String>,
    pub(super) host: String,
}

impl KeyRequest {
    /// The tenant of the run's owner.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// The host that the key will be sent to, as the policy has it now.
    pub fn host(&self) -> &str {
        &self.host
    }
}

/// An API key or access token. It is never shown.
#[derive(Clone)]
#[must_use]
pub struct Key {
    secret: String,
    lifetime: Duration,
}

impl Key {
    /// A key for one send.
    pub fn new(secret: impl Into<String>) -> Self {
        Self { secret: secret.into(), lifetime: Duration::ZERO }
    }

    /// Has it used for the same tenant until shortly before it expires, or until the provider refuses it.
    pub fn expiring_in(mut self, lifetime: Duration) -> Self {
        self.lifetime = lifetime;
        self
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").field("lifetime", &self.lifetime).finish_non_exhaustive()
    }
}

pub(super) type FetchError = Box<dyn Error + Send + Sync>;
type Fetch = dyn Fn(KeyRequest) -> BoxFuture<'static, Result<Key, FetchError>> + Send + Sync;

/// Locked while its key is fetched, so that runs which start together fetch once.
type KeySlot = Arc<tokio::sync::Mutex<Option<FetchedKey>>>;

struct FetchedKey {
    secret: String,
    renew_at: Instant,
}

/// One provider's callback, and the keys that it has given.
pub(super) struct KeySource {
    fetch: Box<Fetch>,
    slots: Mutex<HashMap<KeyRequest, KeySlot>>,
}

impl KeySource {
    pub(super) fn new(fetch: Box<Fetch>) -> Self {
        Self { fetch, slots: Mutex::default() }
    }

    /// The key, and whether it was kept from an earlier send.
    pub(super) async fn key(&self, request: &KeyRequest) -> Result<(String, bool), FetchError> {
        let slot = self.slot(request);
        let mut kept = slot.lock().await;
        if let Some(kept) = kept.as_ref().filter(|kept| kept.is_fresh()) {
            return Ok((kept.secret.clone(), true));
        }
        let Key { secret, lifetime } = (self.fetch)(request.clone()).await?;
        let secret = secret.trim().to_owned();
        let usable = (lifetime - RENEWAL_MARGIN.min(lifetime / 2)).min(LONGEST_KEPT);
        let is_worth_keeping = !usable.is_zero() && fault_in(&secret).is_none();
        *kept = is_worth_keeping.then(|| FetchedKey { secret: secret.clone(), renew_at: Instant::now() + usable });
        Ok((secret, false))
    }

    /// Drops a key that was refused, unless another run has replaced it already.
    pub(super) async fn forget(&self, request: &KeyRequest, secret: &str) {
        self.slot(request).lock().await.take_if(|kept| kept.secret == secret);
    }

    fn slot(&self, request: &KeyRequest) -> KeySlot {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(slot) = slots.get(request) {
            return Arc::clone(slot);
        }
        // Sweeping only when the map is full keeps the cost per tenant constant.
        if slots.len() == slots.capacity() {
            let holds_key =
                |slot: &KeySlot| slot.try_lock().is_ok_and(|kept| kept.as_ref().is_some_and(FetchedKey::is_fresh));
            slots.retain(|_, slot| Arc::strong_count(slot) > 1 || holds_key(slot));
            let room = slots.len();
            slots.reserve(room);
        }
        Arc::clone(slots.entry(request.clone()).or_default())
    }
}

impl FetchedKey {
    fn is_fresh(&self) -> bool {
        Instant::now() < self.renew_at
    }
}
