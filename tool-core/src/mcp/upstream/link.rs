//! One upstream under one credential: its connection, when to make another, and which of its tools have changed.
//!
//! Each connection is kept by a task of its own, so that no caller's timeout cuts a start or a listing short.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use rmcp::{Peer, RoleClient};
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::definition::Definition;
use super::fault::{Fault, Kind, Secrets};
use super::tap::Signals;
use crate::policy::{Address, Limits};
use crate::tool::remote::{Contact, OnChange};

/// The wait after a failure. It doubles with each further one in a row.
const SHORTEST_BACK_OFF: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);

/// The least time between two listings that no caller waits for.
const QUIET: Duration = Duration::from_millis(250);

/// An upstream's pinned definitions, by their tools' names in the registry.
pub(super) type Pins = BTreeMap<&'static str, Definition>;

pub(super) struct Link {
    pub(super) address: Address,
    token: Option<String>,
    limits: Limits,
    pins: Arc<Pins>,
    on_change: OnChange,
    status: watch::Sender<Status>,
    /// A caller waits for a newer list.
    wanted: Notify,
    pub(super) stop: CancellationToken,
    /// The calls that wait for the server's answer.
    in_flight: AtomicUsize,
    /// Whether the current connection has answered a call.
    has_answered: AtomicBool,
}

struct Status {
    phase: Phase,
    /// As of the last list. It outlasts a connection, so that a server cannot shed a change by going down.
    changed: BTreeSet<&'static str>,
    /// The connections in a row that failed.
    failures: u32,
}

enum Phase {
    Unused,
    Starting {
        since: Instant,
    },
    Up(Arc<Session>),
    /// It failed to start. Until `retry_at`, callers are told so at once.
    Down {
        fault: Fault,
        retry_at: Instant,
    },
    /// It was up. The next caller waits for a new one, which starts no sooner than `retry_at`.
    Lost {
        retry_at: Instant,
    },
}

/// A connection, as of one listing.
pub(super) struct Session {
    pub(super) peer: Peer<RoleClient>,
    pub(super) signals: Arc<Signals>,
    pub(super) secrets: Arc<Secrets>,
    /// When the list was asked for, and the doubts up to then.
    listed: (Instant, u64),
}

impl Session {
    /// Whether its list will do for a caller that came at `asked`. One made since always does, so that a server
    /// which announces changes without end starves nobody.
    fn is_current(&self, asked: Instant, recheck: Duration) -> bool {
        let (at, doubts) = self.listed;
        !self.signals.ended.is_cancelled() && (at > asked || (doubts == self.signals.doubts() && asked - at < recheck))
    }
}

