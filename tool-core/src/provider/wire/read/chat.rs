//! OpenAI Chat Completions, and the servers that imitate it.

use super::chat_calls::CallDeltas;
use super::draft::{Draft, Runs};
use super::{Fault, Format, turn_json};
use crate::conversation::{Finish, Reply, ToolCall, Usage};
use crate::provider::wire::error::Failure;
use crate::provider::wire::json::{List, Object, is_unfinished};

#[derive(Default)]
pub(super) struct Chat {
    /// The message, if it came in one piece.
    whole: Option<Object>,
    message: Draft,
    content: Runs,
    reasoning_details: Runs,
    calls: CallDeltas,
    has_choice: bool,
    finish: Option<Finish>,
    usage: Usage,
    done: bool,
}

impl Chat {
    /// Notes the usage and the way the reply ended, and returns the first choice.
    fn choice(&mut self, reply: &Object) -> Result<Option<Object>, Fault> {
        if let Some(usage) = reply.get::<Object>("usage") {
            self.usage = Usage::new(usage.count("prompt_tokens"), usage.count("completion_tokens"));
        }
        let choices: List = reply.read("choices")?;
        let Some(choice) = choices.into_iter().find(|choice| choice.count("index") == 0) else {
            return Ok(None);
        };
        self.has_choice = true;
        if let Some(failure) = Failure::within(&choice) {
            return Err(failure.into());
        }
        // OpenRouter says `tool_calls` for a call that was cut, and the truth in the native reason.
        let native = finish(&choice.text("native_finish_reason")).filter(|native| *native != Finish::Complete);
        let reason = choice.text("finish_reason");
        if reason == "error" {
            return Err(Failure::new(Object::new().with("message", "the reply ended with an error")).into());
        }
        if let Some(finish) = native.or_else(|| finish(&reason))
            && self.finish.is_none_or(|earlier| earlier == Finish::Complete)
        {
            self.finish = Some(finish);
        }
        Ok(Some(choice))
    }

    /// Mistral streams its reasoning as content parts, each holding a list of text parts.
    fn add_content(&mut self, mut part: Object) -> serde_json::Result<()> {
        if part.is("thinking")
            && let Some(thoughts) = part.get::<List>("thinking")
        {
            part.set("thinking", parts_text(&thoughts));
        }
        let run = (part.is("text") || part.is("thinking")).then(|| part.text("type"));
        self.content.add(run, part, |key| matches!(key, "text" | "thinking"))
    }

    fn streamed_message(self) -> Object {
        let mut message = self.message.finish();
        match self.content.finish() {
            parts if parts.iter().all(|part| part.is("text")) => message.set("content", parts_text(&parts)),
            mut parts => {
                for part in parts.iter_mut().filter(|part| part.is("thinking")) {
                    part.set("thinking", [Object::of_type("text").with("text", part.text("thinking"))]);
                }
                message.set("content", parts);
            }
        }
        for (key, list) in [("reasoning_details", self.reasoning_details.finish()), ("tool_calls", self.calls.finish())]
        {
            if !list.is_empty() {
                message.set(key, list);
            }
        }
        message
    }
}

impl Format for Chat {
    fn event(&mut self, event: Object) -> Result<String, Fault> {
        let Some(choice) = self.choice(&event)? else {
            return Ok(String::new());
        };
        let mut delta: Object = choice.read("delta")?;
        let parts = content_parts(&delta)?;
        let text = parts_text(&parts) + &delta.text("refusal");
        for part in parts {
            self.add_content(part)?;
        }
        for detail in delta.read::<List>("reasoning_details")? {
            let in_pieces = detail.is("reasoning.text") || detail.is("reasoning.summary");
            let run = in_pieces.then(|| format!("{} {}", detail.text("type"), detail.count("index")));
            self.reasoning_details.add(run, detail, |key| matches!(key, "text" | "summary"))?;
        }
        for call in delta.read::<List>("tool_calls")? {
            self.calls.add(call)?;
        }
        // The last two describe the event and not the message.
        for key in ["content", "reasoning_details", "tool_calls", "channel", "token_id"] {
            delta.remove(key);
        }
        self.message.merge(delta, |key| key == "refusal" || key.starts_with("reasoning") || key == "thinking")?;
        Ok(text)
    }

    fn document(&mut self, document: Object) -> Result<(), Fault> {
        let message = self.choice(&document)?.and_then(|choice| choice.get("message"));
        self.whole = Some(message.ok_or_else(|| Fault::invalid("it has no `choices` with a `message`"))?);
        self.done = true;
        Ok(())
    }

    fn end(&mut self) {
        self.done = true;
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, String), Fault> {
        if !self.has_choice {
            return Err(Fault::invalid("no event has `choices`"));
        }
        if !self.done && self.finish.is_none() {
            return Err(Fault::INCOMPLETE);
        }
        let (stated, usage) = (self.finish, self.usage);
        let message = self.whole.take().unwrap_or_else(|| self.streamed_message());
        let refusal = message.text("refusal");
        let calls = tool_calls(&message)?;
        let looks_cut = |call: &ToolCall| call.arguments.trim().is_empty() || is_unfinished(&call.arguments);
        let finish = match stated {
            None | Some(Finish::Complete) if !refusal.is_empty() => Finish::Filtered,
            Some(finish) => finish,
            None if calls.iter().any(looks_cut) => Finish::CutOff,
            None => Finish::Complete,
        };
        let text = parts_text(&content_parts(&message)?) + &refusal;
        Ok((Reply { text, calls, finish, usage, original: None }, turn_json(message)))
    }
}

/// What a finish reason means, if it is one that we know.
fn finish(reason: &str) -> Option<Finish> {
    Some(match reason.to_ascii_lowercase().as_str() {
        "stop" | "tool_calls" | "function_call" | "eos" | "end_turn" | "tool_use" | "stop_sequence" => Finish::Complete,
        "length" | "model_length" | "max_tokens" | "max_output_tokens" | "model_context_window_exceeded" => {
            Finish::CutOff
        }
        "abort" | "insufficient_system_resource" => Finish::CutOff,
        "malformed_function_call" => Finish::Malformed,
        "content_filter" | "refusal" | "safety" => Finish::Filtered,
        _ => return None,
    })
}

pub(super) fn tool_calls(message: &Object) -> serde_json::Result<Vec<ToolCall>> {
    let read = |call: Object| {
        let function: Object = call.read("function")?;
        Ok(ToolCall::new(call.text("id"), function.text("name"), function.arguments("arguments")?))
    };
    message.read::<List>("tool_calls")?.into_iter().map(read).collect()
}

fn content_parts(message: &Object) -> serde_json::Result<Vec<Object>> {
    match message.json("content") {
        None | Some(r#""""#) => Ok(Vec::new()),
        Some(json) if json.starts_with('[') => Ok(message.read::<List>("content")?.into_iter().collect()),
        Some(_) => Ok(vec![Object::of_type("text").with("text", message.read::<String>("content")?)]),
    }
}

fn parts_text(parts: &[Object]) -> String {
    parts.iter().filter(|part| part.is("text")).map(|part| part.text("text")).collect()
}
