//! From a conversation to a provider's request.

mod anthropic;
mod chat;
mod gemini;
mod history;
mod ollama;
mod responses;

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::{Object, raw};
use super::{ReplyReader, RequestError};
use crate::conversation::{Conversation, Image};
use crate::gate::turn::Offer;
use crate::policy::{Configuration, Provider};
use crate::schema::{Adapter, Declarations};

/// Options that providers refuse in a request without tools.
const TOOL_OPTIONS: &[&str] = &["parallel_tool_calls", "tool_choice", "toolConfig", "tool_config"];

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// One request to a provider, ready to `POST` with any HTTP client.
///
/// The same conversation always gives the same bytes.
#[derive(Clone)]
pub struct Request<'a> {
    provider: &'a Provider,
    configuration: &'a Configuration,
    conversation: &'a Conversation,
    tools: Cow<'a, Declarations>,
    streamed: bool,
}

impl<'a> Request<'a> {
    /// The request that `offer` allows: to the provider of its caller's configuration, with its tools.
    ///
    /// # Errors
    /// If the caller has no configuration, the conversation's class is above the one that the offer
    /// was made for, a newer policy would not send it to that provider, or the provider takes fewer
    /// tools than are offered.
    pub fn new(offer: &'a Offer, conversation: &'a Conversation) -> Result<Self, RequestError> {
        if conversation.class().get().is_above(offer.class) {
            return Err(RequestError::Unchecked);
        }
        let route = offer.access.chain().first().ok_or(RequestError::NoConfiguration)?;
        let (provider, configuration) = (&route.provider, &route.configuration);
        let now = offer.access.current();
        let same_provider = now.chain().first().is_some_and(|route| route.provider == *provider);
        if !same_provider || !now.decide_class(offer.class).is_offered() {
            return Err(RequestError::Outdated);
        }
        let tools = Cow::Owned(offer.declarations(route.dialect()).map_err(RequestError::TooManyTools)?);
        Ok(Self { provider, configuration, conversation, tools, streamed: false })
    }

    /// The provider that it is for, which names its key and its proxy.
    pub fn provider(&self) -> &'a Provider {
        self.provider
    }

    /// Asks for the reply as a stream, or in one piece, which is the default.
    #[must_use]
    pub fn with_stream(mut self, streamed: bool) -> Self {
        self.streamed = streamed;
        self
    }

    /// Where to send it. Follow no redirect from there.
    pub fn url(&self) -> String {
        let url = self.provider.url();
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let base = base.trim_end_matches('/');
        // A base URL may already end in the version that the provider's SDK would add.
        let versioned = |version| if base.ends_with(version) || base.ends_with("/v1") { "" } else { version };
        let mut query = Vec::from_iter((!query.is_empty()).then_some(query));
        let path = match self.provider.adapter() {
            Adapter::OpenAiChat => "/chat/completions".to_owned(),
            Adapter::OpenAiResponses => "/responses".to_owned(),
            Adapter::Anthropic => format!("{}/messages", versioned("/v1")),
            Adapter::Ollama => "/api/chat".to_owned(),
            Adapter::Gemini => {
                let model = utf8_percent_encode(self.configuration.model().trim_start_matches("models/"), PATH_SEGMENT);
                let method = if self.streamed { "streamGenerateContent" } else { "generateContent" };
                query.extend(self.streamed.then_some("alt=sse"));
                format!("{}/models/{model}:{method}", versioned("/v1beta"))
            }
        };
        let separator = if query.is_empty() { "" } else { "?" };
        format!("{base}{path}{separator}{}", query.join("&"))
    }

    /// Its headers, with `key` in the one where the provider looks for it.
    pub fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let mut headers = vec![("content-type", "application/json".to_owned())];
        if self.provider.adapter() == Adapter::Anthropic {
            headers.push(("anthropic-version", "2023-06-01".to_owned()));
        }
        headers.extend(key.map(|key| match self.provider.adapter() {
            Adapter::Anthropic => ("x-api-key", key.to_owned()),
            Adapter::Gemini => ("x-goog-api-key", key.to_owned()),
            Adapter::OpenAiChat | Adapter::OpenAiResponses | Adapter::Ollama => {
                ("authorization", format!("Bearer {key}"))
            }
        }));
        headers
    }

    /// Its JSON body.
    pub fn body(&self) -> String {
        let mut body = Object::new();
        for (key, value) in self.configuration.options() {
            body.set(key, sorted(value.clone()));
        }
        if self.tools.is_empty() {
            TOOL_OPTIONS.iter().for_each(|key| body.remove(key));
        } else {
            body.set("tools", serde_json::from_str::<&RawValue>(self.tools.json()).ok());
        }
        match self.provider.adapter() {
            Adapter::OpenAiChat => chat::write(self, &mut body),
            Adapter::OpenAiResponses => responses::write(self, &mut body),
            Adapter::Anthropic => anthropic::write(self, &mut body),
            Adapter::Gemini => gemini::write(self, &mut body),
            Adapter::Ollama => ollama::write(self, &mut body),
        }
        body.remove_nulls();
        Box::<str>::from(raw(body)).into()
    }

    /// A reader for the body of a successful response to it.
    pub fn reader(&self) -> ReplyReader {
        let option = self.configuration.options.get("max_output_tokens").and_then(Value::as_u64);
        let token_limit = option.or(self.configuration.max_tokens().map(u64::from));
        ReplyReader::with_token_limit(self.provider.adapter(), token_limit)
    }

    fn system(&self) -> Option<&'a str> {
        self.conversation.system().filter(|system| !system.trim().is_empty())
    }
}

/// For a [`Model`](crate::Model) with a transport of its own.
#[cfg(feature = "runtime")]
impl<'a> From<crate::agent::ModelRequest<'a>> for Request<'a> {
    fn from(request: crate::agent::ModelRequest<'a>) -> Self {
        let crate::agent::ModelRequest { provider, configuration, conversation, tools, stream } = request;
        Self { provider, configuration, conversation, tools: Cow::Borrowed(tools), streamed: stream.is_some() }
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("provider", self.provider).finish_non_exhaustive()
    }
}

fn sorted(mut value: Value) -> Value {
    value.sort_all_objects();
    value
}

/// Sets a key of the object at `outer`, unless an option has.
fn set_nested_default(body: &mut Object, outer: &str, key: &str, value: u32) {
    let mut nested: Object = body.get(outer).unwrap_or_default();
    nested.set_default(key, value);
    body.set(outer, nested);
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type(), image.base64())
}
