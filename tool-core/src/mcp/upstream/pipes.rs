//! Messages to and from a child, one a line.

use std::{io, mem};

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};

use super::fault::LinkFault;
use super::message::{self, MessageOutline};

pub(super) struct Pipes {
    /// rmcp writes the messages, and [`message`] reads them.
    input: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    output: BufReader<ChildStdout>,
    /// rmcp drops a `receive` whenever it has other work, so what was read of a line is kept here.
    line: PartialLine,
    message_bytes: usize,
}

enum PartialLine {
    Kept(Vec<u8>),
    TooLong(MessageOutline),
}

impl PartialLine {
    fn extend(&mut self, bytes: &[u8], limit: usize) {
        match self {
            Self::Kept(line) if line.len() + bytes.len() <= limit => line.extend_from_slice(bytes),
            Self::Kept(line) => {
                let mut outline = MessageOutline::default();
                outline.feed(line);
                outline.feed(bytes);
                *self = Self::TooLong(outline);
            }
            Self::TooLong(outline) => outline.feed(bytes),
        }
    }
}

impl Pipes {
    pub(super) fn new(output: ChildStdout, input: ChildStdin, message_bytes: usize) -> Self {
        Self {
            input: AsyncRwTransport::new(tokio::io::empty(), input),
            output: BufReader::new(output),
            line: PartialLine::Kept(Vec::new()),
            message_bytes,
        }
    }

    /// `None` once the child's output has ended.
    async fn next_line(&mut self) -> Option<PartialLine> {
        loop {
            let buffered = self.output.fill_buf().await.ok().filter(|bytes| !bytes.is_empty())?;
            let end = buffered.iter().position(|&byte| byte == b'\n');
            let length = end.unwrap_or(buffered.len());
            self.line.extend(&buffered[..length], self.message_bytes);
            self.output.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Some(mem::replace(&mut self.line, PartialLine::Kept(Vec::new())));
            }
        }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.input.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = match self.next_line().await? {
                PartialLine::Kept(line) => message::read(&line),
                PartialLine::TooLong(outline) => outline.fail_request(LinkFault::too_long(self.message_bytes)),
            };
            if message.is_some() {
                return message;
            }
        }
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.input.close()
    }
}
