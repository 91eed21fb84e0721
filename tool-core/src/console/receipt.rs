//! What happened to a run's calls: who decided each, what was changed, and how it ended.

use maud::{Markup, html};

use super::call::{Room, ShownCall};
use super::layout::{Tone, badge, notice};
use super::value::{self, line};
use super::visit::Visit;
use crate::agent::{CallReceipt, CallState, Edit, Receipt, ReleasedBy, RunStatus};
use crate::conversation::CallStatus;
use crate::gate::Actor;
use crate::support::json::{self, Json};
use crate::turn::{Finding, list_in_words};

/// How much of an edit is spelled out: so many arguments, and so much of each value.
const MOST_CHANGES: usize = 8;
const CHANGE_CHARACTERS: usize = 120;

/// How a call ended, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    InDoubt,
    Failed,
    CalledOff,
    Open,
    NotRun,
    NoEffect,
    Ran,
}

impl Grade {
    fn of(state: &CallState) -> (Self, &'static str) {
        match state {
            CallState::Waits | CallState::WaitsAgain => (Self::Open, "Waits for a decision"),
            CallState::NotBegun => (Self::Open, "Not begun yet"),
            CallState::Running => (Self::Open, "Started, no result yet"),
            CallState::Ran { status: CallStatus::Ok } => (Self::Ran, "Ran"),
            CallState::Ran { status: CallStatus::TimedOut | CallStatus::Interrupted } => {
                (Self::Failed, "Started, and did not finish")
            }
            CallState::Ran { .. } => (Self::Failed, "Failed"),
            CallState::Unknown => (Self::InDoubt, "Started, outcome unknown"),
            CallState::Settled { finding: Finding::Applied, .. } => (Self::Ran, "Took effect"),
            CallState::Settled { finding: Finding::NotApplied, .. } => (Self::NoEffect, "Had no effect"),
            CallState::Settled { .. } => (Self::InDoubt, "Nobody could tell whether it took effect"),
            CallState::CalledOff { .. } => (Self::CalledOff, "Called off, did not run"),
            CallState::Denied { .. } => (Self::NotRun, "Denied, did not run"),
            CallState::Withdrawn { .. } => (Self::NotRun, "Withdrawn, did not run"),
            CallState::Unreleased => (Self::NotRun, "Did not run"),
        }
    }

    fn tone(self) -> Tone {
        match self {
            Self::InDoubt | Self::Failed => Tone::Bad,
            Self::CalledOff => Tone::Caution,
            Self::Open | Self::NotRun | Self::NoEffect => Tone::Plain,
            Self::Ran => Tone::Good,
        }
    }

    fn of_calls(self, count: usize) -> String {
        let outcome = match self {
            Self::InDoubt => "may or may not have taken effect",
            Self::Failed => "failed",
            Self::CalledOff if count == 1 => "was called off",
            Self::CalledOff => "were called off",
            Self::Open => "did not end yet",
            Self::NotRun => "did not run",
            Self::NoEffect => "had no effect",
            Self::Ran => "ran",
        };
        format!("{count} {} {outcome}", if count == 1 { "call" } else { "calls" })
    }
}

/// How these calls and their run stand, in the colour of the worst. It is green only if everything ran.
pub(super) fn banner(calls: &[&CallReceipt], status: RunStatus) -> Markup {
    let mut grades: Vec<_> = calls.iter().map(|call| Grade::of(&call.state).0).collect();
    grades.sort();
    let counts: Vec<_> = grades.chunk_by(PartialEq::eq).map(|same| same[0].of_calls(same.len())).collect();
    let (is_regular, run) = match status {
        RunStatus::Finished | RunStatus::Incomplete => (true, "The run is over, and its answer is for its owner."),
        RunStatus::Suspended => (true, "That was earlier in this run, which now waits for another decision."),
        RunStatus::Busy => (true, "The run has not ended."),
        RunStatus::Withdrawn | RunStatus::Cancelled => (true, "The run was stopped."),
        RunStatus::Postponed => (false, "The run is postponed, and is tried again by itself where a worker runs."),
        RunStatus::Unsettled => (false, "The run then stopped midway."),
        RunStatus::Failed => (false, "The run then failed; the server's log says why."),
        _ => (false, "The run ended without a full answer."),
    };
    let Some(worst) = grades.first() else { return notice(Tone::Plain, "No call has ended.", run) };
    let tone = if is_regular || *worst < Grade::Open { worst.tone() } else { Tone::Caution };
    notice(tone, &format!("{}.", list_in_words(&counts)), run)
}

