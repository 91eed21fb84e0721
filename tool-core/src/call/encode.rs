//! Turns a tool's output into the model's text, never holding more of it than can be kept.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, mpsc};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

use super::permit::Hiding;
use crate::conversation::{CallStatus, Image, LongText, RawOutput, ToolResult};
use crate::label::{HiddenValue, hiding};
use crate::support::random_hex;
use crate::tool::ToolError;

/// What the model gets for `()`.
const DONE: &str = "Done.";

/// The room that an output starts with, which is serde_json's own choice.
const FIRST_BYTES: usize = 128;

/// An output is not written further than this, so that one without an end does end.
const MOST_BYTES: usize = 64 << 20;
const NOT_READ_FURTHER: &str = "\n[The output goes on, and was not read further.]";

/// Where a body writes its output. Handing the text back through its future would copy it several times.
pub(super) struct Encoder {
    /// How much the model is shown at once, and how much of the start is held.
    limit: usize,
    keep: usize,
    hiding: Hiding,
    start: Vec<u8>,
    /// The last bytes of those that came after `start`.
    end: VecDeque<u8>,
    size: usize,
    is_string: bool,
    placeholder: String,
    hidden: Vec<HiddenValue>,
}

impl Encoder {
    pub(super) fn new(limit: usize, keep: usize, hiding: Hiding) -> Self {
        let placeholder = if hiding == Hiding::Nothing { String::new() } else { random_hex() };
        let (start, (end, hidden)) = (Vec::with_capacity(FIRST_BYTES), Default::default());
        Self { limit, keep: keep.max(limit), hiding, start, end, size: 0, is_string: false, placeholder, hidden }
    }

    pub(super) fn encode<T: Serialize>(&mut self, output: &T) -> Result<(), ToolError> {
        let mut is_string = false;
        let written = self.with_hiding(&mut |encoder| {
            let formatter = BareRoot { nested: false, is_string: &mut is_string };
            output.serialize(&mut serde_json::Serializer::with_formatter(encoder, formatter))
        });
        self.is_string = is_string;
        // Null holds no words, and a handle for it would leave the model wondering how its write went.
        if !is_string && self.start == b"null" {
            self.hiding = Hiding::Nothing;
        }
        // Only a type without data counts: `None` is an answer, but to a model a bare `null` reads as a failure.
        if size_of::<T>() == 0 && self.start == b"null" {
            (self.start, self.size, self.is_string) = (DONE.into(), DONE.len(), true);
        }
        if !self.is_full() {
            return written.map_err(unwritable);
        }
        let _still_full = self.write_all(NOT_READ_FURTHER.as_bytes());
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.size > MOST_BYTES.max(self.keep)
    }

