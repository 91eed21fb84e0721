//! The links to one upstream, or to all brought servers, and who has to make room when there are too many.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::link::{Link, Purpose};
use crate::policy::Address;
use crate::tool::remote::{Contact, Holder};

pub(super) struct Links {
    purpose: Purpose,
    pooled: Mutex<HashMap<LinkKey, PooledLink>>,
    /// Wakes a caller that waits for room.
    freed: Arc<Notify>,
}

/// Callers share a link only if they agree in all of this.
#[derive(Clone, PartialEq, Eq, Hash)]
struct LinkKey {
    holder: Option<Holder>,
    token: Option<String>,
}

impl LinkKey {
    fn of(contact: Contact<'_>) -> Self {
        Self { holder: contact.holder.cloned(), token: contact.token.map(str::to_owned) }
    }

    /// Whose links in use are counted together: a tenant's, or those of one user who has no tenant.
    fn share(&self) -> Option<(&Option<String>, Option<&String>)> {
        self.holder.as_ref().map(|Holder { tenant, user, .. }| (tenant, user.as_ref().filter(|_| tenant.is_none())))
    }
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
    pub(super) fn new(purpose: Purpose) -> Self {
        Self { purpose, pooled: Mutex::default(), freed: Arc::default() }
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
    /// If none is idle, a caller waits only for its own share, so that no tenant can keep another out.
    pub(super) fn try_lease(&self, contact: Contact<'_>) -> Option<LinkLease> {
        let (key, mut pooled) = (LinkKey::of(contact), self.pooled());
        if let Some(own) = pooled.get_mut(&key).filter(|own| own.link.address == *contact.address) {
            return Some(self.lend(own));
        }
        let (most, mut replaced) =
            (contact.link_limits.upstream_connections.max(1), Vec::from_iter(pooled.remove(&key)));
        while pooled.len() >= most {
            let idle = pooled.iter().filter(|(_, other)| other.leases.load(Ordering::SeqCst) == 0);
            let Some(stalest) = idle.min_by_key(|(_, other)| other.used).map(|(key, _)| key.clone()) else { break };
            replaced.extend(pooled.remove(&stalest));
        }
        if replaced.is_empty() && pooled.keys().filter(|other| other.share() == key.share()).count() >= most {
            return None;
        }
        let link = Arc::new(Link::new(contact, self.purpose.clone()));
        let mut own = PooledLink { link, leases: Arc::default(), used: Instant::now() };
        let lease = self.lend(&mut own);
        pooled.insert(key, own);
        drop(pooled);
        self.forget(replaced.iter().map(|replaced| &*replaced.link));
        Some(lease)
    }

    pub(super) fn has_changed(&self, tool: &str, contact: Contact<'_>) -> bool {
        let pooled = self.pooled();
        let own = pooled.get(&LinkKey::of(contact));
        own.is_some_and(|own| own.link.address == *contact.address && own.link.has_changed(tool))
    }

    /// Ends the caller's link.
    pub(super) fn end(&self, contact: Contact<'_>) {
        self.pooled().remove(&LinkKey::of(contact));
        self.freed.notify_waiters();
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
        if let Purpose::Pinned { on_change, .. } = &self.purpose
            && links.any(Link::has_any_changed)
        {
            on_change();
        }
    }

    fn pooled(&self) -> MutexGuard<'_, HashMap<LinkKey, PooledLink>> {
        self.pooled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
