//! The same agent in tool-core and in rig, and its requests with no agent at all.

use std::sync::LazyLock;

use axum::body::Bytes;
use futures_util::StreamExt;
use rig_agent::AgentBuilder;
use rig_agent::agent::MultiTurnStreamItem;
use rig_core::providers::openai::OpenAIConfig;
use rig_core::streaming::{Item, StreamEvent};
use rig_reqwest::{ReqwestClient, reqwest};
use tool_core::{Actor, Adapter, Caller, Configuration, Event, Gate, HttpModel, Provider, TrustZone};

use super::provider::{self, ANSWER, ROUNDS};
use crate::race::runtime;
use crate::speed::rig::with_all_tools;
use crate::speed::tools::{TOOLS, open_policy};

pub const PROMPT: &str = "When are you open?";

pub fn caller() -> Caller {
    Caller::new(Actor::admin("admin")).with_configuration("support")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Plain,
    Streamed,
}

/// One is made for all runs, and keeps its connections.
pub trait Agent: Send + Sync + 'static {
    const NAME: &'static str;

    fn connect(base_url: &str) -> Self;

    /// One whole run. A streamed answer is put together from its pieces.
    fn answer(&self, delivery: Delivery) -> impl Future<Output = String> + Send;
}

impl Agent for tool_core::Agent {
    const NAME: &'static str = "tool-core";

    fn connect(base_url: &str) -> Self {
        // No proxy variable applies to a local provider.
        let policy = open_policy(&TOOLS)
            .with_provider("loopback", Provider::new(Adapter::OpenAiChat, base_url).with_trust_zone(TrustZone::Local))
            .with_configuration("support", Configuration::new("loopback", "scripted"));
        Self::new(Gate::new(&TOOLS, (), policy).expect("a valid policy"), HttpModel::new())
    }

    async fn answer(&self, delivery: Delivery) -> String {
        let run = self.run(caller(), PROMPT);
        if delivery == Delivery::Plain {
            return run.await.expect("a finished run").answer().expect("an answer").to_owned();
        }
        let (mut events, mut answer) = (run.streamed().events(), String::new());
        while let Some(event) = events.next().await {
            if let Event::Text { text, .. } = event {
                answer += &text;
            }
        }
        answer
    }
}

impl Agent for rig_agent::Agent {
    const NAME: &'static str = "rig";

    fn connect(base_url: &str) -> Self {
        let client = ReqwestClient::from(http_client());
        let model = OpenAIConfig::new("unused").with_base_url(base_url).connect(client).chat("scripted");
        with_all_tools(AgentBuilder::new(model).default_max_turns(ROUNDS))
    }

    async fn answer(&self, delivery: Delivery) -> String {
        let run = self.prompt(PROMPT);
        if delivery == Delivery::Plain {
            return run.await.expect("a finished run").output();
        }
        let (mut items, mut answer) = (run.stream(), String::new());
        while let Some(item) = items.next().await {
            if let MultiTurnStreamItem::StreamAssistantItem(Item::Event(StreamEvent::Text { text, .. })) =
                item.expect("no failure")
            {
                answer += &text;
            }
        }
        answer
    }
}

/// The floor: reqwest posts the ready requests of a plain run, and only the last reply is parsed.
pub struct BareClient {
    client: reqwest::Client,
    url: String,
    requests: &'static [Bytes; ROUNDS],
}

impl Agent for BareClient {
    const NAME: &'static str = "reqwest alone";

    fn connect(base_url: &str) -> Self {
        static REQUESTS: LazyLock<[Bytes; ROUNDS]> = LazyLock::new(|| requests_of::<tool_core::Agent>(Delivery::Plain));
        Self { client: http_client(), url: format!("{base_url}/chat/completions"), requests: &REQUESTS }
    }

    async fn answer(&self, _: Delivery) -> String {
        let mut reply = Bytes::new();
        for request in self.requests {
            drop(reply);
            let response = self.client.post(&self.url).body(request.clone()).send().await.expect("a response");
            reply = response.bytes().await.expect("a body");
        }
        let reply: serde_json::Value = serde_json::from_slice(&reply).expect("JSON");
        reply["choices"][0]["message"]["content"].as_str().expect("an answer").to_owned()
    }
}

fn http_client() -> reqwest::Client {
    // reqwest wants one even for plain HTTP. Only the first of these calls installs it.
    #[allow(deprecated, reason = "it lacks post-quantum algorithms, and no TLS is spoken here")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().build().expect("a client")
}

/// What `A` sends in one run.
pub fn requests_of<A: Agent>(delivery: Delivery) -> [Bytes; ROUNDS] {
    let provider = provider::Provider::start(1);
    assert_eq!(runtime().block_on(A::connect(&provider.base_url()).answer(delivery)), ANSWER);
    provider.requests()
}
