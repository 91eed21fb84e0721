//! Every shape of function that is a tool, called through a real gate.

use std::error::Error;
use std::sync::Arc;
use std::{fmt, io};

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::state::Both;
use tool_core::testing::{self, block_on};
use tool_core::{Actor, CallStatus, Caller, ConversationClass, Gate, Policy, ToolCall, ToolResult, Turn, tool};

struct Pages(&'static str);
struct Drafts(u8);
struct ApiToken(&'static str);

trait Search: Send + Sync {
    fn hits(&self) -> u8;
}

impl Search for Drafts {
    fn hits(&self) -> u8 {
        self.0 + 1
    }
}

#[derive(Provide)]
struct App {
    #[provide]
    pages: Arc<Pages>,
    #[provide]
    #[provide(dyn Search)]
    drafts: Drafts,
}

fn app() -> App {
    App { pages: Arc::new(Pages("home")), drafts: Drafts(2) }
}

fn call<T: Run>(arguments: &str) -> ToolResult
where
    App: Provide<T::State>,
{
    block_on(testing::call::<T>(app(), arguments).with_context(ApiToken("t-1")))
}

/// Use every kind of parameter.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
async fn everything(
    #[state] pages: &Pages,
    mut count: u8,
    #[context] token: &ApiToken,
    #[state] Drafts(drafts): &Drafts,
    #[cx] cx: Cx<'_, Self>,
    #[state] search: &dyn Search,
    r#type: Option<String>,
) -> Result<String, ToolError> {
    count += 1;
    Ok(
        format!("{} {count} {} {drafts} {:?} {} {type:?}", pages.0, token.0, cx.actor().id(), search.hits(), type = r#type),
    )
}

/// Has the imported attribute's name as its helper.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct TwoParts;

impl Run for TwoParts {
    type State = Both<Pages, dyn Search>;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        let (pages, search) = cx.state().parts();
        Ok(format!("{} {}", pages.0, search.hits()))
    }
}

#[test]
fn each_parameter_gets_what_it_is_marked_for() {
    assert_eq!(call::<everything>(r#"{"count": 4, "type": "x"}"#).text(), r#"home 5 t-1 2 Some("test") 3 Some("x")"#);
    assert_eq!(everything::INFO.needs().collect::<Vec<_>>(), ["ApiToken"]);
    assert_eq!(call::<everything>(r#"{"count": 4, "token": "x"}"#).status(), CallStatus::InvalidArguments);
    assert_eq!(call::<TwoParts>("{}").text(), "home 3");
}

type Attempt = Result<u8, String>;
type Swapped<E, T> = Result<T, E>;

/// A type that only sounds like one.
#[derive(serde::Serialize, JsonSchema)]
struct SearchResult {
    hits: u8,
}

/// Defines the tool `$name` as a plain function, and `later::$name` as an async one.
macro_rules! returning {
    ($($name:ident($fails:ident) -> $output:ty $body:block)*) => {
        $(
            /// Return something.
            #[tool(group = groups::Content, effect = ReadOnly)]
            #[data_class(PublicContent)]
            fn $name($fails: bool) -> $output $body
        )*
        mod later {
            use super::*;
            $(
                /// Return something.
                #[tool(group = groups::Content, effect = ReadOnly)]
                #[data_class(PublicContent)]
                pub(super) async fn $name($fails: bool) -> $output $body
            )*
        }
    };
}

returning! {
    aliased(fails) -> Attempt { if fails { Err("secret".into()) } else { Ok(1) } }
    swapped(fails) -> Swapped<String, u8> { if fails { Err("secret".into()) } else { Ok(1) } }
    of_io(fails) -> io::Result<u8> { if fails { Err(io::Error::other("secret"))? } else { Ok(1) } }
    boxed(fails) -> Result<u8, Box<dyn Error>> { if fails { Err(ToolError::new("secret"))? } else { Ok(1) } }
    bare(fails) -> SearchResult {
        if fails {
            return SearchResult { hits: 0 };
        }
        SearchResult { hits: 1 }
    }
    of_fmt(fails) -> fmt::Result { if fails { Err(fmt::Error) } else { Ok(()) } }
}

#[test]
fn a_result_under_any_name_is_never_written_out() {
    let calls: [fn(&str) -> ToolResult; _] = [
        call::<aliased>,
        call::<swapped>,
        call::<of_io>,
        call::<boxed>,
        call::<later::aliased>,
        call::<later::swapped>,
        call::<later::of_io>,
        call::<later::boxed>,
    ];
    for call in calls {
        assert_eq!(call(r#"{"fails": false}"#).text(), "1");
        let failed = call(r#"{"fails": true}"#);
        assert_eq!((failed.status(), failed.text()), (CallStatus::Failed, "The tool failed."));
        assert_eq!(failed.cause().unwrap().to_string(), "secret");
    }
    assert_eq!(call::<of_fmt>(r#"{"fails": true}"#).status(), CallStatus::Failed);
    assert_eq!(call::<later::of_fmt>(r#"{"fails": false}"#).status(), CallStatus::Ok);
}

#[test]
fn any_other_type_is_the_output() {
    assert_eq!(call::<bare>(r#"{"fails": true}"#).text(), r#"{"hits":0}"#);
    assert_eq!(call::<later::bare>(r#"{"fails": false}"#).text(), r#"{"hits":1}"#);
}

/// Has every kind of attribute.
#[allow(non_snake_case)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[tool_core::tool(name = "attributed", admin)]
#[cfg(test)]
#[cfg_attr(all(), data_class(PublicContent))]
#[derive(Debug)]
#[serde(rename_all = "UPPERCASE")]
#[expect(unused_mut)]
#[inline]
pub fn with_attributes(
    mut Loud: u8,
    #[expect(unused_variables)] ignored: u8,
    #[cfg(test)] present: u8,
    #[cfg(any())] absent: Unknown,
    #[cfg(any())]
    #[state]
    lacking: &Unknown,
    #[cfg_attr(all(), serde(default))] optional: u8,
) -> u8 {
    Loud + present + optional
}

#[cfg(any())]
#[tool(group = Unknown, effect = ReadOnly)]
fn left_out() {}

#[tool(group = Unknown, effect = ReadOnly)]
#[cfg(any())]
fn left_out_too() {}

#[test]
fn attributes_go_where_they_belong() {
    assert_eq!(call::<with_attributes>(r#"{"LOUD": 1, "IGNORED": 9, "PRESENT": 2}"#).text(), "3");
    assert_eq!((with_attributes::INFO.name(), with_attributes::INFO.is_admin_only()), ("attributed", true));
    assert!(format!("{:?}", with_attributes { Loud: 1, ignored: 0, present: 0, optional: 0 }).contains("Loud: 1"));
}

#[derive(serde::Serialize, Deserialize, JsonSchema)]
struct Refund {
    cents: u32,
}

/// Has the name of its argument, and the title of that argument's type.
#[tool(group = groups::Content, effect = ReadOnly, needs_approval = is_large, preview = describe)]
#[data_class(PublicContent)]
fn refund(#[state] _: &Pages, refund: Refund) -> u32 {
    refund.cents
}

fn is_large(call: &refund, _: Review<'_, refund>) -> bool {
    call.refund.cents > 100
}

async fn describe(call: &refund, review: Review<'_, refund>) -> Option<String> {
    Some(format!("{} cents for {}", call.refund.cents, review.state().0))
}

/// Call another tool.
#[tool(group = groups::Content, effect = ReadOnly, needs_approval = never, preview = plain_preview)]
#[data_class(PublicContent)]
async fn nested(#[cx] cx: Cx<'_>) -> Result<u32, ToolError> {
    cx.call(refund { refund: Refund { cents: 5 } }).await
}

fn never<T: Run>(_: &T, _: Review<'_, T>) -> bool {
    false
}

fn plain_preview(_: &nested, _: Review<'_, nested>) -> String {
    "Refund 5 cents.".into()
}

registry! { TOOLS for App: [refund, nested] }

#[test]
fn a_function_can_ask_for_approval_give_a_preview_and_call_another() {
    let access = Gate::new(&TOOLS, app(), Policy::new()).unwrap().access(Caller::new(Actor::user("u1"))).unwrap();
    let mut class = ConversationClass::new();
    assert_eq!(block_on(access.call("refund", r#"{"refund": {"cents": 7}}"#, &mut class)).text(), "7");
    assert_eq!(block_on(access.call("nested", "{}", &mut class)).text(), "5");

    let large = ToolCall::new("1", "refund", r#"{"refund": {"cents": 700}}"#);
    let Turn::NeedsApproval(pending) = block_on(block_on(access.offer(&class)).unwrap().accept([large])) else {
        panic!("a large refund waits");
    };
    assert_eq!(pending.calls().next().unwrap().preview(), Some("700 cents for home"));
}

#[test]
fn a_crate_needs_no_dependency_but_tool_core() {
    assert_eq!(format!("{:?}", alone::TOOLS), r#"["repeat", "rest"]"#);
    assert_eq!(call::<alone::repeat>(r#"{"word": "ab", "times": 2}"#).text(), "abab");
    assert_eq!(call::<alone::repeat>(r#"{"word": "much too long"}"#).status(), CallStatus::InvalidArguments);
    assert_eq!(call::<alone::rest>("{}").status(), CallStatus::Ok);
}
