//! The promises, each checked against the history. The judge reads the library's answers, and takes none on trust.

use std::collections::{BTreeMap, BTreeSet};

use tool_core::approval::{CallReceipt, CallState, Lasts, Receipt, ReleasedBy};
use tool_core::thread::{StepKind, ThreadView};
use tool_core::{AuditKind, CallStatus, Finding, PendingRun, RunStatus, Timestamp, UnsettledRun};

use crate::app::{actor, may_release, number, times};
use crate::history::{Act, ActKind, Call, End, Gift, History, Landed, Moment, Try};
use crate::people::{Cluster, thread};
use crate::world::THREADS;

/// One call: what its receipt says, what the trail says, and what its body did.
#[derive(Debug)]
struct Case<'a> {
    receipt: &'a CallReceipt,
    status: RunStatus,
    call: Call,
    records: Vec<Landed>,
}

impl<'a> Case<'a> {
    fn all(run: &'a Receipt, history: &History) -> Vec<Self> {
        let case = |receipt: &'a CallReceipt| {
            let trail = history.trail.get(&run.run).into_iter().flatten();
            let records = trail.filter(|it| it.record.call.as_ref() == Some(&receipt.place)).cloned().collect();
            Self { receipt, status: run.status, call: history.calls[&number(&receipt.arguments)].clone(), records }
        };
        run.calls.iter().map(case).collect()
    }

    fn of_kind(&self, kind: AuditKind) -> impl DoubleEndedIterator<Item = &Landed> {
        self.records.iter().filter(move |it| it.record.kind == kind)
    }

    fn last(&self, kind: AuditKind) -> Option<&Landed> {
        self.of_kind(kind).next_back()
    }

    fn names(&self, kind: AuditKind, person: Option<&str>) -> bool {
        self.last(kind).is_some_and(|it| it.record.actor.as_deref() == person)
    }

    fn has_try(&self, end: End) -> bool {
        self.call.tries.iter().any(|it| it.end == end)
    }

    fn is_open(&self) -> bool {
        use CallState::{NotBegun, Running, Unknown, Waits, WaitsAgain};
        matches!(self.receipt.state, Waits | WaitsAgain | NotBegun | Running | Unknown)
    }
}

/// Looks at every stored run and thread as it is now. `is_at_rest` says that the workers have had all the time they need.
pub async fn inspect(cluster: &Cluster, is_at_rest: bool) {
    let (pending, unsettled) = (cluster.pending().await, cluster.unsettled().await);
    let runs: Vec<_> = cluster.world.conditions().runs.keys().cloned().collect();
    for run in runs {
        let is_over = |it: &Receipt| it.status.has_ended() && it.calls.iter().all(|it| it.state != CallState::Unknown);
        if cluster.world.history().receipts.get(&run).is_some_and(is_over) {
            continue;
        }
        let Some(receipt) = cluster.judge.receipt(&run, &actor("bob")).await.unwrap() else { continue };
        let lists = (pending.iter().find(|it| it.run() == run), unsettled.iter().find(|it| it.run() == run));
        let history = &mut cluster.world.history();
        for case in Case::all(&receipt, history) {
            check_where_it_waits(&case, lists, history);
        }
        if is_at_rest {
            check_who_it_waits_for(&receipt, lists.1, history);
        }
        history.receipts.insert(run, receipt);
    }
    for name in THREADS {
        let view = thread(&cluster.judge, name).read().await.unwrap();
        check_thread(name, &view, &mut cluster.world.history());
    }
}

fn check_where_it_waits(
    case: &Case<'_>,
    (pending, unsettled): (Option<&PendingRun>, Option<&UnsettledRun>),
    history: &mut History,
) {
    let id = &*case.receipt.id;
    let is_found = match case.receipt.state {
        CallState::Waits | CallState::WaitsAgain => pending.is_some_and(|it| it.calls().iter().any(|it| it.id() == id)),
        CallState::Unknown => unsettled.is_some_and(|it| it.unknown_writes().iter().any(|it| it.id() == id)),
        CallState::NotBegun | CallState::Running if case.status != RunStatus::Busy => {
            let released = pending.map(PendingRun::released).into_iter().chain(unsettled.map(UnsettledRun::released));
            released.flatten().any(|it| it.id == id)
        }
        _ => true,
    };
    history.require(is_found, "a call that has not ended is on a list", case);
}

