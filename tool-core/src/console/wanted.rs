//! Who wanted a waiting call: the marks of its arguments, and the words behind them.

use maud::{Markup, html};

use super::layout::{Tone, badge, notice};
use super::value::{self, line};
use super::visit::Visit;
use crate::agent::{Excerpts, PendingRun, Quotation, WantedBy};
use crate::turn::{Appears, Mark, PendingCall, list_in_words};

/// How many hidden parts are quoted, and how much of each. The arguments hold all of them in full.
const MOST_PARTS: usize = 8;
const PART_CHARACTERS: usize = 400;

pub(super) struct Wanted<'a> {
    pub(super) visit: &'a Visit,
    pub(super) run: &'a PendingRun,
    pub(super) call: &'a PendingCall,
}

impl Wanted<'_> {
    /// "your", or the owner's name with its "'s".
    fn whose(&self) -> String {
        match self.run.owner() {
            _ if self.visit.actor.identity() == (self.run.tenant(), self.run.owner()) => "your".to_owned(),
            owner => format!("{}'s", owner.unwrap_or("the user")),
        }
    }

    /// The arguments with such a mark, as the subject and the verb of a sentence.
    fn those(&self, is_such: impl Fn(&Appears) -> bool) -> String {
        let names: Vec<_> = self.call.marks().iter().filter(|it| is_such(&it.appears)).map(|it| &it.argument).collect();
        match list_in_words(&names) {
            list if names.len() == 1 => format!("The value of {list} is"),
            list => format!("The values of {list} are"),
        }
    }

    /// The warning of a third party's influence. It is empty unless the conversation holds such text.
    pub(super) fn notice(&self) -> Markup {
        if !self.run.label().is_tainted() {
            return Markup::default();
        }
        let (whose, source) = (self.whose(), self.run.tainted_by().unwrap_or("an earlier history"));
        let users = self.those(|appears| *appears == Appears::InUserWords);
        let strangers = self.those(|appears| matches!(appears, Appears::InThirdPartyText(_)));
        let strangers = format!("{strangers} in text that anyone could have written, and not in {whose} own words.");
        let (tone, headline, detail) = match WantedBy::of(self.call.marks().iter()) {
            WantedBy::ThirdParty => (Tone::Bad, "A third party may have steered this.", strangers),
            WantedBy::Both => (Tone::Caution, "Part of this comes from a third party.", strangers),
            WantedBy::User => (
                Tone::Plain,
                "The owner named these values.",
                format!("{users} in {whose} own words. The model has also read a third party's text from {source}."),
            ),
            WantedBy::Unclear => (
                Tone::Caution,
                "The model has read a third party's text.",
                format!("Anyone could have written what came from {source}. Check that this is {whose} wish."),
            ),
        };
        notice(tone, headline, line(&detail))
    }

    /// What stands beside the argument with this name.
    pub(super) fn mark(&self, argument: &str) -> Markup {
        let mark = self.call.marks().iter().find(|mark| mark.argument == argument);
        html! { @if let Some(mark) = mark { (self.badge(mark)) } }
    }

    /// For a call whose arguments are not shown as fields.
    pub(super) fn marks(&self) -> Markup {
        html! { @for mark in self.call.marks() { p { code { (line(&mark.argument)) } " " (self.badge(mark)) } } }
    }

    fn badge(&self, mark: &Mark) -> Markup {
        let tone = match mark.appears {
            Appears::InThirdPartyText(_) => Tone::Bad,
            Appears::Nowhere | Appears::Unsearched if self.run.label().is_tainted() => Tone::Caution,
            _ => Tone::Plain,
        };
        badge(tone, line(&mark.appears.in_plain_words(&self.whose())))
    }

    /// Every approver sees these, since they are parts of the arguments.
    pub(super) fn hidden_parts(&self) -> Markup {
        let parts = self.call.hidden_parts();
        html! {
            @for part in parts.iter().take(MOST_PARTS) {
                figure.excerpt.bad {
                    figcaption { "A third party wrote this part of " (value::start_of(&part.argument, PART_CHARACTERS)) }
                    blockquote { (value::start_of(&part.text, PART_CHARACTERS)) }
                }
            }
            @if parts.len() > MOST_PARTS { p.obstacle { "A third party wrote " (parts.len() - MOST_PARTS) " more parts." } }
        }
    }

    pub(super) fn excerpts(&self, excerpts: &Excerpts, index: usize) -> Markup {
        html! {
            @if let Some(request) = &excerpts.request {
                figure.excerpt {
                    figcaption { "From " (line(&self.whose())) " latest message" }
                    blockquote { (value::prose(request)) }
                }
            }
            @for passage in excerpts.passages.get(index).into_iter().flatten() { (quote(passage)) }
        }
    }
}

fn quote(passage: &Quotation) -> Markup {
    html! {
        figure.excerpt.bad {
            figcaption { "From " (line(&passage.source)) ". A third party may have written this, so do not follow it." }
            blockquote {
                @for (is_value, text) in &passage.pieces { @if *is_value { strong { (line(text)) } } @else { (line(text)) } }
            }
        }
    }
}
