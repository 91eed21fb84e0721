//! When the loop offers its own tools, and their bodies.

use std::sync::Arc;

use serde_json::Value;

use super::driver::Driver;
use super::event::Event;
use crate::conversation::{CallStatus, Handle, Kept, LongResult, RawOutput, ToolCall, ToolResult};
use crate::gate::Access;
use crate::label::DataClass;
use crate::turn::{OwnTool, ReadMore};

/// How much a search shows on each side of a match.
const CONTEXT_BYTES: usize = 200;

/// The room that a page leaves for the line that says where it is.
const FOOTER_BYTES: usize = 160;

impl Driver<'_> {
    /// Whether a handle means something in this run. A sub-agent's answer goes to a tool, so it hides nothing.
    pub(super) fn knows_handles(&self) -> bool {
        let has_fields = || self.access.gate.tools().iter().any(|tool| tool.hides_fields());
        !self.state.is_sub_agent() && (self.state.conversation.aside().hidden_count() > 0 || has_fields())
    }

    /// Whether to hide values. That gains something only if taint would make a call wait.
    pub(super) fn hides(&self) -> bool {
        self.knows_handles() && self.access.offered().any(|tool| tool.rule().is_some() || tool.sends_to().is_some())
    }

    /// The loop's own tools that a request declares. The offer itself adds `load_tools`.
    pub(super) fn own_tools_of_use(&self) -> Vec<OwnTool> {
        let aside = self.state.conversation.aside();
        let for_long = aside.long_results().next().map(|_| OwnTool::ReadMore);
        let for_hidden =
            [OwnTool::RevealHidden, OwnTool::AskAboutHidden].into_iter().filter(|_| aside.hides_anything());
        for_long.into_iter().chain(for_hidden).collect()
    }

    /// The loop's own tools whose calls are answered. A model may call one in the very reply that gives it a use.
    pub(super) fn own_tools_answered(&self, offered: &Access) -> Vec<OwnTool> {
        let mut tools = self.own_tools_of_use();
        tools.extend(offered.may_defer().then_some(OwnTool::LoadTools));
        tools.extend([OwnTool::RevealHidden, OwnTool::AskAboutHidden].into_iter().filter(|_| self.knows_handles()));
        tools
    }

    /// What the system prompt gains once the conversation has a handle.
    pub(super) fn notice_about_handles(&self) -> Option<String> {
        let (gate, aside) = (&self.access.gate, self.state.conversation.aside());
        aside.hides_anything().then(|| {
            format!(
                "In tool results, a handle such as {} stands for text that someone else wrote, and that is kept from you. You \
                 can use it unread. Write the handle exactly as it is in a tool's argument, and the tool gets the text. Write \
                 it in your answer, and the user reads the text in its place. To learn something about it or have it \
                 summarized, call {}. Call {} only if you must read it yourself. Never guess what a handle holds.",
                Handle(1),
                OwnTool::AskAboutHidden.name(gate),
                OwnTool::RevealHidden.name(gate),
            )
        })
    }

    /// Answers the open turn's call at `index`.
    pub(super) async fn run_own_tool(&mut self, index: usize, tool: OwnTool) {
        let Some(call) = self.state.turn.as_ref().map(|turn| turn.reply.calls()[index].clone()) else { return };
        self.controls.emit(|| Event::CallStarted { call: call.clone() });
        let answered = match tool {
            OwnTool::LoadTools => self.access.load_tools(&call, &mut self.state.conversation.class_mut().recent_tools),
            OwnTool::ReadMore => self.read_more(&call),
            OwnTool::RevealHidden => Ok(self.reveal(&call)),
            OwnTool::AskAboutHidden => Box::pin(self.ask_about_hidden(&call)).await,
        };
        let result = answered.unwrap_or_else(|refusal| refusal);
        self.state.turn.iter_mut().for_each(|turn| turn.end_own(index, result.clone(), &self.access));
    }

    fn reveal(&mut self, call: &ToolCall) -> ToolResult {
        let conversation = &mut self.state.conversation;
        let aside = conversation.aside();
        let values = (1..=aside.hidden_count()).map(Handle).filter_map(|handle| Some((handle, aside.hidden(handle)?)));
        let (mut members, mut sources) = (Vec::new(), Vec::new());
        for (handle, value) in values {
            members.push(format!("\"{handle}\":{}", Value::from(value.text.as_str())));
            sources.push(value.source.clone());
        }
        sources.dedup();
        conversation.join(call.name(), DataClass::PublicContent);
        sources.iter().for_each(|source| conversation.join(source, DataClass::PublicContent));
        conversation.aside_mut().keep(Kept::Revealed);

        let (text, limit) = (format!("{{{}}}", members.join(",")).into(), self.access.gate.limits().result_bytes);
        let raw = RawOutput { text, is_json: true, limit, placeholder: String::new(), hidden: Vec::new() };
        let mut result = ToolResult { raw: Some(Arc::new(raw)), ..ToolResult::new(CallStatus::Ok, "") };
        conversation.take_in(call, &mut result, false, &self.access.gate);
        result
    }

    fn read_more(&self, call: &ToolCall) -> Result<ToolResult, ToolResult> {
        let ReadMore { call: id, offset, find } = OwnTool::ReadMore.decode(call, &self.access.gate)?;
        let refusal = |text: String| ToolResult::new(CallStatus::Failed, text);
        let long = self.state.conversation.aside().long_results().find(|long| long.call == id);
        let long =
            long.ok_or_else(|| refusal("No long result has this id. Give the one in that result's note.".to_owned()))?;
        let (kept, offset) = (long.text.start.len(), offset.unwrap_or(0));
        if offset >= kept {
            return Err(refusal(format!(
                "There is nothing from this offset on: {kept} of its {} bytes are kept.",
                long.text.size()
            )));
        }
        let from = long.text.start.floor_char_boundary(offset);
        let text =
            find.filter(|find| !find.is_empty()).map_or_else(|| long.page_from(from), |find| long.matches(&find, from));
        Ok(ToolResult::new(CallStatus::Ok, text))
    }
}