pub(super) fn cards(visit: &Visit, calls: &[&CallReceipt]) -> Markup {
    let mut room = Room::new();
    html! {
        @for &call in calls {
            @let (id, (grade, words)) = (format!("receipt-{}", call.place), Grade::of(&call.state));
            section.card.call aria-labelledby=(id) {
                p { (badge(grade.tone(), words)) }
                (ShownCall::from(call).heading(visit, &id))
                ul.story { @for edit in &call.edits { li { (changes(edit)) } } (story(call)) }
                (ShownCall::from(call).content(visit, &call.place, &mut room))
            }
        }
    }
}

/// The calls that a button sets off beside those which it is about, in full.
pub(super) fn released(visit: &Visit, calls: &[CallReceipt]) -> Markup {
    html! {
        @if !calls.is_empty() {
            h2.section { "Released already" }
            (cards(visit, &calls.iter().collect::<Vec<_>>()))
        }
    }
}

/// The same calls, a line each.
pub(super) fn gists(calls: &[CallReceipt]) -> Markup {
    html! { ul { @for call in calls { li { (ShownCall::from(call).gist()) " " span.soft { (release(call)) } } } } }
}

/// What has been changed in the waiting call with this id.
pub(super) fn edits(receipt: &Receipt, id: &str) -> Markup {
    let edits = receipt.calls.iter().rfind(|call| call.id == id).map_or(&[][..], |call| &call.edits);
    html! { @if !edits.is_empty() { ul.story.edited { @for edit in edits { li { (changes(edit)) } } } } }
}

fn name(actor: &Actor) -> Markup {
    html! { b { (line(actor.id().unwrap_or("its anonymous owner"))) } }
}

fn release(call: &CallReceipt) -> Markup {
    html! {
        @match &call.released_by {
            Some(ReleasedBy::Person(by)) => { "Approved by " (name(by)) "." }
            Some(ReleasedBy::Rule) => "Released by the tool's own rule.",
            Some(ReleasedBy::Grant(Some(by))) => { "Allowed in advance by " (name(by)) "." }
            Some(ReleasedBy::Grant(None)) => "Allowed in advance by the application.",
            None => {}
        }
    }
}

fn story(call: &CallReceipt) -> Markup {
    html! {
        @if call.released_by.is_some() { li { (release(call)) } }
        @if !call.calls.is_empty() { li { "It includes " (line(&list_in_words(&call.calls))) "." } }
        @match &call.state {
            CallState::Denied { by, reason } if reason.is_empty() => li { "Denied by " (name(by)) ", who gave no reason." },
            CallState::Denied { by, reason } => li { "Denied by " (name(by)) ": " q { (value::prose(reason)) } },
            CallState::Withdrawn { by } => li { "Withdrawn by " (name(by)) "." },
            CallState::CalledOff { by: Some(by), .. } => li { "Called off by " (name(by)) "." },
            CallState::CalledOff { by: None, why } => li { "Refused when it was to begin: " (value::words_of(why)) "." },
            CallState::Settled { by, .. } => li { "It never reported back, and " (name(by)) " looked into it." },
            _ => {}
        }
    }
}

fn changes(edit: &Edit) -> Markup {
    let [before, after] = [&edit.before, &edit.after].map(|text| json::parse(text, 128).unwrap_or(Json::Null));
    let (old, new) = (value::by_name(&before), value::by_name(&after));
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    let mut changed = names.filter(|name| old.get(*name) != new.get(*name)).peekable();
    let shown = |value: Option<&&Json<'_>>| match value {
        Some(value) => html! { code.literal { (value::start_of(&value.to_string(), CHANGE_CHARACTERS)) } },
        None => html! { "nothing" },
    };
    html! {
        "Edited by " (name(&edit.by))
        @if changed.peek().is_some() { ":" }
        @for (index, name) in changed.by_ref().take(MOST_CHANGES).enumerate() {
            @if index > 0 { "," }
            " " (value::start_of(name, CHANGE_CHARACTERS)) " from " (shown(old.get(name))) " to " (shown(new.get(name)))
        }
        @if changed.next().is_some() { ", and more" }
        "."
    }
}
