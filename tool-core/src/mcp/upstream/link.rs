//! One upstream under one credential: its connection, when to make another, and which of its tools have changed.
//!
//! Each connection is kept by a task of its own, so that no caller's timeout cuts a start or a listing short.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use rmcp::{Peer, RoleClient};
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::definition::Definition;
use super::fault::{FaultKind, LinkFault};
use super::listing::{ListingRoom, ToolListing};
use super::tap::Signals;
use crate::policy::{Address, Limits};
use crate::support::open_web::Web;
use crate::support::secrets::Secrets;
use crate::tool::remote::{Contact, OnChange};

/// The wait after a failure. It doubles with each further one in a row.
const SHORTEST_BACK_OFF: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);

/// The least time between two listings that no caller waits for.
const QUIET: Duration = Duration::from_millis(250);

/// How long the connection to a brought server outlasts its last listing.
const LINGERING: Duration = Duration::from_secs(5 * 60);

/// An upstream's pinned definitions, by their tools' names in the registry.
pub(super) type Pins = BTreeMap<&'static str, Definition>;

/// What a link does with its server's list.
#[derive(Clone)]
pub(super) enum Purpose {
    /// Compares it with a snapshot, for an upstream of the policy.
    Pinned { pins: Arc<Pins>, on_change: OnChange },
    /// Keeps it, for a server that a caller brought and that is reached through this web.
    Brought(Arc<Web>),
}

pub(super) struct Link {
    pub(super) address: Address,
    token: Option<String>,
    limits: Limits,
    purpose: Purpose,
    status: watch::Sender<LinkStatus>,
    /// How many listings have begun. The count, unlike a clock, always tells which came after a caller.
    listings: AtomicU64,
    /// The number of the newest listing that a caller waits for.
    wanted_listing: AtomicU64,
    wanted: Notify,
    pub(super) stop: CancellationToken,
    /// The calls that wait for the server's answer.
    in_flight: AtomicUsize,
    /// Whether the current connection has answered a call.
    has_answered: AtomicBool,
}

struct LinkStatus {
    phase: LinkPhase,
    /// The tools that differed in the last list. This outlasts a connection, so that a server cannot shed a change by going down.
    changed: BTreeSet<&'static str>,
    /// The connections in a row that failed.
    failures: u32,
}

enum LinkPhase {
    Unused,
    Starting {
        since: Instant,
    },
    Up(Arc<ListedSession>),
    /// It failed to start. Until `retry_at`, callers are told so at once.
    Down {
        fault: LinkFault,
        retry_at: Instant,
    },
    /// It was up. The next caller waits for a new one, which starts no sooner than `retry_at`.
    Lost {
        retry_at: Instant,
    },
}

/// A connection, as of one listing.
pub(super) struct ListedSession {
    pub(super) peer: Peer<RoleClient>,
    pub(super) signals: Arc<Signals>,
    pub(super) secrets: Arc<Secrets>,
    /// The list, if the server is a brought one.
    pub(super) kept: Option<ToolListing>,
    /// The listing's place among the link's, counted from 1.
    number: u64,
    /// When the list was asked for.
    listed_at: Instant,
    /// The connection's doubts up to then.
    doubts: u64,
    /// How long the server said that the list holds.
    lifetime: Duration,
}

/// How fresh a list one caller needs.
#[derive(Clone, Copy)]
pub(super) struct ListDemand {
    asked: Instant,
    /// The number of the first listing that begins after the caller came.
    next_listing: u64,
    recheck: Duration,
    /// A write also goes by the server's own word on how long its list holds.
    is_write: bool,
}

impl ListedSession {
    /// Whether the list is fresh enough. One that was asked for after the caller came always is, so that a server which
    /// announces changes without end starves nobody.
    fn meets(&self, demand: ListDemand) -> bool {
        let oldest = if demand.is_write { demand.recheck.min(self.lifetime) } else { demand.recheck };
        let is_fresh = self.doubts == self.signals.doubts() && demand.asked - self.listed_at < oldest;
        !self.signals.retired.is_cancelled() && (self.number >= demand.next_listing || is_fresh)
    }
}

