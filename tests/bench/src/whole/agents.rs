//! The same agent in tool-core and in rig.

use futures_util::StreamExt;
use rig_agent::AgentBuilder;
use rig_agent::agent::MultiTurnStreamItem;
use rig_core::providers::openai::OpenAIConfig;
use rig_core::streaming::{Item, StreamEvent};
use rig_reqwest::{ReqwestClient, reqwest};
use tool_core::{Actor, Adapter, Caller, Configuration, Event, Gate, HttpModel, Provider, TrustZone};

use super::provider::ROUNDS;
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
        // reqwest wants one even for plain HTTP. Only the first of these calls installs it.
        #[allow(deprecated, reason = "it lacks post-quantum algorithms, and no TLS is spoken here")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = ReqwestClient::from(reqwest::Client::builder().no_proxy().build().expect("a client"));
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
