//! OpenAI Chat Completions, and the servers that imitate it.

use std::mem;

use super::calls::{Assembly, CallPiece, StreamedCall};
use super::draft::{Draft, GrowingList};
use super::{ReadFault, ReplyFormat, turn_json, usage};
use crate::conversation::{Finish, Reply, Usage};
use crate::provider::wire::error::ReportedError;
use crate::provider::wire::json::{WireObject, is_unfinished};

#[derive(Default)]
pub(super) struct Chat {
    /// The message, if it came in one piece.
    whole: Option<WireObject>,
    message: Draft,
    content: GrowingList,
    reasoning_details: GrowingList,
    calls: Assembly,
    has_choice: bool,
    finish: Option<Finish>,
    usage: Usage,
    done: bool,
}

impl Chat {
    /// Notes the usage and the way the reply ended, and returns the first choice.
    fn choice(&mut self, reply: WireObject) -> Result<Option<WireObject>, ReadFault> {
        if let Some(counts) = reply.get("usage") {
            self.usage = usage::openai(&counts, "prompt_tokens", "completion_tokens");
        }
        let Some(choice) = reply.objects("choices")?.into_iter().find(|choice| choice.count("index") == 0) else {
            return Ok(None);
        };
        self.has_choice = true;
        if let Some(failure) = ReportedError::within(&choice) {
            return Err(failure.into());
        }
        // OpenRouter says `tool_calls` for a call that was cut, and the truth in the native reason.
        let native = finish(&choice.text("native_finish_reason")).filter(|native| *native != Finish::Complete);
        let reason = choice.text("finish_reason");
        if reason == "error" {
            return Err(ReportedError::new(WireObject::new().with("message", "the reply ended with an error")).into());
        }
        if let Some(finish) = native.or_else(|| finish(&reason))
            && self.finish.is_none_or(|earlier| earlier == Finish::Complete)
        {
            self.finish = Some(finish);
        }
        Ok(Some(choice))
    }

    /// Mistral streams its reasoning as content parts, each holding a list of text parts.
    fn add_content(&mut self, mut part: WireObject) -> Result<(), ReadFault> {
        if part.is("thinking") && part.json("thinking").is_some_and(|json| json.starts_with('[')) {
            part.set("thinking", parts_text(&part.objects("thinking")?));
        }
        let run = (part.is("text") || part.is("thinking")).then(|| part.text("type"));
        self.content.add(run, part, |key| matches!(key, "text" | "thinking")).map(drop)
    }

    /// Takes the calls of the whole `message` that some gateways put in their last event.
    fn add_summary(&mut self, message: &WireObject) -> Result<(), ReadFault> {
        let is_all_there_is = self.calls.is_empty();
        for (index, call) in (0..).zip(message.objects("tool_calls")?) {
            let piece = piece(call)?;
            // Without an id, a call in a summary cannot be told from a new one. Its arguments alone can.
            let name = if piece.id.is_empty() && !is_all_there_is { String::new() } else { piece.name };
            self.calls.add(CallPiece { index: Some(index), is_whole: !name.is_empty(), name, ..piece })?;
        }
        Ok(())
    }

    fn streamed_message(&mut self) -> WireObject {
        let mut message = mem::take(&mut self.message).finish();
        match mem::take(&mut self.content).finish() {
            parts if parts.iter().all(|part| part.is("text")) => message.set("content", parts_text(&parts)),
            mut parts => {
                for part in parts.iter_mut().filter(|part| part.is("thinking")) {
                    part.set("thinking", [WireObject::of_type("text").with("text", part.text("thinking"))]);
                }
                message.set("content", parts);
            }
        }
        let details = mem::take(&mut self.reasoning_details).finish();
        if details.is_empty() { message } else { message.with("reasoning_details", details) }
    }
}

