//! Options and model names that take a conversation further than the provider.
//!
//! They are judged whatever the adapter, because gateways pass one vendor's options on in another's format.

use serde_json::Value;

use self::Reach::{Elsewhere, Kept, OutsideParties};

/// How far an option or a model takes a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// To parties other than the provider, such as a search engine, whose text also comes back.
    OutsideParties,
    /// To other models or places than the configuration names.
    Elsewhere,
    /// Into the provider's storage.
    Kept,
}

/// Request fields that the loop writes. As options they could swap the tools or the history.
pub(crate) const RESERVED_OPTIONS: &[&str] = &[
    "contents",
    "conversation",
    "functions",
    "input",
    "instructions",
    "messages",
    "model",
    "previous_response_id",
    "stream",
    "system",
    "systemInstruction",
    "system_instruction",
    "tools",
];

const OPTIONS: &[(&str, &[Reach])] = &[
    // OpenAI and Azure
    ("web_search_options", &[OutsideParties]),
    ("data_sources", &[OutsideParties]),
    ("moderation", &[Elsewhere]),
    ("store", &[Kept]),
    ("background", &[Kept]),
    ("prompt", &[Kept]),
    // Anthropic
    ("mcp_servers", &[OutsideParties]),
    ("fallbacks", &[Elsewhere]),
    ("inference_geo", &[Elsewhere]),
    ("thread", &[Kept]),
    ("container", &[Kept]),
    // Gemini and Vertex. A cache can hold hosted tools, and its name does not say whether it does.
    ("cachedContent", &[OutsideParties, Kept]),
    ("routingConfig", &[Elsewhere]),
    ("modelConfig", &[Elsewhere]),
    ("modelArmorConfig", &[Elsewhere]),
    // Bedrock. It passes the first on to the model's own API, so that may hold anything.
    ("additionalModelRequestFields", &[OutsideParties]),
    ("guardrailConfig", &[Elsewhere]),
    // OpenRouter. Its `plugins` are judged one by one. A preset can hold any of them, and its name does not say.
    ("preset", &[OutsideParties]),
    ("models", &[Elsewhere]),
    ("provider", &[Elsewhere]),
    // Groq
    ("compound_custom", &[OutsideParties, Elsewhere]),
    ("search_settings", &[OutsideParties]),
    // Perplexity
    ("enable_search_classifier", &[OutsideParties]),
    // xAI and Alibaba
    ("search_parameters", &[OutsideParties]),
    ("enable_search", &[OutsideParties]),
    // Hosted tools, inside one of the `HOLDERS`. At the top level the key is refused.
    ("tools", &[OutsideParties]),
];

/// Options that hold further options. Nothing else is searched: a response's schema may use any name.
pub(super) const HOLDERS: &[&str] = &["generationConfig", "extra_body", "google"];

/// Options that list models.
pub(super) const MODEL_LISTS: &[&str] = &["models", "fallbacks"];

/// The starts of Bedrock's cross-region inference profiles.
const REGIONS: &[&str] = &["us.", "us-gov.", "eu.", "apac.", "jp.", "au.", "ca.", "global."];

impl Reach {
    /// Every way in which one option goes further than the provider. Null and `false` switch one off.
    pub(crate) fn of_option(key: &str, value: &Value) -> Vec<Self> {
        if matches!(value, Value::Null | Value::Bool(false)) {
            return Vec::new();
        }
        let is = |known: &&str| same_key(known, key);
        let mut found = OPTIONS.iter().find(|(known, _)| is(known)).map_or_else(Vec::new, |(_, all)| all.to_vec());
        if HOLDERS.iter().any(is) {
            found.extend(value.as_object().into_iter().flatten().flat_map(|(key, value)| Self::of_option(key, value)));
        } else if MODEL_LISTS.iter().any(is) {
            found.extend(listed_models(value).filter_map(Self::of_model));
        } else if is(&"plugins") {
            found.extend(members(value).iter().filter_map(Self::of_plugin));
        }
        [OutsideParties, Elsewhere, Kept].into_iter().filter(|reach| found.contains(reach)).collect()
    }

    /// What a model's name alone says.
    pub(crate) fn of_model(model: &str) -> Option<Self> {
        let model = model.trim().to_ascii_lowercase();
        // Perplexity's models search unless told not to, also behind a gateway's prefix.
        let is_sonar = model.split(['/', ':', '-', '.']).any(|word| word == "sonar");
        let searches = is_sonar
            || model.contains("@preset/")
            || model.split(':').skip(1).any(|variant| variant == "online")
            || ["groq/compound", "compound-beta", "perplexity/"].iter().any(|start| model.starts_with(start))
            || ["-search-preview", "-search-api"].iter().any(|part| model.contains(part));
        if searches {
            Some(OutsideParties)
        } else if model.starts_with("openrouter/") || is_bedrock_route(&model) {
            Some(Elsewhere)
        } else {
            (model.starts_with("arn:") && model.contains(":prompt/")).then_some(Kept)
        }
    }

    /// A plugin that is not known to stay at OpenRouter counts as leaving it.
    fn of_plugin(plugin: &Value) -> Option<Self> {
        match plugin["id"].as_str().unwrap_or_default() {
            _ if plugin["enabled"] == false => None,
            "response-healing" | "context-compression" => None,
            id if id == "moderation" || id.ends_with("-router") => Some(Elsewhere),
            _ => Some(OutsideParties),
        }
    }
}

/// Whether a model's name, in lower case, is one of Bedrock's inference profiles or prompt routers.
pub(super) fn is_bedrock_route(model: &str) -> bool {
    let is_arn_of = |resource: &str| model.starts_with("arn:") && model.contains(resource);
    REGIONS.iter().any(|region| model.starts_with(region))
        || ["inference-profile/", "prompt-router/"].into_iter().any(is_arn_of)
}

/// The names in one of the [`MODEL_LISTS`].
pub(super) fn listed_models(list: &Value) -> impl Iterator<Item = &str> {
    members(list).iter().filter_map(|entry| entry.get("model").unwrap_or(entry).as_str())
}

/// A lone value counts as a list of one.
fn members(list: &Value) -> &[Value] {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice)
}

/// Whether some server would read `key` as a field that the loop writes.
pub(crate) fn is_reserved(key: &str) -> bool {
    RESERVED_OPTIONS.iter().any(|reserved| same_key(reserved, key))
}

/// Gemini reads a key in camel case or snake case, and servers written in Go ignore case.
pub(super) fn same_key(a: &str, b: &str) -> bool {
    let folded = |byte: u8| (byte != b'_').then(|| byte.to_ascii_lowercase());
    a.bytes().filter_map(folded).eq(b.bytes().filter_map(folded))
}
