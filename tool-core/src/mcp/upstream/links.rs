//! One upstream's links, one for each credential, and who has to make room when there are too many.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::link::{Link, Pins};
use crate::policy::Address;
use crate::tool::remote::{Contact, OnChange};

pub(super) struct Links {
    pins: Arc<Pins>,
    on_change: OnChange,
    /// By the caller's token. The link that all callers share is under the empty one.
    pooled: Mutex<HashMap<String, PooledLink>>,
    /// Wakes a caller that waits for room.
    freed: Arc<Notify>,
}

/// A link that ends when the pool lets go of it.
struct PooledLink {
    link: Arc<Link>,
    leases: Arc<AtomicUsize>,
    used: Instant,
}

impl Drop for PooledLink {
    fn drop(&mut self) {
        self.link.stop.cancel();
    }
}

/// A caller's use of a link. While any lasts, the link does not make room for another.
pub(super) struct LinkLease {
    pub(super) link: Arc<Link>,
    leases: Arc<AtomicUsize>,
    freed: Arc<Notify>,
}

impl Drop for LinkLease {
    fn drop(&mut self) {
        if self.leases.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.freed.notify_one();
        }
    }
}

impl Links {
    pub(super) fn new(pins: Pins, on_change: OnChange) -> Self {
        Self { pins: pins.into(), on_change, pooled: Mutex::default(), freed: Arc::default() }
    }

    /// The caller's link. If it has none and all the others are in use, this waits its turn.
    pub(super) async fn lease(&self, contact: Contact<'_>) -> LinkLease {
        loop {
            let mut freed = pin!(self.freed.notified());
            freed.as_mut().enable();
            if let Some(lease) = self.try_lease(contact) {
                return lease;
            }
            freed.await;
        }
    }

    /// The caller's link. At the limit, a new one takes the place of the idle link that was unused for longest.
    pub(super) fn try_lease(&self, contact: Contact<'_>) -> Option<LinkLease> {
        let (token, mut pooled) = (contact.token.unwrap_or_default(), self.pooled());
        if let Some(own) = pooled.get_mut(token).filter(|own| own.link.address == *contact.address) {
            return Some(self.lend(own));
        }
        let mut replaced = pooled.remove(token);
        if replaced.is_none() && pooled.len() >= contact.link_limits.upstream_connections.max(1) {
            let idle = pooled.iter().filter(|(_, other)| other.leases.load(Ordering::SeqCst) == 0);
            let stalest = idle.min_by_key(|(_, other)| other.used)?.0.clone();
            replaced = pooled.remove(&stalest);
        }
        let link = Arc::new(Link::new(contact, self.pins.clone(), self.on_change.clone()));
        let mut own = PooledLink { link, leases: Arc::default(), used: Instant::now() };
        let lease = self.lend(&mut own);
        pooled.insert(token.to_owned(), own);
        drop(pooled);
        self.forget(replaced.iter().map(|replaced| &*replaced.link));
        Some(lease)
    }

    pub(super) fn has_changed(&self, tool: &str, contact: Contact<'_>) -> bool {
        let pooled = self.pooled();
        let own = pooled.get(contact.token.unwrap_or_default());
        own.is_some_and(|own| own.link.address == *contact.address && own.link.has_changed(tool))
    }

    /// Ends the links that lead anywhere else.
    pub(super) fn keep(&self, address: Option<&Address>) {
        self.pooled().retain(|_, pooled| Some(&pooled.link.address) == address);
        self.freed.notify_waiters();
    }

    /// Tells every link to end, and gives them to be waited for.
    pub(super) fn end_all(&self) -> Vec<Arc<Link>> {
        let links: Vec<_> = self.pooled().drain().map(|(_, pooled)| pooled.link.clone()).collect();
        self.freed.notify_waiters();
        self.forget(links.iter().map(|link| &**link));
        links
    }

    fn lend(&self, pooled: &mut PooledLink) -> LinkLease {
        pooled.used = Instant::now();
        pooled.leases.fetch_add(1, Ordering::SeqCst);
        LinkLease { link: pooled.link.clone(), leases: pooled.leases.clone(), freed: self.freed.clone() }
    }

    /// Tells the gate that what these links knew is gone. No lock may be held, since the gate takes its own.
    fn forget<'a>(&self, mut links: impl Iterator<Item = &'a Link>) {
        if links.any(Link::has_any_changed) {
            (self.on_change)();
        }
    }

    fn pooled(&self) -> MutexGuard<'_, HashMap<String, PooledLink>> {
        self.pooled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
