//! Ollama's `/api/chat`. A reply that is not streamed is a stream of one line.

use super::chat::tool_calls;
use super::draft::Draft;
use super::{Fault, Format, turn_json};
use crate::conversation::{Finish, Reply, Usage};
use crate::provider::wire::json::{List, Object};

#[derive(Default)]
pub(super) struct Ollama {
    message: Draft,
    end: Option<(Finish, Usage)>,
}

impl Format for Ollama {
    fn event(&mut self, event: Object) -> Result<String, Fault> {
        if !event.has("message") && !event.has("done") {
            return Err(Fault::invalid("it has no `message`"));
        }
        let mut delta: Object = event.read("message")?;
        let text = delta.read("content")?;
        for call in delta.read::<List>("tool_calls")? {
            self.message.push("tool_calls", call)?;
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

    fn document(&mut self, document: Object) -> Result<(), Fault> {
        self.event(document).map(drop)
    }

    fn is_done(&self) -> bool {
        self.end.is_some()
    }

    fn finish(self: Box<Self>) -> Result<(Reply, String), Fault> {
        let (finish, usage) = self.end.ok_or(Fault::INCOMPLETE)?;
        let message = self.message.finish();
        let reply =
            Reply { text: message.text("content"), calls: tool_calls(&message)?, finish, usage, original: None };
        Ok((reply, turn_json(message)))
    }
}
