//! Each provider's token counts. Ours include cached tokens in the input, and reasoning in the output.

use crate::conversation::Usage;
use crate::provider::wire::json::WireObject;

/// Chat and Responses differ only in what they call the two totals.
pub(super) fn openai(counts: &WireObject, input: &str, output: &str) -> Usage {
    let details = |total: &str| counts.get::<WireObject>(&format!("{total}_details")).unwrap_or_default();
    let (read, written) = (details(input), details(output));
    Usage {
        // The second is DeepSeek's name for it.
        cached_tokens: read.count("cached_tokens").max(counts.count("prompt_cache_hit_tokens")),
        cache_write_tokens: read.count("cache_write_tokens"),
        reasoning_tokens: written.count("reasoning_tokens"),
        ..Usage::new(counts.count(input), counts.count(output))
    }
}

/// Each count is a running total, and an event gives only some of them.
pub(super) fn anthropic(counts: &WireObject, so_far: Usage) -> Usage {
    let uncached = so_far.input_tokens.saturating_sub(so_far.cached_tokens).saturating_sub(so_far.cache_write_tokens);
    let uncached = counts.count("input_tokens").max(uncached);
    let cached_tokens = counts.count("cache_read_input_tokens").max(so_far.cached_tokens);
    let cache_write_tokens = counts.count("cache_creation_input_tokens").max(so_far.cache_write_tokens);
    let written: WireObject = counts.get("output_tokens_details").unwrap_or_default();
    Usage {
        input_tokens: uncached.saturating_add(cached_tokens).saturating_add(cache_write_tokens),
        output_tokens: counts.get("output_tokens").unwrap_or(so_far.output_tokens),
        cached_tokens,
        cache_write_tokens,
        reasoning_tokens: written.count("thinking_tokens").max(so_far.reasoning_tokens),
    }
}

pub(super) fn gemini(counts: &WireObject) -> Usage {
    let sum = |first, second| counts.count(first).saturating_add(counts.count(second));
    Usage {
        input_tokens: sum("promptTokenCount", "toolUsePromptTokenCount"),
        output_tokens: sum("candidatesTokenCount", "thoughtsTokenCount"),
        cached_tokens: counts.count("cachedContentTokenCount"),
        cache_write_tokens: 0,
        reasoning_tokens: counts.count("thoughtsTokenCount"),
    }
}
