//! Replies recorded from real providers.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tool_core::{Adapter, Finish};

use crate::pieces::read_in_pieces;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recording {
    source: String,
    format: Adapter,
    stream: bool,
    cut_off: bool,
    /// Absent where the reply was cut off.
    #[serde(default)]
    calls: Vec<Value>,
    body: String,
}

#[test]
#[ignore = "needs the recordings under TOOL_CORE_SHARED"]
fn recorded_replies_give_their_calls_however_they_are_split() {
    let shared = std::env::var("TOOL_CORE_SHARED").expect("TOOL_CORE_SHARED is set");
    let lines = std::fs::read_to_string(Path::new(&shared).join("data/replies.jsonl")).unwrap();
    let mut random = fastrand::Rng::with_seed(430);
    let mut wrong = Vec::new();
    for line in lines.lines() {
        let Recording { source, format, stream, cut_off, calls, body } = serde_json::from_str(line).unwrap();
        let whole = read_in_pieces(format, body.as_bytes(), || usize::MAX);
        for longest in [1, 7, 64, 1500] {
            assert_eq!(read_in_pieces(format, body.as_bytes(), || random.usize(1..=longest)), whole, "{source}");
        }
        let (reply, streamed) = whole.unwrap_or_else(|error| panic!("{source}: {error}"));
        if stream {
            assert_eq!(streamed, reply.text(), "{source}");
        }
        let read = reply.calls().iter().map(|call| {
            // The decoder reads both of these as no arguments.
            let arguments = if matches!(call.arguments(), "" | "null") { "{}" } else { call.arguments() };
            json!({"name": call.name(), "arguments": serde_json::from_str::<Value>(arguments).ok()})
        });
        let read: Vec<Value> = read.collect();
        let finish = if cut_off { Finish::CutOff } else { Finish::Complete };
        if reply.finish() != finish || (!cut_off && read != calls) {
            wrong.push(format!("{source}: {:?} {read:?}, expected {finish:?} {calls:?}", reply.finish()));
        }
    }
    assert_eq!(lines.lines().count(), 430);
    assert!(wrong.is_empty(), "{} replies differ:\n{}", wrong.len(), wrong.join("\n"));
}
