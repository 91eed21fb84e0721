//! From a provider's bytes to a [`Reply`].

mod anthropic;
mod bound;
mod calls;
mod chat;
mod draft;
mod framing;
mod gemini;
mod ollama;
mod responses;
mod usage;

use std::fmt;

use serde::Serialize;

use self::bound::ReplyBound;
use self::framing::{Frame, Framing};
use super::error::{ReadError, ReportedError};
use super::json::{WireObject, raw};
use super::unicode::{Shown, mend};
use crate::conversation::{Author, Finish, Original, Reply};
use crate::schema::Adapter;

/// What a reply is held to, by the request that it answers.
#[derive(Default)]
pub(super) struct ReplyTerms {
    pub(super) token_limit: Option<u64>,
    pub(super) must_stay_local: bool,
}

/// Reads one reply from the pieces of a response body, which may be split anywhere.
///
/// It tells a stream from a single document by the bytes, so a server that ignores the request's
/// wish is still understood. Time grows linearly with the body, and memory with what the reply says.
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
    content: ReplySoFar,
    /// Once set, the reply has a hole and must never be completed.
    failed: Option<ReadError>,
}

impl ReplyReader {
    /// A reader for `adapter`'s format. [`Request::reader`](super::Request::reader) makes one that
    /// also knows the request's token limit and zone.
    pub fn new(adapter: Adapter) -> Self {
        Self::on_terms(adapter, ReplyTerms::default())
    }

    pub(super) fn on_terms(adapter: Adapter, terms: ReplyTerms) -> Self {
        let format: Box<dyn ReplyFormat> = match adapter {
            Adapter::OpenAiChat => Box::<chat::Chat>::default(),
            Adapter::OpenAiResponses => Box::new(responses::Responses::new(terms.token_limit)),
            Adapter::Anthropic => Box::<anthropic::Anthropic>::default(),
            Adapter::Gemini => Box::<gemini::Gemini>::default(),
            Adapter::Ollama => Box::new(ollama::Ollama::new(terms.must_stay_local)),
        };
        Self {
            adapter,
            author: None,
            framing: Framing::new(adapter),
            content: ReplySoFar { format, shown: Shown::default(), instead: None },
            failed: None,
        }
    }

    /// Refuses a body longer than this, a stream's framing included.
    ///
    /// It replaces both default limits: 32 MiB for what a reply says, and 512 MiB for a stream with its framing.
    #[must_use]
    pub fn with_max_bytes(mut self, bytes: usize) -> Self {
        self.framing.bound = ReplyBound::on_body(bytes);
        self
    }

    /// Reads the next piece of the body. `on_text` is called with each piece of the answer that a stream adds,
    /// and never with an empty one.
    ///
    /// # Errors
    /// If the body is unreadable, too long, or holds the provider's error. Every later call then fails too.
    pub fn push(&mut self, bytes: &[u8], mut on_text: impl FnMut(&str)) -> Result<(), ReadError> {
        if let Some(error) = &self.failed {
            return Err(error.clone());
        }
        let read = self.framing.push(bytes, &mut |frame| self.content.read(frame, &mut on_text));
        // How much of what follows the end is in this piece is up to the network, so none of it counts.
        let read = if self.is_done() { Ok(()) } else { read.map_err(ReadError::from) };
        read.inspect_err(|error| self.failed = Some(error.clone()))
    }

    /// Whether the stream has marked its own end, so that nothing more need be read.
    pub fn is_done(&self) -> bool {
        self.content.is_done()
    }

