//! A second program for these tests: a support desk, whose tools have labels, sinks, rules and needs.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::cli::Commands;
use tool_core::context::Context;
use tool_core::prelude::*;
use tool_core::tags;

struct ApiToken(String);

/// Read the newest mail.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct ReadMail;

/// Read the desk's own notes.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Own)]
struct ReadNotes;

/// Read a customer's profile.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Own)]
#[holds(tags::Personal)]
struct ReadProfile;

/// Read the desk's keys.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
struct ReadKeys;

/// Search the web.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(PublicContent)]
struct SearchWeb;

/// Post to a partner's channel, whatever the model has read.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, disabled)]
#[tool(sends_to = ExternalEu, accepts(tags::Personal), unattended_if = always, even_if_tainted)]
#[data_class(PublicContent)]
#[origin(Own)]
struct Notify;

fn always(_: &Notify, _: Review<'_, Notify>) -> bool {
    true
}

/// Refund an amount.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = small, second_person_if = huge)]
#[data_class(PublicContent)]
#[origin(Own)]
struct Refund {
    amount: u32,
}

fn small(refund: &Refund, _: Review<'_, Refund>) -> bool {
    refund.amount < 10
}

fn huge(refund: &Refund, _: Review<'_, Refund>) -> bool {
    refund.amount >= 1_000_000
}

/// Close the customer's account.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, second_person)]
#[data_class(PublicContent)]
struct CloseAccount;

/// Book with the acting user's token.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, needs = ApiToken)]
#[data_class(PublicContent)]
struct Book;

/// Save a draft.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, disabled)]
#[data_class(PublicContent)]
struct SaveDraft {
    #[tool(path)]
    path: String,
    #[tool(open)]
    text: String,
}

/// Publish a notice.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, disabled)]
#[tool(sends_to = ExternalGlobal, reviewed_up_to(EditorContent, tags::Personal))]
#[data_class(PublicContent)]
struct Publish;

/// Ship a parcel. It takes as long as there is a file `hold`.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite, disabled)]
#[data_class(PublicContent)]
async fn ship() -> Result<&'static str, ToolError> {
    log("ship")?;
    while std::fs::exists("hold")? {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok("ok")
}

fn log(line: &str) -> std::io::Result<()> {
    std::fs::File::options().create(true).append(true).open("done.log")?.write_all(format!("{line}\n").as_bytes())
}

/// Each tool adds a line to `done.log`, where the tests look.
macro_rules! logs {
    ($($tool:ty: |$call:pat_param, $cx:pat_param| $line:expr,)*) => {$(
        impl Run for $tool {
            type State = NoState;
            type Output = &'static str;

            async fn call(self, $cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
                let $call = self;
                log(&$line)?;
                Ok("ok")
            }
        }
    )*};
}

logs! {
    ReadMail: |_, _| "mail",
    ReadNotes: |_, _| "notes",
    ReadProfile: |_, _| "profile",
    ReadKeys: |_, _| "keys",
    SearchWeb: |_, _| "search",
    Notify: |_, _| "notify",
    Refund: |refund, _| format!("refund {}", refund.amount),
    CloseAccount: |_, _| "close",
    SaveDraft: |draft, _| format!("save {} {}", draft.path, draft.text),
    Publish: |_, _| "publish",
    Book: |_, cx| format!("book {}", cx.context::<ApiToken>().0),
}

registry! { TOOLS for (): [
    ReadMail, ReadNotes, ReadProfile, ReadKeys, SearchWeb, Notify, Refund, CloseAccount, Book, SaveDraft, Publish, ship,
] }

/// Move a ticket to a queue.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn route(#[schemars(schema_with = "queues")] queue: String) -> String {
    queue
}

fn queues(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    panic!("no queues are configured")
}

registry! { WITH_FAULTY_SCHEMA for (): [ReadMail, route] }

fn main() -> ExitCode {
    let mut limits = tool_core::Limits::default();
    if std::path::Path::new("impatient").exists() {
        limits.abandoned_after = Duration::from_secs(1);
    }
    if std::path::Path::new("hasty").exists() {
        limits.tool_timeout = Duration::from_millis(50);
    }
    let commands = Commands::parse().with_limits(limits).on_resume(|owner, metadata| async move {
        if std::fs::exists("vault-is-down")? {
            return Err("the vault is down".into());
        }
        let ticket = metadata.get("ticket").map_or("none", String::as_str);
        let context =
            owner.id().map_or_else(Context::new, |id| Context::new().with(ApiToken(format!("{id} for {ticket}"))));
        Ok((owner, context))
    });
    commands.run(if std::path::Path::new("faulty-schema").exists() { &WITH_FAULTY_SCHEMA } else { &TOOLS }, ())
}
