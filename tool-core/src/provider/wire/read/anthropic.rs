//! Anthropic Messages.

use std::collections::HashMap;

use super::calls::{Assembly, CallPiece, is_empty};
use super::draft::Draft;
use super::{ReadFault, ReplyFormat, turn_json, usage};
use crate::conversation::{Finish, Reply, Usage};
use crate::provider::wire::json::{Raw, WireList, WireObject, check_entries};

#[derive(Default)]
pub(super) struct Anthropic {
    blocks: WireList<Block>,
    calls: Assembly,
    /// The blocks that have started and not stopped, by stream index.
    open: HashMap<u64, Open>,
    /// A block's index was given to another before it stopped.
    has_abandoned_block: bool,
    /// In all blocks together.
    citations: usize,
    streamed: bool,
    stop_reason: Option<String>,
    usage: Usage,
    done: bool,
}

enum Block {
    /// By its position among the calls.
    Call(usize),
    /// `input` is that of a tool which the provider runs itself.
    Other { fields: Draft, input: String },
}

#[derive(PartialEq)]
enum Open {
    Call { id: String },
    Text(usize),
    Other(usize),
}

impl Anthropic {
    fn note_usage(&mut self, holder: &WireObject) {
        self.usage = usage::anthropic(&holder.get("usage").unwrap_or_default(), self.usage);
    }

    fn add_piece(&mut self, piece: CallPiece) -> Result<(), ReadFault> {
        if let Some(position) = self.calls.add(piece)? {
            self.blocks.push(Block::Call(position))?;
        }
        Ok(())
    }

    fn add_block(&mut self, index: u64, block: WireObject) -> Result<Open, ReadFault> {
        if !block.is("tool_use") {
            let open = if block.is("text") { Open::Text } else { Open::Other };
            return Ok(open(self.blocks.push(Block::Other { fields: Draft::new(block), input: String::new() })?));
        }
        let (id, name, mut arguments) = (block.text("id"), block.text("name"), block.arguments("input")?);
        // Every streamed call starts with an empty `input`, whatever arguments follow.
        if self.streamed && is_empty(&arguments) {
            arguments.clear();
        }
        let piece =
            CallPiece { index: Some(index), id: id.clone(), name, arguments, is_whole: !self.streamed, rest: block };
        self.add_piece(piece).map(|()| Open::Call { id })
    }

    fn add_delta(&mut self, index: u64, mut delta: WireObject) -> Result<String, ReadFault> {
        let (kind, open) = (delta.text("type"), self.open.get(&index));
        if kind == "input_json_delta" && !matches!(open, Some(Open::Other(_))) {
            let piece =
                CallPiece { index: Some(index), arguments: delta.arguments("partial_json")?, ..CallPiece::default() };
            return self.add_piece(piece).map(|()| String::new());
        }
        let block = match open {
            Some(&(Open::Text(position) | Open::Other(position))) => self.blocks.get_mut(position),
            Some(Open::Call { .. }) => return Ok(String::new()),
            None => None,
        };
        let Some(Block::Other { fields, input }) = block else {
            return Err(ReadFault::invalid("a delta belongs to no open block"));
        };
        let text = if matches!(open, Some(Open::Text(_))) { delta.read("text")? } else { String::new() };
        match kind.as_str() {
            "input_json_delta" => input.push_str(&delta.read::<String>("partial_json")?),
            "citations_delta" => {
                self.citations += 1;
                check_entries::<serde_json::Error>(self.citations)?;
                fields.push("citations", delta.read("citation")?)?;
            }
            // Text, thinking and signatures: each delta names the field that it adds to.
            _ => {
                delta.remove("type");
                fields.merge(delta, |_| true)?;
            }
        }
        Ok(text)
    }
}

impl ReplyFormat for Anthropic {
    fn event(&mut self, event: WireObject) -> Result<String, ReadFault> {
        self.streamed = true;
        let index = event.count("index");
        match event.text("type").as_str() {
            "message_start" => self.note_usage(&event.read("message")?),
            "content_block_start" => {
                let block: WireObject = event.read("content_block")?;
                let text = if block.is("text") { block.read("text")? } else { String::new() };
                let open = self.add_block(index, block)?;
                self.has_abandoned_block |= self.open.get(&index).is_some_and(|earlier| *earlier != open);
                self.open.insert(index, open);
                check_entries::<serde_json::Error>(self.open.len())?;
                return Ok(text);
            }
            "content_block_delta" => return self.add_delta(index, event.read("delta")?),
            "content_block_stop" => drop(self.open.remove(&index)),
            "message_delta" => {
                self.note_usage(&event);
                self.stop_reason = event.read::<WireObject>("delta")?.get("stop_reason").or(self.stop_reason.take());
            }
            "message_stop" => self.done = true,
            "" => return Err(ReadFault::invalid("an event has no `type`")),
            _ => {}
        }
        Ok(String::new())
    }

    fn document(&mut self, document: WireObject) -> Result<(), ReadFault> {
        if !document.has("content") {
            return Err(ReadFault::invalid("it has no `content`"));
        }
        for (index, block) in (0..).zip(document.objects("content")?) {
            self.add_block(index, block)?;
        }
        self.note_usage(&document);
        self.stop_reason = Some(document.get("stop_reason").unwrap_or_else(|| "end_turn".to_owned()));
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn finish(self: Box<Self>) -> Result<(Reply, String), ReadFault> {
        let finish = match self.stop_reason.ok_or(ReadFault::INCOMPLETE)?.as_str() {
            "refusal" => Finish::Filtered,
            "schema_enforcement_failed" => Finish::Malformed,
            _ if self.has_abandoned_block || !self.open.is_empty() => Finish::CutOff,
            "end_turn" | "tool_use" | "stop_sequence" => Finish::Complete,
            "pause_turn" => Finish::Paused,
            // The token limits, and any reason too new to trust a call under.
            _ => Finish::CutOff,
        };
        let mut calls = self.calls.finish(self.streamed);
        for call in calls.by_position.iter_mut().flatten().filter(|call| call.arguments.is_empty()) {
            call.arguments = call.rest.arguments("input")?;
        }
        let mut reply = calls.reply(finish).with_usage(self.usage);
        let mut content = Vec::new();
        for block in self.blocks {
            match block {
                Block::Call(position) => content.extend(calls.take(position).map(|call| {
                    call.written_into(call.rest.clone(), "input").with("type", "tool_use").with("id", call.id)
                })),
                Block::Other { fields, input } => {
                    let mut block = fields.finish();
                    if let Ok(input) = serde_json::from_str::<Raw>(&input) {
                        block.set("input", input);
                    }
                    if block.is("text") {
                        reply.text += &block.read::<String>("text")?;
                    }
                    content.push(block);
                }
            }
        }
        Ok((reply, turn_json(content)))
    }
}
