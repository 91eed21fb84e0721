//! Clients that ask too fast, read too slowly or stop halfway.

use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::client::{Client, STATELESS, meta, text};
use crate::tools::Setup;
use crate::web::{Web, first};

#[tokio::test(start_paused = true)]
async fn a_message_of_very_many_values_is_refused_wherever_they_are() {
    let many = format!("[{}0]", r#"{"a":0},"#.repeat(60_000));
    let embedded = format!(r#"{{"a":0,"\u0024serde_json::private::RawValue":{}}}"#, json!(many));
    let server = Setup::new().server;
    let (mut client, web) = (Client::raw(&server), Web::new(server.http()));
    for place in [
        r#""method":"tools/call","params":{"name":"echo","_meta":{"x":@}}"#,
        r#""method":"tools/call","params":{"name":"echo","arguments":{"text":@}}"#,
        r#""method":"initialize","params":{"capabilities":{"experimental":{"x":@}}}"#,
        r#""method":"ping","x":@"#,
        r#""result":{"action":"accept","content":@}"#,
    ] {
        for values in [&many, &embedded] {
            let message = format!(r#"{{"jsonrpc":"2.0","id":7,{}}}"#, place.replace('@', values));
            client.write(format!("{message}\n")).await;
            for reply in [client.next().await, first(web.send("POST", message).await).await] {
                assert_eq!(reply["error"]["message"], "the message holds more than 100000 JSON values", "{place}");
                assert_eq!(reply["id"], 7);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn arguments_may_hold_more_values_than_the_rest_of_a_message() {
    let mut client = Client::open(&Setup::new().server, STATELESS, json!({})).await;
    let numbers = vec![0; 5000];
    let judged = client.call("echo", json!({ "text": numbers })).await;
    assert!(text(&judged).contains("`text`"), "{judged}");
    let refused = client.request("tools/list", json!({ "x": numbers })).await;
    assert!(refused["error"]["message"].as_str().unwrap().contains("more than 2000 JSON values"), "{refused}");
    let commas = "[{,".repeat(5000);
    assert_eq!(text(&client.call("echo", json!({ "text": commas })).await), commas);
}

#[tokio::test(start_paused = true)]
async fn the_server_reads_no_further_while_its_replies_wait() {
    let ((mut requests, input), (output, replies)) = (tokio::io::duplex(1024), tokio::io::duplex(1024));
    tokio::spawn(async move { Setup::new().server.serve_streams(input, output).await });
    let mut sent = 0;
    loop {
        let list =
            json!({ "jsonrpc": "2.0", "id": sent, "method": "tools/list", "params": { "_meta": meta(&json!({})) } });
        if timeout(Duration::from_secs(1), requests.write_all(format!("{list}\n").as_bytes())).await.is_err() {
            break;
        }
        sent += 1;
        assert!(sent < 300, "the server reads on although nobody takes its replies");
    }
    let mut replies = BufReader::new(replies).lines();
    for _ in 0..sent {
        assert!(replies.next_line().await.unwrap().unwrap().contains(r#""tools":["#));
    }
}

#[tokio::test(start_paused = true)]
async fn open_calls_and_subscriptions_leave_room_for_other_messages() {
    let mut client = Client::open(&Setup::new().server, STATELESS, json!({})).await;
    let listen = json!({ "notifications": { "toolsListChanged": true } });
    for _ in 0..16 {
        assert!(client.request("subscriptions/listen", listen.clone()).await["method"].is_string());
    }
    client.start("subscriptions/listen", listen).await;
    let mut refused = client.next().await;
    if refused["method"].is_string() {
        refused = client.next().await;
    }
    assert_eq!(refused["error"]["code"], -32600);

    let mut last = 0;
    for _ in 0..32 {
        last = client.start("tools/call", json!({ "name": "work", "arguments": { "steps": [], "hang": true } })).await;
    }
    client.assert_silent().await;
    client.cancel(last).await;
    client.assert_silent().await;
    assert_eq!(text(&client.call("echo", json!({ "text": "hi" })).await), "hi");
}

#[tokio::test(start_paused = true)]
async fn calls_past_the_rate_are_told_when_to_come_back() {
    let setup = Setup::limited(|_, limits| limits.calls_per_minute = 3);
    let mut client = Client::open(&setup.server, STATELESS, json!({})).await;
    let wait = |seconds| format!("Not run: 3 calls may be made in a minute. Make this one again in {seconds} s.");
    for (pause, expected) in
        [(0, "hi"), (0, "hi"), (0, "hi"), (0, &wait(20)), (19, &wait(1)), (1, "hi"), (0, &wait(20))]
    {
        tokio::time::sleep(Duration::from_secs(pause)).await;
        assert_eq!(text(&client.call("echo", json!({ "text": "hi" })).await), expected);
    }
    assert_eq!(setup.app.trail().len(), 4);
}

#[tokio::test]
async fn a_half_sent_request_is_dropped() {
    let server = Setup::limited(|_, limits| limits.request_time = Duration::from_millis(500)).server;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let answer = async |request: &str| {
        let (mut stream, mut response) = (TcpStream::connect(address).await.unwrap(), String::new());
        stream.write_all(request.as_bytes()).await.unwrap();
        // The limit only turns a hang into a message.
        timeout(Duration::from_secs(120), stream.read_to_string(&mut response)).await.unwrap().unwrap();
        response
    };
    let clients = async {
        let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\n";
        let body = format!("{head}Content-Length: 100\r\n\r\n{{");
        let answers = tokio::join!(answer(""), answer(head), answer(&body));
        server.shutdown();
        answers
    };
    let (served, (silent, head, body)) = tokio::join!(server.serve_loopback(listener), clients);
    served.unwrap();
    assert_eq!([silent, head], ["", ""]);
    assert!(body.starts_with("HTTP/1.1 408"), "{body}");
}
