//! What users, approvers and operators do. Each act is a task of its own, so they overlap.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};
use tool_core::approval::{Grant, Lasts, Page};
use tool_core::thread::Thread;
use tool_core::{Agent, ApprovalError, Caller, Failure, Finding, PendingRun, RunStatus, UnsettledRun, Verdict};

use crate::app::{self, actor, may_release, number, times};
use crate::history::{Act, ActKind, Answered, Gift, History, Moment};
use crate::judge;
use crate::process::{Build, Process};
use crate::reader::Reader;
use crate::world::{THREADS, World};

const REPLICAS: usize = 3;
const ACTS: usize = 250;

#[derive(Clone)]
pub struct Replica {
    process: Arc<Process>,
    pub agent: Agent,
}

pub struct Cluster {
    pub world: Arc<World>,
    pub judge: Agent,
    /// Every process that was ever started. The last few take requests.
    replicas: Mutex<Vec<Replica>>,
    /// What the next process is started as.
    release: Mutex<Build>,
}

pub fn thread(agent: &Agent, name: &str) -> Thread {
    agent.thread(Caller::new(actor("ann")), name)
}

pub async fn simulate(seed: u64) -> History {
    let world = Arc::new(World::new(seed));
    let (judge, (replicas, release)) = (app::agent(&Arc::new(Process::of_the_judge(&world))), Default::default());
    let cluster = Arc::new(Cluster { world: world.clone(), judge, replicas, release });
    (0..REPLICAS).for_each(|_| cluster.start_process());
    let readers = THREADS.map(|name| tokio::spawn(Reader::follow(cluster.clone(), name)));

    for _ in 0..ACTS {
        sleep(world.seconds(5)).await;
        cluster.restart_the_dead();
        cluster.act().await;
    }
    world.conditions().is_calm = true;
    // Longer than an outage, a stall, a postponement and a tool's timeout together.
    for _ in 0..3 {
        cluster.restart_the_dead();
        sleep(Duration::from_secs(60)).await;
    }
    judge::inspect(&cluster, true).await;
    cluster.finish_everything().await;
    for reader in readers {
        reader.await.unwrap().catch_up(&cluster).await;
    }
    judge::conclude(&cluster).await;
    std::mem::take(&mut world.history())
}

impl Cluster {
    pub fn any(&self) -> Replica {
        let replicas = self.replicas.lock().unwrap();
        replicas[replicas.len() - 1 - self.world.roll(REPLICAS)].clone()
    }

    fn start_process(&self) {
        let (process, week) = (self.world.history().next_moment(), self.world.conditions().week);
        let process = Arc::new(Process::new(&self.world, Build { process, week, ..*self.release.lock().unwrap() }));
        let agent = app::agent(&process);
        tokio::spawn(agent.work());
        self.replicas.lock().unwrap().push(Replica { process, agent });
    }

    /// Takes one of the replicas out of service, and starts another in its place.
    fn replace(&self, which: impl Fn(&Replica) -> bool) -> Option<Replica> {
        let mut replicas = self.replicas.lock().unwrap();
        let first = replicas.len() - REPLICAS;
        let found = first + replicas[first..].iter().position(which)?;
        replicas.swap(first, found);
        let replaced = replicas[first].clone();
        drop(replicas);
        self.start_process();
        Some(replaced)
    }

    fn restart_the_dead(&self) {
        while self.replace(|replica| replica.process.is_dead()).is_some() {}
    }

    async fn act(self: &Arc<Self>) {
        let world = &self.world;
        match world.roll(100) {
            0..20 => self.send(),
            20..24 => self.run_once(),
            24..64 => self.decide().await,
            64..70 => self.settle().await,
            70..74 => self.revoke().await,
            74..77 => self.stop_or_delete(),
            77..79 => self.withdraw().await,
            79..81 => judge::inspect(self, false).await,
            81 | 82 => judge::purge(self).await,
            83..87 => self.shut_one_down(),
            87..89 => self.deploy(),
            89 | 90 => self.let_a_week_pass(),
            91 => world.conditions().store_is_down_until = Some(Instant::now() + world.seconds(10)),
            92..95 => world.conditions().upstream_is_down_until = Some(Instant::now() + world.seconds(20)),
            _ => sleep(world.seconds(15)).await,
        }
    }

    fn shut_one_down(&self) {
        let Some(Replica { process, agent }) = self.replace(|_| true) else { return };
        let grace = self.world.seconds(2);
        tokio::spawn(async move {
            agent.shutdown(grace).await;
            process.world.history().count("shut down");
            process.kill();
        });
    }

    /// One old replica may stay for a while.
    fn deploy(&self) {
        let (has_changed_tools, has_sync_switched_off) = (self.world.roll(2) == 0, self.world.roll(3) == 0);
        *self.release.lock().unwrap() = Build { has_changed_tools, has_sync_switched_off, ..Build::default() };
        (self.world.roll(2)..REPLICAS).for_each(|_| self.shut_one_down());
    }

