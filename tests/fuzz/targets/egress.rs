//! Any text as a URL, for the check alone: nothing is sent. What passes names the one allowed host, as
//! the `http` crate's stricter parser, which hyper uses, reads the normalised URL.
#![no_main]

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{Access, Caller, ConversationClass, Gate, Policy};

/// Say whether a URL is allowed.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::System, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Check {
    url: String,
}

impl Run for Check {
    type State = NoState;
    type Output = bool;

    async fn call(self, cx: Cx<'_, Self>) -> Result<bool, ToolError> {
        Ok(cx.egress().check(&self.url).is_ok())
    }
}

registry! { TOOLS for (): [Check] }

static ACCESS: LazyLock<Access> = LazyLock::new(|| {
    let policy = Policy::new().with_own_site("https://www.example.org").with_endpoint("rag", "search.example:8983");
    Gate::new(&TOOLS, (), policy).unwrap().access(Caller::default()).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _may_be_refused = Gate::new(&TOOLS, (), Policy::new().with_own_site(text));
    let arguments = serde_json::json!({"url": text}).to_string();
    if block_on(ACCESS.call("check", &arguments, &mut ConversationClass::new())).text() == "true"
        && let Ok(sent) = url::Url::parse(text).unwrap().as_str().parse::<http::Uri>()
    {
        assert_eq!((sent.scheme_str(), sent.authority().unwrap().as_str()), (Some("https"), "www.example.org"));
    }
});