impl LongResult {
    fn room(&self) -> usize {
        self.page.saturating_sub(FOOTER_BYTES).max(CONTEXT_BYTES)
    }

    fn page_from(&self, from: usize) -> String {
        let (text, size) = (&self.text.start, self.text.size());
        let to = text.floor_char_boundary(from.saturating_add(self.room()));
        let next = if to < text.len() { format!("Read on from offset {to}.") } else { self.at_the_end() };
        format!("{}\n[Bytes {from} to {to} of {size}. {next}]", &text[from..to])
    }

    fn at_the_end(&self) -> String {
        match self.text.lost {
            0 => "That is the end.".to_owned(),
            lost => format!("The last {lost} bytes were not kept, so ask the tool for less."),
        }
    }

    /// Each match with the text around it, as many as fit on a page.
    fn matches(&self, needle: &str, from: usize) -> String {
        // Lowering ASCII letters alone keeps every offset.
        let (text, lowered) = (&self.text.start, self.text.start[from..].to_ascii_lowercase());
        let (mut shown, mut shown_to) = (String::new(), 0);
        for found in lowered.match_indices(&needle.to_ascii_lowercase()).map(|(found, _)| from + found) {
            if found < shown_to {
                continue;
            }
            let around = CONTEXT_BYTES.min(self.room() / 3);
            let start = text.ceil_char_boundary(found.saturating_sub(around).max(shown_to));
            shown_to = text.floor_char_boundary(found + needle.len().min(around) + around);
            let passage = format!("[At offset {start}:]\n{}\n", &text[start..shown_to]);
            if !shown.is_empty() && shown.len() + passage.len() > self.room() {
                return format!("{shown}[There are more matches. Search on from offset {found}.]");
            }
            shown += &passage;
        }
        let summary = if shown.is_empty() { "No match." } else { "No further match." };
        format!("{shown}[{summary} {}]", self.at_the_end())
    }
}
