//! A result arrives whole, and as what it really is.

use serde_json::{Value, json};
use tool_core::upstream::Upstream;
use tool_core::{CallStatus, ToolResult};

use crate::mock::{Framing, Mock, Scripted};
use crate::{Rig, approved, call, caller, cause, gate};

/// The eight bytes that every PNG starts with.
const PNG: &str = "iVBORw0KGgo=";

async fn answered(rig: &Rig, result: Value) -> ToolResult {
    rig.call("act", json!({"do": "answer", "with": {"result": result}})).await
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// What a call gives over stdio, in a JSON body and in an event, when the server writes this result.
async fn on_every_transport(result: &str) -> Vec<ToolResult> {
    let rig = Rig::new();
    rig.write("call.raw", result);
    let mut results = vec![rig.call("act", json!({"do": "nothing"})).await];
    for framing in [Framing::Json, Framing::Events] {
        let result = result.to_owned();
        let script = move |request: &Value| match request["method"].as_str() {
            Some("tools/call") => Scripted::Result(result.clone()),
            _ => Scripted::Usual,
        };
        let gate = gate(Upstream::url(&Mock::start(framing, script).await.url), |_| {});
        results.push(call(&gate.access(caller()).unwrap(), "act", json!({"do": "nothing"})).await);
    }
    results
}

#[tokio::test]
async fn structured_beside_summary() {
    let rig = Rig::new();
    let (rows, spaced) = (json!({"rows": ["oak", "elm"]}), "{ \"rows\": [\n \"oak\", \"elm\" ] }");
    let long = "The search went well, and what it found is in the structured content.";
    let cases = [
        (vec!["Found 2 rows."], rows.clone(), format!("Found 2 rows.\n{rows}")),
        (vec![long], rows.clone(), format!("{long}\n{rows}")),
        (vec![], rows.clone(), rows.to_string()),
        (vec!["Found 2 rows.", spaced], rows, format!("Found 2 rows.\n{spaced}")),
        (vec!["A file."], json!({"content": "A file."}), "A file.".to_owned()),
        (vec!["oak", "2"], json!({"result": ["oak", 2]}), "oak\n2".to_owned()),
        (vec!["oak"], json!({"result": ["oak", "elm"]}), "oak\n{\"result\":[\"oak\",\"elm\"]}".to_owned()),
    ];
    for (texts, structured, expected) in cases {
        let content: Vec<_> = texts.into_iter().map(text).collect();
        assert_eq!(answered(&rig, json!({"content": content, "structuredContent": structured})).await.text(), expected);
    }
    let image = json!({"type": "image", "mimeType": "image/png", "data": PNG});
    let result = answered(&rig, json!({"content": [image], "structuredContent": {"width": 1}})).await;
    assert_eq!((result.text(), result.images().len()), (r#"{"width":1}"#, 1));
    let result =
        answered(&rig, json!({"isError": true, "content": [text("No.")], "structuredContent": {"line": 4}})).await;
    assert_eq!((result.status(), result.text()), (CallStatus::Failed, "No.\n{\"line\":4}"));
    assert_eq!(rig.call("count-words", json!({"text": "a b"})).await.text(), r#"{"more":true,"words":2}"#);
}

#[tokio::test]
async fn an_image_is_told_by_its_content_wherever_it_comes() {
    let rig = Rig::new();
    for block in [
        json!({"type": "image", "mimeType": "image/jpeg", "data": PNG}),
        json!({"type": "image", "data": format!("data:image/gif;base64,{PNG}")}),
        json!({"type": "audio", "mimeType": "audio/wav", "data": "iVBORw0K\nGgo"}),
        json!({"type": "resource", "resource": {"uri": "a", "mimeType": "application/octet-stream", "blob": PNG}}),
    ] {
        let result = answered(&rig, json!({"content": [block]})).await;
        let images: Vec<_> = result.images().iter().map(|image| (image.media_type(), image.base64())).collect();
        assert_eq!(images, [("image/png", PNG)], "{block}");
    }
}

#[tokio::test]
async fn every_other_block_arrives_as_text_or_leaves_a_note() {
    let rig = Rig::new();
    let not_taken = "was left out: it is neither text nor a PNG, JPEG, GIF or WebP image]";
    let for_roles = |roles: Value| json!({"type": "text", "text": "aside", "annotations": {"audience": roles}});
    let cases = [
        (json!({"type": "resource", "resource": {"uri": "note:1", "text": "two"}}), "[note:1]\ntwo".to_owned()),
        (
            json!({"type": "resource", "resource": {"uri": "a.csv", "blob": "YSxiCjEsMg=="}}),
            "[a.csv]\na,b\n1,2".to_owned(),
        ),
        (json!({"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"}), "<svg/>".to_owned()),
        (
            json!({"type": "resource_link", "uri": "note:2", "name": "Plan", "description": "For May."}),
            "[a link to note:2; Plan; For May.]".to_owned(),
        ),
        (
            json!({"type": "audio", "mimeType": "audio/wav", "data": "AQID"}),
            format!("[audio/wav, 3 bytes, {not_taken}"),
        ),
        (
            json!({"type": "image", "mimeType": "image/png", "data": "AQID"}),
            format!("[image/png, 3 bytes, {not_taken}"),
        ),
        (
            json!({"type": "image", "mimeType": "image/png", "data": "JVBERi0x"}),
            format!("[application/pdf, 6 bytes, {not_taken}"),
        ),
        (json!({"type": "video"}), "[a block of the type `video` was left out: it cannot be read]".to_owned()),
        (json!({"type": "text"}), "[a block of the type `text` was left out: it cannot be read]".to_owned()),
        (for_roles(json!(["user"])), "[content that is meant for the user alone was left out]".to_owned()),
        (for_roles(json!(["user", "assistant"])), "aside".to_owned()),
    ];
    for (block, expected) in cases {
        let result = answered(&rig, json!({"content": [text("one"), block]})).await;
        assert_eq!((result.text(), result.images().len()), (format!("one\n{expected}").as_str(), 0));
    }
}

#[tokio::test]
async fn half_a_character_or_a_member_of_its_own_does_not_lose_a_result() {
    let result = r#"{"contents":[],"content":[{"type":"text","text":"\ud83d\ude00 \\ud83d \ud83d"}]}"#;
    for result in on_every_transport(result).await {
        assert_eq!(result.text(), "😀 \\ud83d \u{fffd}");
    }
}

#[tokio::test]
async fn a_result_of_very_many_values_is_refused_unparsed() {
    let result = format!(r#"{{"content":[],"_meta":{{"x":[{}0]}}}}"#, r#"{"a":0},"#.repeat(60_000));
    for result in on_every_transport(&result).await {
        assert!(cause(&result).ends_with("a message may hold 100000 JSON values"), "{result:?}");
    }
}

#[tokio::test]
async fn a_result_that_is_no_json_fails_at_once() {
    for result in on_every_transport(r#"{"structuredContent":{"mean":NaN}}"#).await {
        assert_eq!(result.text(), "This tool's server gave an answer that is not valid.");
    }
}

#[tokio::test]
async fn a_server_that_asks_only_for_its_state_gets_it_back_a_bounded_number_of_times() {
    let script = |request: &Value| {
        let (arguments, state) = (&request["params"]["arguments"], request["params"]["requestState"].as_str());
        let next = format!("{}+", state.unwrap_or_default());
        match (arguments["do"].as_str(), state) {
            (None, _) | (Some("finish"), Some("++")) => Scripted::Usual,
            (Some("refuse"), Some(_)) => Scripted::Error(-32600),
            _ => Scripted::Result(json!({"resultType": "input_required", "requestState": next}).to_string()),
        }
    };
    let cases = [
        ("finish", CallStatus::Ok, 3),
        ("refuse", CallStatus::OutcomeUnknown, 2),
        ("go on", CallStatus::OutcomeUnknown, 9),
    ];
    for (told, status, requests) in cases {
        let mock = Mock::start(Framing::Json, script).await;
        let access = gate(Upstream::url(&mock.url), |_| {}).access(caller()).unwrap();
        let result = approved(&access, "send_mail", json!({"do": told})).await;
        assert_eq!((result.status(), mock.took("tools/call").len()), (status, requests), "{told}");
    }
}