impl Link {
    pub(super) fn new(contact: Contact<'_>, purpose: Purpose) -> Self {
        Self {
            address: contact.address.clone(),
            token: contact.token.map(str::to_owned),
            limits: *contact.link_limits,
            purpose,
            status: watch::Sender::new(LinkStatus { phase: LinkPhase::Unused, changed: BTreeSet::new(), failures: 0 }),
            listings: AtomicU64::new(0),
            wanted_listing: AtomicU64::new(0),
            wanted: Notify::new(),
            stop: CancellationToken::new(),
            in_flight: AtomicUsize::new(0),
            has_answered: AtomicBool::new(false),
        }
    }

    pub(super) fn has_changed(&self, tool: &str) -> bool {
        self.status.borrow().changed.contains(tool)
    }

    pub(super) fn has_any_changed(&self) -> bool {
        !self.status.borrow().changed.is_empty()
    }

    /// The demand of a caller that comes now.
    pub(super) fn demand(&self, recheck: Duration, is_write: bool) -> ListDemand {
        ListDemand { asked: Instant::now(), next_listing: self.listings.load(Ordering::SeqCst) + 1, recheck, is_write }
    }

    /// The session, if its list meets the demand. Otherwise this sets going whatever leads to one that does.
    pub(super) fn poll(self: &Arc<Self>, demand: ListDemand) -> Result<Option<Arc<ListedSession>>, LinkFault> {
        match &self.status.borrow().phase {
            _ if self.stop.is_cancelled() => {
                return Err(LinkFault::new(FaultKind::StillStarting, "this program has just closed the connection"));
            }
            LinkPhase::Up(session) if session.meets(demand) => return Ok(Some(session.clone())),
            LinkPhase::Up(_) => {
                self.wanted_listing.fetch_max(demand.next_listing, Ordering::SeqCst);
                self.wanted.notify_one();
                return Ok(None);
            }
            LinkPhase::Starting { .. } => return Ok(None),
            LinkPhase::Down { fault, retry_at } if demand.asked < *retry_at => return Err(fault.clone()),
            LinkPhase::Unused | LinkPhase::Down { .. } | LinkPhase::Lost { .. } => {}
        }
        self.start().map(|()| None)
    }

    /// Waits for a session whose list meets the demand, or for a start to fail.
    pub(super) async fn ready(self: &Arc<Self>, demand: ListDemand) -> Result<Arc<ListedSession>, LinkFault> {
        let mut news = self.status.subscribe();
        loop {
            if let Some(session) = self.poll(demand)? {
                return Ok(session);
            }
            news.changed().await.map_err(|_| FaultKind::Closed)?;
        }
    }

