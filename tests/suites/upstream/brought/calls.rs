//! What is checked of a call, before anyone is asked and again as it is sent.

use serde_json::{Value, json};
use tool_core::{Access, Actor, CallStatus, ConversationClass, ToolResult, Turn};

use super::{CRM, World, add_contact, first_server};
use crate::{accept, approved};

/// The result of a call that nobody is asked about, in a conversation that has called `after`.
async fn refused(access: &Access, after: Option<&str>, call: Value) -> ToolResult {
    let mut class = ConversationClass::new();
    if let Some(tool) = after {
        access.call(tool, "{}", &mut class).await;
    }
    let Turn::Ready(ready) = accept(access, &class, "connected_call", call.clone()).await else {
        panic!("a person was asked about {call}")
    };
    ready.run(&mut class).await.remove(0)
}

#[tokio::test]
async fn the_approver_sees_the_server_and_the_tool_and_the_server_gets_those_arguments() {
    let world = World::new().await;
    let (access, mut class) = (world.access("http://crm.test/mcp?key=secret"), ConversationClass::new());
    let call = add_contact(&access, json!({"name": "Bo", "age": 7})).await;
    let Turn::NeedsApproval(pending) = accept(&access, &class, "connected_call", call.clone()).await else { panic!() };
    let shown = pending.calls().next().unwrap();
    assert_eq!(shown.preview(), Some("Calls `add_contact` on the server `crm`, at http://crm.test."));
    assert_eq!(serde_json::from_str::<Value>(shown.arguments()).unwrap(), call);
    assert!(world.crm.calls().is_empty());
    let result = pending.approve(&Actor::admin("boss")).unwrap().run(&mut class).await.remove(0);
    assert!(result.text() == "Added." && class.label().is_tainted());
    assert_eq!(world.crm.calls(), [call["arguments"].clone()]);
}

#[tokio::test]
async fn arguments_that_do_not_fit_the_listed_schema_are_refused_before_anyone_is_asked() {
    let world = World::new().await;
    let access = world.access(CRM);
    let cases = [
        (json!({}), "name"),
        (json!({"name": "Bo", "plan": "free"}), "gold"),
        (json!({"name": "Bo", "dry_run": true}), "unknown field"),
        (json!({"name": "Bo", "age": "7"}), r#""age":7"#),
    ];
    for (arguments, words) in cases {
        let call = add_contact(&access, arguments).await;
        let result = refused(&access, Some("connected_list"), call.clone()).await;
        assert!(result.status() == CallStatus::InvalidArguments && result.text().contains(words), "{result:?}");
        // A refusal taints nothing, so a clean conversation gets none of the server's words.
        let result = refused(&access, None, call).await;
        assert!(result.status() == CallStatus::InvalidArguments && !result.text().contains(words), "{result:?}");
    }
    assert!(world.crm.calls().is_empty());
}

#[tokio::test]
async fn a_schema_that_names_no_argument_takes_them_as_they_are() {
    let world = World::new().await;
    let access = world.access(CRM);
    let (none, any) =
        (json!({"type": "object", "properties": {}, "additionalProperties": false}), json!({"type": "object"}));
    let cases = [(none, json!({})), (any.clone(), json!({})), (any, json!({"input": {"a": [1.5, null]}}))];
    for (schema, arguments) in cases {
        world.crm.state().tools[0]["inputSchema"] = schema;
        let result = approved(&access, "connected_call", add_contact(&access, arguments.clone()).await).await;
        assert_eq!(world.crm.calls().last(), Some(&arguments), "{result:?}");
    }
    assert_eq!(world.crm.calls().len(), 3);
}

#[tokio::test]
async fn arguments_that_could_not_be_checked_before_the_approval_are_checked_before_they_are_sent() {
    let world = World::new().await;
    let (access, mut class) = (world.access(CRM), ConversationClass::new());
    let call = add_contact(&access, json!({"name": "Bo", "dry_run": true})).await;
    tool_core::upstream::close(&world.gate).await;
    world.crm.state().is_down = true;
    let Turn::NeedsApproval(pending) = accept(&access, &class, "connected_call", call).await else { panic!() };
    world.crm.state().is_down = false;
    tool_core::upstream::close(&world.gate).await;
    let result = pending.approve(&Actor::admin("boss")).unwrap().run(&mut class).await.remove(0);
    assert!(result.status() == CallStatus::InvalidArguments && world.crm.calls().is_empty(), "{result:?}");
}

#[tokio::test]
async fn a_version_fits_one_tool_only() {
    let world = World::new().await;
    let access = world.access(CRM);
    let call = add_contact(&access, json!({"name": "Bo"})).await;
    let others = first_server(&access).await["tools"][1]["version"].take();
    for (key, value) in [("tool", json!("wipe")), ("tool", json!("none")), ("version", others), ("version", json!(""))]
    {
        let mut call = call.clone();
        call[key] = value;
        assert_eq!(refused(&access, None, call).await.status(), CallStatus::NotRun);
    }
    assert!(world.crm.calls().is_empty());
}

#[tokio::test]
async fn a_conversation_above_the_open_webs_ceiling_reaches_no_server() {
    let world = World::new().await;
    let access = world.access(CRM);
    let result = refused(&access, Some("read_source"), add_contact(&access, json!({"name": "fn main"})).await).await;
    assert!(result.text().contains("no approval can change that") && world.crm.calls().is_empty(), "{result:?}");
}

#[tokio::test]
async fn a_number_that_would_be_rounded_is_not_sent() {
    let world = World::new().await;
    world.crm.state().tools[0]["inputSchema"] = json!({"type": "object"});
    let (access, mut class) = (world.access(CRM), ConversationClass::new());
    let call = add_contact(&access, json!({"id": "ID"})).await.to_string().replace(r#""ID""#, &"7".repeat(25));
    let turn =
        access.offer(&class).await.unwrap().accept([tool_core::ToolCall::new("1", "connected_call", call)]).await;
    let Turn::NeedsApproval(pending) = turn else { panic!() };
    let result = pending.approve(&Actor::admin("boss")).unwrap().run(&mut class).await.remove(0);
    assert!(result.text().contains("64 bits") && world.crm.calls().is_empty(), "{result:?}");
}
