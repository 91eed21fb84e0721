//! Cuts a body into JSON objects: server-sent events, lines, or one document.

use std::mem;
use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use super::ReadFault;
use super::bound::ReplyBound;
use crate::provider::wire::error::{ReadError, sample};
use crate::provider::wire::json::WireObject;
use crate::provider::wire::unicode::{Utf8, shelter};
use crate::schema::Adapter;

/// How much of a body that is in no known form its error shows.
const SAMPLE_BYTES: usize = 200;

/// How much is decoded at a time, so that a body which comes in one piece is refused before it is all copied.
const STEP_BYTES: usize = 64 << 10;

pub(super) enum Frame {
    Event(WireObject),
    Document(WireObject),
    End,
}

type OnFrame<'a> = dyn FnMut(Frame) -> Result<(), ReadFault> + 'a;

pub(super) struct Framing {
    pub(super) bound: ReplyBound,
    start: Vec<u8>,
    utf8: Utf8,
    form: Form,
}

enum Form {
    /// Nothing but white space has come.
    Undecided {
        lines: bool,
    },
    Events {
        decoder: Box<SseDecoder>,
        any: bool,
    },
    Lines {
        line: String,
        first: bool,
    },
    Document(String),
}

impl Framing {
    pub(super) fn new(adapter: Adapter) -> Self {
        let form = Form::Undecided { lines: adapter == Adapter::Ollama };
        Self { bound: ReplyBound::default(), start: Vec::new(), utf8: Utf8::default(), form }
    }

    pub(super) fn push(&mut self, bytes: &[u8], sink: &mut OnFrame<'_>) -> Result<(), ReadFault> {
        self.bound.admit_bytes(bytes.len())?;
        self.start.extend(bytes.iter().take(SAMPLE_BYTES - self.start.len()));
        bytes.chunks(STEP_BYTES).try_for_each(|step| {
            let text = self.utf8.decode(step);
            self.push_text(&text, sink)
        })
    }

    fn push_text(&mut self, mut text: &str, sink: &mut OnFrame<'_>) -> Result<(), ReadFault> {
        let (limit, bound) = (self.bound.max_said_bytes, &mut self.bound);
        let grow = |frame: &mut String, more: &str| {
            if more.len() > limit - frame.len() {
                return Err(ReadError::TooLarge { limit });
            }
            frame.push_str(more);
            Ok(())
        };
        while !text.is_empty() {
            match &mut self.form {
                Form::Undecided { lines } => {
                    text = text.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\u{feff}');
                    self.form = match text.chars().next() {
                        None => break,
                        Some('{') if *lines => Form::Lines { line: String::new(), first: true },
                        Some('{') => Form::Document(String::new()),
                        Some(_) => {
                            let decoder = SseDecoder::with_limit(NonZeroUsize::new(limit).unwrap_or(NonZeroUsize::MIN));
                            Form::Events { decoder: Box::new(decoder), any: false }
                        }
                    };
                }
                Form::Events { decoder, any } => {
                    let mut bytes = mem::take(&mut text).as_bytes();
                    while let Some(data) = next_data(decoder, &mut bytes, limit)? {
                        *any = true;
                        sink(event(data, bound)??)?;
                    }
                }
                Form::Lines { line, first } => {
                    let head;
                    (head, text) = text.split_at(text.find('\n').map_or(text.len(), |end| end + 1));
                    grow(line, head)?;
                    if !head.ends_with('\n') {
                        break;
                    }
                    match line.trim_ascii().is_empty() {
                        true => line.clear(),
                        false => match object(line, bound)? {
                            // One document, printed over several lines.
                            Err(error) if error.is_eof() && *first => self.form = Form::Document(mem::take(line)),
                            object => {
                                (*line, *first) = (String::new(), false);
                                sink(Frame::Event(object?))?;
                            }
                        },
                    }
                }
                Form::Document(document) => grow(document, mem::take(&mut text))?,
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self, sink: &mut OnFrame<'_>) -> Result<(), ReadFault> {
        let rest: String = self.utf8.rest().collect();
        self.push_text(&rest, sink)?;
        let (limit, bound) = (self.bound.max_said_bytes, &mut self.bound);
        match self.form {
            Form::Undecided { .. } => Err(ReadFault::invalid("the body is empty")),
            // Some servers leave out the blank line after their last event.
            Form::Events { mut decoder, any } => match next_data(&mut decoder, &mut &b"\n\n"[..], limit)? {
                Some(data) => sink(event(data, bound)?.map_err(|_| ReadError::Incomplete)?),
                None if any => Ok(()),
                None => Err(ReadFault::invalid(format_args!(
                    "the body holds no JSON object and no event: {}",
                    sample(&self.start)
                ))),
            },
            Form::Lines { line, .. } if line.trim_ascii().is_empty() => Ok(()),
            Form::Lines { line, .. } => sink(Frame::Event(last_object(line, bound)?)),
            Form::Document(document) => sink(Frame::Document(last_object(document, bound)?)),
        }
    }
}

fn next_data(decoder: &mut SseDecoder, bytes: &mut &[u8], limit: usize) -> Result<Option<String>, ReadFault> {
    while let Some(event) = decoder.next(bytes) {
        if let SseEvent::Message(message) = event.map_err(|_| ReadError::TooLarge { limit })?
            && !message.data.trim().is_empty()
        {
            return Ok(Some(message.data));
        }
    }
    Ok(None)
}

/// The outer error is the bound's. What the inner one means depends on where in the body the text stands.
fn object(json: &str, bound: &mut ReplyBound) -> Result<serde_json::Result<WireObject>, ReadFault> {
    bound.admit_frame(json)?;
    Ok(serde_json::from_str(&shelter(json)))
}

// This and `last_object` own their text, so that it is freed before the object is worked on.
fn event(data: String, bound: &mut ReplyBound) -> Result<serde_json::Result<Frame>, ReadFault> {
    Ok(if data.trim() == "[DONE]" { Ok(Frame::End) } else { object(&data, bound)?.map(Frame::Event) })
}

fn last_object(json: String, bound: &mut ReplyBound) -> Result<WireObject, ReadFault> {
    object(&json, bound)?.map_err(|error| if error.is_eof() { ReadError::Incomplete.into() } else { error.into() })
}
