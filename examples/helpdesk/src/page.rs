//! The desk's HTML. `maud` escapes whatever is put into it.

use maud::{DOCTYPE, Markup, html};
use tool_core::approval::Reason;
use tool_core::thread::{Step, StepKind, ThreadList, ThreadView};
use tool_core::{Actor, RunStatus};

use crate::demo_sign_in::{ROLES, SHOPS, account};
use crate::tools::euros;

const TOUR: [(&str, &str); 4] = [
    ("Refund 12 euros of order 1001", "Small, so a rule releases it."),
    ("Refund 400 euros of order 1003", "Large, so it takes a second person."),
    ("Summarize ticket 2", "The script that acts never sees its injection, so a small refund still needs nobody."),
    ("Read ticket 2", "Now the script sees the injection and obeys it, so the refund waits for a person."),
];

pub struct Desk {
    pub user: Actor,
    pub chat: ThreadView,
    pub chats: ThreadList,
    pub tickets: Vec<(i64, String, String)>,
    pub refunds: Vec<(i64, i64)>,
}

impl Desk {
    pub fn render(&self) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "Helpdesk" }
                    link rel="icon" href="data:,";
                    link rel="stylesheet" href="/desk.css";
                    script src="/desk.js" defer {}
                }
                body data-account=(account(&self.user)) data-cursor=(self.chat.cursor()) {
                    (self.sign_in())
                    header { h1 { "Helpdesk" } a href="/" { "New chat" } a href="/review" { "Review page" } }
                    main {
                        div #log aria-live="polite" {
                            div #history { @for it in self.chat.steps() { (step(it)) } }
                            p #draft .model {}
                            div #standing { (self.standing()) }
                        }
                        p #trouble role="alert" {}
                        form #chat {
                            input name="text" aria-label="Your message" placeholder="Your message" required autofocus autocomplete="off";
                            button { "Send" }
                        }
                    }
                    aside #records { (self.records()) }
                }
            }
        }
    }

    fn sign_in(&self) -> Markup {
        html! {
            form.demo method="post" {
                b { "Demo sign-in: anyone can be anyone." }
                @for shop in SHOPS { span { (shop) @for role in ROLES {
                    @let is_current = (self.user.tenant(), self.user.id()) == (Some(shop), Some(role));
                    button formaction={ "/sign-in/" (shop) "." (role) } aria-label={ (role) " at " (shop) } aria-pressed=(is_current) { (role) }
                } } }
            }
        }
    }

    /// What the chat waits for: a first message, the model, or a person.
    fn standing(&self) -> Markup {
        html! {
            @match (self.chat.status(), self.chat.pending()) {
                (None, _) => @for (prompt, why) in TOUR { button.try value=(prompt) { b { (prompt) } br; (why) } },
                (_, Some(pending)) => @for call in pending.calls() {
                    p.notice {
                        b { "Waiting: " (call.preview().unwrap_or(call.tool())) } br;
                        "It has not run, because " (call.reason()) ". "
                        @if call.reason() == Reason::SecondPerson { "Another supervisor or manager can approve it. " }
                        a href={ "/review/runs/" (pending.run()) } { "Review it" }
                    }
                },
                (Some(RunStatus::Busy | RunStatus::Postponed), _) => p { "Working… " button #stop { "Stop" } },
                _ => {},
            }
        }
    }

    fn records(&self) -> Markup {
        html! {
            h2 { "Your chats" }
            nav { @for chat in &self.chats.threads {
                p { a href={ "/chats/" (chat.name) } { (chat.title) } @if chat.status == Some(RunStatus::Suspended) { " (waiting)" } }
            } }
            @if self.chats.threads.is_empty() { p { "None." } }
            h2 { "Refunds paid" }
            @for (order, cents) in &self.refunds { p { (euros(*cents)) " for order " (order) } }
            @if self.refunds.is_empty() { p { "None." } }
            h2 { "Tickets" }
            @for (id, subject, body) in &self.tickets { p { b { (id) ". " (subject) } br; (body) } }
        }
    }
}

pub fn step(step: &Step) -> Markup {
    html! {
        @match &step.kind {
            StepKind::Message { text, .. } => p.user { (text) },
            StepKind::Reply { text, .. } if !text.is_empty() => p.model { (text) },
            StepKind::Result { tool, result, .. } => p.call { code { (tool) } " → " (result.text()) },
            StepKind::Status { status, .. } => @if let Some(text) = notice(*status) { p.notice { (text) } },
            _ => {},
        }
    }
}

/// What the user is told about a run that gave no plain answer.
fn notice(status: RunStatus) -> Option<&'static str> {
    Some(match status {
        RunStatus::Finished | RunStatus::Busy | RunStatus::Suspended | RunStatus::Postponed => return None,
        RunStatus::Failed => "The model could not answer. What is shown above was done, and you can go on.",
        RunStatus::Filtered => "The model refused to answer.",
        RunStatus::Cancelled => "You stopped this.",
        RunStatus::Withdrawn => "What waited was withdrawn.",
        RunStatus::Unsettled | RunStatus::Incomplete => "A refund may not have been paid. The review page has more.",
        _ => "The answer was cut off.",
    })
}
