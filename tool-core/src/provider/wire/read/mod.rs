//! From a provider's bytes to a [`Reply`].

mod anthropic;
mod chat;
mod chat_calls;
mod draft;
mod framing;
mod gemini;
mod ollama;
mod responses;

use std::fmt;

use serde::Serialize;

use self::framing::{Frame, Framing};
use super::error::{Failure, ReadError};
use super::json::{Object, raw};
use crate::conversation::{Author, Original, Reply};
use crate::schema::Adapter;

/// The default of [`ReplyReader::with_max_bytes`].
pub(crate) const DEFAULT_MAX_BYTES: usize = 32 << 20;

/// Reads one reply from the pieces of a response body, which may be split anywhere.
///
/// It tells a stream from a single document by the bytes, so a server that ignores the request's
/// wish is still understood. Time and memory grow linearly with the body.
///
/// ```
/// use tool_core::{Adapter, wire::ReplyReader};
///
/// let mut reader = ReplyReader::new(Adapter::Ollama);
/// reader.push(br#"{"message":{"content":"Hel"#, |text| print!("{text}"))?;
/// reader.push(br#"lo"},"done":true}"#, |text| print!("{text}"))?;
/// assert_eq!(reader.finish()?.text(), "Hello");
/// # Ok::<(), tool_core::wire::ReadError>(())
/// ```
pub struct ReplyReader {
    adapter: Adapter,
    /// Whom the request went to, which [`Request::reader`](super::Request::reader) knows.
    pub(super) author: Option<Box<Author>>,
    framing: Framing,
    format: Box<dyn Format>,
    max_bytes: usize,
    bytes: usize,
    /// Once set, the reply has a hole and must never be completed.
    failed: Option<ReadError>,
}

impl ReplyReader {
    /// A reader for `adapter`'s format. [`Request::reader`](super::Request::reader) makes one that
    /// also knows the request's token limit.
    pub fn new(adapter: Adapter) -> Self {
        Self::with_token_limit(adapter, None)
    }

    pub(super) fn with_token_limit(adapter: Adapter, token_limit: Option<u64>) -> Self {
        let format: Box<dyn Format> = match adapter {
            Adapter::OpenAiChat => Box::<chat::Chat>::default(),
            Adapter::OpenAiResponses => Box::new(responses::Responses::new(token_limit)),
            Adapter::Anthropic => Box::<anthropic::Anthropic>::default(),
            Adapter::Gemini => Box::<gemini::Gemini>::default(),
            Adapter::Ollama => Box::<ollama::Ollama>::default(),
        };
        let framing = Framing::new(adapter);
        Self { adapter, author: None, framing, format, max_bytes: DEFAULT_MAX_BYTES, bytes: 0, failed: None }
    }

    /// Refuses a body longer than this. The default is 32 MiB.
    #[must_use]
    pub fn with_max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// Reads the next piece of the body. `on_text` is called for each stream event in it, with the
    /// text that the event adds to the answer, which is often none.
    ///
    /// # Errors
    /// If the body is unreadable, too long, or holds the provider's error. Every later call then fails too.
    pub fn push(&mut self, bytes: &[u8], mut on_text: impl FnMut(&str)) -> Result<(), ReadError> {
        if let Some(error) = &self.failed {
            return Err(error.clone());
        }
        self.bytes = self.bytes.saturating_add(bytes.len());
        let read = if self.bytes > self.max_bytes {
            Err(ReadError::TooLarge { limit: self.max_bytes })
        } else {
            self.framing
                .push(bytes, &mut |frame| read_frame(&mut *self.format, frame, &mut on_text))
                .map_err(|fault| fault.0)
        };
        read.inspect_err(|error| self.failed = Some(error.clone()))
    }

    /// Whether the stream has marked its own end, so that nothing more need be read.
    pub fn is_done(&self) -> bool {
        self.format.is_done()
    }

    /// The reply, once the body has ended.
    ///
    /// # Errors
    /// As [`push`](Self::push), or if the body ended before the reply did.
    pub fn finish(mut self) -> Result<Reply, ReadError> {
        if let Some(error) = self.failed {
            return Err(error);
        }
        self.framing.finish(&mut |frame| read_frame(&mut *self.format, frame, &mut |_| ())).map_err(|fault| fault.0)?;
        let (mut reply, json) = self.format.finish().map_err(|fault| fault.0)?;
        reply.original = Some(Original { adapter: self.adapter, json, author: self.author });
        Ok(reply)
    }
}

impl fmt::Debug for ReplyReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyReader")
            .field("adapter", &self.adapter)
            .field("bytes", &self.bytes)
            .finish_non_exhaustive()
    }
}

fn read_frame(format: &mut dyn Format, frame: Frame, on_text: &mut dyn FnMut(&str)) -> Result<(), Fault> {
    if format.is_done() {
        return Ok(());
    }
    if let Frame::Event(object) | Frame::Document(object) = &frame
        && let Some(failure) = Failure::within(object)
    {
        return Err(failure.into());
    }
    match frame {
        Frame::Event(event) => on_text(&format.event(event)?),
        Frame::Document(document) => format.document(document)?,
        Frame::End => format.end(),
    }
    Ok(())
}

/// One provider's way to build a reply.
trait Format: Send + Sync {
    /// Takes one event of a stream, and returns the text that it adds to the answer.
    fn event(&mut self, event: Object) -> Result<String, Fault>;

    /// Takes a reply that was not streamed.
    fn document(&mut self, document: Object) -> Result<(), Fault>;

    /// Takes the `[DONE]` that ends a Chat stream, and that gateways add to others.
    fn end(&mut self) {}

    fn is_done(&self) -> bool;

    /// The reply, and as JSON the turn to send back.
    fn finish(self: Box<Self>) -> Result<(Reply, String), Fault>;
}

fn turn_json(turn: impl Serialize) -> String {
    Box::<str>::from(raw(turn)).into()
}

/// A [`ReadError`] that `?` makes from a JSON error, a conversion that the public type does not promise.
struct Fault(ReadError);

impl Fault {
    const INCOMPLETE: Self = Self(ReadError::Incomplete);

    fn invalid(reason: impl fmt::Display) -> Self {
        Self(ReadError::invalid(reason))
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self(failure.into())
    }
}
