//! OpenAI Responses.
//!
//! A stream states each call up to four times: in deltas, when its arguments are done, when its item is done,
//! and in the closing list. The finished items are the calls, and the other statements must not contradict them.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use super::calls::{Assembly, CallPiece, StreamedCalls, is_empty, is_json, same_value};
use super::{ReadFault, ReplyFormat, turn_json, usage};
use crate::conversation::{Finish, Reply};
use crate::provider::wire::error::ReportedError;
use crate::provider::wire::json::{WireList, WireObject, check_entries, is_unfinished, raw};

#[derive(Default)]
pub(super) struct Responses {
    token_limit: Option<u64>,
    /// The hashes of the events that began or finished an item, which a gateway may send twice.
    seen: HashSet<u64>,
    items_begun: usize,
    /// Each finished item with its `output_index`, which llama.cpp leaves out.
    items: WireList<(u64, WireObject)>,
    /// The calls as the events before `output_item.done` tell them.
    sketches: Assembly,
    /// By the id of a call's item, which is what its deltas bear.
    call_ids: HashMap<String, String>,
    /// The message that is being streamed is commentary, which is not passed on as the answer is.
    in_commentary: bool,
    response: Option<WireObject>,
    streamed: bool,
}

impl Responses {
    pub(super) fn new(token_limit: Option<u64>) -> Self {
        Self { token_limit, ..Self::default() }
    }

    /// Whether this very event came before. Without an id, two items can be alike and still be two.
    fn is_repeat(&mut self, event: impl Hash, item: &WireObject) -> bool {
        let has_id = !item.text("id").is_empty() || !item.text("call_id").is_empty();
        has_id && !self.seen.insert(self.seen.hasher().hash_one((event, raw(item).get())))
    }

    fn begin_item(&mut self, index: Option<u64>, item: &WireObject) -> Result<(), ReadFault> {
        if self.is_repeat(("added", index), item) {
            return Ok(());
        }
        self.items_begun += 1;
        check_entries::<serde_json::Error>(self.items_begun)?;
        self.in_commentary = is_commentary(item);
        if item.is("function_call") {
            let (item_id, piece) = (item.text("id"), CallPiece { index, is_whole: false, ..piece(item)? });
            self.call_ids.extend((!item_id.is_empty()).then(|| (item_id, piece.id.clone())));
            self.sketches.add(piece)?;
        }
        Ok(())
    }

    fn sketch(&mut self, event: &WireObject, key: &str) -> Result<(), ReadFault> {
        let id = self.call_ids.get(&event.text("item_id")).cloned().unwrap_or_default();
        let piece = CallPiece {
            index: event.get("output_index"),
            id,
            arguments: event.arguments(key)?,
            ..CallPiece::default()
        };
        self.sketches.add(piece).map(drop)
    }
}

impl ReplyFormat for Responses {
    fn event(&mut self, event: WireObject) -> Result<String, ReadFault> {
        self.streamed = true;
        let index = event.get("output_index");
        match event.text("type").as_str() {
            "response.output_text.delta" if self.in_commentary => {}
            "response.output_text.delta" | "response.refusal.delta" => return Ok(event.read("delta")?),
            "response.output_item.added" => self.begin_item(index, &event.read("item")?)?,
            "response.function_call_arguments.delta" => self.sketch(&event, "delta")?,
            "response.function_call_arguments.done" => self.sketch(&event, "arguments")?,
            "response.output_item.done" => {
                let item = event.read("item")?;
                if !self.is_repeat(("done", index), &item) {
                    self.items.push((index.unwrap_or_default(), item))?;
                }
            }
            kind @ ("response.completed" | "response.incomplete" | "response.failed") => {
                let mut response: WireObject = event.read("response")?;
                if let Some(failure) = ReportedError::within(&response) {
                    return Err(failure.into());
                }
                if kind != "response.completed" {
                    response.set("status", kind.trim_start_matches("response."));
                }
                self.response = Some(response);
            }
            "error" => return Err(ReportedError::new(event).into()),
            "" => return Err(ReadFault::invalid("an event has no `type`")),
            _ => {}
        }
        Ok(String::new())
    }