    /// Waits for such a session, and keeps its connection open for one call.
    pub(super) async fn begin_call(self: &Arc<Self>, demand: ListDemand) -> Result<InFlight<'_>, LinkFault> {
        loop {
            let in_flight = InFlight::new(self, self.ready(demand).await?);
            // The keeper retires a connection and then waits for its calls, so one of the two sees the other.
            if !in_flight.session.signals.retired.is_cancelled() {
                return Ok(in_flight);
            }
        }
    }

    /// From when an offer's wait for the list is counted. `None` means no wait, for a server that is known to fail.
    pub(super) fn awaited_since(&self, demand: ListDemand) -> Option<Instant> {
        match *self.status.borrow() {
            LinkStatus { phase: LinkPhase::Starting { since }, failures: 0, .. } => Some(since),
            LinkStatus { phase: LinkPhase::Up(_), .. } => Some(demand.asked),
            _ => None,
        }
    }

    /// Ends once the connection has, after [`stop`](Self::stop) was cancelled.
    pub(super) async fn stopped(&self) {
        let is_over = |status: &LinkStatus| !matches!(status.phase, LinkPhase::Starting { .. } | LinkPhase::Up(_));
        let mut news = self.status.subscribe();
        let _never_closed = news.wait_for(is_over).await;
    }

    fn start(self: &Arc<Self>) -> Result<(), LinkFault> {
        let runtime =
            Handle::try_current().map_err(|_| LinkFault::new(FaultKind::Setup, "its client needs a tokio runtime"))?;
        let mut begin = Instant::now();
        let is_first = self.status.send_if_modified(|status| {
            match status.phase {
                LinkPhase::Starting { .. } | LinkPhase::Up(_) => return false,
                LinkPhase::Down { retry_at, .. } | LinkPhase::Lost { retry_at } => begin = retry_at,
                LinkPhase::Unused => {}
            }
            status.phase = LinkPhase::Starting { since: Instant::now() };
            true
        });
        if is_first {
            runtime.spawn(Keeper { link: self.clone(), up_since: None, fault: FaultKind::Closed.into() }.run(begin));
        }
        Ok(())
    }

    /// Lists the server's tools, and publishes the session with what has changed.
    async fn compare(&self, connection: &mut Connection) -> Result<(), LinkFault> {
        // In this order no change falls between the list and the announcements.
        if self.web().is_none() {
            connection.subscribe().await;
        }
        let number = self.listings.fetch_add(1, Ordering::SeqCst) + 1;
        let (listed_at, doubts) = (Instant::now(), connection.signals.doubts());
        let (lifetime, kept) = match &self.purpose {
            Purpose::Pinned { pins, on_change } => {
                let names: BTreeSet<&str> = pins.values().map(|pinned| pinned.name.as_str()).collect();
                let live = connection.list(ListingRoom::of_upstream(&self.limits), |name| names.contains(name)).await?;
                self.note_changes(&live, pins, on_change);
                (live.lifetime, None)
            }
            Purpose::Brought(_) => (Duration::MAX, Some(connection.list(ListingRoom::OF_BROUGHT, |_| true).await?)),
        };
        let (peer, signals, secrets) =
            (connection.peer().clone(), connection.signals.clone(), connection.secrets.clone());
        let session = Arc::new(ListedSession { peer, signals, secrets, kept, number, listed_at, doubts, lifetime });
        self.status.send_modify(|status| status.phase = LinkPhase::Up(session));
        Ok(())
    }

    /// The gate learns of a change before any caller that waits for this list goes on.
    fn note_changes(&self, live: &ToolListing, pins: &Pins, on_change: &OnChange) {
        let changed = pins.iter().filter(|(_, pinned)| !live.differences_from(pinned).is_empty());
        let changed: BTreeSet<_> = changed.map(|(&tool, _)| tool).collect();
        if self.status.borrow().changed != changed {
            self.status.send_modify(|status| status.changed = changed);
            on_change();
        }
    }

    /// The web through which a brought server is reached. An upstream of the policy has none.
    fn web(&self) -> Option<&Arc<Web>> {
        match &self.purpose {
            Purpose::Pinned { .. } => None,
            Purpose::Brought(web) => Some(web),
        }
    }

    /// Ends when the server has had its time for a list. One that is busy with a call has until that call ends.
    async fn out_of_patience(&self) {
        sleep(self.limits.upstream_wait).await;
        self.idle().await;
    }

    /// Ends when each call that is under way has had its answer, or its own timeout.
    async fn idle(&self) {
        while self.in_flight.load(Ordering::SeqCst) > 0 {
            sleep(QUIET).await;
        }
    }
}

/// The task that keeps one connection. However it ends, with its runtime included, the link learns of it.
struct Keeper {
    link: Arc<Link>,
    up_since: Option<Instant>,
    /// Why it never came up.
    fault: LinkFault,
}

