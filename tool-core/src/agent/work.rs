//! Continuing the runs that a process has left: by dying, by shutting down, or for a call that could not begin.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::outcome::Failure;
use super::resume::Act;
use super::setup::Agent;
use crate::store::{Phase, RunQuery, RunRow, StoreError};
use crate::support::Timestamp;
use crate::support::shares::Shares;

/// How often a worker looks for runs that are due.
const INTERVAL: Duration = Duration::from_millis(500);

/// How many runs one worker continues at once, and how many of those one tenant can have.
const AT_ONCE: usize = 256;
const AT_ONCE_FOR_A_TENANT: usize = 64;

/// How long a worker leaves a run alone that it could not take up, such as an unreadable one.
const AFTER_FAILURE: Duration = Duration::from_secs(15);

impl Agent {
    /// Continues the runs that no process drives any more, until [`shutdown`](Self::shutdown). Spawn it in every
    /// replica, with [`on_resume`](Self::on_resume) if your tools need context.
    ///
    /// A thread's run goes on to its answer. Any other has its released calls finished, and no model is asked.
    /// A run with a write in doubt is left to an operator, as is one that has lost its process four times in a row.
    pub fn work(&self) -> impl Future<Output = ()> + Send + 'static {
        let mut worker = Worker::new(self);
        async move {
            let leaving = worker.agent.crew.leaving.clone();
            let rounds = async {
                loop {
                    match worker.running(Some(Timestamp::now())).await {
                        Ok(due) => due.into_iter().for_each(|row| worker.queue(row)),
                        Err(error) => tracing::warn!(%error, "the runs that are due could not be listed"),
                    }
                    sleep(INTERVAL).await;
                }
            };
            leaving.run_until_cancelled(rounds).await;
        }
    }

    /// Does what [`work`](Self::work) does for the runs that are midway now, and returns how many it took up.
    ///
    /// It waits for signs of life to lapse, leaves a run whose sign is renewed, and tries each run once.
    pub async fn work_until_idle(&self) -> Result<u64, StoreError> {
        let mut worker = Worker::new(self);
        let first = worker.running(None).await?;
        let mut left: HashMap<_, _> = first.into_iter().filter_map(|row| Some((row.id, row.due?))).collect();
        while !self.crew.leaving.is_cancelled() {
            let rows = worker.running(None).await?;
            let mut still_left = HashMap::new();
            for row in rows {
                // A run whose time has moved has shown a sign of life, or has been taken up and put off again.
                let Some(due) = row.due.filter(|due| left.get(&row.id) == Some(due)) else { continue };
                if self.crew.drives(&row.id) {
                    continue;
                }
                if due > Timestamp::now() {
                    still_left.insert(row.id, due);
                } else {
                    worker.queue(row);
                }
            }
            left = still_left;
            if left.is_empty() {
                break;
            }
            sleep(INTERVAL).await;
        }
        while let Some(ended) = worker.tasks.join_next().await {
            worker.note(ended);
        }
        Ok(worker.taken)
    }
}

struct Worker {
    agent: Agent,
    /// Each ends with its run's id, and whether the run was taken up.
    tasks: JoinSet<(String, bool)>,
    /// The runs that have a task, which may still be waiting for room.
    queued: HashSet<String>,
    room: Arc<WorkerRoom>,
    failed: HashMap<String, Instant>,
    taken: u64,
}

struct WorkerRoom {
    for_tenant: Shares<Option<String>>,
    in_all: Semaphore,
}

impl Worker {
    fn new(agent: &Agent) -> Self {
        Self {
            agent: agent.clone(),
            tasks: JoinSet::new(),
            queued: HashSet::new(),
            room: Arc::new(WorkerRoom {
                for_tenant: Shares::new(AT_ONCE_FOR_A_TENANT),
                in_all: Semaphore::new(AT_ONCE),
            }),
            failed: HashMap::new(),
            taken: 0,
        }
    }

    /// The rows of the runs that are midway, oldest first.
    async fn running(&mut self, due_by: Option<Timestamp>) -> Result<Vec<RunRow>, StoreError> {
        while let Some(ended) = self.tasks.try_join_next() {
            self.note(ended);
        }
        self.failed.retain(|_, since| since.elapsed() < AFTER_FAILURE);
        let (mut query, mut rows) = (RunQuery::new(Phase::Running), Vec::new());
        (query.due_by, query.entries, query.limit) = (due_by, false, 500);
        loop {
            let page = self.agent.store.list(&query).await?;
            let next = page
                .last()
                .map(|last| last.row.id.clone())
                .filter(|last| *last > query.after && page.len() == query.limit as usize);
            rows.extend(page.into_iter().map(|stored| stored.row));
            let Some(next) = next else { return Ok(rows) };
            query.after = next;
        }
    }

    /// Continues a run as soon as there is room, unless it has a task or has just failed.
    fn queue(&mut self, RunRow { id, tenant, .. }: RunRow) {
        if self.failed.contains_key(&id) || !self.queued.insert(id.clone()) {
            return;
        }
        let (agent, room) = (self.agent.clone(), self.room.clone());
        self.tasks.spawn(async move {
            // Its share comes first, so that a tenant with many runs does not fill the common queue.
            let _places = (room.for_tenant.enter(&tenant).await, room.in_all.acquire().await);
            if agent.crew.leaving.is_cancelled() {
                return (id, false);
            }
            // In a task of its own the run outlives a worker that is dropped, and a model's panic ends only that run.
            let run = tokio::spawn(agent.act(&id, Act::TakeOver).into_future());
            let is_taken = match run.await {
                Ok(Ok(_)) | Err(_) => true,
                Ok(Err(error)) => {
                    if !matches!(error.failure(), Failure::Approval(_)) {
                        tracing::warn!(run = id, failure = error.failure().name(), "a run that was taken over failed");
                    }
                    error.was_taken_up()
                }
            };
            (id, is_taken)
        });
    }

    fn note(&mut self, ended: Result<(String, bool), tokio::task::JoinError>) {
        let Ok((run, is_taken)) = ended else { return };
        self.queued.remove(&run);
        self.taken += u64::from(is_taken);
        if !is_taken {
            self.failed.insert(run, Instant::now());
        }
    }
}
