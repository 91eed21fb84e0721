//! The inbox and the unsettled runs, and the way from one run to the next.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::layout::{self, Section, Tone, badge, notice, person, relative};
use super::value::{self, line};
use super::visit::Visit;
use crate::agent::{Gist, ListedRun, Listing, Page, RunStatus, WantedBy};
use crate::store::StoreError;
use crate::support::Timestamp;

const RUNS_PER_PAGE: u32 = 25;
/// Counting reads a row for each run, and every open inbox asks again and again.
const MOST_COUNTED: u64 = 1000;
const METADATA_ENTRIES: usize = 4;
const METADATA_CHARACTERS: usize = 30;

pub(super) async fn inbox(visit: Visit) -> Response {
    let list = RunList { visit: &visit, section: Section::Inbox, cursor: "after" };
    match list.waiting().await {
        Ok(rows) => list.page("Calls that wait for a decision, oldest first.", list.search_box(), rows),
        Err(error) => visit.store_failed(list.section, &error),
    }
}

pub(super) async fn unsettled(visit: Visit) -> Response {
    // Its cursor has a name of its own, since links to a run pass the inbox's on.
    let list = RunList { visit: &visit, section: Section::Unsettled, cursor: "past" };
    let about = "Runs that were left midway, or have a write whose outcome is unknown.";
    match visit.agent().unsettled_rows(&visit.actor, &filter_of(&visit).after(list.after())).await {
        Ok(listing) => list.page(about, Markup::default(), list.rows(&listing, "Nothing needs settling.")),
        Err(error) => visit.store_failed(list.section, &error),
    }
}

/// The links that lead on from a run: back to the reviewer's place in the inbox and, `with_next`, to the next run there.
pub(super) async fn onward(visit: &Visit, with_next: bool) -> Markup {
    let mut next = None;
    for after in [&visit.run, ""].into_iter().filter(|_| with_next) {
        // The inbox reports a store that fails.
        let listing = visit.agent().pending_rows(&visit.actor, &search_of(visit).after(after).with_limit(1)).await;
        next = listing.ok().and_then(|mut listing| listing.runs.pop());
        if next.is_some() {
            break;
        }
    }
    html! {
        nav.pages aria-label="Onward" {
            @if let Some(next) = next {
                a.button.primary.onward rel="next" href=(visit.run_link(&next.run, "", &[])) {
                    "Next: " @if let Some(Gist(tool, text)) = next.outline.waiting.first() { code { (line(tool)) } " " (line(text)) }
                }
            }
            a.button href=(visit.inbox()) { "Back to the inbox" }
        }
    }
}

/// The exact filters of an address, which a store has indexes for.
fn filter_of(visit: &Visit) -> Page {
    let mut page = Page::new().with_limit(RUNS_PER_PAGE);
    if let Some(tool) = visit.query.filled("tool") {
        page = page.with_tool(tool.trim());
    }
    match [visit.query.text("key"), visit.query.text("value")] {
        ["", ""] => page,
        [key, value] => page.with_metadata(key, value),
    }
}

fn search_of(visit: &Visit) -> Page {
    filter_of(visit).containing(visit.query.text("q"))
}

struct RunList<'a> {
    visit: &'a Visit,
    section: Section,
    /// The field of the address that says where the page starts.
    cursor: &'static str,
}

