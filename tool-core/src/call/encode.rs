//! Turns a tool's output into the model's text, never holding more of it than the cap.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

use crate::{CallStatus, Image, ToolError, ToolResult};

/// An output as text. It is a fraction of a [`ToolResult`]'s size, and is moved several times.
pub(super) struct Encoded {
    text: String,
    form: Form,
}

#[derive(PartialEq)]
enum Form {
    Bare,
    Json,
    Truncated,
}

impl Encoded {
    #[inline]
    pub(super) fn into_result(self, images: Vec<Image>) -> ToolResult {
        let (json, truncated) = (self.form == Form::Json, self.form == Form::Truncated);
        ToolResult { status: CallStatus::Ok, text: self.text, json, truncated, images, cause: None }
    }
}

#[inline]
pub(super) fn encode<T: Serialize>(output: &T, limit: usize) -> Result<Encoded, ToolError> {
    let mut buffer = Capped { bytes: Vec::with_capacity(128), limit, overflowed: false };
    let mut root = Root::Scalar;
    let written = output.serialize(&mut serde_json::Serializer::with_formatter(&mut buffer, &mut root));
    buffer.finish(written, root)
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

/// Fails the serializer at the limit, so that a huge output is not even written out.
struct Capped {
    bytes: Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl Capped {
    #[cold]
    fn overflow(&mut self, bytes: &[u8]) -> io::Error {
        self.bytes.extend_from_slice(&bytes[..self.limit - self.bytes.len()]);
        self.overflowed = true;
        io::ErrorKind::FileTooLarge.into()
    }

    #[inline]
    fn finish(self, written: serde_json::Result<()>, root: Root) -> Result<Encoded, ToolError> {
        if self.overflowed {
            let text = String::from_utf8_lossy(&self.bytes).into_owned();
            return Ok(Encoded { text: truncated(text, self.limit), form: Form::Truncated });
        }
        // A write has happened by now, so the model must not take this for a failure to act.
        let unwritable = || ToolError::for_model("The tool ran, but its output could not be written as JSON.");
        written.map_err(|error| unwritable().with_cause(error))?;
        let text = String::from_utf8(self.bytes).map_err(|error| unwritable().with_cause(error))?;
        Ok(Encoded { text, form: if root == Root::String { Form::Bare } else { Form::Json } })
    }
}

impl Write for Capped {
    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(self.overflow(bytes));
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

/// What the output has turned out to be. As a formatter it writes compact JSON, but a string at the
/// root bare, whatever Rust type it came from.
#[derive(Clone, Copy, PartialEq)]
enum Root {
    Scalar,
    String,
    Container,
}

impl Formatter for &mut Root {
    #[inline]
    fn begin_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        **self = Root::Container;
        CompactFormatter.begin_array(writer)
    }

    #[inline]
    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        **self = Root::Container;
        CompactFormatter.begin_object(writer)
    }

    #[inline]
    fn begin_string<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        if **self == Root::Container {
            return CompactFormatter.begin_string(writer);
        }
        **self = Root::String;
        Ok(())
    }

    #[inline]
    fn end_string<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        if **self == Root::Container { CompactFormatter.end_string(writer) } else { Ok(()) }
    }

    fn write_char_escape<W: Write + ?Sized>(&mut self, writer: &mut W, escape: CharEscape) -> io::Result<()> {
        if **self == Root::Container {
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