impl Link {
    pub(super) fn new(contact: Contact<'_>, pins: Arc<Pins>, on_change: OnChange) -> Self {
        Self {
            address: contact.address.clone(),
            token: contact.token.map(str::to_owned),
            limits: *contact.limits,
            pins,
            on_change,
            status: watch::Sender::new(Status { phase: Phase::Unused, changed: BTreeSet::new(), failures: 0 }),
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

    /// The session, if its list is current. Otherwise this sets going whatever leads to one that is.
    pub(super) fn poll(self: &Arc<Self>, asked: Instant, recheck: Duration) -> Result<Option<Arc<Session>>, Fault> {
        match &self.status.borrow().phase {
            Phase::Up(session) if session.is_current(asked, recheck) => return Ok(Some(session.clone())),
            Phase::Up(_) => {
                self.wanted.notify_one();
                return Ok(None);
            }
            Phase::Starting { .. } => return Ok(None),
            Phase::Down { fault, retry_at } if asked < *retry_at => return Err(fault.clone()),
            _ if self.stop.is_cancelled() => return Err(Kind::Closed.into()),
            Phase::Unused | Phase::Down { .. } | Phase::Lost { .. } => {}
        }
        self.start().map(|()| None)
    }

    /// Waits for a session whose list is current, or for a start to fail.
    pub(super) async fn ready(self: &Arc<Self>, asked: Instant, recheck: Duration) -> Result<Arc<Session>, Fault> {
        let mut news = self.status.subscribe();
        loop {
            if let Some(session) = self.poll(asked, recheck)? {
                return Ok(session);
            }
            news.changed().await.map_err(|_| Kind::Closed)?;
        }
    }

    /// From when an offer's wait is counted. It does not wait for a server that is known to fail.
    pub(super) fn awaited_since(&self, asked: Instant) -> Option<Instant> {
        match *self.status.borrow() {
            Status { phase: Phase::Starting { since }, failures: 0, .. } => Some(since),
            Status { phase: Phase::Up(_), .. } => Some(asked),
            _ => None,
        }
    }

    /// Ends once the connection has, after [`stop`](Self::stop) was cancelled.
    pub(super) async fn stopped(&self) {
        let is_over = |status: &Status| !matches!(status.phase, Phase::Starting { .. } | Phase::Up(_));
        let mut news = self.status.subscribe();
        let _never_closed = news.wait_for(is_over).await;
    }

    fn start(self: &Arc<Self>) -> Result<(), Fault> {
        let runtime = Handle::try_current().map_err(|_| Fault::new(Kind::Setup, "its client needs a tokio runtime"))?;
        let mut begin = Instant::now();
        let is_first = self.status.send_if_modified(|status| {
            match status.phase {
                Phase::Starting { .. } | Phase::Up(_) => return false,
                Phase::Down { retry_at, .. } | Phase::Lost { retry_at } => begin = retry_at,
                Phase::Unused => {}
            }
            status.phase = Phase::Starting { since: Instant::now() };
            true
        });
        if is_first {
            runtime.spawn(Keeper { link: self.clone(), up_since: None, fault: Kind::Closed.into() }.run(begin));
        }
        Ok(())
    }

    /// Lists the server's tools, and publishes the session with what has changed.
    async fn compare(&self, connection: &mut Connection) -> Result<(), Fault> {
        // In this order no change falls between the list and the announcements.
        connection.subscribe().await;
        let listed = (Instant::now(), connection.signals.doubts());
        let live = connection.list().await?;
        let changed = self.pins.iter().filter(|(_, pinned)| !pinned.differences(&live).is_empty());
        let changed: BTreeSet<_> = changed.map(|(&tool, _)| tool).collect();
        let (signals, secrets) = (connection.signals.clone(), connection.secrets.clone());
        let session = Arc::new(Session { peer: connection.peer().clone(), signals, secrets, listed });
        if self.status.borrow().changed != changed {
            // The gate learns of it before any caller that waits here goes on.
            self.status.send_modify(|status| status.changed = changed);
            (self.on_change)();
        }
        self.status.send_modify(|status| status.phase = Phase::Up(session));
        Ok(())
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
    fault: Fault,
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
        connection.signals.ended.run_until_cancelled(link.idle()).await;
        if !has_failed {
            connection.close().await;
        }
    }

    async fn open(&self, begin: Instant) -> Result<Connection, Fault> {
        let Link { address, token, limits, .. } = &*self.link;
        sleep_until(begin).await;
        let opening = async {
            let mut connection = Connection::open(address, token.as_deref(), limits).await?;
            self.link.compare(&mut connection).await?;
            Ok(connection)
        };
        timeout(limits.upstream_start, opening).await.map_err(|_| too_slow(limits))?
    }

    /// Lists again whenever there is a reason to, until the connection fails.
    async fn watch(&self, connection: &mut Connection) {
        let (link, signals) = (&*self.link, connection.signals.clone());
        let mut quiet_until = Instant::now();
        loop {
            let doubted = async {
                sleep_until(quiet_until).await;
                signals.doubted.notified().await;
            };
            tokio::select! {
                () = signals.ended.cancelled() => return,
                () = link.wanted.notified() => {}
                () = doubted => {}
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
                Some(_) => Phase::Lost { retry_at },
                None => Phase::Down { fault: self.fault.clone(), retry_at },
            };
        });
    }
}

pub(super) fn too_slow(limits: &Limits) -> Fault {
    let limit = limits.upstream_start;
    Fault::new(Kind::Silent, format_args!("it had {limit:?} (`Limits::upstream_start`) to start and list its tools"))
}

/// A call that the server has yet to answer. If it never does, the connection is checked before the next.
pub(super) struct InFlight<'a> {
    link: &'a Link,
    session: &'a Session,
    is_answered: bool,
}

impl<'a> InFlight<'a> {
    pub(super) fn new(link: &'a Link, session: &'a Session) -> Self {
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
