//! The attributes that state a label, a sink, a rule and needs.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::TrustZone;
use tool_core::flow::{self, Origin};
use tool_core::prelude::*;
use tool_core::tags::{self, Tag};

#[derive(Tag)]
struct EuOnly;

#[derive(tool_core::Tag)]
#[tag(name = "contract-7")]
struct Contract;

struct ApiToken;

/// Send a mail.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, needs = ApiToken, needs(HashMap<String, u8>, u8))]
#[tool(sends_to = ExternalEu, accepts(tags::Personal, EuOnly), unattended_if = short, even_if_tainted)]
#[data_class(EditorContent)]
#[origin(Own)]
#[holds(EuOnly, Contract)]
struct SendMail {
    #[tool(open)]
    body: String,
}

async fn short(call: &SendMail, review: Review<'_, SendMail>) -> bool {
    let _: &ApiToken = review.context();
    call.body.len() < 100
}

/// Ask for a sign-off.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, second_person)]
#[data_class(EditorContent)]
struct SignOff;

/// Has a ready rule.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, approval, unattended_if = flow::untainted)]
#[data_class(EditorContent)]
struct Ready;

/// Has a plain function as its rule.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, approval, unattended_if = Self::is_fine)]
#[data_class(EditorContent)]
struct Plain;

impl Plain {
    fn is_fine(&self, _: Review<'_, Self>) -> bool {
        true
    }
}

macro_rules! do_nothing {
    ($($tool:ty),*) => {$(
        impl Run for $tool {
            type State = NoState;
            type Output = ();

            async fn call(self, _: Cx<'_, Self>) -> Result<(), ToolError> {
                Ok(())
            }
        }
    )*};
}

do_nothing!(SendMail, Ready, Plain);

#[test]
fn each_attribute_reaches_the_declaration() {
    let (info, sink) = (SendMail::INFO, SendMail::INFO.sends_to().unwrap());
    assert_eq!(info.label().origin(), Origin::Own);
    assert_eq!(info.label().tags().collect::<Vec<_>>(), ["contract-7", "eu_only"]);
    assert_eq!(sink.zone(), TrustZone::ExternalEu);
    assert_eq!(sink.accepts().collect::<Vec<_>>(), ["eu_only", "personal"]);
    assert_eq!(info.needs().collect::<Vec<_>>(), ["ApiToken", "HashMap<String, u8>", "u8"]);
    assert_eq!((info.rule(), info.asks_rule_if_tainted()), (Some("short"), true));
    assert_eq!((Ready::INFO.rule(), Ready::INFO.asks_rule_if_tainted()), (Some("flow::untainted"), false));
    assert_eq!(Plain::INFO.rule(), Some("Self::is_fine"));
}

#[test]
fn silence_means_a_third_party_and_nothing_else() {
    let info = SignOff::INFO;
    assert!(info.label().is_tainted() && info.needs_second_person() && info.needs_approval());
    assert!(info.sends_to().is_none() && info.rule().is_none());
    assert_eq!(info.label().tags().count() + info.needs().count(), 0);
}

#[derive(Classified, serde::Serialize, JsonSchema)]
struct Comment {
    #[origin(ThirdParty)]
    #[holds(tags::Personal)]
    text: String,
}

#[derive(Classified, serde::Serialize, JsonSchema)]
struct Counts {
    unmarked: u8,
    #[origin(Own)]
    own: u8,
    #[serde(skip)]
    #[holds(EuOnly)]
    _skipped: Option<Comment>,
    #[data_class(PublicContent, lowered_because = "it is always empty", drops_origin_and_tags)]
    lowered: Vec<Comment>,
}

/// Claims more than its output.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(SourceCode)]
#[origin(ThirdParty)]
#[holds(EuOnly, tags::Personal)]
fn comments() -> Vec<Comment> {
    Vec::new()
}

/// Claims the least, as its output does.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
fn counts() -> Option<Counts> {
    None
}

#[test]
fn a_tool_that_covers_its_output_and_states_its_origin_compiles() {
    registry! { Stated, explicit: [comments] }
    registry! { TOOLS for (), zone = Local, explicit: [counts, ..Stated] }
    assert_eq!(TOOLS.tools().len(), 2);
}
