//! What a reply means for the run: calls to open, an answer, or a reason to ask again.

use super::RunStatus;
use super::driver::{Driver, Halt};
use crate::conversation::{Finish, Reply, ToolChoice};
use crate::gate::Offer;

const BROKEN_REPLY: &str =
    "Your last reply was cut off or malformed, so none of its tool calls ran. Try again with fewer or shorter calls.";
const SILENT_REPLY: &str = "Your last reply held no answer and no tool call. Go on from where you were.";

impl Driver<'_> {
    /// Acts on `reply`, and returns a halt if the run ends with it.
    pub(super) async fn take_reply(&mut self, offer: Offer, reply: Reply, last_round: bool) -> Option<Halt> {
        self.state.rounds = self.state.rounds.saturating_add(1);
        let is_whole_or_text =
            reply.finish == Finish::Complete || (reply.finish == Finish::CutOff && reply.calls.is_empty());
        if is_whole_or_text && !last_round {
            if let Some(objection) = self.state.settings.tool_choice.objection_to(&reply) {
                return self.ask_again(reply, &objection, RunStatus::InvalidAnswer);
            }
            self.state.settings.tool_choice = ToolChoice::Auto;
        }
        match (reply.finish, reply.calls.is_empty()) {
            (Finish::Filtered, _) => return Some(self.end_with(reply, RunStatus::Filtered)),
            (Finish::Complete, true) if self.answer.is_none() && reply.final_words().is_none() => {
                return self.ask_again(reply, SILENT_REPLY, RunStatus::InvalidAnswer);
            }
            _ if last_round => return self.take_answer(reply, RunStatus::CutShort),
            (Finish::Complete, true) => return self.take_answer(reply, RunStatus::Finished),
            (Finish::CutOff, true) => return self.take_answer(reply, RunStatus::Truncated),
            (Finish::CutOff | Finish::Paused, false) | (Finish::Malformed, _) => {
                return self.ask_again(reply, BROKEN_REPLY, RunStatus::Truncated);
            }
            (Finish::Complete, false) => self.open_turn(offer, reply).await,
            (Finish::Paused, true) => self.keep_text(reply),
        }
        None
    }

    fn take_answer(&mut self, reply: Reply, status: RunStatus) -> Option<Halt> {
        let Some(answer) = &self.answer else { return Some(self.end_with(reply, status)) };
        match answer.read(&reply, self.state.conversation.aside(), self.access.gate.limits()) {
            Ok(json) => {
                self.keep_text(reply);
                Some(Halt::Ended(status, Some(json)))
            }
            Err(objection) => {
                // Some providers enforce an answer's schema only in a request without tools.
                self.state.settings.tool_choice = ToolChoice::None;
                let at_last =
                    if reply.finish == Finish::CutOff { RunStatus::Truncated } else { RunStatus::InvalidAnswer };
                self.ask_again(reply, &objection, at_last)
            }
        }
    }

    fn end_with(&mut self, reply: Reply, status: RunStatus) -> Halt {
        let (aside, mut room) = (self.state.conversation.aside(), self.access.gate.limits().kept_bytes);
        let answer = reply.final_words().map(|words| aside.expand(words, &mut room).into_owned());
        self.keep_text(reply);
        Halt::Ended(status, answer)
    }

    /// Tells the model `why`, or ends with the status `at_last` if it has been asked often enough.
    fn ask_again(&mut self, reply: Reply, why: &str, at_last: RunStatus) -> Option<Halt> {
        if self.state.broken_replies >= self.access.gate.limits().broken_replies {
            return Some(self.end_with(reply, at_last));
        }
        self.state.broken_replies += 1;
        self.keep_text(reply);
        self.state.conversation.push_notice(why);
        None
    }

    /// Adds a reply none of whose calls may run. Of a broken one only the text is kept, and an empty one is left out,
    /// since providers refuse a history with half a call, half a thought or an empty turn.
    fn keep_text(&mut self, reply: Reply) {
        if reply.text.trim().is_empty() && !(reply.finish == Finish::Paused && reply.calls.is_empty()) {
            return;
        }
        let whole = reply.calls.is_empty() && matches!(reply.finish, Finish::Complete | Finish::Paused);
        let reply = if whole { reply } else { Reply { calls: Vec::new(), original: None, ..reply } };
        self.state.conversation.push_turn(reply, Vec::new());
    }
}