fn check_who_it_waits_for(run: &Receipt, unsettled: Option<&UnsettledRun>, history: &mut History) {
    let is_moving = matches!(run.status, RunStatus::Busy | RunStatus::Postponed);
    history.require(!is_moving, "a worker continues every run that needs no person", run);
    let is_given_up = history.trail.get(&run.run).into_iter().flatten().any(|it| it.record.kind == AuditKind::GivenUp);
    // Outside a thread, a run whose model failed after an approval is kept, so that its answer can be had.
    let lacks_only_its_answer = run.thread.is_none() && unsettled.is_some_and(|it| it.released().is_empty());
    let has_cause = unsettled.is_none_or(|it| !it.unknown_writes().is_empty()) || is_given_up || lacks_only_its_answer;
    history.require(has_cause, "only an unknown write needs an operator", run);
}

fn check_thread(name: &'static str, view: &ThreadView, history: &mut History) {
    let (mut working, mut runs_of_messages) = (None, BTreeMap::new());
    let mut unanswered = BTreeSet::new();
    for step in view.steps() {
        match &step.kind {
            StepKind::Status { run, status, .. } => {
                history.require(working.is_none_or(|it| it == run), "a thread has one run at a time", step);
                history.require(!status.has_ended() || unanswered.is_empty(), "each call gets one result", step);
                working = Some(run).filter(|_| !status.has_ended());
            }
            StepKind::Message { text, .. } => {
                let earlier = runs_of_messages.insert(text.parse::<Moment>().unwrap(), working);
                history.require(earlier.is_none(), "a key counts once", step);
            }
            StepKind::Reply { calls, .. } => unanswered.extend(calls.iter().map(|call| call.id())),
            StepKind::Result { id, .. } => history.require(unanswered.remove(&**id), "each call gets one result", step),
            _ => {}
        }
    }
    let erased = history.erased.get(name).copied().unwrap_or_default();
    let answers = history.answers.iter().filter(|it| it.thread == name && it.began > erased);
    let sends = |message| history.acts.iter().filter(|act| act.kind == ActKind::Send { message }).count();
    let wrong = answers.clone().find(|it| match runs_of_messages.get(&it.message) {
        Some(_) if it.status == RunStatus::Busy => sends(it.message) == 1,
        Some(run) => *run != Some(&it.run),
        None => it.status != RunStatus::Busy,
    });
    let wrong = wrong.map(|it| format!("{it:?}"));
    history.require(wrong.is_none(), "a message is in its thread exactly if its sender was told so", wrong);
}

/// Purges all that can be purged.
pub async fn purge(cluster: &Cluster) {
    inspect(cluster, false).await;
    cluster.judge.purge(&actor("root"), Timestamp::from_unix_millis(i64::MAX)).await.unwrap();
    let is_unfinished =
        |it: &&Receipt| !it.status.has_ended() || it.calls.iter().any(|it| it.state == CallState::Unknown);
    let unfinished: Vec<_> = cluster.world.history().receipts.values().filter(is_unfinished).cloned().collect();
    for run in unfinished {
        let is_kept = cluster.judge.receipt(&run.run, &actor("bob")).await.unwrap().is_some();
        let history = &mut cluster.world.history();
        let is_owed = |it: &Case<'_>| {
            it.last(AuditKind::Approved).is_some() || it.call.tries.iter().any(|it| it.end.took_effect())
        };
        for case in Case::all(&run, history).into_iter().filter(|it| it.is_open() && is_owed(it)) {
            history.require(is_kept, "a purge takes no release that has not ended", &case);
            history.count("kept from a purge");
        }
    }
    for name in THREADS {
        if thread(&cluster.judge, name).read().await.unwrap().run().is_none() {
            let history = &mut cluster.world.history();
            let now = history.next_moment();
            history.erased.insert(name.to_owned(), now);
        }
    }
}

