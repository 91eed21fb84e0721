//! Anthropic Messages.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::draft::Draft;
use super::{Fault, Format, turn_json};
use crate::conversation::{Finish, Reply, ToolCall, Usage};
use crate::provider::wire::json::{List, Object};

const INPUT_COUNTS: [&str; 3] = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

#[derive(Default)]
pub(super) struct Anthropic {
    blocks: List<Block>,
    /// The positions of the blocks that have started and not stopped, by stream index.
    open: HashMap<u64, usize>,
    stop_reason: Option<String>,
    input_tokens: [u64; INPUT_COUNTS.len()],
    output_tokens: u64,
    done: bool,
}

struct Block {
    fields: Draft,
    /// The streamed `input`, which need not be JSON.
    input: String,
    stopped: bool,
}

impl Anthropic {
    /// Each count is a running total, and an event gives only some of them.
    fn note_usage(&mut self, holder: &Object) {
        let usage: Object = holder.get("usage").unwrap_or_default();
        for (count, key) in self.input_tokens.iter_mut().zip(INPUT_COUNTS) {
            *count = usage.count(key).max(*count);
        }
        self.output_tokens = usage.get("output_tokens").unwrap_or(self.output_tokens);
    }

    fn add_block(&mut self, fields: Object, stopped: bool) -> serde_json::Result<usize> {
        self.blocks.push(Block { fields: Draft::new(fields), input: String::new(), stopped })
    }

    fn add_delta(&mut self, index: u64, mut delta: Object) -> Result<String, Fault> {
        let block = self.open.get(&index).and_then(|&position| self.blocks.get_mut(position));
        let block = block.ok_or_else(|| Fault::invalid("a delta belongs to no open block"))?;
        let text = delta.read("text")?;
        match delta.text("type").as_str() {
            "input_json_delta" => block.input += &delta.read::<String>("partial_json")?,
            "citations_delta" => block.fields.push("citations", delta.read("citation")?)?,
            // Text, thinking and signatures: each delta names the field that it adds to.
            _ => {
                delta.remove("type");
                block.fields.merge(delta, |_| true)?;
            }
        }
        Ok(text)
    }
}

impl Format for Anthropic {
    fn event(&mut self, event: Object) -> Result<String, Fault> {
        let index = event.count("index");
        match event.text("type").as_str() {
            "message_start" => self.note_usage(&event.read("message")?),
            "content_block_start" => {
                let block: Object = event.read("content_block")?;
                let text = if block.is("text") { block.read("text")? } else { String::new() };
                let position = self.add_block(block, false)?;
                self.open.insert(index, position);
                return Ok(text);
            }
            "content_block_delta" => return self.add_delta(index, event.read("delta")?),
            "content_block_stop" => {
                if let Some(block) = self.open.remove(&index).and_then(|position| self.blocks.get_mut(position)) {
                    block.stopped = true;
                }
            }
            "message_delta" => {
                self.note_usage(&event);
                self.stop_reason = event.read::<Object>("delta")?.get("stop_reason").or(self.stop_reason.take());
            }
            "message_stop" => self.done = true,
            "" => return Err(Fault::invalid("an event has no `type`")),
            _ => {}
        }
        Ok(String::new())
    }

    fn document(&mut self, document: Object) -> Result<(), Fault> {
        if !document.has("content") {
            return Err(Fault::invalid("it has no `content`"));
        }
        for block in document.read::<List>("content")? {
            self.add_block(block, true)?;
        }
        self.note_usage(&document);
        self.stop_reason = Some(document.get("stop_reason").unwrap_or_else(|| "end_turn".to_owned()));
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn finish(self: Box<Self>) -> Result<(Reply, String), Fault> {
        let finish = match self.stop_reason.ok_or(Fault::INCOMPLETE)?.as_str() {
            "refusal" => Finish::Filtered,
            "schema_enforcement_failed" => Finish::Malformed,
            _ if self.blocks.iter().any(|block| !block.stopped) => Finish::CutOff,
            "end_turn" | "tool_use" | "stop_sequence" => Finish::Complete,
            "pause_turn" => Finish::Paused,
            // The token limits, and any reason too new to trust a call under.
            _ => Finish::CutOff,
        };
        let usage = Usage::new(self.input_tokens.into_iter().fold(0, u64::saturating_add), self.output_tokens);
        let mut reply = Reply::default().with_finish(finish).with_usage(usage);
        let mut content = Vec::new();
        for Block { fields, input, .. } in self.blocks {
            let mut block = fields.finish();
            if let Ok(input) = serde_json::from_str::<&RawValue>(&input) {
                block.set("input", input);
            }
            if block.is("text") {
                reply.text += &block.read::<String>("text")?;
            } else if block.is("tool_use") {
                let arguments = if input.is_empty() { block.arguments("input")? } else { input };
                reply.calls.push(ToolCall::new(block.text("id"), block.text("name"), arguments));
            }
            content.push(block);
        }
        Ok((reply, turn_json(content)))
    }
}
