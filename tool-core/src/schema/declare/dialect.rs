//! The formats that tools are declared in.

use std::fmt;

/// A provider's format for declaring tools.
///
/// In a strict dialect the provider holds the model to the schema. A tool that strict mode cannot
/// express is declared without it, and [`Declarations::changes`](crate::Declarations::changes) says why.
///
#[doc = include_str!("dialect.md")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// OpenAI Chat Completions, and servers that imitate it.
    OpenAiChat,
    /// OpenAI Chat Completions in strict mode.
    OpenAiChatStrict,
    /// OpenAI Responses.
    OpenAiResponses,
    /// OpenAI Responses in strict mode.
    OpenAiResponsesStrict,
    /// Anthropic Messages.
    Anthropic,
    /// Anthropic Messages in strict mode.
    AnthropicStrict,
    /// Gemini `generateContent`.
    Gemini,
    /// Ollama `/api/chat`.
    Ollama,
    /// AWS Bedrock Converse: the array for `toolConfig.tools`.
    Bedrock,
    /// The Model Context Protocol's `tools/list`.
    Mcp,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Dialect] = &[
        Self::OpenAiChat,
        Self::OpenAiChatStrict,
        Self::OpenAiResponses,
        Self::OpenAiResponsesStrict,
        Self::Anthropic,
        Self::AnthropicStrict,
        Self::Gemini,
        Self::Ollama,
        Self::Bedrock,
        Self::Mcp,
    ];

    /// The same format in strict mode, if it has one. A strict dialect gives itself.
    pub const fn strict(self) -> Option<Dialect> {
        match self {
            Self::OpenAiChat | Self::OpenAiChatStrict => Some(Self::OpenAiChatStrict),
            Self::OpenAiResponses | Self::OpenAiResponsesStrict => Some(Self::OpenAiResponsesStrict),
            Self::Anthropic | Self::AnthropicStrict => Some(Self::AnthropicStrict),
            Self::Gemini | Self::Ollama | Self::Bedrock | Self::Mcp => None,
        }
    }

    /// The same format outside strict mode.
    pub(crate) const fn lenient(self) -> Dialect {
        match self {
            Self::OpenAiChatStrict => Self::OpenAiChat,
            Self::OpenAiResponsesStrict => Self::OpenAiResponses,
            Self::AnthropicStrict => Self::Anthropic,
            lenient => lenient,
        }
    }

    /// The most tools that one request may declare.
    pub(crate) const fn most_tools(self) -> usize {
        match self {
            Self::OpenAiChat | Self::OpenAiChatStrict => 128,
            Self::Gemini => 512,
            _ => usize::MAX,
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiChatStrict => "openai-chat (strict)",
            Self::OpenAiResponses => "openai-responses",
            Self::OpenAiResponsesStrict => "openai-responses (strict)",
            Self::Anthropic => "anthropic",
            Self::AnthropicStrict => "anthropic (strict)",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Bedrock => "bedrock",
            Self::Mcp => "mcp",
        })
    }
}
