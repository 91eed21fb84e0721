//! From a conversation to a provider's request.

mod address;
mod anthropic;
mod chat;
mod fields;
mod gemini;
mod history;
mod ollama;
mod parsable;
mod responses;
mod writer;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use self::fields::{BodyField, BodyFields};
use self::writer::Writer;
use super::read::ReplyTerms;
use super::{ReplyReader, RequestError};
use crate::conversation::{Author, Conversation, ToolChoice};
use crate::gate::Offer;
use crate::gate::outgoing::Outgoing;
use crate::label::TrustZone;
use crate::policy::Provider;
use crate::schema::{Adapter, Declarations};

/// Options that providers refuse in a request without tools.
const TOOL_OPTIONS: &[&str] = &["parallel_tool_calls", "tool_choice", "toolConfig", "tool_config"];

/// Names that formats demand. The model reads them, so they say nothing.
const ANSWER_NAME: &str = "answer";
const PDF_NAME: &str = "attachment.pdf";

/// One provider's way to write a request.
struct RequestFormat {
    fields: for<'a> fn(&'a Outgoing<'_>, &mut BodyFields<'a>),
    /// Writes the items of the history's list.
    history: fn(&Outgoing<'_>, &mut Writer),
    /// Whether a tool choice holds, so that the whole offer can be declared beside it. That keeps the
    /// provider's cache and signatures valid.
    heeds_choice: fn(&Outgoing<'_>) -> bool,
}

/// One request to a provider, ready to `POST` with any HTTP client.
///
/// The same conversation always gives the same bytes.
#[derive(Clone)]
pub struct Request<'a>(Outgoing<'a>);

impl<'a> Request<'a> {
    /// The request that `offer` allows: to the provider of its caller's configuration, with its tools.
    ///
    /// # Errors
    /// If the caller has no configuration, the conversation's class is above the one that the offer
    /// was made for, a newer policy would not send it to that provider, or the provider takes fewer
    /// tools than are offered, or not one of the attachments.
    pub fn new(offer: &'a Offer, conversation: &'a Conversation) -> Result<Self, RequestError> {
        if !offer.seen.label().covers(conversation.class().label()) {
            return Err(RequestError::Unchecked);
        }
        let route = offer.access.chain().first().ok_or(RequestError::NoConfiguration)?;
        let (provider, configuration) = (&route.provider, &route.configuration);
        let now = offer.access.current();
        let same_provider = now.chain().first().is_some_and(|route| route.provider == *provider);
        if !same_provider || !now.may_send(offer.seen.label()) {
            return Err(RequestError::Outdated);
        }
        conversation
            .check_attachments(provider.adapter(), configuration.images, provider.most_image_bytes())
            .map_err(RequestError::Attachment)?;
        Ok(Self(Outgoing {
            provider,
            configuration,
            conversation,
            zone: route.zone(),
            is_fallback: false,
            callable: Cow::Owned(offer.declarations(route.dialect()).map_err(RequestError::TooManyTools)?),
            offered: None,
            choice: &ToolChoice::Auto,
            answer_schema: None,
            answer_is_strict: false,
            run_headers: &[],
            streamed: false,
        }))
    }

    /// The provider that it is for, which names its key and its proxy.
    pub fn provider(&self) -> &'a Provider {
        self.0.provider
    }

    /// Asks for the reply as a stream, or in one piece, which is the default.
    #[must_use]
    pub fn with_stream(mut self, streamed: bool) -> Self {
        self.0.streamed = streamed;
        self
    }

    /// Its JSON body.
    pub fn body(&self) -> String {
        let (before, tools, after) = self.body_in_parts();
        // Only whole strings were written.
        String::from_utf8([&before, tools.as_bytes(), &after].concat()).unwrap_or_default()
    }

    /// The body's list of tools, which is shared with other requests, between the bytes before and after it.
    pub(in crate::provider) fn body_in_parts(&self) -> (Vec<u8>, Arc<str>, Vec<u8>) {
        let request = &self.0;
        let (format, tools) = (request.format(), request.declared());
        let mut body = BodyFields::of(request.configuration.options());
        if tools.is_empty() {
            TOOL_OPTIONS.iter().for_each(|key| body.remove(key));
        } else {
            body.set("tools", BodyField::Tools);
        }
        (format.fields)(request, &mut body);
        let mut out = Writer::default();
        body.write(&mut out, &|out| (format.history)(request, out));
        let (before, after) = out.finish();
        (before, if tools.is_empty() { Arc::default() } else { tools.shared_json() }, after)
    }

    /// A reader for the body of a successful response to it.
    pub fn reader(&self) -> ReplyReader {
        let Outgoing { provider, configuration, .. } = self.0;
        let option = configuration.options.get("max_output_tokens").and_then(Value::as_u64);
        let terms =
            ReplyTerms { token_limit: option.or(self.0.max_tokens()), must_stay_local: self.0.must_stay_local() };
        let mut reader = ReplyReader::on_terms(provider.adapter(), terms);
        reader.author = Some(Box::new(Author {
            provider: configuration.provider().to_owned(),
            host: provider.host().to_owned(),
            model: configuration.model().to_owned(),
            preamble: (provider.adapter() == Adapter::Anthropic).then(|| anthropic::preamble(&self.0)),
        }));
        reader
    }
}

impl<'a> Outgoing<'a> {
    fn format(&self) -> RequestFormat {
        match self.provider.adapter() {
            Adapter::OpenAiChat => chat::FORMAT,
            Adapter::OpenAiResponses => responses::FORMAT,
            Adapter::Anthropic => anthropic::FORMAT,
            Adapter::Gemini => gemini::FORMAT,
            Adapter::Ollama => ollama::FORMAT,
        }
    }

    fn declared(&self) -> &Declarations {
        self.offered.filter(|_| (self.format().heeds_choice)(self)).unwrap_or(&self.callable)
    }

    /// There is none to state where no tool is declared.
    fn choice(&self) -> &ToolChoice {
        if self.declared().is_empty() { &ToolChoice::Auto } else { self.choice }
    }

    /// Whether the zone rules out that an Ollama server forwards the request to its cloud.
    fn must_stay_local(&self) -> bool {
        self.zone != TrustZone::ExternalGlobal
    }

    fn max_tokens(&self) -> Option<u64> {
        self.configuration.max_tokens().map(u64::from)
    }

    fn system(&self) -> Option<&'a str> {
        self.conversation.system().filter(|system| !system.trim().is_empty())
    }
}

/// For a [`Model`](crate::Model) with a transport of its own.
#[cfg(feature = "runtime")]
impl<'a> From<crate::agent::ModelRequest<'a>> for Request<'a> {
    fn from(request: crate::agent::ModelRequest<'a>) -> Self {
        Self(request.outgoing.clone())
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("provider", self.provider()).finish_non_exhaustive()
    }
}

fn data_url<'w>(out: &'w mut Writer, media_type: &str, base64: &str) -> &'w mut Writer {
    out.formatted(format_args!("data:{media_type};base64,{base64}"))
}
