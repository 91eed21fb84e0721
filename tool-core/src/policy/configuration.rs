use std::collections::BTreeMap;

use serde_json::Value;

use super::owned;
use crate::label::TrustZone;

/// A model at a provider, and the tools that runs with it are granted.
///
#[doc = include_str!("reach.md")]
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Configuration {
    pub(crate) provider: String,
    pub(crate) model: String,
    pub(crate) confirmed_zone: Option<TrustZone>,
    pub(crate) fallback: Vec<String>,
    pub(crate) allowed_groups: Option<Vec<String>>,
    pub(crate) deferred_groups: Vec<String>,
    pub(crate) skills: Vec<String>,
    pub(crate) max_tokens: Option<u32>,
    pub(crate) strict: bool,
    pub(crate) images: bool,
    pub(crate) prompt_cache: bool,
    pub(crate) options: BTreeMap<String, Value>,
}

impl Configuration {
    /// A configuration with no fallback, that restricts nothing.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            model: model.into(),
            confirmed_zone: None,
            fallback: Vec::new(),
            allowed_groups: None,
            deferred_groups: Vec::new(),
            skills: Vec::new(),
            max_tokens: None,
            strict: false,
            images: true,
            prompt_cache: false,
            options: BTreeMap::new(),
        }
    }

    /// Confirms where this model runs, when its name, an option or its provider's address says "anywhere": an Ollama
    /// cloud model, a Bedrock profile other than `eu.`, or Vertex AI's global endpoint. Without this, such a
    /// configuration counts as [`TrustZone::ExternalGlobal`] and accepts no tags.
    ///
    /// It never raises the provider's own zone, and does nothing for a model or option that reaches outside parties.
    pub fn with_confirmed_zone(mut self, zone: TrustZone) -> Self {
        self.confirmed_zone = Some(zone);
        self
    }

    /// Names the configurations to try when this one's provider is down. Their own fallbacks are
    /// never tried. The least trusted provider among them all sets the ceiling.
    pub fn with_fallback(mut self, configurations: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.fallback = owned(configurations);
        self
    }

    /// Grants these groups only. An empty list grants nothing.
    pub fn with_allowed_groups(mut self, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed_groups = Some(owned(groups));
        self
    }

    /// Has a request only name these groups' tools, until the model loads them. That saves tokens, and withholds nothing.
    pub fn with_deferred_groups(mut self, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.deferred_groups = owned(groups);
        self
    }

    /// Attaches skills. If any of them lists tools, only the union of those lists is granted.
    pub fn with_skills(mut self, skills: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.skills = owned(skills);
        self
    }

    /// Limits the length of a reply.
    pub fn with_max_tokens(mut self, tokens: u32) -> Self {
        self.max_tokens = Some(tokens);
        self
    }

    /// Declares tools in the provider's strict dialect, if it has one.
    pub fn with_strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Says whether the model takes images and PDFs, which is the default. If not, a note takes the place of a
    /// tool's images, and a conversation with an attachment is not sent.
    pub fn with_images(mut self, images: bool) -> Self {
        self.images = images;
        self
    }

    /// Asks Anthropic to cache the prompt from round to round. The other providers cache unasked.
    pub fn with_prompt_cache(mut self, cache: bool) -> Self {
        self.prompt_cache = cache;
        self
    }

    /// Adds a provider option, such as `temperature`, to the top level of each request.
    pub fn with_option(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options.insert(key.into(), value.into());
        self
    }

    /// The name of its provider.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The provider's name for the model.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The limit on the length of a reply.
    pub fn max_tokens(&self) -> Option<u32> {
        self.max_tokens
    }

    /// The tokens that its options set aside for Anthropic's manual thinking.
    pub(crate) fn thinking_budget(&self) -> Option<u64> {
        self.options.get("thinking")?.get("budget_tokens")?.as_u64()
    }

    /// The provider options, sorted by key.
    pub fn options(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.options.iter().map(|(key, value)| (key.as_str(), value))
    }
}

/// A named task that configurations share, and the tools that it needs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Skill {
    pub(crate) allowed_tools: Option<Vec<String>>,
}

impl Skill {
    /// A skill that lists no tools, and so restricts nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists its tools. An empty list allows nothing.
    pub fn with_allowed_tools(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed_tools = Some(owned(tools));
        self
    }
}
