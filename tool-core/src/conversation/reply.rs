//! A model's reply: its text, its calls, how it ended and what it cost.

use serde::{Deserialize, Serialize};

use crate::schema::Adapter;
use crate::support::is_default;

/// One answer from a model: text, calls, or both.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) calls: Vec<ToolCall>,
    pub(crate) finish: Finish,
    #[serde(default)]
    pub(crate) usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) original: Option<Original>,
}

/// Who wrote a reply, and so may get its [`Original`] back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Author {
    /// The provider's name in the policy.
    pub(crate) provider: String,
    /// The provider's host, since a name can be pointed at another service.
    pub(crate) host: String,
    pub(crate) model: String,
    /// A hash of the system prompt and the tools, in a format whose signatures cover them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) preamble: Option<u32>,
}

/// A turn as its provider sent it, so that thinking blocks and signatures can go back whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Original {
    pub(crate) adapter: Adapter,
    pub(crate) json: String,
    /// Unknown for a reply that was not read for a request, or was stored before authors were recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) author: Option<Box<Author>>,
}

impl Author {
    /// The `preamble` of a turn whose history has been altered. No hash equals it.
    pub(crate) const OUTDATED: u32 = 0;
}

impl Reply {
    /// A complete reply with this text, which may be empty.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds a call.
    #[must_use]
    pub fn with_call(mut self, call: ToolCall) -> Self {
        self.calls.push(call);
        // The provider's own form no longer says the same.
        self.original = None;
        self
    }

    /// Says how the reply ended.
    #[must_use]
    pub fn with_finish(mut self, finish: Finish) -> Self {
        self.finish = finish;
        self
    }

    /// Says what the reply cost.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.usage = usage;
        self
    }

    /// The text meant for the user, without any reasoning.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text after any leading blocks of reasoning, unless it is blank or the model meant to go on.
    #[cfg(feature = "runtime")]
    pub(crate) fn final_words(&self) -> Option<&str> {
        let words = super::reasoning::skip(&self.text).ok()?;
        (self.finish != Finish::Paused && !words.trim().is_empty()).then_some(words)
    }

    /// The calls, in order. They may run only if the reply is [`Finish::Complete`].
    pub fn calls(&self) -> &[ToolCall] {
        &self.calls
    }

    /// How the reply ended.
    pub fn finish(&self) -> Finish {
        self.finish
    }

    /// What the reply cost.
    pub fn usage(&self) -> Usage {
        self.usage
    }
}

/// How a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Finish {
    /// The model said all it meant to.
    #[default]
    Complete,
    /// The model is not done: the provider paused a long turn, or the text is only commentary. Send it back to go on.
    Paused,
    /// A token limit ended it.
    CutOff,
    /// The provider reports that the model botched a call.
    Malformed,
    /// The model refused, or a content filter stopped it.
    Filtered,
}

/// A model's request to run a tool. Nothing in it is trusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: String,
}

impl ToolCall {
    /// A call whose `arguments` are JSON text, as the model wrote it.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }

    /// The id that the provider knows this call by.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name that the model asked for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments as text, which need not be valid JSON.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

/// Tokens used, as the provider counts them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: u64,
    /// Tokens written, reasoning included.
    pub output_tokens: u64,
    /// The input tokens that came from the provider's cache.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cached_tokens: u64,
    /// The input tokens that were written to the provider's cache.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write_tokens: u64,
    /// The output tokens that were spent on reasoning.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasoning_tokens: u64,
}

impl Usage {
    /// Usage from its two counts.
    pub const fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, cached_tokens: 0, cache_write_tokens: 0, reasoning_tokens: 0 }
    }

    /// The tokens read and written.
    pub const fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
    }
}
