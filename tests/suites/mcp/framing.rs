use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::client::{Client, LEGACY, STATELESS, meta, names, opening, text};
use crate::tools::Setup;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[tokio::test(start_paused = true)]
async fn a_bad_line_is_answered_and_the_server_reads_on() {
    let server = Setup::new().server;
    let nested = "[".repeat(100_000);
    for mut client in [Client::raw(&server), Client::open(&server, LEGACY, json!({})).await] {
        for (line, code) in [
            (&b"{oops"[..], -32700),
            (b"\"\xff\xfe\"", -32700),
            (nested.as_bytes(), -32700),
            (b"7", -32600),
            (b"{}", -32600),
            (br#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, -32600),
            (br#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#, -32600),
            (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600),
            (br#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}"#, -32602),
            (br#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#, -32602),
            (br#"{"jsonrpc":"2.0","id":1,"method":"no/such"}"#, -32601),
        ] {
            client.write([line, b"\n"].concat()).await;
            assert_eq!(client.next().await["error"]["code"], code, "{:.80}", String::from_utf8_lossy(line));
            client.write(format!("{PING}\n")).await;
            assert_eq!(client.next().await["result"], json!({}));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bom_blank_lines_and_stray_messages_are_passed_over() {
    let mut client = Client::raw(&Setup::new().server);
    client.write(format!("\u{feff}{PING}\r\n\n \r\n")).await;
    assert_eq!(client.next().await["result"], json!({}));
    client.send(json!({ "id": 5, "result": {} })).await;
    client.send(json!({ "id": 5, "error": { "code": 1, "message": "no" } })).await;
    client.send(json!({ "method": "notifications/unheard_of", "params": 3 })).await;
    client.write(PING).await;
    client.end_input().await;
    assert_eq!(client.next().await["result"], json!({}));
    client.server_ends().await;
}

#[tokio::test(start_paused = true)]
async fn initialize_still_works_after_another_first_request() {
    let server = Setup::new().server.with_identity("pages", "2.0").with_instructions("Read first.");
    for method in ["server/discover", "no/such"] {
        let mut client = Client::raw(&server);
        client.send(json!({ "id": 0, "method": method, "params": { "_meta": meta(&json!({})) } })).await;
        let reply = client.next().await;
        match method {
            "no/such" => assert_eq!(reply["error"]["code"], -32601),
            _ => assert!(reply["result"]["supportedVersions"].as_array().unwrap().contains(&STATELESS.into())),
        }
        let opened = &client.request("initialize", opening("1999-01-01", &json!({}))).await["result"];
        assert_eq!(opened["protocolVersion"], LEGACY);
        assert_eq!(opened["serverInfo"], json!({ "name": "pages", "version": "2.0" }));
        assert_eq!(opened["instructions"], "Read first.");
        assert!(names(&client.list().await).contains(&"echo"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_line_past_the_limit_is_refused_and_skipped() {
    let mut client = Client::raw(&Setup::limited(|_, limits| limits.message_bytes = 200).server);
    let ping = r#"{"jsonrpc":"2.0","id":7,"method":"ping","params":{}}"#;
    for (bytes, refused) in [(200, false), (201, true), (300_000, true), (200, false)] {
        client.write(format!("{ping}{}\n", " ".repeat(bytes - ping.len()))).await;
        let reply = client.next().await;
        assert_eq!((&reply["id"], reply["error"]["code"] == -32600), (&json!(7), refused));
    }
    client.write(format!(r#"{{"jsonrpc":"2.0","method":"ping","params":{{{:200}}},"id":7}}{}"#, "", "\n")).await;
    let reply = client.next().await;
    assert_eq!((&reply["id"], &reply["error"]["code"]), (&Value::Null, &json!(-32600)));
    client.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_is_waited_for_five_seconds() {
    let mut client = Client::open(&Setup::new().server, STATELESS, json!({})).await;
    client.start("tools/call", json!({ "name": "echo", "arguments": { "text": "x".repeat(10_000) } })).await;
    client.end_input().await;
    let start = tokio::time::Instant::now();
    client.server_ends().await;
    assert_eq!(start.elapsed().as_secs(), 5);
}

#[tokio::test(start_paused = true)]
async fn no_damage_to_a_request_ends_the_server() {
    let setup = Setup::new();
    let mut client = Client::open(&setup.server, LEGACY, json!({})).await;
    let call =
        br#"{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"echo","arguments":{"text":"\u00e9"}}}"#;
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..500 {
        let mut line = call.to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..line.len());
            line.splice(at..=at, random.choice([&b""[..], b"\"", b"{", b"}", b"\\", b"\xc3", b"0"]).unwrap().to_vec());
        }
        client.write([&line[..], b"\n"].concat()).await;
        client.next_within(std::time::Duration::from_secs(1)).await;
    }
    assert_eq!(text(&client.call("echo", json!({ "text": "hi" })).await), "hi");
}

#[tokio::test(start_paused = true)]
async fn shutdown_ends_a_connection_whose_input_is_open() {
    let server = Setup::new().server;
    let clients = [Client::raw(&server), Client::open(&server, LEGACY, json!({})).await];
    server.shutdown();
    for client in clients {
        client.server_ends().await;
    }
}

#[test]
#[cfg(unix)]
fn what_a_tool_prints_stays_out_of_the_protocol() {
    let mut fixture = Command::new(env!("CARGO_BIN_EXE_mcp-fixture"));
    let mut server =
        fixture.arg("stdio").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let params = json!({ "name": "print", "_meta": meta(&json!({})) });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    writeln!(server.stdin.take().unwrap(), "{call}").unwrap();
    let output = server.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(text(&serde_json::from_slice::<Value>(&output.stdout).unwrap()), "Printed.");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "a stray line\n");
}
