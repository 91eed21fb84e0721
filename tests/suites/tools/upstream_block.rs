//! What the tools of an `upstream!` block share.

use tool_core::prelude::*;
use tool_core::{DataClass, TrustZone};

#[derive(tags::Tag)]
struct EuOnly;

tool_core::upstream! { Shared from "fixtures/snapshot-v1.json":
    #![tool(group = groups::Files, effect = ReadOnly, sends_to = ExternalEu, accepts(tags::Personal))]
    #![data_class(SourceCode)] #![holds(EuOnly)]
    #[tool(open(text), path("text"))] echo,
    #[tool(effect = IdempotentWrite, sends_to = ExternalGlobal)] #[data_class(PublicContent)] #[holds(tags::Personal)] act,
    #[tool(sends_to = Nobody)] unlisted,
}

#[test]
fn a_tools_own_attributes_replace_the_shared_ones_and_its_tags_add_up() {
    let sink = |tool: &tool_core::ToolInfo| tool.sends_to().map(|sink| (sink.zone(), sink.accepts().count()));
    assert_eq!((echo::INFO.class(), sink(echo::INFO)), (DataClass::SourceCode, Some((TrustZone::ExternalEu, 1))));
    assert_eq!((act::INFO.class(), sink(act::INFO)), (DataClass::PublicContent, Some((TrustZone::ExternalGlobal, 0))));
    assert_eq!(sink(unlisted::INFO), None);
    assert_eq!([echo::INFO, act::INFO].map(|tool| tool.effect().is_write()), [false, true]);
    assert_eq!(act::INFO.label().tags().collect::<Vec<_>>(), ["eu_only", "personal"]);

    registry! { TOOLS for (): [..Shared] }
    let lock: serde_json::Value = serde_json::from_str(&tool_core::lock::Lock::of(&TOOLS).to_string()).unwrap();
    assert_eq!([&lock["tools"]["echo"]["open"][0], &lock["tools"]["echo"]["paths"][0]], ["text", "text"]);
}