    fn let_a_week_pass(&self) {
        self.replicas.lock().unwrap().iter().for_each(|replica| replica.process.kill());
        self.world.conditions().week += 1;
        self.restart_the_dead();
    }

    /// Notes an act at some replica. `act` says whether it succeeded.
    fn perform<F>(&self, kind: ActKind, on: &str, person: &'static str, act: impl FnOnce(Agent) -> F)
    where
        F: Future<Output = bool> + Send + 'static,
    {
        let (Replica { process, agent }, mut history) = (self.any(), self.world.history());
        let (index, began) = (history.acts.len(), history.next_moment());
        history.acts.push(Act {
            kind,
            on: on.to_owned(),
            person,
            process: process.build.process,
            began,
            succeeded: None,
        });
        drop(history);
        let act = act(agent);
        tokio::spawn(async move {
            if act.await {
                let mut history = process.world.history();
                history.acts[index].succeeded = Some(history.next_moment());
            }
        });
    }

    /// A new message, which may come twice or beside another tab's, or an earlier one again.
    fn send(&self) {
        let name = THREADS[self.world.roll(THREADS.len())];
        let new = || self.world.history().next_moment();
        let earlier = self.world.history().answers.iter().rev().find(|it| it.thread == name).map(|it| it.message);
        let messages = match self.world.roll(8) {
            0 => vec![new(); 2],
            1 => vec![new(), new()],
            2 => Vec::from_iter(earlier),
            _ => vec![new()],
        };
        messages.into_iter().for_each(|message| self.send_to(name, message));
    }

    fn send_to(&self, name: &'static str, message: Moment) {
        let (world, began) = (self.world.clone(), self.world.history().next_moment());
        self.perform(ActKind::Send { message }, name, "ann", |agent| async move {
            let sent = thread(&agent, name).send(message.to_string()).with_key(message.to_string()).await;
            let Ok(outcome) = sent else { return false };
            let (run, status) = (outcome.run().to_owned(), outcome.status());
            world.history().answers.push(Answered { thread: name, message, began, run, status });
            true
        });
    }

    fn run_once(&self) {
        let message = self.world.history().next_moment().to_string();
        tokio::spawn(self.any().agent.run(Caller::new(actor("ann")), message).into_future());
    }

    fn stop_or_delete(&self) {
        let (world, name) = (self.world.clone(), THREADS[self.world.roll(THREADS.len())]);
        self.perform(ActKind::Stop, name, "ann", |agent| async move {
            let (thread, deletes) = (thread(&agent, name), world.roll(3) == 0);
            let is_done = if deletes { thread.delete().await } else { thread.stop().await }.is_ok();
            world.history().count_if(is_done, if deletes { "deleted" } else { "stopped" });
            is_done
        });
    }

    fn place_of(&self, run: &str) -> usize {
        self.world.conditions().runs[run].0
    }

    pub async fn pending(&self) -> Vec<PendingRun> {
        let mut listed = self.judge.pending(&actor("bob"), &Page::new().with_limit(1000)).await.unwrap();
        self.world.history().require(listed.unreadable.is_empty(), "every run is readable", &listed.unreadable);
        listed.runs.sort_by_key(|run| self.place_of(run.run()));
        listed.runs
    }

    pub async fn unsettled(&self) -> Vec<UnsettledRun> {
        let mut listed = self.judge.unsettled(&actor("bob"), &Page::new().with_limit(1000)).await.unwrap();
        self.world.history().require(listed.unreadable.is_empty(), "every run is readable", &listed.unreadable);
        listed.runs.sort_by_key(|run| self.place_of(run.run()));
        listed.runs
    }

    async fn withdraw(&self) {
        let (pending, unsettled) = (self.pending().await, self.unsettled().await);
        let runs: Vec<_> = pending.iter().map(PendingRun::run).chain(unsettled.iter().map(UnsettledRun::run)).collect();
        let Some(run) = self.world.pick(&runs) else { return };
        self.perform(ActKind::Withdraw, run, "bob", |agent| {
            let withdrawal = agent.withdraw(run, &actor("bob"));
            async { withdrawal.await.is_ok() }
        });
    }

    /// One approver decides, or two at once.
    async fn decide(&self) {
        let pending = self.pending().await;
        let Some(run) = self.world.pick(&pending) else { return };
        let person = || ["ann", "ann", "ann", "bob", "bob", "bob", "cleo", "eve"][self.world.roll(8)];
        let has_expired = run.expires().unix_millis() == 0;
        if self.world.roll(if has_expired { 2 } else { 10 }) == 0 {
            tokio::spawn(self.any().agent.deny(run.run(), run.digest(), &actor(person()), "No.").into_future());
            return;
        }
        let (post, approvers) = (self.post_without_a_grant(run), 1 + usize::from(self.world.roll(4) == 0));
        self.world.history().count_if(post.is_some() && approvers > 1, "grant raced");
        (0..approvers).for_each(|_| self.approve(run, person(), post));
        // A second thought, while the run is at work on the new grant.
        if post.is_some() && self.world.roll(3) == 0 {
            sleep(Duration::from_secs(2) + self.world.seconds(3)).await;
            self.revoke_in(vec![run.run().to_owned()]).await;
        }
    }

    fn post_without_a_grant(&self, run: &PendingRun) -> Option<Moment> {
        let history = self.world.history();
        let is_granted = |channel| history.gifts.get(channel).is_some_and(|it| it.iter().any(|gift| !gift.is_refused));
        let mut posts = run.calls().iter().filter(|call| call.tool() == "post").map(|call| number(call.arguments()));
        posts.find(|post| !is_granted(&history.calls[post].channel))
    }

    /// Approves what waits, with a grant for more calls like `post`.
    fn approve(&self, run: &PendingRun, person: &'static str, post: Option<Moment>) {
        let (Replica { process, agent }, mut history) = (self.any(), self.world.history());
        let calls: Vec<_> = run.calls().iter().map(|call| number(call.arguments())).collect();
        calls.iter().for_each(|&call| history.approvers.entry(call).or_default().push(person));
        for why in run.calls().iter().filter_map(|call| call.near_miss()) {
            history.count_if(why.ends_with("used up"), "grant used up");
        }
        let (mut verdict, mut gift) = (Verdict::approve(&actor(person)), None);
        if let Some(with) = post.map(|post| history.calls[&post].clone()) {
            let lasts = if run.thread().is_some() && self.world.roll(5) > 0 { Lasts::Thread } else { Lasts::Run };
            let grant = Grant::new("post").pin("channel", with.channel).leave_open("number");
            verdict = verdict.and_grant(grant.times(times(with.channel)).lasts(lasts));
            let gifts = history.gifts.entry(with.channel).or_default();
            gift = Some((with.channel, gifts.len()));
            gifts.push(Gift { giver: person, by: process.build, with, lasts, is_refused: false });
        }
        let decision = agent.decide(run.run(), run.digest(), verdict);
        tokio::spawn(async move {
            let decided = decision.await;
            let mut history = process.world.history();
            match (decided.as_ref().map_err(|error| error.failure()), gift) {
                (Ok(_), _) => history.confirmed.extend(calls),
                (Err(Failure::Approval(why)), Some((channel, index))) => {
                    let lacks_right = matches!(why, ApprovalError::NotPermitted { .. });
                    history.count_if(lacks_right && !may_release(person, "post"), "grant refused");
                    history.gifts.get_mut(&channel).unwrap()[index].is_refused = true;
                }
                (Err(_), _) => {}
            }
        });
    }

    /// Any grant of an open run or of a thread.
    async fn revoke(&self) {
        let mut runs: Vec<_> = self.pending().await.iter().map(|run| run.run().to_owned()).collect();
        for name in THREADS {
            runs.extend(thread(&self.judge, name).read().await.unwrap().run().map(str::to_owned));
        }
        self.revoke_in(runs).await;
    }

    async fn revoke_in(&self, runs: Vec<String>) {
        let mut held = Vec::new();
        for run in runs {
            let grants = self.judge.grants(&run, &actor("bob")).await.unwrap();
            held.extend(grants.into_iter().map(|grant| (run.clone(), grant)));
        }
        let Some((run, grant)) = self.world.pick(&held).cloned() else { return };
        let Replica { process, agent } = self.any();
        tokio::spawn(async move {
            if agent.revoke(&run, &actor("bob"), grant.id()).await.is_ok_and(|was_held| was_held) {
                let (mut history, channel) = (process.world.history(), &json!(grant.grant())["pinned"]["channel"]);
                let now = history.next_moment();
                history.revoked.entry(channel.as_u64().unwrap()).or_insert(now);
                history.count("grant revoked");
            }
        });
    }

    /// The operator may be wrong, and may take a run from a process that is alive.
    async fn settle(&self) {
        let unsettled = self.unsettled().await;
        let Some(run) = self.world.pick(&unsettled) else { return };
        let finding = Finding::ALL[self.world.roll(Finding::ALL.len())];
        tokio::spawn(self.any().agent.settle(run.run(), run.digest(), &actor("bob"), finding).into_future());
    }

    /// With nothing but the two lists, a person can bring every run to its end.
    async fn finish_everything(&self) {
        for _ in 0..8 {
            for run in self.unsettled().await {
                let _judged_later =
                    self.any().agent.settle(run.run(), run.digest(), &actor("bob"), Finding::Unknown).await;
            }
            for run in self.pending().await {
                let denied = self.any().agent.deny(run.run(), run.digest(), &actor("bob"), "No.").await;
                if denied.is_ok_and(|outcome| outcome.status() == RunStatus::Postponed) {
                    sleep(Duration::from_secs(60)).await;
                }
            }
        }
    }
}