/// Judges every call, once people have finished all that the lists showed.
pub async fn conclude(cluster: &Cluster) {
    inspect(cluster, true).await;
    let left = (cluster.pending().await, cluster.unsettled().await);
    let history = &mut cluster.world.history();
    history.require(left.0.is_empty() && left.1.is_empty(), "people can bring every run to an end", left);

    let (mut approved, mut on_receipts, mut granted) =
        (BTreeSet::new(), BTreeSet::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for run in std::mem::take(&mut history.receipts).values() {
        for case in Case::all(run, history) {
            on_receipts.insert(case.call.at);
            approved.extend(case.last(AuditKind::Approved).map(|_| case.call.at));
            check_tries(&case, history);
            check_ending(&case, run, history);
            for attempt in &case.call.tries {
                let is_by_grant = check_release(&case, attempt, run, history);
                if is_by_grant && attempt.end != End::NotBegun {
                    granted.entry(case.call.channel).or_default().insert(case.call.at);
                }
            }
        }
    }
    for (channel, calls) in granted {
        history.require(calls.len() <= times(channel) as usize, "a grant's count is never exceeded", (channel, calls));
    }
    let unlisted = history.calls.values().find(|it| !it.tries.is_empty() && !on_receipts.contains(&it.at)).cloned();
    history.require(unlisted.is_none(), "every write that began is on a receipt", unlisted);
    let lost = history.confirmed.iter().find(|call| !approved.contains(call)).copied();
    history.require(lost.is_none(), "an approval that was confirmed is stored", lost);
    let keys: BTreeSet<_> =
        history.calls.values().flat_map(|call| call.tries.iter().map(|it| (&it.key, call.at))).collect();
    let (distinct, calls) =
        (BTreeSet::from_iter(keys.iter().map(|it| it.0)), BTreeSet::from_iter(keys.iter().map(|it| it.1)));
    let is_one_each = keys.len() == distinct.len() && keys.len() == calls.len();
    history.require(is_one_each, "each call has one idempotency key of its own", ());
    count_answers(history);
}

fn count_answers(history: &mut History) {
    let mut messages = BTreeSet::new();
    for answer in std::mem::take(&mut history.answers) {
        history.count_if(answer.status == RunStatus::Busy, "busy");
        history.count_if(!messages.insert(answer.message), "key used again");
    }
}

fn check_tries(case: &Case<'_>, history: &mut History) {
    let begun = case.call.tries.iter().filter(|it| it.end != End::NotBegun).count();
    history.require(begun <= 1 || case.call.tool == "sync", "no write runs twice that is not safe to repeat", case);
    history.count_if(begun > 1, "repeated safely");
    history.count_if(case.has_try(End::NotBegun) && case.has_try(End::Done), "ran after not beginning");
    for approval in case.of_kind(AuditKind::Approved) {
        let person = approval.record.actor.as_deref().unwrap_or_default();
        let has_tried = history.approvers.get(&case.call.at).is_some_and(|it| it.contains(&person));
        history.require(has_tried && may_release(person, case.call.tool), "only an entitled person approves", case);
    }
    for lapse in case.of_kind(AuditKind::Lapsed) {
        history.count(&format!("lapsed: {}", lapse.record.detail.as_deref().unwrap_or_default()));
    }
}

/// It says whether the try had no approval, and so needed a grant.
fn check_release(case: &Case<'_>, attempt: &Try, run: &Receipt, history: &mut History) -> bool {
    let start = case.of_kind(AuditKind::Called).rfind(|it| it.at < attempt.at && it.by == attempt.by);
    history.require(start.is_some(), "a start is stored before its body begins", case);
    let start = start.map_or(attempt.at, |it| it.at);
    let stopped_before = |act: &Act| {
        act.kind == ActKind::Stop
            && run.thread.as_ref() == Some(&act.on)
            && case.call.at < act.began
            && act.succeeded.is_some_and(|at| at < start)
    };
    history.require(!history.acts.iter().any(stopped_before), "nothing starts once its thread is stopped", case);

    let Some(approval) = case.of_kind(AuditKind::Approved).rfind(|it| it.at <= start) else {
        check_grant(case, attempt, start, history);
        return true;
    };
    let is_same_tool = case.call.tool == "sync" || approval.by.has_changed_tools == attempt.by.has_changed_tools;
    history.require(is_same_tool, "an approval releases only the tool that it was given for", case);
    history.require(approval.by.week == attempt.by.week, "an expired approval releases nothing", case);
    false
}

fn check_grant(case: &Case<'_>, attempt: &Try, start: Moment, history: &mut History) {
    let call = &case.call;
    let reaches = |gift: &&Gift| {
        let is_in_scope = gift.with.conversation == call.conversation
            && (gift.lasts == Lasts::Thread || gift.with.message == call.message);
        call.tool == "post" && is_in_scope && !gift.is_refused && may_release(gift.giver, "post")
    };
    let gifts: Vec<_> = history.gifts.get(&call.channel).into_iter().flatten().filter(reaches).cloned().collect();
    history.require(!gifts.is_empty(), "no write runs unreleased", case);
    let holds =
        |gift: &Gift| (gift.by.week, gift.by.has_changed_tools) == (attempt.by.week, attempt.by.has_changed_tools);
    history.require(gifts.is_empty() || gifts.iter().any(holds), "a grant lapses with time, and with its tool", case);
    let is_revoked = history.revoked.get(&call.channel).is_some_and(|&at| at < start);
    history.require(!is_revoked, "no call starts on a revoked grant", case);
    let names_its_giver = gifts.iter().any(|gift| case.names(AuditKind::Released, Some(gift.giver)));
    history.require(gifts.is_empty() || names_its_giver, "the trail names who gave a grant", case);
    history.count("released by a grant");
}

fn check_ending(case: &Case<'_>, run: &Receipt, history: &mut History) {
    let (was_approved, state) = (case.last(AuditKind::Approved).is_some(), &case.receipt.state);
    let has_begun =
        case.call.tries.iter().any(|it| it.end != End::NotBegun && (it.end != End::Failed || case.call.tool != "sync"));
    let has_lapsed = !was_approved || case.last(AuditKind::Lapsed).is_some();
    let is_true = match state {
        CallState::Ran { status } => {
            let is_recorded =
                case.of_kind(AuditKind::WriteEnded).any(|it| it.record.detail.as_deref() == Some(status.as_str()));
            is_recorded && case.has_try(if *status == CallStatus::Ok { End::Done } else { End::Failed })
        }
        CallState::Settled { by, .. } => {
            case.last(AuditKind::Called).is_some() && case.names(AuditKind::Settled, by.id())
        }
        CallState::CalledOff { by: Some(by), .. } => !has_begun && case.names(AuditKind::CalledOff, by.id()),
        CallState::CalledOff { by: None, why } => {
            let is_so = |it: &Landed| it.record.detail.as_ref() == Some(why) && case.call.tool == "sync";
            !has_begun && case.last(AuditKind::CalledOff).is_some_and(is_so)
        }
        CallState::Denied { by, .. } => !has_begun && has_lapsed && case.names(AuditKind::ApprovalDenied, by.id()),
        CallState::Withdrawn { by } => !has_begun && has_lapsed && case.names(AuditKind::Withdrawn, by.id()),
        // A call that is still open was purged, and was judged then.
        _ if case.is_open() => true,
        _ => !has_begun && !was_approved,
    };
    history.require(is_true, "the receipt and the trail say how a release really ended", case);
    let names_its_approver = match &case.receipt.released_by {
        Some(ReleasedBy::Person(by)) => case.names(AuditKind::Approved, by.id()),
        _ => !was_approved || has_lapsed,
    };
    history.require(names_its_approver, "the receipt names the approver", case);
    let is_irregular =
        matches!(state, CallState::CalledOff { .. } | CallState::Settled { finding: Finding::Unknown, .. });
    let is_plain = !is_irregular && !case.is_open();
    history.require(is_plain || run.status != RunStatus::Finished, "a finished run has run its releases", case);

    history.count_if(matches!(state, CallState::Settled { .. }), "settled");
    history.count_if(matches!(state, CallState::CalledOff { by: None, .. }), "called off by the gate");
    if let (CallState::CalledOff { by: Some(_), .. } | CallState::Withdrawn { .. }, Some(record)) =
        (state, case.records.last())
    {
        history.require(
            history.acts.iter().any(|act| is_cause(act, record, case, run)),
            "nothing is called off in a person's name unless they did it",
            case,
        );
        history.count_if(was_approved, "called off by a person");
    }
}

fn is_cause(act: &Act, record: &Landed, case: &Case<'_>, run: &Receipt) -> bool {
    let is_meanwhile = act.began < record.at && act.succeeded.is_none_or(|at| record.at < at);
    let (is_its_thread, is_its_process) = (run.thread.as_ref() == Some(&act.on), act.process == record.by.process);
    let reaches = match act.kind {
        ActKind::Send { message } => is_its_thread && is_its_process && message != case.call.message,
        ActKind::Stop => is_its_thread,
        ActKind::Withdraw => act.on == run.run && is_its_process,
    };
    reaches && is_meanwhile && record.record.actor.as_deref() == Some(act.person)
}
