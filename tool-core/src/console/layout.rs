//! The frame of every page, and the small parts that several share.

use axum::response::Html;
use maud::{DOCTYPE, Markup, Render, html};

use super::value::line;
use super::visit::Visit;
use crate::label::Label;
use crate::support::Timestamp;
use crate::tool::ToolInfo;

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Crect width='16' height='16' rx='4' fill='%233451c7'/%3E\
    %3Cpath d='M4 8.5l2.7 2.7L12 5.5' fill='none' stroke='white' stroke-width='2'/%3E%3C/svg%3E";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Inbox,
    Unsettled,
    Audit,
    Tools,
}

impl Section {
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Inbox => "/inbox",
            Self::Unsettled => "/unsettled",
            Self::Audit => "/audit",
            Self::Tools => "/tools",
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Inbox => "Inbox",
            Self::Unsettled => "Unsettled",
            Self::Audit => "Audit trail",
            Self::Tools => "Tools",
        }
    }

    fn open_to(visit: &Visit) -> &'static [Self] {
        match visit.actor.id() {
            None => &[],
            Some(_) if visit.is_approver() => &[Self::Inbox, Self::Unsettled, Self::Audit, Self::Tools],
            Some(_) => &[Self::Inbox, Self::Unsettled],
        }
    }
}

pub(super) fn page(visit: &Visit, current: Section, title: &str, content: Markup) -> Html<String> {
    let actor = &visit.actor;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Review" }
                link rel="icon" href=(ICON);
                link rel="stylesheet" href=(visit.link("/console.css", &[]));
                script src=(visit.link("/console.js", &[])) {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.top {
                    .brand {
                        @if let Some((text, address)) = &visit.console.home {
                            a href=(address) { (text) } span aria-hidden="true" { "/" }
                        }
                        b { "Review" }
                    }
                    nav aria-label="Sections" {
                        @for &section in Section::open_to(visit) {
                            a href=(visit.link(section.path(), &[])) aria-current=[(section == current).then_some("page")] {
                                (section.name())
                            }
                        }
                    }
                    @if actor.id().is_some() {
                        .viewer {
                            (person(actor.id(), actor.tenant()))
                            @if actor.spans_tenants() { " " (badge(Tone::Caution, "all tenants")) }
                        }
                    }
                }
                main #content tabindex="-1" {
                    p #offline .notice.caution role="status" hidden { "This page could not be updated, and may be out of date." }
                    (content)
                }
            }
        }
    };
    Html(page.into_string())
}

/// A part of a page that the script replaces with the same part of the page at `source`. It holds no form.
pub(super) fn live(source: &str, content: Markup) -> Markup {
    html! { div #live data-source=(source) { (content) } }
}

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Good,
    Caution,
    Bad,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Caution => "caution",
            Self::Bad => "bad",
        }
    }
}

pub(super) fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span class={ "badge " (tone.class()) } { (text) } }
}

pub(super) fn notice(tone: Tone, headline: &str, detail: impl Render) -> Markup {
    html! { p class={ "notice " (tone.class()) } role="alert" { b { (headline) } " " (detail) } }
}

/// Enter in a field presses a form's first button. As that button, this one only shows the form again. A disabled one
/// would not do, since Chromium passes over it when the field is a checkbox or a radio button.
pub(super) fn harmless_default_button(visit: &Visit) -> Markup {
    html! { input type="submit" formaction=(visit.here("/open", &[])) formnovalidate hidden; }
}

pub(super) fn person(id: Option<&str>, tenant: Option<&str>) -> Markup {
    html! {
        (line(id.unwrap_or("anonymous")))
        @if let Some(tenant) = tenant { span.soft { " in " (line(tenant)) } }
    }
}

pub(super) fn label(label: &Label) -> Markup {
    html! {
        span.badges {
            (badge(Tone::Plain, label.class().in_plain_words()))
            @if label.is_tainted() { (badge(Tone::Caution, "third-party text")) }
            @for tag in label.tags() { (badge(Tone::Plain, line(tag))) }
        }
    }
}

pub(super) fn purpose(tool: &ToolInfo) -> Markup {
    html! { p.soft { (line(&tool.first_paragraph())) } }
}

impl ToolInfo {
    /// The start of its description, on one line. The rest is usually advice for a model.
    pub(crate) fn first_paragraph(&self) -> String {
        self.description().lines().take_while(|line| !line.trim().is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// A moment in UTC.
pub(super) fn time(moment: Timestamp) -> Markup {
    let exact = moment.to_rfc3339();
    html! { time datetime=(exact) { (exact.replace('T', " ").replace('Z', " UTC")) } }
}

/// How long until a moment, or since. It changes once a minute at most.
pub(super) fn relative(moment: Timestamp) -> Markup {
    let ahead = moment.unix_millis().saturating_sub(Timestamp::now().unix_millis());
    let span = match ahead.unsigned_abs() / 60_000 {
        0 => "under a minute".to_owned(),
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} h", (minutes + 30) / 60),
        minutes => format!("{} days", (minutes + 720) / 1440),
    };
    let exact = moment.to_rfc3339();
    html! { time datetime=(exact) title=(exact) { @if ahead > 0 { "in " (span) } @else { (span) " ago" } } }
}
