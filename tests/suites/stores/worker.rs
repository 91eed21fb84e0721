//! Real processes: this test binary starts itself with a job, and the child stops at each checkpoint
//! until its parent lets it go on or kills it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use tool_core::approval::Page;
use tool_core::store::{Commit, Phase, RunQuery, Store as _, StoreError};
use tool_core::{Agent, Finding, PendingRun};

use crate::bank::{self, Ledger};
use crate::place::{Place, Store};
use crate::{archive, crowd, kills};

const VARIABLE: &str = "TOOL_CORE_TEST_JOB";

#[derive(Clone, Serialize, Deserialize)]
pub enum Job {
    Suspend,
    Approve {
        run: String,
        digest: String,
    },
    /// The same, with no checkpoints around the store's changes, which come in pieces and with their records.
    ApproveNatively {
        run: String,
        digest: String,
    },
    /// Lists what is pending, and no more.
    List,
    /// Reads the pages of `crowd`.
    Pages,
    #[cfg(target_os = "linux")]
    Probe(crate::volume::Probe),
    /// A cycle of `archive` with 32 writes of this size, after a prompt as long as all of them.
    Archive(usize),
    Settle {
        run: String,
        digest: String,
        finding: Finding,
    },
    /// Lists what is pending, for the owner and for an admin, and approves the oldest run.
    ListAndApprove,
    /// Suspends and approves a run with every log line switched on.
    Verbose,
    /// Serves this many clients until it is killed.
    Load(usize),
    /// Continues the runs that others have left.
    Work,
}

impl Job {
    pub fn approve_natively(pending: &PendingRun) -> Self {
        Self::ApproveNatively { run: pending.run().to_owned(), digest: pending.digest().to_owned() }
    }

    pub fn approve(pending: &PendingRun) -> Self {
        Self::Approve { run: pending.run().to_owned(), digest: pending.digest().to_owned() }
    }
}

pub struct Worker {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// Whether it waits at a checkpoint.
    waiting: bool,
    /// What it has printed besides checkpoints.
    pub output: Vec<String>,
}

impl Worker {
    pub fn start(place: &Place, job: &Job) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["worker::child", "--exact", "--ignored", "--nocapture", "--quiet"])
            .env(VARIABLE, serde_json::to_string(&(&place.address, place.ledger().0, job)).unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines, waiting: false, output: Vec::new() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Lets it leave its checkpoint, without waiting for the next.
    pub fn release(&mut self) {
        if std::mem::take(&mut self.waiting) {
            self.child.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
        }
    }

    /// Runs it to its next checkpoint, or to its end.
    pub fn step(&mut self) -> Option<String> {
        self.release();
        for line in self.lines.by_ref().map(Result::unwrap) {
            match line.strip_prefix("checkpoint: ") {
                Some(checkpoint) => {
                    self.waiting = true;
                    return Some(checkpoint.to_owned());
                }
                None => self.output.push(line),
            }
        }
        assert!(self.child.wait().unwrap().success(), "{:#?}", self.output);
        None
    }

    pub fn run_to(&mut self, checkpoint: &str) {
        while self.step().unwrap_or_else(|| panic!("never reached {checkpoint:?}: {:#?}", self.output)) != checkpoint {}
    }

    /// Runs it to its end, and gives the run's status or failure.
    pub fn finish(&mut self) -> String {
        while self.step().is_some() {}
        self.output.iter().find_map(|line| line.strip_prefix("result: ")).unwrap().to_owned()
    }

    /// With SIGKILL, so that nothing is flushed or cleaned up.
    pub fn kill(mut self) {
        self.child.kill().unwrap();
        assert!(!self.child.wait().unwrap().success());
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ended = self.child.kill().and_then(|()| self.child.wait());
    }
}

static IS_CHILD: AtomicBool = AtomicBool::new(false);

pub fn checkpoint(name: &str) {
    if IS_CHILD.load(Ordering::Relaxed) {
        println!("checkpoint: {name}");
        if std::io::stdin().read_line(&mut String::new()).unwrap() == 0 {
            std::process::exit(1);
        }
    }
}

#[tokio::test]
#[ignore = "the child process of other tests"]
async fn child() {
    let Ok(order) = std::env::var(VARIABLE) else { return };
    let (address, ledger, job): (String, PathBuf, Job) = serde_json::from_str(&order).unwrap();
    IS_CHILD.store(true, Ordering::Relaxed);
    if matches!(job, Job::Verbose) {
        tracing_subscriber::fmt().with_max_level(tracing_subscriber::filter::LevelFilter::TRACE).init();
    }
    checkpoint("before opening");
    let store = Store::open(&address).await.unwrap();
    let agent = match job {
        Job::Approve { .. } | Job::Settle { .. } => bank::agent(&Ledger(ledger)).with_store(Stepped(store.clone())),
        Job::Load(_) | Job::Work => store.attach(kills::agent(&Ledger(ledger))),
        _ => store.agent(&Ledger(ledger)),
    };
    checkpoint("after opening");
    println!("result: {}", work(job, &agent, &store).await);
    checkpoint("before closing");
    store.close().await;
}

async fn work(job: Job, agent: &Agent, store: &Store) -> String {
    let approve = |pending: &PendingRun| agent.approve(pending.run(), pending.digest(), &bank::admin());
    let resumed = match job {
        Job::Suspend => return bank::suspend(agent).await.run().to_owned(),
        Job::List => return store.list(&RunQuery::new(Phase::Suspended)).await.unwrap().len().to_string(),
        Job::Load(clients) => {
            kills::load(agent, clients).await;
            return "served".to_owned();
        }
        Job::Work => return agent.work_until_idle().await.unwrap().to_string(),
        Job::Pages => {
            crowd::read_pages(store).await;
            return "read".to_owned();
        }
        #[cfg(target_os = "linux")]
        Job::Probe(probe) => {
            probe.run(store).await;
            return "probed".to_owned();
        }
        Job::Archive(bytes) => {
            return archive::cycle(&store.attach(archive::agent(32, bytes)), &"y".repeat(32 * bytes)).await;
        }
        Job::Approve { run, digest } | Job::ApproveNatively { run, digest } => {
            agent.approve(&run, &digest, &bank::admin())
        }
        Job::Settle { run, digest, finding } => agent.settle(&run, &digest, &bank::admin(), finding),
        Job::ListAndApprove => {
            let listed = agent.pending(&bank::owner(), &Page::new()).await.unwrap().runs;
            assert_eq!(agent.pending(&bank::admin(), &Page::new()).await.unwrap().runs, listed);
            assert_eq!(agent.unsettled(&bank::admin(), &Page::new()).await.unwrap().runs, []);
            approve(&listed[0])
        }
        Job::Verbose => approve(&bank::suspend(agent).await),
    };
    resumed.await.map_or_else(|error| format!("{:?}", error.failure()), |outcome| outcome.status().to_string())
}

/// A store with a checkpoint on both sides of each change.
struct Stepped(Store);

async fn between_checkpoints<T>(name: String, change: impl Future<Output = T>) -> T {
    checkpoint(&format!("before {name}"));
    let result = change.await;
    checkpoint(&format!("after {name}"));
    result
}

impl tool_core::store::Store for Stepped {
    async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
        let name = match &commit.run {
            Some(run) => format!("saving revision {}", run.row.revision),
            None => format!("recording {}", commit.records[0].kind),
        };
        between_checkpoints(name, self.0.commit(commit)).await
    }

    tool_core_tests::pass_on!(load, list, count, renew, load_thread, threads, thread_changed, purge, audit);
}
