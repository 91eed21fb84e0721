//! The form on which a run that was left midway, or has writes in doubt, is settled.

use maud::{Markup, html};

use super::call::{Room, ShownCall};
use super::form::Fields;
use super::layout::{self, Tone, badge};
use super::visit::Visit;
use super::{receipt, refusal};
use crate::agent::{RunReview, UnsettledRun};
use crate::turn::Finding;

const FINDINGS: [(Finding, &str); 3] =
    [(Finding::Applied, "Took effect"), (Finding::NotApplied, "Had no effect"), (Finding::Unknown, "Cannot tell")];

/// `typed` is what was filled in on an earlier page with the same writes.
pub(super) fn form(visit: &Visit, review: &RunReview, run: &UnsettledRun, typed: &Fields) -> Markup {
    let is_midway = !run.status().has_ended() && review.pending.is_none();
    let barred = review.settling.as_ref().map(refusal::of_settling);
    let stuck = review.continuing.as_ref().filter(|_| is_midway).map(refusal::of_settling);
    let mut room = Room::new();
    html! {
        form.stack method="post" action=(visit.here("/settle", &[])) autocomplete="off" {
            (visit.seen_as(run.digest()))
            (layout::harmless_default_button(visit))
            @if !run.released().is_empty() {
                section.card.overview aria-label="What will happen" {
                    h2.eyebrow.caution { "If you continue the run" }
                    (receipt::gists(run.released()))
                }
            }
            @for (index, write) in run.unknown_writes().iter().enumerate() {
                @let name = format!("finding-{index}");
                @let place = review.receipt.calls.iter().rfind(|it| it.id == write.id()).map_or("", |it| &it.place);
                section.card.call aria-labelledby=(name) {
                    p { (badge(Tone::Bad, "Started, outcome unknown")) }
                    (ShownCall::from(write).heading(visit, &name))
                    (ShownCall::from(write).content(visit, place, &mut room))
                    footer {
                        p { "It never reported back, and is not repeated. Look in the system that it writes to. What do you find?" }
                        .choice role="radiogroup" aria-labelledby=(name) {
                            @for (finding, text) in FINDINGS {
                                label {
                                    input type="radio" name=(name) value=(finding) required disabled[barred.is_some()]
                                        checked[typed.text(&name) == finding.as_str()];
                                    (text)
                                }
                            }
                        }
                    }
                }
            }
            .card.stack {
                @if run.unknown_writes().is_empty() { p { "No write is in doubt, but the run has not ended." } }
                @if let Some(obstacle) = barred.or(stuck) { p.obstacle { (obstacle) } }
                @if !run.released().is_empty() {
                    .reminder { (badge(Tone::Caution, "Runs if you continue")) (receipt::gists(run.released())) }
                }
                @if is_midway {
                    p.soft { "If you continue, the model is asked what to do next. If you give up, nothing more runs." }
                    .actions {
                        button.primary disabled[barred.or(stuck).is_some()] { "Settle and continue" }
                        button.danger name="give-up" value="yes" disabled[barred.is_some()] { "Settle and give up" }
                    }
                } @else {
                    p.soft { "Settling records what you found, and runs nothing." }
                    .actions { button.primary disabled[barred.is_some()] { "Settle" } }
                }
            }
        }
        (receipt::released(visit, run.released()))
    }
}
