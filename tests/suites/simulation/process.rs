//! One process, and its connection to the store.
//!
//! A process touches the world only in the store, the model and its tools' bodies. A dead one never gets past the next
//! of those, and a stalled one not until it wakes. The loop reads the system's clock, so the connection translates the
//! stored times: when a run is due, when an approval or a grant expires, and until when a try may be running.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tool_core::store::{
    AuditQuery, Commit, RunQuery, Store, StoreError, StoredRun, StoredThread, Tenants, ThreadChange, ThreadKey,
    ThreadQuery,
};
use tool_core::{AuditRecord, Timestamp};

use crate::history::Landed;
use crate::world::{TOOL_TIMEOUT, World, lasts_yet};

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

/// What a process was started as.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Build {
    pub process: u64,
    /// No process outlives its week.
    pub week: u32,
    pub has_changed_tools: bool,
    pub has_sync_switched_off: bool,
}

impl Build {
    /// Each week's approvals are stored with a later time than the last week's, by which the connection knows them.
    pub fn approval_lifetime(self) -> Duration {
        WEEK * (self.week + 1)
    }
}

pub struct Process {
    pub world: Arc<World>,
    pub build: Build,
    /// The judge's own process takes no time and never fails, so all that it reads is of one moment.
    is_judge: bool,
    is_dead: AtomicBool,
    stalled_until: Mutex<Option<Instant>>,
}

impl Process {
    pub fn new(world: &Arc<World>, build: Build) -> Self {
        Self { world: world.clone(), build, is_judge: false, is_dead: false.into(), stalled_until: None.into() }
    }

    pub fn of_the_judge(world: &Arc<World>) -> Self {
        Self { is_judge: true, ..Self::new(world, Build::default()) }
    }

    pub fn kill(&self) {
        self.is_dead.store(true, Ordering::Relaxed);
    }

    pub fn is_dead(&self) -> bool {
        self.is_dead.load(Ordering::Relaxed)
    }

    /// Takes a moment, in which the process may die, or stall for long enough to be taken over.
    pub async fn risky_step(&self) {
        if !self.is_dead() && self.world.mishap(150) {
            self.world.history().count("killed");
            self.kill();
        } else if self.world.mishap(300) {
            *self.stalled_until.lock().unwrap() = Some(Instant::now() + self.world.seconds(45));
        }
        self.step().await;
    }

    async fn step(&self) {
        if self.is_judge {
            return;
        }
        self.world.tick().await;
        let stalled_until = *self.stalled_until.lock().unwrap();
        if let Some(until) = stalled_until {
            sleep_until(until).await;
        }
        if self.is_dead() {
            std::future::pending::<()>().await;
        }
    }
}

pub struct Connection(pub Arc<Process>);

fn outage() -> StoreError {
    StoreError::new("a simulated outage")
}

impl Connection {
    fn world(&self) -> &World {
        &self.0.world
    }

    fn is_down(&self) -> bool {
        !self.0.is_judge && lasts_yet(self.world().conditions().store_is_down_until)
    }

    /// What it gives may be out of date by the time that it arrives.
    async fn read<T>(&self, read: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        self.0.step().await;
        let result = if self.is_down() { Err(outage()) } else { read.await };
        self.0.step().await;
        result
    }

    fn note(&self, commit: &Commit) {
        if let Some(run) = &commit.run {
            let runs = &mut self.world().conditions().runs;
            let place = runs.len();
            runs.entry(run.row.id.clone()).or_insert((place, None)).1 = run.row.due.map(simulated);
        }
        let mut history = self.world().history();
        let at = history.next_moment();
        if let Some(ThreadChange::Delete { row }) = &commit.thread {
            history.erased.insert(row.key.name.clone(), at);
        }
        for record in commit.records.iter().cloned() {
            let trail = history.trail.entry(record.run.clone().unwrap_or_default()).or_default();
            trail.push(Landed { at, by: self.0.build, record });
        }
    }