    fn write_past_start(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (first, rest) = bytes.split_at(self.keep - self.start.len());
        self.start.extend_from_slice(first);
        self.end.extend(&rest[rest.len().saturating_sub(self.limit)..]);
        self.end.drain(..self.end.len().saturating_sub(self.limit));
        if self.is_full() { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }

    fn with_hiding(&mut self, write: &mut dyn FnMut(&mut Self) -> serde_json::Result<()>) -> serde_json::Result<()> {
        if self.hiding != Hiding::Fields {
            return write(self);
        }
        let ((sender, values), placeholder, mut count) = (mpsc::channel(), self.placeholder.clone(), 0);
        let hide = move |value| {
            let _read_below = sender.send(value);
            count += 1;
            format!("{placeholder}{};", count - 1)
        };
        let written = hiding(hide, || write(self));
        self.hidden = values.try_iter().collect();
        written
    }

    /// The result of a call whose output was [encoded](Self::encode).
    pub(super) fn into_result(mut self, images: Vec<Image>) -> ToolResult {
        let text = self.take_text();
        if self.hiding == Hiding::Whole {
            let whole = if text.lost > 0 { text.excerpt(self.keep, |_| String::new()) } else { text.start };
            return ToolResult { images, ..self.hide_message(CallStatus::Ok, "", whole) };
        }
        let is_json = !self.is_string;
        ToolResult { images, ..self.finish(CallStatus::Ok, text, is_json) }
    }

    /// A result that is `opening` and one handle.
    pub(super) fn hide_message(mut self, status: CallStatus, opening: &str, message: String) -> ToolResult {
        self.hidden = vec![HiddenValue { value: message.into(), name: None }];
        let text = format!("{opening}{}0;", self.placeholder);
        self.finish(status, text.into(), false)
    }

    /// Its text is fit to show as it is. The loop makes a better one from the raw output.
    fn finish(self, status: CallStatus, text: LongText, is_json: bool) -> ToolResult {
        let Self { limit, keep, placeholder, hidden, .. } = self;
        let truncated = text.size() > limit;
        if !truncated && hidden.is_empty() {
            return ToolResult { json: is_json, ..ToolResult::new(status, text.start) };
        }
        let shown = if truncated { text.excerpt(limit, |_| String::new()) } else { text.start.clone() };
        let raw = (keep > limit || !hidden.is_empty())
            .then(|| Arc::new(RawOutput { text, is_json, limit, placeholder, hidden }));
        ToolResult { truncated, raw, ..ToolResult::new(status, shown) }
    }

    /// serde_json writes UTF-8, so only a character at either side of the gap can be broken.
    fn take_text(&mut self) -> LongText {
        let (mut start, mut end) = (std::mem::take(&mut self.start), Vec::from(std::mem::take(&mut self.end)));
        if start.len() + end.len() == self.size {
            start.append(&mut end);
        }
        let text = |bytes| {
            String::from_utf8(bytes)
                .unwrap_or_else(|broken| broken.as_bytes().utf8_chunks().map(|it| it.valid()).collect())
        };
        let (start, end) = (text(start), text(end));
        LongText { lost: self.size - start.len() - end.len(), start, end }
    }
}

/// A write has happened by now, so the model must not take this for a failure to act.
fn unwritable(error: serde_json::Error) -> ToolError {
    ToolError::literal("The tool ran, but its output could not be written as JSON.").with_cause(error)
}

/// Cuts `text` to `limit` bytes, keeping its start and its end.
pub(crate) fn cap(text: String, limit: usize) -> String {
    if text.len() > limit { LongText::from(text).excerpt(limit, |_| String::new()) } else { text }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.size += bytes.len();
        if self.size <= self.keep {
            self.start.extend_from_slice(bytes);
            return Ok(());
        }
        self.write_past_start(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes compact JSON, but a string at the root bare, whatever Rust type it came from.
struct BareRoot<'a> {
    nested: bool,
    is_string: &'a mut bool,
}

impl Formatter for BareRoot<'_> {
    #[inline]
    fn begin_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.nested = true;
        CompactFormatter.begin_array(writer)
    }

    #[inline]
    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.nested = true;
        CompactFormatter.begin_object(writer)
    }

    #[inline]
    fn begin_string<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        if self.nested {
            return CompactFormatter.begin_string(writer);
        }
        *self.is_string = true;
        Ok(())
    }

    #[inline]
    fn end_string<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        if self.nested { CompactFormatter.end_string(writer) } else { Ok(()) }
    }

    fn write_char_escape<W: Write + ?Sized>(&mut self, writer: &mut W, escape: CharEscape) -> io::Result<()> {
        if self.nested {
            return CompactFormatter.write_char_escape(writer, escape);
        }
        writer.write_all(&[match escape {
            CharEscape::Quote => b'"',
            CharEscape::ReverseSolidus => b'\\',
            CharEscape::Solidus => b'/',
            CharEscape::Backspace => 0x08,
            CharEscape::FormFeed => 0x0c,
            CharEscape::LineFeed => b'\n',
            CharEscape::CarriageReturn => b'\r',
            CharEscape::Tab => b'\t',
            CharEscape::AsciiControl(byte) => byte,
        }])
    }
}
