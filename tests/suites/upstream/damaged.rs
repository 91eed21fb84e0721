//! Definitions and results with random damage. The fuzz targets start no server, so they cannot reach these.

use fastrand::Rng;
use serde_json::{Value, json};
use tool_core::context::Context;
use tool_core::{CallStatus, upstream};

use crate::{Rig, SNAPSHOT, cause, changed};

const ODD_TEXT: &str = "é\u{202e}\n\u{1b}[2J\u{e0041}\\\"";

/// Replaces, removes or adds one value somewhere inside `value`.
fn damage(value: &mut Value, random: &mut Rng) {
    let odd = json!([null, true, -1, 1e300, u64::MAX, "", "text", ODD_TEXT, ODD_TEXT.repeat(90), [], [[0]], {}]);
    let odd = random.choice(odd.as_array().unwrap()).unwrap().clone();
    match (value, random.u8(..8)) {
        (Value::Object(members), 0) => drop(members.insert(ODD_TEXT.to_owned(), odd)),
        (Value::Object(members), 1) if !members.is_empty() => {
            let key = random.choice(members.keys()).unwrap().clone();
            members.remove(&key);
        }
        (Value::Object(members), 3..) if !members.is_empty() => {
            damage(random.choice(members.values_mut()).unwrap(), random);
        }
        (Value::Array(items), 0) => items.push(odd),
        (Value::Array(items), 2..) if !items.is_empty() => damage(random.choice(items).unwrap(), random),
        (value, _) => *value = odd,
    }
}

fn is_plain(text: &str) -> bool {
    !text.contains(['\u{202e}', '\u{1b}', '\u{e0041}'])
}

#[tokio::test]
async fn any_change_to_a_definition_is_told_and_a_snapshot_holds_it_exactly() {
    let (rig, mut random, mut listed) = (Rig::new(), Rng::with_seed(1), 0);
    let pinned: Value = serde_json::from_str(SNAPSHOT).unwrap();
    for _ in 0..100 {
        let part = random.choice(["description", "inputSchema", "outputSchema"]).unwrap();
        let text = changed("count-words", |tool| damage(&mut tool[part], &mut random));
        let live: Value = serde_json::from_str(&text).unwrap();
        rig.write("tools.json", &text);
        let differences = upstream::check(&rig.gate, "fixture", &Context::new()).await.unwrap();
        assert_eq!(differences.is_empty(), live == pinned, "{text}");
        for difference in differences.iter().map(ToString::to_string) {
            assert!(difference.starts_with("`count") && is_plain(&difference) && !difference.contains('\n'));
        }
        let snapshot = upstream::snapshot(&rig.gate, "fixture", &Context::new()).await.unwrap();
        if let Some(warning) = snapshot.warnings().next() {
            assert!(warning.starts_with("`count-words` was left out") && snapshot.tools().count() == 5, "{warning}");
            continue;
        }
        listed += 1;
        let snapshot = snapshot.to_string();
        let (taken, sent) = (serde_json::from_str::<Value>(&snapshot).unwrap(), &live["tools"][1][part]);
        assert!(is_plain(&snapshot) && (sent.is_null() || taken["tools"][1][part] == *sent), "{snapshot}");
    }
    assert!(listed > 50, "{listed}");
}

#[tokio::test]
async fn any_result_is_an_output_or_a_failure_of_that_call_alone() {
    let (rig, mut random, mut outputs) = (Rig::new(), Rng::with_seed(2), 0);
    for _ in 0..500 {
        let mut result = json!({"isError": random.u8(..4) == 0, "structuredContent": {"a": 1}, "content": [
            {"type": "text", "text": "a"},
            {"type": "image", "mimeType": "image/gif", "data": "R0lGODlh"},
            {"type": "resource", "resource": {"uri": "file:///a", "text": "b"}},
            {"type": "resource_link", "uri": "file:///b", "name": "b"},
        ]});
        let part = random.choice(["isError", "structuredContent", "content", "content", "resultType"]).unwrap();
        (0..random.u8(1..4)).for_each(|_| damage(&mut result[part], &mut random));
        let answer = rig.call("act", json!({"do": "answer", "with": {"result": result}})).await;
        match answer.status() {
            CallStatus::Ok => assert_ne!(result["isError"], true, "{result}"),
            status => assert!(status == CallStatus::Failed && is_plain(&cause(&answer)), "{result}: {answer:?}"),
        }
        outputs += usize::from(!answer.is_error());
    }
    assert!((50..450).contains(&outputs), "{outputs}");
    rig.assert_works().await;
    assert_eq!(rig.lines("starts").len(), 1);
}
