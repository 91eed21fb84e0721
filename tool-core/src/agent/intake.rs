//! Taking an output into a conversation: its hidden values get their handles, and what is too long is kept aside.

use serde_json::Value;

use crate::conversation::{Conversation, Hidden, Kept, LongResult, LongText, RawOutput, ToolCall, ToolResult};
use crate::gate::Gate;
use crate::label::{DataClass, HiddenValue};
use crate::turn::OwnTool;

impl Conversation {
    /// Makes `result` what the model is shown. `is_public` says whether its hidden values are.
    pub(super) fn take_in(&mut self, call: &ToolCall, result: &mut ToolResult, is_public: bool, gate: &Gate) {
        let Some(raw) = result.raw.take() else { return };
        let stand_ins = self.stand_ins(call, &raw, is_public, gate);
        let fill = |text: &str| fill(text, &raw.placeholder, &stand_ins);
        let text = LongText { start: fill(&raw.text.start), lost: raw.text.lost, end: fill(&raw.text.end) };
        result.truncated = text.size() > raw.limit;
        result.json = raw.is_json && !result.truncated;
        result.text = if result.truncated { self.keep_long(call, text, raw.limit, gate) } else { text.start };
    }

    /// What takes the place of each hidden value. If the conversation can hide no more, that is the value itself,
    /// which taints it.
    fn stand_ins(&mut self, call: &ToolCall, raw: &RawOutput, is_public: bool, gate: &Gate) -> Vec<String> {
        let texts: Vec<String> = raw.hidden.iter().map(|HiddenValue { value, .. }| text_of(value)).collect();
        let (aside, limits) = (self.aside(), gate.limits());
        let fits = aside.hidden_count() + texts.len() <= limits.hidden_values
            && aside.bytes() + texts.iter().map(String::len).sum::<usize>() <= limits.kept_bytes;
        if !fits && !texts.is_empty() {
            self.join(call.name(), DataClass::PublicContent);
            let shown = |text: String| if raw.is_json { inside_json_string(text) } else { text };
            return texts.into_iter().map(shown).collect();
        }
        let values = raw.hidden.iter().zip(texts).map(|(value, text)| Hidden {
            text,
            name: value.name.map(str::to_owned),
            is_public,
            source: call.name().to_owned(),
        });
        values.map(|value| self.aside_mut().hide(value).to_string()).collect()
    }

    fn keep_long(&mut self, call: &ToolCall, text: LongText, page: usize, gate: &Gate) -> String {
        if self.aside().bytes() + text.start.len() > gate.limits().kept_bytes {
            return text.excerpt(page, |_| " This conversation can keep no more, so ask the tool for less.".to_owned());
        }
        let (tool, id) = (OwnTool::ReadMore.name(gate), Value::from(call.id()));
        let excerpt = text.excerpt(page, |offset| {
            format!(r#" Call {tool} with {{"call": {id}, "offset": {offset}}} to read on, or {{"call": {id}, "find": "…"}} to search."#)
        });
        let text = LongText { start: text.start, lost: text.lost + text.end.len(), end: String::new() };
        self.aside_mut().keep(Kept::Long(LongResult { call: call.id().to_owned(), text, page }));
        excerpt
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn inside_json_string(text: String) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// In `text`, a hidden value is `placeholder`, the index of its stand-in, and `;`.
fn fill(text: &str, placeholder: &str, stand_ins: &[String]) -> String {
    if stand_ins.is_empty() {
        return text.to_owned();
    }
    let mut pieces = text.split(placeholder);
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    // A placeholder lacks its end only where the text was cut.
    for (index, rest) in pieces.filter_map(|piece| piece.split_once(';')) {
        let stand_in = index.parse().ok().and_then(|index: usize| stand_ins.get(index));
        filled.extend([stand_in.map_or("", String::as_str), rest]);
    }
    filled
}