impl ReplyFormat for Chat {
    fn event(&mut self, event: WireObject) -> Result<String, ReadFault> {
        let Some(choice) = self.choice(event)? else {
            return Ok(String::new());
        };
        let mut delta: WireObject = choice.read("delta")?;
        let parts = content_parts(&delta)?;
        let text = parts_text(&parts) + &delta.text("refusal");
        for part in parts {
            self.add_content(part)?;
        }
        for detail in delta.objects("reasoning_details")? {
            let in_pieces = detail.is("reasoning.text") || detail.is("reasoning.summary");
            let run = in_pieces.then(|| format!("{} {}", detail.text("type"), detail.count("index")));
            self.reasoning_details.add(run, detail, |key| matches!(key, "text" | "summary"))?;
        }
        for call in delta.objects("tool_calls")? {
            let mut piece = piece(call)?;
            piece.rest.remove("index");
            self.calls.add(piece)?;
        }
        if choice.has("finish_reason") {
            self.add_summary(&choice.get("message").unwrap_or_default())?;
        }
        // The last two describe the event and not the message.
        for key in ["content", "reasoning_details", "tool_calls", "channel", "token_id"] {
            delta.remove(key);
        }
        let grows = |key: &str| key == "refusal" || key.starts_with("reasoning") || key == "thinking";
        self.message.merge(delta, grows).map(|()| text)
    }

    fn document(&mut self, document: WireObject) -> Result<(), ReadFault> {
        let message = self.choice(document)?.and_then(|choice| choice.get("message"));
        let message: WireObject = message.ok_or_else(|| ReadFault::invalid("it has no `choices` with a `message`"))?;
        for call in message.objects("tool_calls")? {
            self.calls.add(CallPiece { is_whole: true, ..piece(call)? })?;
        }
        (self.whole, self.done) = (Some(message), true);
        Ok(())
    }

    fn end(&mut self) {
        self.done = true;
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, String), ReadFault> {
        if !self.has_choice {
            return Err(ReadFault::invalid("no event has `choices`"));
        }
        if !self.done && self.finish.is_none() {
            return Err(ReadFault::INCOMPLETE);
        }
        let streamed = self.whole.is_none();
        let mut message = self.whole.take().unwrap_or_else(|| self.streamed_message());
        let (refusal, calls) = (message.text("refusal"), mem::take(&mut self.calls).finish(streamed));
        let looks_cut = |call: &StreamedCall| call.arguments.trim().is_empty() || is_unfinished(&call.arguments);
        let finish = match self.finish {
            None | Some(Finish::Complete) if !refusal.is_empty() => Finish::Filtered,
            Some(finish) => finish,
            None if calls.iter().any(looks_cut) => Finish::CutOff,
            None => Finish::Complete,
        };
        let text = parts_text(&content_parts(&message)?) + &refusal;
        let reply = Reply { text, usage: self.usage, ..calls.reply(finish) };
        // A request is written with the role, and each call's id, name and arguments, from the reply itself. So the turn
        // keeps only the rest, and each later request has less to read again.
        let item = |mut call: StreamedCall| {
            call.rest.remove("type");
            call.rest
        };
        message.remove("role");
        message.remove_nulls();
        if !reply.calls.is_empty() {
            message.set("tool_calls", calls.by_position.into_iter().flatten().map(item).collect::<Vec<_>>());
        }
        Ok((reply, turn_json(message)))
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

fn piece(mut call: WireObject) -> serde_json::Result<CallPiece> {
    let mut function: WireObject = call.read("function")?;
    let (name, arguments) = (function.text("name"), function.arguments("arguments")?);
    // Some servers write the index as a string.
    let (index, id) = (call.get("index").or_else(|| call.text("index").parse().ok()), call.text("id"));
    for key in ["id", "function"] {
        call.remove(key);
    }
    for key in ["name", "arguments"] {
        function.remove(key);
    }
    let rest = if function.len() == 0 { call } else { call.with("function", function) };
    Ok(CallPiece { index, id, name, arguments, is_whole: false, rest })
}

fn content_parts(message: &WireObject) -> serde_json::Result<Vec<WireObject>> {
    match message.json("content") {
        None | Some(r#""""#) => Ok(Vec::new()),
        Some(json) if json.starts_with('[') => Ok(message.objects("content")?.into_iter().collect()),
        Some(_) => Ok(vec![WireObject::of_type("text").with("text", message.read::<String>("content")?)]),
    }
}

fn parts_text(parts: &[WireObject]) -> String {
    parts.iter().filter(|part| part.is("text")).map(|part| part.text("text")).collect()
}