    fn translate(&self, mut run: StoredRun) -> StoredRun {
        let due = self.world().conditions().runs[&run.row.id].1;
        run.row.due = due.map(|due| match due.saturating_duration_since(Instant::now()) {
            Duration::ZERO => Timestamp::from_unix_millis(0),
            left => Timestamp::now().plus(Duration::from_secs(left.as_secs() + 1)),
        });
        run.head = self.expire_earlier_weeks(&run.head);
        for key in ["deadline", "notBefore"] {
            run.head = with_times(&run.head, key, |_| Timestamp::now().plus(TOOL_TIMEOUT));
        }
        run
    }

    fn expire_earlier_weeks(&self, head: &str) -> String {
        let this_week = Timestamp::now().plus(WEEK * self.world().conditions().week + WEEK / 2);
        with_times(head, "expires", |time| if time < this_week { Timestamp::from_unix_millis(0) } else { time })
    }
}

/// A head in which each time under `key` is changed.
fn with_times(head: &str, key: &str, change: impl Fn(Timestamp) -> Timestamp) -> String {
    let key = format!(r#""{key}":"#);
    let mut parts: Vec<_> = head.split(&key).map(str::to_owned).collect();
    for part in &mut parts[1..] {
        let digits = part.find(|c: char| !c.is_ascii_digit()).unwrap();
        let time = change(Timestamp::from_unix_millis(part[..digits].parse().unwrap()));
        part.replace_range(..digits, &time.unix_millis().to_string());
    }
    parts.join(&key)
}

/// The loop sets a run due whole seconds ahead.
fn simulated(due: Timestamp) -> Instant {
    let millis = u64::try_from(due.unix_millis() - Timestamp::now().unix_millis()).unwrap_or(0);
    Instant::now() + Duration::from_secs(millis.div_ceil(1000))
}

impl Store for Connection {
    async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
        let began = Instant::now();
        self.0.risky_step().await;
        if self.is_down() || self.world().mishap(60) {
            self.world().history().count("commit failed");
            return Err(outage());
        }
        let has_landed = self.world().store.commit(commit).await?;
        if has_landed {
            self.note(commit);
        }
        self.world().history().count_if(!has_landed && began.elapsed().as_secs() > 15, "woke to a lost commit");
        self.0.risky_step().await;
        if has_landed && self.world().mishap(60) {
            self.world().history().count("commit landed and failed");
            return Err(outage());
        }
        Ok(has_landed)
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        self.read(async { Ok(self.world().store.load(id).await?.map(|run| self.translate(run))) }).await
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        self.read(async {
            let mut whenever = query.clone();
            whenever.due_by = None;
            let runs = self.world().store.list(&whenever).await?;
            let mut runs: Vec<_> = runs.into_iter().map(|run| self.translate(run)).collect();
            if let Some(due_by) = query.due_by {
                runs.retain(|run| run.row.due.is_some_and(|due| due <= due_by));
                // Ids are random, and a worker's order must follow from the seed.
                runs.sort_by_key(|run| self.world().conditions().runs[&run.row.id].0);
            }
            Ok(runs)
        })
        .await
    }

    async fn count(&self, query: &RunQuery) -> Result<u64, StoreError> {
        self.read(self.world().store.count(query)).await
    }

    async fn renew(&self, id: &str, due: Timestamp) -> Result<Option<u64>, StoreError> {
        let renewed = simulated(due);
        self.read(async {
            if let Some((_, Some(due))) = self.world().conditions().runs.get_mut(id) {
                *due = renewed;
            }
            self.world().store.renew(id, due).await
        })
        .await
    }

    async fn load_thread(&self, key: &ThreadKey, from: u64) -> Result<Option<StoredThread>, StoreError> {
        let translate = |thread: StoredThread| StoredThread { head: self.expire_earlier_weeks(&thread.head), ..thread };
        self.read(async { Ok(self.world().store.load_thread(key, from).await?.map(translate)) }).await
    }

    async fn threads(&self, query: &ThreadQuery) -> Result<Vec<StoredThread>, StoreError> {
        self.read(self.world().store.threads(query)).await
    }

    async fn purge(&self, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
        self.read(self.world().store.purge(tenants, before)).await
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        self.read(self.world().store.audit(query)).await
    }
}