    /// The reply, once the body has ended. A provider's error which says that the model botched a call is a reply
    /// too: one that is [`Finish::Malformed`].
    ///
    /// # Errors
    /// As [`push`](Self::push), or if the body ended before the reply did.
    pub fn finish(mut self) -> Result<Reply, ReadError> {
        if let Some(error) = self.failed {
            return Err(error);
        }
        if !self.is_done() {
            self.framing.finish(&mut |frame| self.content.read(frame, &mut |_| ()))?;
        }
        if let Some(reply) = self.content.instead {
            return Ok(reply);
        }
        let (mut reply, mut json) = self.content.format.finish()?;
        for text in [&mut reply.text, &mut json] {
            mend(text);
        }
        for call in &mut reply.calls {
            mend(&mut call.id);
            mend(&mut call.name);
            // A character is lost, so these are not the arguments that the model wrote.
            if !mend(&mut call.arguments) && reply.finish == Finish::Complete {
                reply.finish = Finish::Malformed;
            }
        }
        reply.original = Some(Original { adapter: self.adapter, json, author: self.author });
        Ok(reply)
    }
}

impl fmt::Debug for ReplyReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyReader").field("adapter", &self.adapter).finish_non_exhaustive()
    }
}

/// What the frames so far have said.
struct ReplySoFar {
    format: Box<dyn ReplyFormat>,
    shown: Shown,
    /// The reply that a provider's error stands for.
    instead: Option<Reply>,
}

impl ReplySoFar {
    fn is_done(&self) -> bool {
        self.instead.is_some() || self.format.is_done()
    }

    fn read(&mut self, frame: Frame, on_text: &mut dyn FnMut(&str)) -> Result<(), ReadFault> {
        if self.is_done() {
            return Ok(());
        }
        let text = match self.text_of(frame) {
            Err(ReadFault::Reported(failure)) => {
                self.instead = Some(failure.malformed_reply().ok_or(failure)?);
                return Ok(());
            }
            text => text?,
        };
        let text = self.shown.pass(&text, self.format.is_done());
        if !text.is_empty() {
            on_text(&text);
        }
        Ok(())
    }

    fn text_of(&mut self, frame: Frame) -> Result<String, ReadFault> {
        if let Frame::Event(object) | Frame::Document(object) = &frame
            && let Some(failure) = ReportedError::within(object)
        {
            return Err(failure.into());
        }
        match frame {
            Frame::Event(event) => return self.format.event(event),
            Frame::Document(document) => self.format.document(document)?,
            Frame::End => self.format.end(),
        }
        Ok(String::new())
    }
}

/// One provider's way to build a reply.
trait ReplyFormat: Send + Sync {
    /// Takes one event of a stream, and returns the text that it adds to the answer.
    fn event(&mut self, event: WireObject) -> Result<String, ReadFault>;

    /// Takes a reply that was not streamed.
    fn document(&mut self, document: WireObject) -> Result<(), ReadFault>;

    /// Takes the `[DONE]` that ends a Chat stream, and that gateways add to others.
    fn end(&mut self) {}

    fn is_done(&self) -> bool;

    /// The reply, and as JSON the turn to send back.
    fn finish(self: Box<Self>) -> Result<(Reply, String), ReadFault>;
}

fn turn_json(turn: impl Serialize) -> String {
    Box::<str>::from(raw(turn)).into()
}

/// What becomes a [`ReadError`]. `?` makes it from a JSON error, a conversion that the public type does not promise.
enum ReadFault {
    Unreadable(ReadError),
    Reported(ReportedError),
}

impl ReadFault {
    const INCOMPLETE: Self = Self::Unreadable(ReadError::Incomplete);

    fn invalid(reason: impl fmt::Display) -> Self {
        ReadError::invalid(reason).into()
    }
}

impl From<ReadError> for ReadFault {
    fn from(error: ReadError) -> Self {
        Self::Unreadable(error)
    }
}

impl From<serde_json::Error> for ReadFault {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<ReportedError> for ReadFault {
    fn from(failure: ReportedError) -> Self {
        Self::Reported(failure)
    }
}

impl From<ReadFault> for ReadError {
    fn from(fault: ReadFault) -> Self {
        match fault {
            ReadFault::Unreadable(error) => error,
            ReadFault::Reported(failure) => failure.into(),
        }
    }
}
