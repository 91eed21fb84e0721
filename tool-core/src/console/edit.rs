//! Changing a waiting call's arguments.
//!
//! A browser rewrites carriage returns and NULs in a form, so a string with any invisible character but a line feed
//! is edited as JSON. No value passes through a number type. What is left alone therefore comes back as it was.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::decide::{as_seen, tell};
use super::form::Fields;
use super::layout::{self, Section, Tone, notice};
use super::resume::{Ending, carry_out, owner_named};
use super::run;
use super::value::{self, line};
use super::visit::Visit;
use crate::agent::PendingRun;
use crate::gate::Reason;
use crate::support::escape;
use crate::support::json::{Json, JsonMember, OwnedJson, Quoted};
use crate::turn::{ApprovalError, PendingCall};

/// Arguments with more members are edited as one JSON text.
const MOST_MEMBERS: usize = 200;
/// Deeper JSON is not indented, which keeps its size in proportion.
const INDENTED_LEVELS: usize = 3;

pub(super) async fn show(visit: Visit) -> Response {
    match Editor::open(&visit, &visit.query).await {
        Ok(editor) => editor.page(StatusCode::OK, None, &Fields::default()),
        Err(response) => response,
    }
}

pub(super) async fn save(visit: Visit, form: Fields) -> Response {
    let editor = match Editor::open(&visit, &form).await {
        Ok(editor) => editor,
        Err(response) => return response,
    };
    let invalid = |why: &str| editor.page(StatusCode::UNPROCESSABLE_ENTITY, Some(why), &form);
    let arguments = match editor.edited(&form) {
        // Saving would bar this person from approving a call that needs a second one.
        Ok(same) if value::parse(&same) == editor.arguments => return invalid("You changed nothing."),
        Ok(arguments) => arguments,
        Err(why) => return invalid(&why),
    };
    let Editor { pending, call, .. } = &editor;
    let edit = visit.agent().edit(&visit.run, pending.digest(), &visit.actor, call.id(), &arguments);
    match carry_out(&visit, edit, owner_named(pending.owner(), pending.tenant()), None).await.ending {
        Ending::Stopped(_) => Redirect::to(&visit.run_link(&visit.run, "", &[("edited", "1")])).into_response(),
        Ending::Refused(ApprovalError::InvalidEdit { why }) => invalid(&why),
        other => tell(&visit, other, Markup::default(), &Fields::default()).await,
    }
}

struct Editor<'a> {
    visit: &'a Visit,
    pending: PendingRun,
    index: usize,
    call: PendingCall,
    arguments: Option<OwnedJson>,
}

impl<'a> Editor<'a> {
    async fn open(visit: &'a Visit, fields: &Fields) -> Result<Self, Response> {
        let pending = as_seen(visit, fields.text("digest")).await?;
        let found =
            fields.text("call").parse().ok().and_then(|index: usize| Some((index, pending.calls().get(index)?)));
        let Some((index, call)) = found else {
            let message = notice(Tone::Bad, "Nothing was done.", "No such call waits in this run.");
            return Err(run::page(visit, Some(StatusCode::BAD_REQUEST), Some(message), &Fields::default()).await);
        };
        Ok(Self { visit, index, call: call.clone(), arguments: value::parse(call.arguments()), pending })
    }

    fn members(&self) -> &[JsonMember<'static>] {
        self.arguments.as_ref().map(Json::members).filter(|members| members.len() <= MOST_MEMBERS).unwrap_or_default()
    }

    /// The arguments that a form stands for.
    fn edited(&self, form: &Fields) -> Result<String, String> {
        if let Some(whole) = form.get("arguments") {
            return Ok(whole.to_owned());
        }
        if self.members().is_empty() {
            return Ok(self.call.arguments().to_owned());
        }
        let member = |(index, (key, old)): (usize, &JsonMember<'static>)| {
            let new = match (form.get(&format!("field-{index}")), as_text(old)) {
                (None, _) => Some(old.clone()),
                (Some(text), Some(_)) => Some(Json::from(text)),
                (Some(json), None) => value::parse(json),
            };
            new.map(|new| (key.clone(), new)).ok_or_else(|| format!("The value of `{key}` is not valid JSON."))
        };
        let members = self.members().iter().enumerate().map(member).collect::<Result<_, _>>()?;
        Ok(Json::Object(members).to_string())
    }