impl RunList<'_> {
    fn after(&self) -> &str {
        self.visit.query.text(self.cursor)
    }

    fn is_filtered(&self) -> bool {
        self.visit.search().any(|(_, value)| !value.trim().is_empty())
    }

    fn link(&self, after: &str) -> String {
        let query: Vec<_> = self.visit.search().chain([(self.cursor, after)]).collect();
        self.visit.link(self.section.path(), &query)
    }

    fn page(&self, about: &str, controls: Markup, rows: Markup) -> Response {
        let content = html! {
            .heading { h1 { (self.section.name()) } p { (about) } }
            (controls)
            (layout::live(&self.link(self.after()), rows))
        };
        layout::page(self.visit, self.section, self.section.name(), content).into_response()
    }

    fn search_box(&self) -> Markup {
        let here = self.visit.link(self.section.path(), &[]);
        html! {
            form.search method="get" action=(here) role="search" {
                input type="search" name="q" value=(self.visit.query.text("q")) aria-label="Search"
                    placeholder="An order, a name, a tool…" autocapitalize="off";
                button { "Search" }
            }
        }
    }

    async fn waiting(&self) -> Result<Markup, StoreError> {
        let (agent, viewer, search) = (self.visit.agent(), &self.visit.actor, search_of(self.visit));
        let listing = agent.pending_rows(viewer, &search.clone().after(self.after())).await?;
        let is_all = self.after().is_empty() && listing.next.is_none();
        let count = if is_all {
            listing.runs.len() as u64
        } else {
            agent.count_pending(viewer, &search, MOST_COUNTED + 1).await?
        };
        let words = match (count, self.is_filtered()) {
            (1, false) => "run waits",
            (_, false) => "runs wait",
            (1, true) => "run matches",
            (_, true) => "runs match",
        };
        Ok(html! {
            @if count > 0 {
                p.count { @if count > MOST_COUNTED { "More than " } b { (count.min(MOST_COUNTED)) } " " (words) "." }
            }
            (self.rows(&listing, "Nothing waits for approval."))
        })
    }

    fn rows(&self, listing: &Listing<ListedRun>, none: &str) -> Markup {
        html! {
            @for error in &listing.unreadable { (notice(Tone::Bad, "Unreadable:", line(&error.to_string()))) }
            @if !listing.runs.is_empty() {
                ul.rows { @for run in &listing.runs { li { (self.row(run)) } } }
            } @else if listing.unreadable.is_empty() {
                .empty {
                    h2 {
                        @if !self.after().is_empty() { "There are no more." }
                        @else if self.is_filtered() { "No run matches." }
                        @else { (none) }
                    }
                    p { "This list updates by itself." noscript { " That needs JavaScript: reload it instead." } }
                }
            }
            nav.pages aria-label="Pages" {
                @if !self.after().is_empty() { a.button href=(self.link("")) { "First page" } }
                @if let Some(next) = &listing.next { a.button rel="next" href=(self.link(next)) { "Next page" } }
                @if self.is_filtered() { a.button.quiet href=(self.visit.link(self.section.path(), &[])) { "Show all" } }
            }
        }
    }

    /// Enough to recognize a run by. Nothing can be decided from a list.
    fn row(&self, run: &ListedRun) -> Markup {
        let is_inbox = self.section == Section::Inbox;
        let (gists, count) =
            if is_inbox { (&run.outline.waiting, run.waiting) } else { (&run.outline.unknown, run.unknown) };
        html! {
            a.row href=(self.visit.run_link(&run.run, "", &[])) {
                @for Gist(tool, text) in gists { span { code.tool { (line(tool)) } " " (line(text)) } }
                @if count > gists.len() { span.soft { "and " (count - gists.len()) " more" } }
                @if count == 0 { span { "A run that has not ended, with no write in doubt" } }
            }
            span.badges { @if is_inbox { (waiting_badges(run)) } @else { (unsettled_badge(run)) } }
            .about {
                span { (person(run.owner.id(), run.owner.tenant())) }
                @match run.expires.filter(|_| is_inbox) {
                    Some(expires) if expires <= Timestamp::now() => span { "expired " (relative(expires)) },
                    Some(expires) => span { "expires " (relative(expires)) },
                    None => span { "last step " (relative(run.saved)) },
                }
                @for (key, value) in run.metadata.iter().take(METADATA_ENTRIES) {
                    a href=(self.visit.link(self.section.path(), &[("key", key), ("value", value)])) {
                        (value::start_of(key, METADATA_CHARACTERS)) ": " (value::start_of(value, METADATA_CHARACTERS))
                    }
                }
            }
        }
    }
}

fn waiting_badges(run: &ListedRun) -> Markup {
    html! {
        @match run.outline.wanted_by {
            WantedBy::ThirdParty => (badge(Tone::Bad, "from a third party's text")),
            WantedBy::Both => (badge(Tone::Caution, "partly from a third party's text")),
            WantedBy::User => (badge(Tone::Plain, "in the owner's words")),
            WantedBy::Unclear if run.is_tainted => (badge(Tone::Caution, "after a third party's text")),
            WantedBy::Unclear => {}
        }
        @if run.released > 0 { (badge(Tone::Caution, format!("{} more released", run.released))) }
        @if run.outline.sends { (badge(Tone::Caution, "sends out")) }
        @if run.needs_second_person { (badge(Tone::Plain, "second person")) }
        @if run.expires.is_some_and(|expires| expires <= Timestamp::now()) { (badge(Tone::Bad, "expired")) }
    }
}

fn unsettled_badge(run: &ListedRun) -> Markup {
    match run.status {
        _ if run.unknown > 0 => badge(Tone::Bad, "outcome unknown"),
        RunStatus::Postponed => badge(Tone::Plain, "postponed"),
        _ => badge(Tone::Caution, "stopped"),
    }
}
