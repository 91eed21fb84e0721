//! The providers' formats for requests and replies.

use super::Dialect;
use crate::support::named::named;

/// The request and reply format of a provider. It says nothing about trust.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Adapter {
    /// OpenAI Chat Completions, and the many servers that imitate it.
    OpenAiChat,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Anthropic Messages.
    Anthropic,
    /// Gemini `generateContent`.
    Gemini,
    /// Ollama's own `/api/chat`.
    Ollama,
}

named!(Adapter as "adapter" {
    OpenAiChat = "openai-chat",
    OpenAiResponses = "openai-responses",
    Anthropic = "anthropic",
    Gemini = "gemini",
    Ollama = "ollama",
});

impl Adapter {
    /// The plain, non-strict dialect in which it takes declarations.
    pub const fn dialect(self) -> Dialect {
        match self {
            Self::OpenAiChat => Dialect::OpenAiChat,
            Self::OpenAiResponses => Dialect::OpenAiResponses,
            Self::Anthropic => Dialect::Anthropic,
            Self::Gemini => Dialect::Gemini,
            Self::Ollama => Dialect::Ollama,
        }
    }
}