    fn page(&self, status: StatusCode, fault: Option<&str>, typed: &Fields) -> Response {
        let whole = self.arguments.as_ref().map_or_else(|| escape::json(self.call.arguments()), as_json);
        let fields = html! {
            @for (index, (key, value)) in self.members().iter().enumerate() {
                @let name = format!("field-{index}");
                label {
                    @if let Some(text) = as_text(value) {
                        span { (line(key)) } (control(&name, typed.get(&name).unwrap_or(text), "text"))
                    } @else {
                        span { (line(key)) span.soft { " as JSON" } }
                        (control(&name, typed.get(&name).unwrap_or(&as_json(value)), "json"))
                    }
                }
            }
        };
        let whole = html! {
            label { span { "All arguments" } (area("arguments", typed.get("arguments").unwrap_or(&whole), "json")) }
        };
        let content = html! {
            .heading {
                h1 { "Edit " code { (line(self.call.tool())) } }
                p { "Saving runs nothing. The call is checked, gets a new preview, and waits again." }
            }
            @if let Some(fault) = fault { (notice(Tone::Bad, "The edit was not saved.", value::prose(fault))) }
            @if self.call.reason() == Reason::SecondPerson {
                (notice(Tone::Caution, "This call needs a second person.", "Once you edit it, you cannot approve it."))
            }
            @if self.members().is_empty() { (self.form(whole, "Save")) } @else {
                (self.form(fields, "Save"))
                details open[typed.get("arguments").is_some()] {
                    summary { "Edit as JSON, to add or remove an argument" }
                    (self.form(whole, "Save the JSON"))
                }
            }
        };
        (status, layout::page(self.visit, Section::Inbox, "Edit a call", content)).into_response()
    }

    fn form(&self, controls: Markup, save: &str) -> Markup {
        let link = |action| self.visit.run_link(&self.visit.run, action, &[]);
        html! {
            form.card.editor method="post" action=(link("/edit")) autocomplete="off" {
                input type="hidden" name="digest" value=(self.pending.digest());
                input type="hidden" name="call" value=(self.index);
                (controls)
                .actions { button.primary { (save) } a.button.quiet href=(link("")) { "Cancel" } }
            }
        }
    }
}

fn control(name: &str, text: &str, class: &str) -> Markup {
    if text.contains('\n') || text.len() > 32 {
        return area(name, text, class);
    }
    html! { input class=(class) name=(name) value=(text) spellcheck="false" autocapitalize="off"; }
}

fn area(name: &str, text: &str, class: &str) -> Markup {
    html! {
        textarea class=(class) name=(name) rows=((text.lines().count() + 1).clamp(3, 20)) spellcheck="false" autocapitalize="off" {
            // HTML drops a line break that directly follows the tag.
            @if text.starts_with('\n') { "\n" }
            (text)
        }
    }
}

/// A string that a form gives back unchanged, and in which nothing hides.
fn as_text<'v>(value: &'v Json<'_>) -> Option<&'v str> {
    value.as_str().filter(|text| text.chars().all(|c| c == '\n' || !escape::is_invisible(c)))
}

fn as_json(value: &OwnedJson) -> String {
    escape::json(&indented(value, 0))
}

fn indented(value: &OwnedJson, level: usize) -> String {
    let (open, entries, close): (_, Vec<String>, _) = match value {
        Json::Array(items) if level < INDENTED_LEVELS && !items.is_empty() => {
            ('[', items.iter().map(|item| indented(item, level + 1)).collect(), ']')
        }
        Json::Object(members) if level < INDENTED_LEVELS && !members.is_empty() => {
            let member =
                |(key, value): &JsonMember<'static>| format!("{}: {}", Quoted(key), indented(value, level + 1));
            ('{', members.iter().map(member).collect(), '}')
        }
        _ => return value.to_string(),
    };
    let margin = "  ".repeat(level);
    format!("{open}\n{margin}  {}\n{margin}{close}", entries.join(&format!(",\n{margin}  ")))
}
