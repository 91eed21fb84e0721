//! A client that writes the protocol by hand, so that it can also write it wrongly.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::task::JoinHandle;
use tool_core::mcp::Server;

pub const STATELESS: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";

pub fn can_ask() -> Value {
    json!({ "elicitation": {} })
}

pub fn meta(capabilities: &Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

pub fn opening(revision: &str, capabilities: &Value) -> Value {
    json!({ "protocolVersion": revision, "capabilities": capabilities, "clientInfo": { "name": "t", "version": "1" } })
}

pub fn yes() -> Value {
    json!({ "action": "accept", "content": { "approve": true } })
}

/// The repetition of a call that was answered with `input_required`.
pub fn retry(name: &str, arguments: Value, asked: &Value, answer: Value) -> Value {
    let state = asked["result"]["requestState"].as_str().expect("a request for approval");
    json!({ "name": name, "arguments": arguments, "requestState": state, "inputResponses": { "approval": answer } })
}

pub fn names(reply: &Value) -> Vec<&str> {
    reply["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

pub struct Client {
    requests: DuplexStream,
    replies: Lines<BufReader<DuplexStream>>,
    serving: JoinHandle<std::io::Result<()>>,
    meta: Value,
    last_id: u64,
}

impl Client {
    /// Has sent nothing yet.
    pub fn raw(server: &Server) -> Self {
        let ((requests, input), (output, replies)) = (tokio::io::duplex(4096), tokio::io::duplex(4096));
        let server = server.clone();
        let serving = tokio::spawn(async move { server.serve_streams(input, output).await });
        Self { requests, replies: BufReader::new(replies).lines(), serving, meta: json!({}), last_id: 0 }
    }

    pub async fn open(server: &Server, revision: &str, capabilities: Value) -> Self {
        let mut client = Self::raw(server);
        if revision == STATELESS {
            client.meta = meta(&capabilities);
        } else {
            let opened = client.request("initialize", opening(revision, &capabilities)).await;
            assert_eq!(opened["result"]["protocolVersion"], revision);
            client.send(json!({ "method": "notifications/initialized" })).await;
        }
        client
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.requests.write_all(bytes.as_ref()).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(format!("{message}\n")).await;
    }

    /// The tests' clock is paused, so this gives up as soon as the server has nothing left to do.
    pub async fn next_within(&mut self, time: Duration) -> Option<Value> {
        let line = tokio::time::timeout(time, self.replies.next_line()).await.ok()?.unwrap()?;
        Some(serde_json::from_str(&line).unwrap())
    }

    pub async fn next(&mut self) -> Value {
        self.next_within(Duration::from_secs(3600)).await.expect("a message")
    }

    pub async fn assert_silent(&mut self) {
        assert_eq!(self.next_within(Duration::from_secs(1)).await, None);
    }

    /// Sends a request that asks for progress, and returns its id.
    pub async fn start(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        params["_meta"] = self.meta.clone();
        params["_meta"]["progressToken"] = self.last_id.into();
        self.send(json!({ "id": self.last_id, "method": method, "params": params })).await;
        self.last_id
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.start(method, params).await;
        self.next().await
    }

    pub async fn list(&mut self) -> Value {
        self.request("tools/list", json!({})).await
    }

    pub async fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": name, "arguments": arguments })).await
    }

    /// Calls with arguments that no `Value` can hold.
    pub async fn call_raw(&mut self, name: &str, arguments: &str) -> Value {
        let params = format!(r#"{{"_meta":{},"name":"{name}","arguments":{arguments}}}"#, self.meta);
        self.write(format!("{{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"tools/call\",\"params\":{params}}}\n")).await;
        self.next().await
    }

    pub async fn cancel(&mut self, id: u64) {
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } })).await;
    }

    pub async fn end_input(&mut self) {
        self.requests.shutdown().await.unwrap();
    }

    pub async fn server_ends(self) {
        tokio::time::timeout(Duration::from_secs(20), self.serving).await.unwrap().unwrap().unwrap();
    }
}
