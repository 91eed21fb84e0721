//! Puts a turn into a conversation, for those who drive one without the loop.

use super::ReadyTurn;
use crate::conversation::{CallStatus, Conversation, Finish, Reply, ToolCall, ToolResult};

impl ReadyTurn {
    /// Runs the calls as [`run`](Self::run) does, and adds `reply` to `conversation` with their
    /// results and their class. `reply` is the one whose calls this turn was made from; it may have none.
    ///
    /// If `reply` is not [`Finish::Complete`], or its calls are not this turn's, none runs and each
    /// result says so.
    pub async fn run_into(self, conversation: &mut Conversation, mut reply: Reply) {
        fn label(call: &ToolCall) -> (&str, &str) {
            (call.id(), call.name())
        }
        let same_calls = self.batch.slots.iter().map(|slot| label(&slot.call)).eq(reply.calls().iter().map(label));
        let not_run = |why| vec![ToolResult::new(CallStatus::NotRun, why); reply.calls().len()];
        let results = match reply.finish() {
            Finish::Complete if same_calls => self.run(conversation.class_mut()).await,
            Finish::Complete => not_run("Not run: the application did not pass this call on."),
            _ => not_run("Not run: the reply was cut off or incomplete. Make the call again, more briefly if you can."),
        };
        conversation.make_ids_unique(&mut reply);
        conversation.push_turn(reply, results);
    }
}
