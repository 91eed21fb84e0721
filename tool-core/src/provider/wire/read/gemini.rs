//! Gemini `generateContent`.

use super::draft::Runs;
use super::{Fault, Format, turn_json};
use crate::conversation::{Finish, Reply, ToolCall, Usage};
use crate::provider::wire::json::{List, Object};

#[derive(Default)]
pub(super) struct Gemini {
    parts: Runs,
    has_candidate: bool,
    finish: Option<Finish>,
    reply: Reply,
}

impl Gemini {
    fn add_part(&mut self, part: Object) -> serde_json::Result<String> {
        if part.has("functionCall") {
            let call: Object = part.read("functionCall")?;
            self.reply.calls.push(ToolCall::new(call.text("id"), call.text("name"), call.arguments("args")?));
        }
        let thought = part.get("thought") == Some(true);
        let text = if thought { String::new() } else { part.read("text")? };
        // Only bare text is joined: a signature must stay on the part that carried it.
        let bare = part.has("text") && part.len() == 1 + usize::from(part.has("thought"));
        self.parts.add(bare.then(|| thought.to_string()), part, |key| key == "text")?;
        Ok(text)
    }
}

impl Format for Gemini {
    fn event(&mut self, event: Object) -> Result<String, Fault> {
        if let Some(usage) = event.get::<Object>("usageMetadata") {
            let sum = |first, second| usage.count(first).saturating_add(usage.count(second));
            let input = sum("promptTokenCount", "toolUsePromptTokenCount");
            self.reply.usage = Usage::new(input, sum("candidatesTokenCount", "thoughtsTokenCount"));
        }
        if event.read::<Object>("promptFeedback")?.has("blockReason") {
            self.finish = Some(Finish::Filtered);
        }
        let mut text = String::new();
        if let Some(candidate) =
            event.read::<List>("candidates")?.iter().find(|candidate| candidate.count("index") == 0)
        {
            self.has_candidate = true;
            for part in candidate.read::<Object>("content")?.read::<List>("parts")? {
                text += &self.add_part(part)?;
            }
            if self.finish.is_none_or(|earlier| earlier == Finish::Complete) {
                self.finish = finish(&candidate.text("finishReason")).or(self.finish);
            }
        }
        self.reply.text += &text;
        Ok(text)
    }

    fn document(&mut self, document: Object) -> Result<(), Fault> {
        self.event(document)?;
        if self.has_candidate {
            self.finish.get_or_insert(Finish::Complete);
        }
        Ok(())
    }

    /// No event marks the end: more can follow one with a finish reason.
    fn is_done(&self) -> bool {
        false
    }

    fn finish(self: Box<Self>) -> Result<(Reply, String), Fault> {
        match self.finish {
            Some(finish) => Ok((self.reply.with_finish(finish), turn_json(self.parts.finish()))),
            None if self.has_candidate => Err(Fault::INCOMPLETE),
            None => Err(Fault::invalid("it has no `candidates`")),
        }
    }
}

fn finish(reason: &str) -> Option<Finish> {
    Some(match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => return None,
        "STOP" => Finish::Complete,
        "MAX_TOKENS" | "CONTINUATION" => Finish::CutOff,
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "MISSING_THOUGHT_SIGNATURE" => Finish::Malformed,
        "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS" => Finish::Malformed,
        // The reasons for blocking are many and keep growing.
        _ => Finish::Filtered,
    })
}
