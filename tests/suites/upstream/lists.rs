//! A flaw in a server's list costs the tool that has it, and no other.

use serde_json::{Value, json};
use tool_core::context::Context;
use tool_core::upstream::{self, Snapshot, Upstream};
use tool_core::{CallStatus, Denial, Gate};

use crate::mock::{Framing, Mock, Scripted};
use crate::{Rig, SNAPSHOT, call, caller, changed, gate};

const GOOD_TOOLS: [&str; 6] = ["act", "count-words", "echo", "mail.send", "type", "unlisted"];

async fn snapshot(gate: &Gate) -> Snapshot {
    upstream::snapshot(gate, "fixture", &Context::new()).await.unwrap()
}

/// A page with `entry` ahead of the fixture's own tools.
fn page_with(entry: &str) -> String {
    SNAPSHOT.replace('\n', "").replacen('[', &format!("[{entry},"), 1)
}

/// A gate whose server answers each cursor as `pages` says.
async fn paging(pages: impl Fn(Option<&str>) -> Scripted + Send + Sync + 'static) -> Gate {
    let script = move |request: &Value| match request["method"].as_str() {
        Some("tools/list") => pages(request["params"]["cursor"].as_str()),
        _ => Scripted::Usual,
    };
    gate(Upstream::url(&Mock::start(Framing::Json, script).await.url), |_| {})
}

fn page(names: &[&str], next: Value) -> Scripted {
    let tools: Vec<_> = names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect();
    Scripted::Result(json!({"tools": tools, "nextCursor": next}).to_string())
}

#[tokio::test]
async fn cursor_empty_same_page() {
    let servers = [
        paging(|_| page(&["a", "b"], json!(""))).await,
        paging(|_| page(&["a", "b"], json!("again"))).await,
        paging(|at| if at.is_none() { page(&["a"], json!("")) } else { page(&["b"], Value::Null) }).await,
        paging(|at| if at.is_none() { page(&["a", "b"], json!("")) } else { Scripted::Error(-32602) }).await,
        paging(|at| if at == Some("1") { page(&["b"], json!(0)) } else { page(&["a"], json!(1)) }).await,
    ];
    for gate in servers {
        let snapshot = snapshot(&gate).await;
        assert_eq!((snapshot.tools().collect::<Vec<_>>(), snapshot.warnings().count()), (vec!["a", "b"], 0));
    }
}

#[tokio::test]
async fn entry_null_schema() {
    let rig = Rig::new();
    rig.write("list.raw", &page_with(r#"{"name":"a","description":"Does a thing.","inputSchema":null}"#));
    let snapshot = snapshot(&rig.gate).await;
    assert_eq!(snapshot.to_string(), SNAPSHOT);
    assert_eq!(snapshot.warnings().collect::<Vec<_>>(), ["`a` was left out: its input schema cannot be read"]);
    rig.assert_works().await;

    let rig = Rig::new();
    rig.write("tools.json", &changed("echo", |tool| tool["inputSchema"] = Value::Null));
    assert_eq!(rig.call("act", json!({"do": "nothing"})).await.status(), CallStatus::Ok);
    assert_eq!(rig.access().decide("echo").denial(), Some(Denial::ChangedUpstream));
}

#[tokio::test]
async fn a_flaw_of_any_sort_costs_one_tool_on_every_transport() {
    let nested =
        |levels| format!(r#"{{"name":"a","inputSchema":{{"x":{}{}}}}}"#, "[".repeat(levels), "]".repeat(levels));
    let flawed = [
        "null".to_owned(),
        r#"{"inputSchema":{}}"#.to_owned(),
        r#"{"name":7,"inputSchema":{}}"#.to_owned(),
        r#"{"name":"a"}"#.to_owned(),
        r#"{"name":"a","description":["x"],"inputSchema":{}}"#.to_owned(),
        r#"{"name":"a","inputSchema":{},"outputSchema":"object"}"#.to_owned(),
        r#"{"name":"a","inputSchema":{"maximum":1e999}}"#.to_owned(),
        r#"{"name":"a","inputSchema":{}},{"name":"a","description":"Other.","inputSchema":{}}"#.to_owned(),
        nested(125),
        nested(5000),
        format!(r#"{{"name":"a","inputSchema":{{"enum":[{}0]}}}}"#, r#"{"a":0},"#.repeat(60_000)),
    ];
    for entry in flawed {
        let (page, rig) = (page_with(&entry), Rig::new());
        rig.write("list.raw", &page);
        let mut gates = vec![rig.gate.clone()];
        for framing in [Framing::Json, Framing::Events] {
            let page = page.clone();
            let script = move |request: &Value| match request["method"].as_str() {
                Some("tools/list") => Scripted::Result(page.clone()),
                _ => Scripted::Usual,
            };
            gates.push(gate(Upstream::url(&Mock::start(framing, script).await.url), |_| {}));
        }
        for gate in gates {
            let snapshot = snapshot(&gate).await;
            assert!(snapshot.tools().eq(GOOD_TOOLS) && snapshot.warnings().count() == 1, "{entry:.80}");
            let result = call(&gate.access(caller()).unwrap(), "act", json!({"do": "nothing"})).await;
            assert_eq!(result.status(), CallStatus::Ok, "{entry:.80}");
        }
    }
}

#[tokio::test]
async fn a_flaw_in_what_is_not_pinned_costs_nothing() {
    let rig = Rig::new();
    let junk = format!("[{}0]", r#"{"a":0},"#.repeat(60_000));
    let entry =
        format!(r#"{{"name":"a","description":"Cut \ud83d","inputSchema":{{}},"annotations":5,"_meta":{junk}}}"#);
    rig.write("list.raw", &page_with(&entry).replacen('{', r#"{"ttlMs":"soon","nextCursor":false,"#, 1));
    let snapshot = snapshot(&rig.gate).await;
    assert_eq!((snapshot.tools().count(), snapshot.warnings().count()), (7, 0));
}

#[tokio::test]
async fn many_pages_keep_no_more_than_one_message_holds() {
    let gate = paging(|cursor| {
        let number: u32 = cursor.map_or(0, |cursor| cursor.parse().unwrap());
        let tool = json!({"name": format!("t{number}"), "inputSchema": {"enum": vec![0; 40_000]}});
        Scripted::Result(
            json!({"tools": [tool], "nextCursor": (number < 4).then(|| (number + 1).to_string())}).to_string(),
        )
    });
    let snapshot = snapshot(&gate.await).await;
    assert!(snapshot.tools().eq(["t0", "t1"]));
    assert_eq!(snapshot.warnings().filter(|warning| warning.ends_with("too large")).count(), 3);
}
