//! The gate around a client that is not tool-core's. Each module is one whole example.

pub mod tools;
pub mod with_async_openai;
pub mod with_genai;
pub mod with_rig;

use tool_core::{Access, Actor, ConversationClass, PendingCall, ReadyTurn, Turn};

/// A history in the client's own types. Store and load the class with it, always.
#[derive(Clone)]
pub struct Chat<Message> {
    pub messages: Vec<Message>,
    pub class: ConversationClass,
}

impl<Message> Default for Chat<Message> {
    fn default() -> Self {
        Self { messages: Vec::new(), class: ConversationClass::default() }
    }
}

/// Puts a call to the user, and returns whether they said yes.
pub type Confirm = fn(&PendingCall) -> bool;

/// Gets the decision that a turn needs, if it needs one.
async fn decide(turn: Turn, access: &Access, confirm: Confirm) -> anyhow::Result<ReadyTurn> {
    let user: &Actor = access.caller().actor();
    Ok(match turn {
        Turn::Ready(ready) => ready,
        Turn::NeedsApproval(pending) if pending.calls().all(confirm) => pending.approve(user)?,
        Turn::NeedsApproval(pending) => pending.deny(user, "").await?,
    })
}
