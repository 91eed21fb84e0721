//! One call's preview and arguments, in bounded room. A large call is shown whole only on request.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::layout::{self, Section};
use super::value::{self, line};
use super::visit::Visit;
use crate::agent::{CallReceipt, UnknownWrite};
use crate::support::escape;
use crate::turn::PendingCall;

/// How much of a call's text, and of all the calls in one part of a page, is shown unasked. As fields, JSON grows
/// twentyfold.
const CALL_BYTES: usize = 16 << 10;
const SECTION_BYTES: usize = 64 << 10;

const HEADLINE_CHARACTERS: usize = 200;
const EXCERPT_CHARACTERS: usize = 400;

/// What the page shows of any call, however it stands.
#[derive(Clone, Copy)]
pub(super) struct ShownCall<'a> {
    pub(super) tool: &'a str,
    pub(super) preview: Option<&'a str>,
    pub(super) arguments: &'a str,
}

impl<'a> From<&'a PendingCall> for ShownCall<'a> {
    fn from(call: &'a PendingCall) -> Self {
        Self { tool: call.tool(), preview: call.preview(), arguments: call.arguments() }
    }
}

impl<'a> From<&'a CallReceipt> for ShownCall<'a> {
    fn from(call: &'a CallReceipt) -> Self {
        Self { tool: &call.tool, preview: call.preview.as_deref(), arguments: &call.arguments }
    }
}

impl<'a> From<&'a UnknownWrite> for ShownCall<'a> {
    fn from(write: &'a UnknownWrite) -> Self {
        Self { tool: write.tool(), preview: write.preview(), arguments: write.arguments() }
    }
}

/// What is left of a section's room.
pub(super) struct Room(usize);

impl Room {
    pub(super) fn new() -> Self {
        Self(SECTION_BYTES)
    }

    /// Whether `call` is shown in full. If so, it takes its room.
    pub(super) fn takes(&mut self, call: ShownCall<'_>) -> bool {
        let fits = call.bytes() <= CALL_BYTES.min(self.0);
        self.0 -= if fits { call.bytes() } else { 0 };
        fits
    }
}

impl ShownCall<'_> {
    fn bytes(self) -> usize {
        self.arguments.len() + self.preview.map_or(0, str::len)
    }

    fn first_line(&self) -> Option<&str> {
        self.preview?.lines().next().filter(|first| !first.trim().is_empty())
    }

    /// What it does, in one line.
    pub(super) fn gist(self) -> Markup {
        match self.first_line() {
            Some(first) => value::start_of(first, HEADLINE_CHARACTERS),
            None => html! {
                code.tool { (line(self.tool)) } " " code { (value::start_of(self.arguments, HEADLINE_CHARACTERS)) }
            },
        }
    }

    /// The preview's first line, or else what the tool is for. The tool's name follows it.
    pub(super) fn heading(self, visit: &Visit, id: &str) -> Markup {
        let purpose = visit.tool(self.tool).map(|(tool, _)| tool.first_paragraph()).unwrap_or_default();
        let headline = self.first_line().unwrap_or(if purpose.is_empty() { self.tool } else { &purpose });
        html! {
            h2.headline id=(id) { (value::start_of(headline, HEADLINE_CHARACTERS)) }
            p.purpose {
                code.tool { (line(self.tool)) }
                @if self.first_line().is_some() { " " (value::start_of(&purpose, HEADLINE_CHARACTERS)) }
            }
        }
    }

    /// All of the preview, unless the heading has said it.
    pub(super) fn whole_preview(self) -> Markup {
        let is_said = |preview: &&str| preview.lines().count() <= 1 && preview.chars().count() <= HEADLINE_CHARACTERS;
        html! { @if let Some(preview) = self.preview.filter(|it| !is_said(it)) { p.preview { (value::prose(preview)) } } }
    }

    /// The start of a call that has no room, and a control that opens it.
    pub(super) fn abridged(self, open: Markup) -> Markup {
        html! {
            .abridged {
                pre { (escape::clip(self.arguments, EXCERPT_CHARACTERS)) }
                .actions { (open) span.soft { "This is only the start of " (self.bytes().div_ceil(1000)) " kB." } }
            }
        }
    }

    /// All of a call that has no room, as the text that its tool is given.
    pub(super) fn opened(self) -> Markup {
        html! {
            (self.whole_preview())
            pre.whole tabindex="0" role="region" aria-label="All arguments" { (escape::json(self.arguments)) }
        }
    }

    /// For a call that is not up for approval. `place` is as a receipt names it.
    pub(super) fn content(self, visit: &Visit, place: &str, room: &mut Room) -> Markup {
        if room.takes(self) {
            return html! { (self.whole_preview()) (value::arguments(self.arguments, |_| Markup::default())) };
        }
        self.abridged(html! { a.button href=(visit.here("/arguments", &[("call", place)])) { "Show all of it" } })
    }
}

/// One call of a receipt, whole.
pub(super) async fn show(visit: Visit) -> Response {
    let calls = match visit.agent().receipt(&visit.run, &visit.actor).await {
        Ok(receipt) => receipt.map(|receipt| receipt.calls).unwrap_or_default(),
        Err(error) => return visit.store_failed(Section::Inbox, &error),
    };
    let Some(call) = calls.iter().find(|call| call.place == visit.query.text("call")).map(ShownCall::from) else {
        let advice = "Its run may have been deleted, or it is not yours to see.";
        return visit.dead_end(StatusCode::NOT_FOUND, Section::Inbox, "No such call", advice);
    };
    let content = html! {
        .heading { h1 { "One call in full" } }
        section.card.call { (call.heading(&visit, "call")) (call.opened()) }
        nav.pages { a.button href=(visit.here("", &[])) { "Back to the run" } }
    };
    layout::page(&visit, Section::Inbox, "One call in full", content).into_response()
}
