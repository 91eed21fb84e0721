//! Kills a process at each step of a resume, and finishes the run as an operator would.

use tool_core::approval::Page;
use tool_core::store::{AuditQuery, Phase, Store as _};
use tool_core::{Agent, AuditKind, Finding, PendingRun, RunStatus, UnsettledRun};

use crate::bank::{self, Ledger, PAYEES};
use crate::place::{Place, Store};
use crate::worker::{Job, Worker};

on_both!(
    a_resume_in_pieces_survives_a_kill_at_each_step,
    a_resume_survives_a_kill_at_each_step,
    settling_survives_a_kill_at_each_step,
    an_unknown_write_is_not_retried
);

struct Scene {
    place: Place,
    store: Store,
    agent: Agent,
    ledger: Ledger,
}

impl Scene {
    async fn new(place: Place) -> Self {
        let (store, ledger) = (place.open().await, place.ledger());
        Self { agent: store.agent(&ledger), place, store, ledger }
    }

    async fn suspend(&self) -> PendingRun {
        self.ledger.clear();
        bank::suspend(&self.agent).await
    }

    /// The checkpoints that it passed, the fatal one last. `None` if it ended before that many.
    fn kill_after(&self, steps: usize, job: &Job) -> Option<Vec<String>> {
        let mut worker = Worker::start(&self.place, job);
        let passed = (0..steps).map(|_| worker.step()).collect::<Option<_>>()?;
        worker.kill();
        Some(passed)
    }

    async fn kill_after_first_payment(&self) -> (PendingRun, UnsettledRun) {
        let pending = self.suspend().await;
        let mut worker = Worker::start(&self.place, &Job::approve(&pending));
        worker.run_to("after paying the-baker");
        worker.kill();
        (pending, self.agent.unsettled(&bank::admin(), &Page::new()).await.unwrap().runs.remove(0))
    }

    /// Uses only what an operator has: the two lists, and a look at the ledger.
    async fn recover(&self, pending: &PendingRun) {
        let admin = bank::admin();
        let waiting = self.agent.pending(&admin, &Page::new()).await.unwrap().runs;
        let unsettled = self.agent.unsettled(&admin, &Page::new()).await.unwrap().runs;
        let approved_again = self.agent.approve(pending.run(), pending.digest(), &admin).await;
        assert_eq!(approved_again.is_ok(), waiting == [pending.clone()], "an approval works once");
        for run in unsettled {
            let is_paid = |payee: &str| self.ledger.count(&format!("paid {payee}")) > 0;
            let finding = match run.unknown_writes() {
                [] => Finding::Unknown,
                [write] if PAYEES.iter().any(|to| write.arguments().contains(to) && is_paid(to)) => Finding::Applied,
                [_] => Finding::NotApplied,
                several => panic!("writes run one at a time: {several:?}"),
            };
            let settled = self.agent.settle(run.run(), run.digest(), &admin, finding).await.unwrap();
            assert_eq!(settled.status(), RunStatus::Finished);
        }
    }

    async fn assert_finished(&self, pending: &PendingRun, passed: &[String]) {
        let context = format!("killed {}; ledger {:?}", passed.last().unwrap(), self.ledger.lines());
        let passed_at = |checkpoint: &str| passed.iter().any(|name| name == checkpoint);
        assert_eq!(self.store.load(pending.run()).await.unwrap().unwrap().row.phase, Phase::Ended, "{context}");

        let paid = PAYEES.map(|payee| self.ledger.count(&format!("paid {payee}")));
        assert!(paid.iter().all(|&times| times <= 1), "{context}");
        // Only the write that was under way may be missing, and the model is told the truth about it.
        assert!(paid.contains(&1), "{context}");
        let [first, second] = paid.map(|times| if times == 1 { "ok" } else { "interrupted" });
        assert_eq!(self.ledger.lines().last(), Some(&format!("told ok {first} {second}")), "{context}");

        let read_was_lost = passed_at("inside the read")
            && !["after saving revision 3", "before paying the-baker"].into_iter().any(passed_at);
        assert_eq!(self.ledger.count("read"), 1 + usize::from(read_was_lost), "{context}");

        let mut query = AuditQuery::default();
        query.run = Some(pending.run().to_owned());
        let trail = self.store.audit(&query).await.unwrap();
        for kind in [AuditKind::Approved, AuditKind::Called] {
            let records = trail.iter().filter(|(_, found)| found.kind == kind && found.tool.as_deref() == Some("pay"));
            assert!((paid.iter().sum()..=2).contains(&records.count()), "{kind} records; {context}");
        }
    }
}

/// The steps at which it was killed.
async fn kill_a_resume_at_each_step(place: Place, job: fn(&PendingRun) -> Job) -> Vec<String> {
    let scene = Scene::new(place).await;
    let mut fatal = Vec::new();
    loop {
        let pending = scene.suspend().await;
        let Some(passed) = scene.kill_after(fatal.len() + 1, &job(&pending)) else { return fatal };
        scene.recover(&pending).await;
        scene.assert_finished(&pending, &passed).await;
        fatal.extend(passed.last().cloned());
    }
}

async fn a_resume_in_pieces_survives_a_kill_at_each_step(place: Place) {
    let fatal = kill_a_resume_at_each_step(place, Job::approve_natively).await;
    for step in ["inside the read", "before paying the-baker", "after paying the-miller", "during the model call"] {
        assert!(fatal.iter().any(|name| name == step), "never killed {step}");
    }
}

async fn a_resume_survives_a_kill_at_each_step(place: Place) {
    let fatal = kill_a_resume_at_each_step(place, Job::approve).await;
    for step in [
        "before saving revision 2",
        "inside the read",
        "after saving revision 3",
        "before paying the-baker",
        "after paying the-miller",
        "before saving revision 4",
        "during the model call",
        "before closing",
    ] {
        assert!(fatal.iter().any(|name| name == step), "never killed {step}");
    }
}

async fn settling_survives_a_kill_at_each_step(place: Place) {
    let scene = Scene::new(place).await;
    let mut fatal = Vec::new();
    loop {
        let (pending, run) = scene.kill_after_first_payment().await;
        let job = Job::Settle { run: run.run().to_owned(), digest: run.digest().to_owned(), finding: Finding::Applied };
        let Some(passed) = scene.kill_after(fatal.len() + 1, &job) else { break };
        scene.recover(&pending).await;
        scene.assert_finished(&pending, &passed).await;
        fatal.extend(passed.last().cloned());
    }
    println!("killed at {} steps: {fatal:#?}", fatal.len());
    for step in ["before saving revision 5", "after paying the-miller"] {
        assert!(fatal.iter().any(|name| name == step), "never killed {step}");
    }
}

async fn an_unknown_write_is_not_retried(place: Place) {
    let scene = Scene::new(place).await;
    let (_, run) = scene.kill_after_first_payment().await;
    let unknown: Vec<_> = run.unknown_writes().iter().map(|write| (write.tool(), write.arguments())).collect();
    assert_eq!(unknown, [("pay", r#"{"to":"the-baker"}"#)]);

    let settled = scene.agent.settle(run.run(), run.digest(), &bank::admin(), Finding::Unknown).await.unwrap();

    assert_eq!(settled.status(), RunStatus::Incomplete);
    assert_eq!(scene.ledger.lines(), ["read", "paid the-baker", "paid the-miller", "told ok outcomeUnknown ok"]);
}
