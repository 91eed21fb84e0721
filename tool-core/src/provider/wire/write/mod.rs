//! From a conversation to a provider's request.

mod address;
mod anthropic;
mod chat;
mod fields;
mod gemini;
mod history;
mod ollama;
mod received;
mod responses;
mod writer;

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use self::fields::{Field, Fields};
use self::writer::Writer;
use super::{ReplyReader, RequestError};
use crate::conversation::{Author, Conversation, Message, ToolChoice};
use crate::gate::turn::Offer;
use crate::policy::{Configuration, Provider};
use crate::schema::{Adapter, Declarations};

/// Options that providers refuse in a request without tools.
const TOOL_OPTIONS: &[&str] = &["parallel_tool_calls", "tool_choice", "toolConfig", "tool_config"];

/// Names that formats demand. The model reads them, so they say nothing.
const ANSWER_NAME: &str = "answer";
const PDF_NAME: &str = "attachment.pdf";

/// One provider's way to write a request.
struct Format {
    fields: for<'a> fn(&'a Request<'_>, &mut Fields<'a>),
    /// Writes the items of the history's list.
    history: fn(&Request<'_>, &mut Writer),
    /// Whether a tool choice holds, so that the whole offer can be declared beside it. That keeps the
    /// provider's cache and signatures valid.
    heeds_choice: fn(&Request<'_>) -> bool,
}

/// One request to a provider, ready to `POST` with any HTTP client.
///
/// The same conversation always gives the same bytes.
#[derive(Clone)]
pub struct Request<'a> {
    provider: &'a Provider,
    configuration: &'a Configuration,
    conversation: &'a Conversation,
    /// Whether the configuration stands in for the caller's own.
    is_fallback: bool,
    /// The tools that the choice leaves of the offer.
    callable: Cow<'a, Declarations>,
    /// The whole offer, where that is more.
    offered: Option<&'a Declarations>,
    choice: &'a ToolChoice,
    answer_schema: Option<&'a str>,
    answer_is_strict: bool,
    run_headers: &'a [(&'static str, String)],
    streamed: bool,
}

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
        Ok(Self {
            provider,
            configuration,
            conversation,
            is_fallback: false,
            callable: Cow::Owned(offer.declarations(route.dialect()).map_err(RequestError::TooManyTools)?),
            offered: None,
            choice: &ToolChoice::Auto,
            answer_schema: None,
            answer_is_strict: false,
            run_headers: &[],
            streamed: false,
        })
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

    /// Its JSON body.
    pub fn body(&self) -> String {
        let (format, tools) = (self.format(), self.declared());
        let mut body = Fields::of(self.configuration.options());
        if tools.is_empty() {
            TOOL_OPTIONS.iter().for_each(|key| body.remove(key));
        } else {
            body.set("tools", Field::Json(tools.json()));
        }
        (format.fields)(self, &mut body);
        let mut out = Writer::with_capacity(self.likely_bytes());
        body.write(&mut out, &|out| (format.history)(self, out));
        out.finish()
    }

    /// A reader for the body of a successful response to it.
    pub fn reader(&self) -> ReplyReader {
        let option = self.configuration.options.get("max_output_tokens").and_then(Value::as_u64);
        let token_limit = option.or(self.max_tokens());
        let mut reader = ReplyReader::with_token_limit(self.provider.adapter(), token_limit);
        reader.author = Some(Box::new(Author {
            provider: self.configuration.provider().to_owned(),
            host: self.provider.host(),
            model: self.configuration.model().to_owned(),
            preamble: (self.provider.adapter() == Adapter::Anthropic).then(|| anthropic::preamble(self)),
        }));
        reader
    }

    fn format(&self) -> Format {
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

    fn max_tokens(&self) -> Option<u64> {
        self.configuration.max_tokens().map(u64::from)
    }

    /// A little more than most bodies take, so that the buffer is allocated once.
    fn likely_bytes(&self) -> usize {
        const FRAME: usize = 128;
        let bytes = self.conversation.messages().iter().map(|message| match message {
            Message::User(turn) => {
                FRAME + turn.text().len() + turn.attachments().iter().map(|file| file.base64().len()).sum::<usize>()
            }
            Message::Model(turn) => {
                let reply = turn.reply();
                let calls = turn.calls().map(|(call, result)| {
                    let images = result.images().iter().map(|image| image.base64().len());
                    2 * FRAME + call.arguments().len() + result.text().len() + images.sum::<usize>()
                });
                FRAME
                    + reply.original.as_ref().map_or(reply.text().len(), |turn| turn.json.len())
                    + calls.sum::<usize>()
            }
        });
        let text = bytes.sum::<usize>() + self.system().unwrap_or_default().len();
        4 * FRAME + self.declared().json().len() + text + text / 8
    }

    fn system(&self) -> Option<&'a str> {
        self.conversation.system().filter(|system| !system.trim().is_empty())
    }
}

/// For a [`Model`](crate::Model) with a transport of its own.
#[cfg(feature = "runtime")]
impl<'a> From<crate::agent::ModelRequest<'a>> for Request<'a> {
    fn from(request: crate::agent::ModelRequest<'a>) -> Self {
        Self {
            provider: request.provider,
            configuration: request.configuration,
            conversation: request.conversation,
            is_fallback: request.is_fallback,
            callable: Cow::Borrowed(request.tools),
            offered: Some(request.offered),
            choice: request.tool_choice,
            answer_schema: request.answer_schema,
            answer_is_strict: request.answer_is_strict,
            run_headers: request.headers,
            streamed: request.stream.is_some(),
        }
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("provider", self.provider).finish_non_exhaustive()
    }
}

fn data_url<'w>(out: &'w mut Writer, media_type: &str, base64: &str) -> &'w mut Writer {
    out.formatted(format_args!("data:{media_type};base64,{base64}"))
}
