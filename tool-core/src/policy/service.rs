//! The hosted services whose requests differ from others in the same format.

use super::Provider;
use crate::schema::Adapter;

/// Known by its host. It says nothing about trust.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    OpenAi,
    Azure,
    Vertex,
    Bedrock,
    Mistral,
    DeepSeek,
    Groq,
    Other,
}

impl Provider {
    /// The host in its URL, in lower case.
    pub(crate) fn host(&self) -> &str {
        &self.location.host
    }

    pub(crate) fn service(&self) -> Service {
        let host = self.host();
        let under = |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        if under("api.openai.com") {
            Service::OpenAi
        } else if under("openai.azure.com") || under("services.ai.azure.com") || under("cognitiveservices.azure.com") {
            Service::Azure
        } else if under("googleapis.com") && host.contains("aiplatform.") {
            Service::Vertex
        } else if (under("amazonaws.com") || under("api.aws")) && host.contains("bedrock-") {
            Service::Bedrock
        } else if under("mistral.ai") {
            Service::Mistral
        } else if under("deepseek.com") {
            Service::DeepSeek
        } else if under("groq.com") {
            Service::Groq
        } else {
            Service::Other
        }
    }

    /// Bedrock refuses both `strict` and an answer's schema in Anthropic's format.
    pub(crate) fn is_claude_on_bedrock(&self) -> bool {
        self.adapter == Adapter::Anthropic && self.service() == Service::Bedrock
    }

    /// The longest body that it takes, by its own word or as Claude's hosts document it.
    #[cfg(feature = "http")]
    pub(crate) fn most_request_bytes(&self) -> usize {
        self.max_request_bytes.unwrap_or_else(|| match (self.adapter, self.service()) {
            (Adapter::Anthropic, Service::Bedrock) => 20 << 20,
            (Adapter::Anthropic, Service::Vertex) => 30 << 20,
            (Adapter::Anthropic, Service::Azure) => 32 << 20,
            (Adapter::Anthropic | Adapter::Gemini, _) => 128 << 20,
            _ => 512 << 20,
        })
    }

    /// The longest image that it takes, in Base64.
    #[cfg(any(feature = "runtime", feature = "wire"))]
    pub(crate) fn most_image_bytes(&self) -> usize {
        match self.adapter {
            Adapter::Anthropic if matches!(self.service(), Service::Bedrock | Service::Vertex) => 5 << 20,
            Adapter::Anthropic => 10 << 20,
            _ => usize::MAX,
        }
    }
}
