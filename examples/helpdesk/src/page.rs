//! The desk's HTML. `maud` escapes whatever is put into it.

use maud::{DOCTYPE, Markup, html};
use tool_core::approval::Reason;
use tool_core::{Actor, Conversation, Message, PendingRun};

use crate::demo_sign_in::PEOPLE;
use crate::tools::euros;

const TOUR: [(&str, &str); 3] = [
    ("Refund 12 euros of order 1001", "Small, so a rule releases it."),
    ("Refund 400 euros of order 1003", "Large, so it takes a second person."),
    ("Read ticket 2", "It carries an injection, which the script obeys."),
];

pub struct Desk {
    pub user: Actor,
    pub run: Option<String>,
    pub conversation: Conversation,
    pub pending: Option<PendingRun>,
    pub tickets: Vec<(i64, String, String)>,
    pub refunds: Vec<(i64, i64)>,
    pub notices: Vec<(String, String)>,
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
                body {
                    form.demo method="post" {
                        b { "Demo sign-in: anyone can be anyone." }
                        @for (tenant, role) in PEOPLE {
                            @let is_current = (self.user.tenant(), self.user.id()) == (Some(tenant), Some(role));
                            button formaction={ "/sign-in/" (tenant) "/" (role) } aria-pressed=(is_current) { (role) " at " (tenant) }
                        }
                    }
                    header { h1 { "Helpdesk" } a href="/" { "New chat" } a href="/review" { "Review page" } }
                    main {
                        div #history aria-live="polite" { (self.history()) }
                        form #chat data-after=[&self.run] {
                            input name="text" aria-label="Your message" placeholder="Your message" required autofocus autocomplete="off";
                            button { "Send" }
                        }
                    }
                    aside #records { (self.records()) }
                }
            }
        }
    }

    fn history(&self) -> Markup {
        html! {
            @if self.run.is_none() {
                @for (prompt, why) in TOUR { button.try form="chat" formnovalidate value=(prompt) { b { (prompt) } br; (why) } }
            }
            @for message in self.conversation.messages() {
                @if let Message::User(user) = message { p.user { (user.text()) } }
                @if let Message::Model(turn) = message {
                    @if !turn.reply().text().is_empty() { p.model { (turn.reply().text()) } }
                    @for (call, result) in turn.calls() { p.call { code { (call.name()) } " → " (result.text()) } }
                }
            }
            @if let Some(pending) = &self.pending {
                @for call in pending.calls() {
                    p.stopped {
                        b { "Stopped: " (call.preview().unwrap_or(call.tool())) } br;
                        "It has not run, because " (call.reason()) ". "
                        @if call.reason() == Reason::SecondPerson { "Sign in as the supervisor to approve it. " }
                        a href={ "/review/runs/" (pending.run()) } { "Review it" }
                    }
                }
            }
        }
    }

    fn records(&self) -> Markup {
        html! {
            @if !self.notices.is_empty() { h2 { "Decided for you" } }
            @for (run, text) in &self.notices { p { a href={ "/chats/" (run) } { (text) } } }
            h2 { "Refunds paid" }
            @for (order, cents) in &self.refunds { p { (euros(*cents)) " for order " (order) } }
            @if self.refunds.is_empty() { p { "None." } }
            h2 { "Tickets" }
            @for (id, subject, body) in &self.tickets { p { b { (id) ". " (subject) } br; (body) } }
        }
    }
}
