//! The form on which a suspended run is decided. It says first what each button sets off.

use maud::{Markup, html};

use super::call::{Room, ShownCall};
use super::form::Fields;
use super::layout::{self, Tone, badge};
use super::value::{self, line};
use super::visit::Visit;
use super::wanted::Wanted;
use super::{receipt, refusal};
use crate::agent::{CallRights, PendingRun, RunReview};
use crate::turn::PendingCall;

/// For each waiting call, whether the page shows all of it without being asked.
pub(super) fn shown_in_full(run: &PendingRun) -> Vec<bool> {
    let mut room = Room::new();
    run.calls().iter().map(|call| room.takes(call.into())).collect()
}

/// Whether the person who sent `form` has had the call at `index` opened.
pub(super) fn was_opened(form: &Fields, index: usize) -> bool {
    form.filled(&format!("opened-{index}")).is_some()
}

pub(super) struct Waiting<'a> {
    pub(super) visit: &'a Visit,
    pub(super) review: &'a RunReview,
    pub(super) run: &'a PendingRun,
    /// What was filled in on an earlier page with the same calls.
    pub(super) typed: &'a Fields,
}

impl Waiting<'_> {
    pub(super) fn form(&self) -> Markup {
        let (visit, run) = (self.visit, self.run);
        let calls = run.calls().iter().zip(&self.review.rights).zip(shown_in_full(run)).enumerate();
        html! {
            form.stack method="post" action=(visit.here("/decide", &[])) autocomplete="off" {
                (visit.seen_as(run.digest()))
                (layout::harmless_default_button(visit))
                @if !self.is_alone() { (self.overview()) }
                @for (index, ((call, rights), fits)) in calls { (self.card(index, call, rights, fits)) }
                @if !self.is_single() {
                    .card.stack {
                        (self.reminder())
                        .actions {
                            button.primary { "Send the decision" }
                            (self.stop_button())
                            span.soft { "It covers the " (run.calls().len()) " calls at once." }
                        }
                    }
                }
            }
            (receipt::released(visit, run.released()))
        }
    }

    fn is_single(&self) -> bool {
        self.run.calls().len() == 1
    }

    /// Whether one call is all that a decision sets off, so that its own card says everything.
    fn is_alone(&self) -> bool {
        self.is_single() && self.run.released().is_empty()
    }

    fn overview(&self) -> Markup {
        html! {
            section.card.overview aria-label="What will happen" {
                h2.eyebrow { @if self.is_single() { "If you approve" } @else { "Each, if you approve it" } }
                ul { @for call in self.run.calls() { li { (ShownCall::from(call).gist()) } } }
                @if !self.run.released().is_empty() {
                    h2.eyebrow.caution { "Whether you approve or deny" }
                    (receipt::gists(self.run.released()))
                }
            }
        }
    }

    fn card(&self, index: usize, call: &PendingCall, rights: &CallRights, fits: bool) -> Markup {
        let (visit, shown, id) = (self.visit, ShownCall::from(call), format!("call-{index}"));
        let wanted = Wanted { visit, run: self.run, call };
        let (warnings, facts): (Vec<_>, Vec<_>) =
            call.facts(self.run.label()).into_iter().partition(|it| it.is_warning);
        let is_open = self.typed.text("open") == index.to_string();
        let is_read = fits || is_open || was_opened(self.typed, index);
        html! {
            section.card.call aria-labelledby=(id) {
                @if self.is_alone() { p.eyebrow { "If you approve" } }
                @if !self.is_single() { p.eyebrow { "Call " (index + 1) " of " (self.run.calls().len()) } }
                (shown.heading(visit, &id))
                @if fits { (shown.whole_preview()) }
                @for fact in &warnings { p.obstacle { (line(&fact.sentence)) } }
                (receipt::edits(&self.review.receipt, call.id()))
                (wanted.notice())
                @if fits {
                    (value::arguments(call.arguments(), |name| wanted.mark(name)))
                    @if let Some((_, schema)) = visit.tool(call.tool()) { (value::defaults(call.arguments(), schema)) }
                } @else {
                    @if is_open { (shown.opened()) } @else { (shown.abridged(self.open_button(index))) }
                    @if is_read { input type="hidden" name={ "opened-" (index) } value="yes"; }
                    (wanted.marks())
                }
                (wanted.hidden_parts())
                @if let Some(excerpts) = &self.review.excerpts { (wanted.excerpts(excerpts, index)) }
                details {
                    summary { "More about this call" }
                    dl.terms { @for fact in &facts { div { dt { (fact.topic) } dd { (line(&fact.sentence)) } } } }
                }
                (self.choice(index, call, rights, is_read))
            }
        }
    }

    /// It posts the form, so that what was chosen stays, and so that no link can claim that a call was read.
    fn open_button(&self, index: usize) -> Markup {
        let address = format!("{}#call-{index}", self.visit.here("/open", &[]));
        html! { button name="open" value=(index) formaction=(address) formnovalidate { "Open it in full" } }
    }

    /// Nothing is chosen in advance.
    fn choice(&self, index: usize, call: &PendingCall, rights: &CallRights, is_read: bool) -> Markup {
        let (name, reason) = (format!("call-{index}"), format!("reason-{index}"));
        let obstacle = rights.approving.as_ref().map(refusal::of_approving);
        let obstacle = obstacle.or((!is_read).then_some(refusal::UNREAD));
        let edit = self.visit.here("/edit", &[("call", &index.to_string()), ("digest", self.run.digest())]);
        html! {
            footer {
                @if let Some(obstacle) = obstacle { p.obstacle { (obstacle) } } @else { (self.grant(index, call)) }
                label { "Reason, if you deny. The model is told." textarea name=(reason) rows="1" { (self.typed.text(&reason)) } }
                @if self.is_single() { (self.reminder()) }
                .actions {
                    @if self.is_single() {
                        button.primary name=(name) value="approve" disabled[obstacle.is_some()] { "Approve" }
                        button.danger name=(name) value="deny" { "Deny" }
                        (self.stop_button())
                    } @else {
                        .choice role="radiogroup" aria-labelledby=(name) {
                            @for (value, text) in [("approve", "Approve"), ("deny", "Deny")] {
                                @let is_barred = value == "approve" && obstacle.is_some();
                                label class=(value) {
                                    input type="radio" name=(name) value=(value) required disabled[is_barred]
                                        checked[!is_barred && self.typed.text(&name) == value];
                                    (text)
                                }
                            }
                        }
                    }
                    @if rights.editing.is_none() { a.button.quiet href=(edit) { "Edit" } }
                }
            }
        }
    }

    fn grant(&self, index: usize, call: &PendingCall) -> Markup {
        let name = format!("grant-{index}");
        html! {
            @if let Some(grant) = self.visit.agent().obvious_grant(self.run, call) {
                label.confirm {
                    input type="checkbox" name=(name) value="yes" checked[self.typed.filled(&name).is_some()];
                    span {
                        "If I approve, do not ask again for calls like this one."
                        span.soft { (value::start_of(&grant.warning(), 1000)) }
                    }
                }
            }
        }
    }

    /// Stands beside the buttons, since the overview may have been scrolled away.
    fn reminder(&self) -> Markup {
        html! {
            @if !self.run.released().is_empty() {
                .reminder {
                    (badge(Tone::Caution, "Runs even if you deny"))
                    (receipt::gists(self.run.released()))
                    p.soft { "To run nothing at all, stop the run." }
                }
            }
        }
    }

    fn stop_button(&self) -> Markup {
        html! {
            @if !self.run.released().is_empty() {
                button.danger formaction=(self.visit.here("/stop", &[])) formnovalidate { "Stop the run" }
            }
        }
    }
}