    fn document(&mut self, document: WireObject) -> Result<(), ReadFault> {
        if !document.has("output") {
            return Err(ReadFault::invalid("it has no `output`"));
        }
        self.response = Some(document);
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.response.is_some()
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, String), ReadFault> {
        let response = self.response.ok_or(ReadFault::INCOMPLETE)?;
        self.items.sort_by_key(|(index, _)| *index);
        let done = FinishedItems::of(self.items.into_iter().map(|(_, item)| item), self.streamed)?;
        let listed = FinishedItems::of(response.objects("output")?, self.streamed)?;
        let is_missing_items = done.stated.max(listed.stated) < self.items_begun;
        // The streamed items come first: the closing list may lack their encrypted reasoning.
        let (mut output, other) = if listed.len() > done.len() { (listed, done) } else { (done, listed) };
        output.check_against(&other.calls);
        output.check_against(&self.sketches.finish(true));

        let counts = response.get("usage").unwrap_or_default();
        let usage = usage::openai(&counts, "input_tokens", "output_tokens");
        let Said { answer, commentary, refused } = output.said()?;
        let only_comments = answer.is_none() && !commentary.is_empty() && output.calls.iter().next().is_none();
        let unfinished = is_missing_items
            || output.items.iter().any(|(item, _)| item.text("status") == "incomplete")
            // llama.cpp calls a reply completed whatever ended it.
            || output.calls.iter().last().is_some_and(|call| is_unfinished(&call.arguments))
            || self.token_limit == Some(usage.output_tokens);
        let reason = response.get::<WireObject>("incomplete_details").unwrap_or_default().text("reason");
        let finish = match response.text("status").as_str() {
            "incomplete" if reason == "content_filter" => Finish::Filtered,
            "incomplete" => Finish::CutOff,
            "completed" | "" if unfinished => Finish::CutOff,
            "completed" | "" if refused => Finish::Filtered,
            "completed" | "" if only_comments => Finish::Paused,
            "completed" | "" => Finish::Complete,
            status => {
                return Err(
                    ReportedError::new(WireObject::new().with("message", format!("the response is {status}"))).into()
                );
            }
        };
        // Commentary stands in only where the model goes on, so that it is never taken for the answer.
        let text = answer.unwrap_or(if finish == Finish::CutOff { String::new() } else { commentary });
        Ok((Reply { text, usage, ..output.calls.reply(finish) }, turn_json(output.into_items())))
    }
}

fn piece(item: &WireObject) -> serde_json::Result<CallPiece> {
    let (id, name, arguments) = (item.text("call_id"), item.text("name"), item.arguments("arguments")?);
    Ok(CallPiece { id, name, arguments, is_whole: true, ..CallPiece::default() })
}

fn is_commentary(item: &WireObject) -> bool {
    item.text("phase") == "commentary"
}

/// The text of a reply's messages.
#[derive(Default)]
struct Said {
    /// That of the final messages, and of those with no phase, if there are any.
    answer: Option<String>,
    commentary: String,
    refused: bool,
}

/// A list of finished items, each call among them once.
struct FinishedItems {
    /// Each with the position of its call, if it is one.
    items: Vec<(WireObject, Option<usize>)>,
    calls: StreamedCalls,
    /// How many items there were, repeats included.
    stated: usize,
}

impl FinishedItems {
    fn of(stated: impl IntoIterator<Item = WireObject>, streamed: bool) -> Result<Self, ReadFault> {
        let mut assembly = Assembly::default();
        let mut items = Vec::new();
        for (index, item) in (0..).zip(stated) {
            let piece = item.is("function_call").then(|| piece(&item)).transpose()?;
            let position = piece.map(|piece| assembly.add(CallPiece { index: Some(index), ..piece }));
            items.push((item, position.transpose()?.flatten()));
        }
        Ok(Self { stated: items.len(), items, calls: assembly.finish(streamed) })
    }

    fn len(&self) -> usize {
        self.stated - self.calls.by_position.iter().filter(|call| call.is_none()).count()
    }

    /// Fills in the arguments that an item left out, and doubts those that another statement contradicts.
    fn check_against(&mut self, other: &StreamedCalls) {
        let mut told: HashMap<(String, String), Vec<&str>> = HashMap::new();
        for call in other.iter().filter(|call| !is_empty(&call.arguments)) {
            told.entry((call.id.clone(), call.name.clone())).or_default().push(&call.arguments);
        }
        let (mut lacks_arguments, mut is_contradicted) = (false, false);
        for call in self.calls.by_position.iter_mut().flatten() {
            match told.remove(&(call.id.clone(), call.name.clone())).as_deref() {
                Some([only]) if is_empty(&call.arguments) && !call.id.is_empty() && !other.in_doubt => {
                    call.arguments = (*only).to_owned();
                }
                Some(_) if is_empty(&call.arguments) => is_contradicted = true,
                // Deltas that make no JSON have lost a piece, and say nothing against the item.
                Some([only]) => is_contradicted |= is_json(only) && !same_value(only, &call.arguments),
                Some(_) | None => lacks_arguments |= is_empty(&call.arguments),
            }
        }
        self.calls.in_doubt |= is_contradicted || (lacks_arguments && !told.is_empty());
    }

    fn said(&self) -> Result<Said, ReadFault> {
        let mut said = Said::default();
        for (message, _) in self.items.iter().filter(|(item, _)| item.is("message")) {
            let text = if is_commentary(message) {
                said.commentary += if said.commentary.is_empty() { "" } else { "\n\n" };
                &mut said.commentary
            } else {
                said.answer.get_or_insert_default()
            };
            for part in message.objects("content")? {
                said.refused |= part.is("refusal");
                *text += &part.read::<String>(if part.is("refusal") { "refusal" } else { "text" })?;
            }
        }
        Ok(said)
    }

    fn into_items(mut self) -> Vec<WireObject> {
        let item = |(item, position): (WireObject, Option<usize>)| match position {
            Some(position) => self.calls.take(position).map(|call| item.with("arguments", call.arguments)),
            None => Some(item),
        };
        self.items.into_iter().filter_map(item).collect()
    }
}
