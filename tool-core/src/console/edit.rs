//! Changing a waiting call's arguments.
//!
//! A browser rewrites carriage returns and NULs in a form, so a string with any invisible character but a line feed
//! is edited as JSON. No value passes through a number type. What is left alone therefore comes back as it was.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::call::ShownCall;
use super::decide::{Handled, as_seen, incomplete, tell};
use super::form::Fields;
use super::layout::{self, Section, Tone, notice};
use super::resume::{Ending, carry_out};
use super::value::{self, line};
use super::visit::Visit;
use crate::agent::PendingRun;
use crate::gate::Reason;
use crate::support::escape;
use crate::support::json::{self, Json, JsonMember, OwnedJson, Quoted};
use crate::turn::{ApprovalError, PendingCall};

/// Arguments with more members or bytes are edited as one JSON text.
const MOST_BYTES: usize = 64 << 10;
const MOST_MEMBERS: usize = 200;
/// A browser may round a longer number in a number field.
const NUMBER_CHARACTERS: usize = 15;
/// Deeper JSON is not indented, which keeps its size in proportion.
const INDENTED_LEVELS: usize = 3;

/// An address that no longer fits the run leads to the run, with no message.
pub(super) async fn show(visit: Visit) -> Response {
    let pending = match visit.agent().pending_run(&visit.run, &visit.actor).await {
        Ok(pending) => pending.filter(|pending| pending.digest() == visit.query.text("digest")),
        Err(error) => return visit.store_failed(Section::Inbox, &error),
    };
    match pending.as_ref().and_then(|pending| Editor::open(&visit, pending, &visit.query)) {
        Some(editor) => editor.page(StatusCode::OK, None, &Fields::default()),
        None => Redirect::to(&visit.here("", &[])).into_response(),
    }
}

pub(super) async fn save(visit: Visit, form: Fields) -> Handled {
    let pending = as_seen(&visit, &form).await?;
    let Some(editor) = Editor::open(&visit, &pending, &form) else {
        return Err(incomplete(&visit, "No such call waits in this run.", &Fields::default()).await);
    };
    let invalid = |why: &str| editor.page(StatusCode::UNPROCESSABLE_ENTITY, Some(why), &form);
    let arguments = editor.edited(&form).map_err(|why| invalid(&why))?;
    // An edit that changes nothing would still bar its editor from approving a call that needs a second person.
    if json::parse(&arguments, 128).ok() == json::parse(editor.call.arguments(), 128).ok() {
        return Err(invalid("You changed nothing."));
    }
    let edit = visit.agent().edit(&visit.run, pending.digest(), &visit.actor, editor.call.id(), &arguments);
    match carry_out(&visit, edit, None).await {
        Ending::Refused(ApprovalError::InvalidEdit { why }) => Err(invalid(&why)),
        ending => Ok(tell(&visit, ending, &form).await),
    }
}

struct Editor<'a> {
    visit: &'a Visit,
    pending: &'a PendingRun,
    index: usize,
    call: &'a PendingCall,
    arguments: Option<OwnedJson>,
}

impl<'a> Editor<'a> {
    fn open(visit: &'a Visit, pending: &'a PendingRun, fields: &Fields) -> Option<Self> {
        let index: usize = fields.text("call").parse().ok()?;
        let call = pending.calls().get(index)?;
        let arguments = Some(call.arguments()).filter(|text| text.len() <= MOST_BYTES).and_then(value::parse);
        Some(Self { visit, pending, index, call, arguments })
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
            let typed = form.get(&format!("field-{index}"));
            if let Some(typed) = typed.filter(|_| as_number(old).is_some()) {
                let number = typed_number(typed).ok_or_else(|| format!("The value of `{key}` must be a number."))?;
                return Ok((key.clone(), number));
            }
            let new = match (typed, as_text(old)) {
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
                    } @else if let Some(number) = as_number(value) {
                        span { (line(key)) } input type="number" step="any" required name=(name) value=(typed.get(&name).unwrap_or(number));
                    } @else if let Json::Bool(flag) = value {
                        @let is_set = typed.get(&name).map_or(*flag, |typed| typed == "true");
                        span { (line(key)) }
                        select name=(name) { option value="true" selected[is_set] { "yes" } option value="false" selected[!is_set] { "no" } }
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
                p { "Saving runs nothing. You then see the new preview, and the call waits for a decision again." }
            }
            @if self.call.preview().is_some() { p { span.soft { "As it stands: " } (ShownCall::from(self.call).gist()) } }
            @if let Some(fault) = fault { (notice(Tone::Bad, "The edit was not saved.", value::message(fault))) }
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
        let link = |action| self.visit.here(action, &[]);
        html! {
            form.card.editor method="post" action=(link("/edit")) autocomplete="off" {
                (self.visit.seen_as(self.pending.digest()))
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

fn as_number<'v>(value: &'v Json<'_>) -> Option<&'v str> {
    match value {
        Json::Number(number) if number.len() <= NUMBER_CHARACTERS && !number.contains(['e', 'E']) => Some(number),
        _ => None,
    }
}

/// A number field also gives `007` and `.5`, which JSON does not have.
fn typed_number(typed: &str) -> Option<OwnedJson> {
    let (sign, digits) = typed.trim().strip_prefix('-').map_or(("", typed.trim()), |digits| ("-", digits));
    let significant = Some(digits).filter(|digits| !digits.is_empty())?.trim_start_matches('0');
    let zero = if significant.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "0" };
    value::parse(&format!("{sign}{zero}{significant}")).filter(|number| matches!(number, Json::Number(_)))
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
