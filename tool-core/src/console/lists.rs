//! The inbox and the unsettled runs: two lists with the same filter and paging.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::layout::{self, Section, Tone, badge, notice, person, relative};
use super::value::line;
use super::visit::Visit;
use crate::agent::{Listing, Metadata, Page, PendingRun, UnsettledRun};
use crate::gate::Reason;
use crate::store::{Phase, StoreError};
use crate::support::{Timestamp, escape};

const RUNS_PER_PAGE: u32 = 25;
const SUMMARY_CHARACTERS: usize = 140;

pub(super) async fn inbox(visit: Visit) -> Response {
    let list = List::new(&visit, Section::Inbox);
    let listing = visit.agent().pending(&visit.actor, &list.page()).await;
    list.show(listing, "Calls that wait for a decision, oldest first.", "Nothing waits for approval.", List::pending)
}

pub(super) async fn unsettled(visit: Visit) -> Response {
    let list = List::new(&visit, Section::Unsettled);
    let listing = visit.agent().unsettled(&visit.actor, &list.page()).await;
    let about = "Runs that were left midway, or have a write whose outcome is unknown.";
    list.show(listing, about, "Nothing needs settling.", List::unsettled)
}

struct List<'a> {
    visit: &'a Visit,
    section: Section,
    tool: &'a str,
    key: &'a str,
    value: &'a str,
    after: &'a str,
}

impl<'a> List<'a> {
    fn new(visit: &'a Visit, section: Section) -> Self {
        let [tool, key, value, after] = ["tool", "key", "value", "after"].map(|name| visit.query.text(name));
        // A phone's keyboard ends a word with a space.
        Self { visit, section, tool: tool.trim(), key, value, after }
    }

    fn page(&self) -> Page {
        let mut page = Page::new().after(self.after).with_limit(RUNS_PER_PAGE);
        if !self.tool.is_empty() {
            page = page.with_tool(self.tool);
        }
        if self.filters_metadata() { page.with_metadata(self.key, self.value) } else { page }
    }

    fn filters_metadata(&self) -> bool {
        !self.key.is_empty() || !self.value.is_empty()
    }

    fn is_filtered(&self) -> bool {
        !self.tool.is_empty() || self.filters_metadata()
    }

    fn link(&self, after: &str) -> String {
        let query = [("tool", self.tool), ("key", self.key), ("value", self.value), ("after", after)];
        self.visit.link(self.section.path(), &query)
    }

    fn show<T>(
        &self,
        listing: Result<Listing<T>, StoreError>,
        about: &str,
        none: &str,
        row: fn(&Self, &T) -> Markup,
    ) -> Response {
        let listing = match listing {
            Ok(listing) => listing,
            Err(error) => return self.visit.store_failed(self.section, &error),
        };
        let rows = html! {
            @for error in &listing.unreadable { (notice(Tone::Bad, "Unreadable:", line(&error.to_string()))) }
            @if !listing.runs.is_empty() {
                ul.rows { @for run in &listing.runs { li { (row(self, run)) } } }
            } @else if listing.unreadable.is_empty() {
                .empty {
                    h2 {
                        @if !self.after.is_empty() { "There are no more." }
                        @else if self.is_filtered() { "No run matches this filter." }
                        @else { (none) }
                    }
                    p { "This list updates by itself." noscript { " That needs JavaScript: reload it instead." } }
                }
            }
            nav.pages aria-label="Pages" {
                @if !self.after.is_empty() { a.button href=(self.link("")) { "First page" } }
                @if let Some(next) = &listing.next { a.button rel="next" href=(self.link(next)) { "Next page" } }
            }
        };
        let content = html! {
            .heading { h1 { (self.section.name()) } p { (about) } }
            (self.filter())
            (layout::live(&self.link(self.after), rows))
        };
        layout::page(self.visit, self.section, self.section.name(), content).into_response()
    }

    fn filter(&self) -> Markup {
        let here = self.visit.link(self.section.path(), &[]);
        html! {
            form.filter method="get" action=(here) role="search" {
                label { "Tool" input name="tool" value=(self.tool) list="tools" placeholder="any" autocapitalize="off"; }
                @if self.visit.is_approver() {
                    datalist #tools { @for tool in self.visit.agent().gate().tools() { option value=(tool.name()) {} } }
                }
                label { "Metadata key" input name="key" value=(self.key) autocapitalize="off"; }
                label { "Value" input name="value" value=(self.value) autocapitalize="off"; }
                button { "Filter" }
                @if self.is_filtered() { a.button.quiet href=(here) { "Clear" } }
            }
        }
    }

    fn pending(&self, run: &PendingRun) -> Markup {
        let calls = run.calls();
        html! {
            a.row href=(self.visit.run_link(run.run(), "", &[])) {
                @for call in calls.iter().take(3) { (summary(call.tool(), call.preview().unwrap_or(call.arguments()))) }
                @if calls.len() > 3 { span.soft { "and " (calls.len() - 3) " more" } }
            }
            span.badges {
                @if run.label().is_tainted() { (badge(Tone::Caution, "third-party text")) }
                @if calls.iter().any(|call| call.sends_to().is_some()) { (badge(Tone::Caution, "sends out")) }
                @if calls.iter().any(|call| call.reason() == Reason::SecondPerson) { (badge(Tone::Plain, "second person")) }
                @if run.expires() <= Timestamp::now() { (badge(Tone::Bad, "expired")) }
            }
            .about {
                span { (person(run.owner(), run.tenant())) }
                span {
                    @if run.expires() <= Timestamp::now() { "expired " } @else { "expires " }
                    (relative(run.expires()))
                }
                (self.metadata(run.metadata()))
            }
        }
    }

    fn unsettled(&self, run: &UnsettledRun) -> Markup {
        html! {
            a.row href=(self.visit.run_link(run.run(), "", &[])) {
                @for write in run.unknown_writes().iter().take(3) { (summary(write.tool(), write.arguments())) }
                @if run.unknown_writes().is_empty() { span { "A run that has not ended, with no write in doubt" } }
            }
            span.badges {
                @if run.phase() == Phase::Running { (badge(Tone::Plain, "may still be running")) }
                @else if run.unknown_writes().is_empty() { (badge(Tone::Caution, "stopped")) }
                @else { (badge(Tone::Bad, "outcome unknown")) }
            }
            .about {
                span { (person(run.owner(), run.tenant())) }
                span { "saved " (relative(run.saved())) }
                (self.metadata(run.metadata()))
            }
        }
    }

    fn metadata(&self, metadata: &Metadata) -> Markup {
        html! {
            @for (key, value) in metadata.iter().take(4) {
                a href=(self.visit.link(self.section.path(), &[("key", key), ("value", value)])) {
                    bdi { (escape::clip(key, 30)) } ": " bdi { (escape::clip(value, 30)) }
                }
            }
        }
    }
}

/// Enough to recognise a call by. Nothing can be decided from a list.
pub(super) fn summary(tool: &str, text: &str) -> Markup {
    let first_line = text.lines().next().unwrap_or_default();
    html! { span { code.tool { (line(tool)) } " " bdi { (escape::clip(first_line, SUMMARY_CHARACTERS)) } } }
}
