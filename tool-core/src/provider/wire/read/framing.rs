//! Cuts a body into JSON objects: server-sent events, lines, or one document.

use std::mem;
use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use super::Fault;
use crate::provider::wire::json::Object;
use crate::schema::Adapter;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How much of a body that is in no known form its error shows.
const SAMPLE_BYTES: usize = 200;

pub(super) enum Frame {
    Event(Object),
    Document(Object),
    End,
}

type Sink<'a> = dyn FnMut(Frame) -> Result<(), Fault> + 'a;

pub(super) enum Framing {
    /// Nothing but white space has come.
    Undecided {
        lines: bool,
    },
    /// `sample` is the start of the body, until an event shows that it is a stream.
    Events {
        decoder: Box<SseDecoder>,
        sample: Option<Vec<u8>>,
    },
    Lines {
        line: Vec<u8>,
        first: bool,
    },
    Document(Vec<u8>),
}

impl Framing {
    pub(super) fn new(adapter: Adapter) -> Self {
        Self::Undecided { lines: adapter == Adapter::Ollama }
    }

    pub(super) fn push(&mut self, mut bytes: &[u8], sink: &mut Sink<'_>) -> Result<(), Fault> {
        while !bytes.is_empty() {
            match self {
                Self::Undecided { lines } => match bytes {
                    [b'{', ..] if *lines => *self = Self::Lines { line: Vec::new(), first: true },
                    [b'{', ..] => *self = Self::Document(Vec::new()),
                    [byte, rest @ ..] if byte.is_ascii_whitespace() || BYTE_ORDER_MARK.contains(byte) => bytes = rest,
                    _ => {
                        // The reader caps the whole body, and with it each event.
                        let decoder = Box::new(SseDecoder::with_limit(NonZeroUsize::MAX));
                        *self = Self::Events { decoder, sample: Some(Vec::new()) };
                    }
                },
                Self::Events { decoder, sample } => {
                    if let Some(sample) = sample {
                        sample.extend(bytes.iter().take(SAMPLE_BYTES - sample.len()));
                    }
                    while let Some(data) = next_data(decoder, &mut bytes)? {
                        *sample = None;
                        sink(event(&data)?)?;
                    }
                }
                Self::Lines { line, first } => {
                    let end = bytes.iter().position(|&byte| byte == b'\n');
                    let (head, rest) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
                    line.extend_from_slice(head);
                    bytes = rest;
                    if end.is_none() {
                        continue;
                    }
                    if line.trim_ascii_end().is_empty() {
                        line.clear();
                        continue;
                    }
                    match serde_json::from_slice(line) {
                        // One document, printed over several lines.
                        Err(error) if error.is_eof() && *first => *self = Self::Document(mem::take(line)),
                        object => {
                            sink(Frame::Event(object?))?;
                            line.clear();
                            *first = false;
                        }
                    }
                }
                Self::Document(document) => document.extend_from_slice(mem::take(&mut bytes)),
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        match self {
            Self::Undecided { .. } => Err(Fault::invalid("the body is empty")),
            // Some servers leave out the blank line after their last event.
            Self::Events { mut decoder, sample } => match (next_data(&mut decoder, &mut &b"\n\n"[..])?, sample) {
                (Some(data), _) => sink(event(&data).map_err(|_| Fault::INCOMPLETE)?),
                (None, Some(sample)) => {
                    let sample = String::from_utf8_lossy(&sample);
                    Err(Fault::invalid(format_args!("the body holds no JSON object and no event: {sample}")))
                }
                (None, None) => Ok(()),
            },
            Self::Lines { line, .. } if line.trim_ascii().is_empty() => Ok(()),
            Self::Lines { line, .. } => sink(Frame::Event(last_object(&line)?)),
            Self::Document(document) => sink(Frame::Document(last_object(&document)?)),
        }
    }
}

fn next_data(decoder: &mut SseDecoder, bytes: &mut &[u8]) -> Result<Option<String>, Fault> {
    while let Some(event) = decoder.next(bytes) {
        if let SseEvent::Message(message) = event.map_err(Fault::invalid)?
            && !message.data.trim().is_empty()
        {
            return Ok(Some(message.data));
        }
    }
    Ok(None)
}

fn event(data: &str) -> serde_json::Result<Frame> {
    if data.trim() == "[DONE]" { Ok(Frame::End) } else { serde_json::from_str(data).map(Frame::Event) }
}

fn last_object(bytes: &[u8]) -> Result<Object, Fault> {
    serde_json::from_slice(bytes).map_err(|error| if error.is_eof() { Fault::INCOMPLETE } else { error.into() })
}
