//! Telling from a provider's error what a changed request could mend. Few providers have a code for that, so this
//! goes by their words.

/// The codes and phrases for a request that does not fit the model's context.
const CONTEXT_FULL: &[&str] = &[
    "context_length",
    "context length",
    "context limit",
    "context size",
    "context window",
    "context_window",
    "exceeded model token limit",
    "input is too long",
    "input length",
    "input token count",
    "input tokens exceed",
    "max_prompt_tokens",
    "maximum model length",
    "maximum number of tokens",
    "maximum prompt length",
    "prompt is too long",
    "prompt too long",
    "reduce the length of the messages",
    "string_above_max_length",
    "too many tokens",
];

/// The names that formats have for a forced call.
const FORCED_CHOICE: &[&str] = &[
    "forced function call",
    "forced tool",
    "function calling mode",
    "function_calling_config",
    "tool choice",
    "tool_choice",
    "tool_config",
    "toolchoice",
];

/// What servers say that parse a model's calls themselves, as Ollama and llama.cpp do.
const BOTCHED_CALL: &[&str] = &["error parsing tool call", "failed to parse tool call", "tool call parsing failed"];

/// What a provider holds against a request that could pass with a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Complaint {
    /// It is too long for the model's context.
    ContextFull,
    /// It forces a call.
    ToolChoice,
    /// One of its images is not taken.
    Image,
}

impl Complaint {
    /// `words` are in lower case.
    pub(super) fn of(status: Option<u16>, words: &str) -> Option<Self> {
        match status {
            // These are about the account, though a rate limit also speaks of tokens and images.
            Some(401..=403 | 429) => None,
            _ if has_any(words, CONTEXT_FULL) => Some(Self::ContextFull),
            _ if has_any(words, FORCED_CHOICE) => Some(Self::ToolChoice),
            _ if words.contains("image") => Some(Self::Image),
            _ if status == Some(413) || words.contains("request_too_large") => Some(Self::ContextFull),
            _ => None,
        }
    }
}

/// `words` are in lower case.
pub(super) fn is_botched_call(words: &str) -> bool {
    has_any(words, BOTCHED_CALL)
}

fn has_any(words: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| words.contains(phrase))
}