impl Keeper {
    async fn run(mut self, begin: Instant) {
        let link = self.link.clone();
        let Some(opened) = link.stop.run_until_cancelled(self.open(begin)).await else { return };
        let mut connection = match opened {
            Ok(connection) => connection,
            Err(fault) => return self.fault = fault,
        };
        self.up_since = Some(Instant::now());
        let has_failed = link.stop.run_until_cancelled(self.watch(&mut connection)).await.is_some();
        connection.signals.retired.cancel();
        connection.signals.ended.run_until_cancelled(link.idle()).await;
        // A failed child must be gone before the next starts, or both would work on the same files.
        if !has_failed || connection.has_child() {
            connection.close().await;
        }
    }

    async fn open(&self, begin: Instant) -> Result<Connection, LinkFault> {
        let Link { address, token, limits, .. } = &*self.link;
        sleep_until(begin).await;
        let opening = async {
            let mut connection = Connection::open(address, token.as_deref(), limits, self.link.web()).await?;
            self.link.compare(&mut connection).await?;
            Ok(connection)
        };
        timeout(limits.upstream_start, opening).await.map_err(|_| LinkFault::too_slow(limits))?
    }

    /// Lists again whenever there is a reason to, until the connection fails. A brought server is listed only for a
    /// caller, so that it cannot keep this program busy, and its connection ends when none has come for a while.
    async fn watch(&self, connection: &mut Connection) {
        let (link, signals) = (&*self.link, connection.signals.clone());
        let (is_brought, mut quiet_until) = (link.web().is_some(), Instant::now());
        loop {
            let doubted = async {
                sleep_until(quiet_until).await;
                signals.doubted.notified().await;
            };
            tokio::select! {
                biased;
                () = signals.retired.cancelled() => return,
                () = link.wanted.notified() => {
                    if link.listings.load(Ordering::SeqCst) >= link.wanted_listing.load(Ordering::SeqCst) {
                        continue;
                    }
                }
                () = doubted, if !is_brought => {}
                () = async { sleep(LINGERING).await; link.idle().await }, if is_brought => return,
                () = connection.unsubscribed() => {
                    signals.outdate();
                    continue;
                }
            }
            tokio::select! {
                listed = link.compare(connection) => if listed.is_err() { return },
                () = link.out_of_patience() => return,
            }
            quiet_until = Instant::now() + QUIET;
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let lasted = self.up_since.is_some_and(|since| since.elapsed() > LONGEST_BACK_OFF);
        let was_healthy = self.link.has_answered.swap(false, Ordering::SeqCst) || lasted;
        self.link.status.send_modify(|status| {
            let earlier = if was_healthy { 0 } else { status.failures };
            let back_off = SHORTEST_BACK_OFF.saturating_mul(2_u32.saturating_pow(earlier)).min(LONGEST_BACK_OFF);
            let retry_at = Instant::now() + back_off;
            status.failures = earlier.saturating_add(u32::from(!was_healthy));
            status.phase = match self.up_since {
                Some(_) => LinkPhase::Lost { retry_at },
                None => LinkPhase::Down { fault: self.fault.clone(), retry_at },
            };
        });
    }
}

/// A call that the server has yet to answer. If it never does, the connection is checked before the next.
pub(super) struct InFlight<'a> {
    link: &'a Link,
    pub(super) session: Arc<ListedSession>,
    is_answered: bool,
}

impl<'a> InFlight<'a> {
    fn new(link: &'a Link, session: Arc<ListedSession>) -> Self {
        link.in_flight.fetch_add(1, Ordering::SeqCst);
        Self { link, session, is_answered: false }
    }

    pub(super) fn answered(mut self) {
        self.is_answered = true;
        self.link.has_answered.store(true, Ordering::Relaxed);
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.session.signals.doubt();
        }
        self.link.in_flight.fetch_sub(1, Ordering::SeqCst);
    }
}
