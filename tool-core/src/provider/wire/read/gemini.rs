//! Gemini `generateContent`.

use std::collections::HashMap;

use super::calls::{Assembly, CallPiece};
use super::draft::GrowingList;
use super::{ReadFault, ReplyFormat, turn_json, usage};
use crate::conversation::{Finish, Reply, Usage};
use crate::provider::wire::json::WireObject;

#[derive(Default)]
pub(super) struct Gemini {
    parts: GrowingList,
    calls: Assembly,
    /// The position of each call, by that of the empty part which holds its place.
    places: HashMap<usize, usize>,
    /// Vertex can be asked to stream arguments by JSON path, which is not read here.
    has_unread_arguments: bool,
    events: usize,
    has_candidate: bool,
    finish: Option<Finish>,
    usage: Usage,
}

impl Gemini {
    fn add_part(&mut self, part: WireObject) -> Result<String, ReadFault> {
        let text = answer(&part)?;
        if part.has("functionCall") {
            let call: WireObject = part.read("functionCall")?;
            self.has_unread_arguments |= call.has("partialArgs") || call.get("willContinue") == Some(true);
            let piece = CallPiece { rest: part, ..CallPiece::of_function(call.text("id"), &call, "args")? };
            if let Some(position) = self.calls.add(piece)? {
                self.places.insert(self.parts.add(None, WireObject::new(), |_| false)?, position);
            }
            return Ok(text);
        }
        // Only bare text is joined: a signature must stay on the part that carried it.
        let bare = part.has("text") && part.len() == 1 + usize::from(part.has("thought"));
        let run = bare.then(|| is_thought(&part).to_string());
        self.parts.add(run, part, |key| key == "text").map(|_| text)
    }
}

impl ReplyFormat for Gemini {
    fn event(&mut self, event: WireObject) -> Result<String, ReadFault> {
        self.events += 1;
        if let Some(counts) = event.get("usageMetadata") {
            self.usage = usage::gemini(&counts);
        }
        if event.read::<WireObject>("promptFeedback")?.has("blockReason") {
            self.finish = Some(Finish::Filtered);
        }
        let mut text = String::new();
        if let Some(candidate) = event.objects("candidates")?.iter().find(|it| it.count("index") == 0) {
            self.has_candidate = true;
            for part in candidate.read::<WireObject>("content")?.objects("parts")? {
                text += &self.add_part(part)?;
            }
            if self.finish.is_none_or(|earlier| earlier == Finish::Complete) {
                self.finish = finish(&candidate.text("finishReason")).or(self.finish);
            }
        }
        Ok(text)
    }

    fn document(&mut self, document: WireObject) -> Result<(), ReadFault> {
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

    fn finish(self: Box<Self>) -> Result<(Reply, String), ReadFault> {
        let finish = match self.finish {
            Some(finish) => finish,
            None if self.has_candidate => return Err(ReadFault::INCOMPLETE),
            None => return Err(ReadFault::invalid("it has no `candidates`")),
        };
        let mut calls = self.calls.finish(self.events > 1);
        calls.in_doubt |= self.has_unread_arguments;
        let reply = calls.reply(finish).with_usage(self.usage);
        let fill = |(place, part)| {
            let Some(&position) = self.places.get(&place) else { return Some(part) };
            let call = calls.take(position)?;
            let mut function = call.written_into(call.rest.get("functionCall").unwrap_or_default(), "args");
            if !call.id.is_empty() {
                function.set("id", call.id);
            }
            Some(call.rest.with("functionCall", function))
        };
        let parts: Vec<WireObject> = self.parts.finish().into_iter().enumerate().filter_map(fill).collect();
        let text = parts.iter().map(answer).collect::<Result<_, _>>()?;
        Ok((Reply { text, ..reply }, turn_json(parts)))
    }
}

fn is_thought(part: &WireObject) -> bool {
    part.get("thought") == Some(true)
}

/// The text that a part adds to the answer.
fn answer(part: &WireObject) -> serde_json::Result<String> {
    if is_thought(part) { Ok(String::new()) } else { part.read("text") }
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
