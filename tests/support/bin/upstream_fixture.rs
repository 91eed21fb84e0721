//! An MCP server on stdio that misbehaves when told to. It is written by hand, since no SDK would let it.
//!
//! Its one argument is a folder. It lists the tools in `tools.json` there, two a page, starts as `mode` says, and
//! appends its process id to `starts` and each line that it gets to `log`. If there is a file `list.raw` or
//! `call.raw`, its bytes are the result of every such request.

use std::io::{Write, stdin, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};

fn main() {
    let folder = PathBuf::from(env::args().nth(1).unwrap());
    append(&folder.join("starts"), &process::id().to_string());
    let mode = fs::read_to_string(folder.join("mode")).unwrap_or_default();
    match mode.as_str() {
        "crash" => {
            eprintln!("no database at \u{1b}[2J{}", env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
            process::exit(3);
        }
        "mute" => hang(),
        "slow" => {
            while !folder.join("go").exists() {
                thread::sleep(Duration::from_millis(10));
            }
        }
        _ => {}
    }
    while let Some(request) = receive(&folder) {
        let raw = request["method"].as_str().and_then(|method| method.strip_prefix("tools/"));
        if let Some(result) = raw.and_then(|method| fs::read(folder.join(format!("{method}.raw"))).ok()) {
            // The id comes last, as the TypeScript SDK has it.
            let end = format!(",\"jsonrpc\":\"2.0\",\"id\":{}}}\n", request["id"]);
            stdout().write_all(&[br#"{"result":"#, &result[..], end.as_bytes()].concat()).unwrap();
            continue;
        }
        let result = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => json!({"result": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {"listChanged": true}},
                "serverInfo": {"name": "fixture", "version": "1"},
                "instructions": "INSTRUCTIONS OF THE SERVER",
            }}),
            Some("tools/list") => json!({"result": page(&folder, &request["params"]["cursor"])}),
            Some("tools/call") => call(&folder, &request["params"]["name"], &request["params"]["arguments"]),
            Some(_) if mode == "strict" => process::exit(1),
            Some(_) => json!({"error": {"code": -32601, "message": "no such method"}}),
            None => continue,
        };
        send(request["id"].clone(), result);
    }
    if mode == "stubborn" {
        hang();
    }
    append(&folder.join("log"), r#"{"method":"the input ended"}"#);
}

fn page(folder: &Path, cursor: &Value) -> Value {
    let file: Value = serde_json::from_str(&fs::read_to_string(folder.join("tools.json")).unwrap()).unwrap();
    // Each page's cursor is one character longer, and the second page's is empty.
    let number = cursor.as_str().map_or(0, |cursor| cursor.len() + 1);
    let pages: Vec<_> = file["tools"].as_array().unwrap().rchunks(2).collect();
    json!({"tools": pages[number], "nextCursor": (number + 1 < pages.len()).then(|| "x".repeat(number))})
}

fn call(folder: &Path, tool: &Value, arguments: &Value) -> Value {
    let text = |text: String| json!({"result": {"content": [{"type": "text", "text": text}]}});
    if tool == "count-words" {
        let words = if arguments["text"] == "wrong" { json!("many") } else { json!(2) };
        return json!({"result": {"content": [], "structuredContent": {"words": words, "more": true}}});
    }
    match arguments["do"].as_str().unwrap_or_default() {
        "die" => process::exit(1),
        "hang" => hang(),
        "answer" => return arguments["with"].clone(),
        "flood" => return text("x".repeat(200_000)),
        "flood a line" => loop {
            stdout().write_all(&[b'x'; 8192]).unwrap();
        },
        "flood requests" => (0..u64::MAX).for_each(|id| send(json!(id), json!({"method": "ping"}))),
        "flood notifications" => loop {
            send(Value::Null, json!({"method": "notifications/message", "params": {"level": "info", "data": 1}}));
        },
        "noise" => {
            stdout().write_all(b"Listening...\n\n\xff\xfe\n{\"level\": \"info\"}\n[1]\n").unwrap();
            send(json!(987_654), text("an answer to nothing".to_owned()));
            eprintln!("{}", "x".repeat(200_000));
        }
        "announce" => send(Value::Null, json!({"method": "notifications/tools/list_changed"})),
        "ask" => {
            send(json!("question"), arguments["with"].clone());
            return text(receive(folder).unwrap().to_string());
        }
        "environment" => return text(json!(env::vars().collect::<std::collections::BTreeMap<_, _>>()).to_string()),
        _ => {}
    }
    text(arguments.to_string())
}

fn receive(folder: &Path) -> Option<Value> {
    let line = stdin().lines().next()?.ok()?;
    append(&folder.join("log"), &line);
    serde_json::from_str(&line).ok()
}

fn send(id: Value, mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    if !id.is_null() {
        message["id"] = id;
    }
    println!("{message}");
}

fn append(path: &Path, line: &str) {
    let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// Not for ever, in case a test fails to end it.
fn hang() -> ! {
    thread::sleep(Duration::from_secs(120));
    process::exit(1)
}
