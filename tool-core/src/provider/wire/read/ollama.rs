//! Ollama's `/api/chat`. A reply that is not streamed is a stream of one line.

use super::calls::{Assembly, CallPiece, StreamedCall};
use super::draft::Draft;
use super::{ReadFault, ReplyFormat, turn_json};
use crate::conversation::{Finish, Reply, Usage};
use crate::provider::wire::error::ReadError;
use crate::provider::wire::json::WireObject;

#[derive(Default)]
pub(super) struct Ollama {
    message: Draft,
    calls: Assembly,
    lines: usize,
    end: Option<(Finish, Usage)>,
    must_stay_local: bool,
}

impl Ollama {
    pub(super) fn new(must_stay_local: bool) -> Self {
        Self { must_stay_local, ..Self::default() }
    }
}

impl ReplyFormat for Ollama {
    fn event(&mut self, event: WireObject) -> Result<String, ReadFault> {
        if !event.has("message") && !event.has("done") {
            return Err(ReadFault::invalid("it has no `message`"));
        }
        if self.must_stay_local && !event.text("remote_host").is_empty() {
            return Err(ReadError::Forwarded.into());
        }
        self.lines += 1;
        let mut delta: WireObject = event.read("message")?;
        let text = delta.read("content")?;
        for call in delta.objects("tool_calls")? {
            let function: WireObject = call.read("function")?;
            let piece = CallPiece::of_function(call.text("id"), &function, "arguments")?;
            self.calls.add(CallPiece { index: function.get("index"), rest: call, ..piece })?;
        }
        delta.remove("tool_calls");
        self.message.merge(delta, |key| matches!(key, "content" | "thinking"))?;
        if event.read("done")? {
            let finish = match event.text("done_reason").as_str() {
                "stop" | "" => Finish::Complete,
                _ => Finish::CutOff,
            };
            self.end = Some((finish, Usage::new(event.count("prompt_eval_count"), event.count("eval_count"))));
        }
        Ok(text)
    }

    fn document(&mut self, document: WireObject) -> Result<(), ReadFault> {
        self.event(document).map(drop)
    }

    fn is_done(&self) -> bool {
        self.end.is_some()
    }

    fn finish(self: Box<Self>) -> Result<(Reply, String), ReadFault> {
        let (finish, usage) = self.end.ok_or(ReadFault::INCOMPLETE)?;
        let (mut message, calls) = (self.message.finish(), self.calls.finish(self.lines > 1));
        let reply = Reply { text: message.text("content"), usage, ..calls.reply(finish) };
        let item = |call: StreamedCall| {
            let function = call.written_into(call.rest.get("function").unwrap_or_default(), "arguments");
            call.labelled().with("function", function)
        };
        if !reply.calls.is_empty() {
            message.set("tool_calls", calls.by_position.into_iter().flatten().map(item).collect::<Vec<_>>());
        }
        Ok((reply, turn_json(message)))
    }
}
