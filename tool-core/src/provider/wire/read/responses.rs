//! OpenAI Responses.

use super::{Fault, Format, turn_json};
use crate::conversation::{Finish, Reply, ToolCall, Usage};
use crate::provider::wire::error::Failure;
use crate::provider::wire::json::{List, Object, is_unfinished};

pub(super) struct Responses {
    token_limit: Option<u64>,
    items_begun: usize,
    /// Each finished item with its `output_index`, which llama.cpp leaves out.
    items: List<(u64, Object)>,
    response: Option<Object>,
}

impl Responses {
    pub(super) fn new(token_limit: Option<u64>) -> Self {
        Self { token_limit, items_begun: 0, items: List::default(), response: None }
    }
}

impl Format for Responses {
    fn event(&mut self, event: Object) -> Result<String, Fault> {
        match event.text("type").as_str() {
            "response.output_text.delta" | "response.refusal.delta" => return Ok(event.read("delta")?),
            "response.output_item.added" => self.items_begun += 1,
            "response.output_item.done" => {
                self.items.push((event.count("output_index"), event.read("item")?))?;
            }
            kind @ ("response.completed" | "response.incomplete" | "response.failed") => {
                let mut response: Object = event.read("response")?;
                if let Some(failure) = Failure::within(&response) {
                    return Err(failure.into());
                }
                if kind != "response.completed" {
                    response.set("status", kind.trim_start_matches("response."));
                }
                self.response = Some(response);
            }
            "error" => return Err(Failure::new(event).into()),
            "" => return Err(Fault::invalid("an event has no `type`")),
            _ => {}
        }
        Ok(String::new())
    }

    fn document(&mut self, document: Object) -> Result<(), Fault> {
        if !document.has("output") {
            return Err(Fault::invalid("it has no `output`"));
        }
        self.response = Some(document);
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.response.is_some()
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, String), Fault> {
        let response = self.response.ok_or(Fault::INCOMPLETE)?;
        // The streamed items come first: the closing list may lack their encrypted reasoning.
        let listed: List = response.read("output")?;
        self.items.sort_by_key(|(index, _)| *index);
        let items: Vec<Object> = if listed.len() > self.items.len() {
            listed.into_iter().collect()
        } else {
            self.items.into_iter().map(|(_, item)| item).collect()
        };

        let usage: Object = response.get("usage").unwrap_or_default();
        let mut reply =
            Reply::default().with_usage(Usage::new(usage.count("input_tokens"), usage.count("output_tokens")));
        let mut refused = false;
        for item in &items {
            if item.is("function_call") {
                reply.calls.push(ToolCall::new(item.text("call_id"), item.text("name"), item.arguments("arguments")?));
            } else if item.is("message") {
                for part in item.read::<List>("content")? {
                    refused |= part.is("refusal");
                    reply.text += &part.read::<String>(if part.is("refusal") { "refusal" } else { "text" })?;
                }
            }
        }

        let unfinished = items.len() < self.items_begun
            || items.iter().any(|item| item.text("status") == "incomplete")
            // llama.cpp calls a reply completed whatever ended it.
            || reply.calls.last().is_some_and(|call| is_unfinished(&call.arguments))
            || self.token_limit == Some(reply.usage.output_tokens);
        let reason = response.get::<Object>("incomplete_details").unwrap_or_default().text("reason");
        reply.finish = match response.text("status").as_str() {
            "incomplete" if reason == "content_filter" => Finish::Filtered,
            "incomplete" => Finish::CutOff,
            "completed" | "" if unfinished => Finish::CutOff,
            "completed" | "" if refused => Finish::Filtered,
            "completed" | "" => Finish::Complete,
            status => {
                return Err(Failure::new(Object::new().with("message", format!("the response is {status}"))).into());
            }
        };
        Ok((reply, turn_json(items)))
    }
}
