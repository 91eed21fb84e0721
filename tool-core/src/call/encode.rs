//! Turns a tool's output into the model's text, never holding more of it than the cap.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

use crate::conversation::{CallStatus, Image, ToolResult};
use crate::tool::ToolError;

/// What the model gets for `()`.
const DONE: &str = "Done.";

/// Where a body writes its output. Handing the text back through its future would copy it several times.
pub(super) struct Encoder {
    /// Its capacity stays within the limit, so only a write that has to grow it looks at the limit.
    bytes: Vec<u8>,
    limit: usize,
    is_string: bool,
    truncated: bool,
}

impl Encoder {
    #[inline]
    pub(super) fn new(limit: usize) -> Self {
        Self { bytes: Vec::new(), limit, is_string: false, truncated: false }
    }

    #[inline]
    pub(super) fn encode<T: Serialize>(&mut self, output: &T) -> Result<(), ToolError> {
        self.bytes = Vec::with_capacity(self.limit.min(128));
        let mut is_string = false;
        let formatter = BareRoot { nested: false, is_string: &mut is_string };
        let written = output.serialize(&mut serde_json::Serializer::with_formatter(&mut *self, formatter));
        self.is_string = is_string;
        // Only a type without data counts: `None` is an answer, but to a model a bare `null` reads as a failure.
        if size_of::<T>() == 0 && self.bytes == b"null" {
            (self.bytes, self.is_string) = (DONE.into(), true);
        }
        if self.truncated || self.bytes.len() > self.limit {
            self.mark_cut();
            return Ok(());
        }
        written.map_err(unwritable)
    }

    /// The result of a call whose output was [encoded](Self::encode).
    #[inline]
    pub(super) fn into_result(self, images: Vec<Image>) -> ToolResult {
        let Self { bytes, is_string, truncated, .. } = self;
        // serde_json writes UTF-8, and a cut through a character has been mended.
        let text = String::from_utf8(bytes).unwrap_or_default();
        ToolResult { status: CallStatus::Ok, text, json: !is_string && !truncated, truncated, images, cause: None }
    }

    #[cold]
    fn mark_cut(&mut self) {
        self.bytes = truncated(String::from_utf8_lossy(&self.bytes).into_owned(), self.limit).into_bytes();
        self.truncated = true;
    }

    /// Fails the serializer at the limit, so that a huge output is not even written out.
    #[cold]
    fn grow_and_write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (length, room) = (self.bytes.len(), self.limit.saturating_sub(self.bytes.len()));
        self.bytes.reserve_exact(room.min(length.max(bytes.len())));
        self.bytes.extend_from_slice(&bytes[..room.min(bytes.len())]);
        self.truncated |= bytes.len() > room;
        if self.truncated { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }
}

/// A write has happened by now, so the model must not take this for a failure to act.
#[cold]
fn unwritable(error: serde_json::Error) -> ToolError {
    ToolError::for_model("The tool ran, but its output could not be written as JSON.").with_cause(error)
}

/// Cuts `text` to `limit` bytes, with a marker that the model can see.
pub(crate) fn cap(text: String, limit: usize) -> String {
    if text.len() > limit { truncated(text, limit) } else { text }
}

fn truncated(mut text: String, limit: usize) -> String {
    let marker = format!("\n[truncated: longer than {limit} bytes]");
    text.truncate(text.floor_char_boundary(limit.saturating_sub(marker.len())));
    text.push_str(&marker);
    text.shrink_to_fit();
    text
}

impl Write for Encoder {
    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > self.bytes.capacity() - self.bytes.len() {
            return self.grow_and_write(bytes);
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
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
