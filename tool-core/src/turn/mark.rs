//! Where the value of a waiting call's argument appears in its conversation.

use serde::{Deserialize, Serialize};

/// A hint for an approver: where the value of one top-level argument appears in what the model was sent.
///
/// It compares text, so it cannot tell why the model chose the value. A mark never releases anything.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Mark {
    /// The argument's name. Escape it before showing it.
    pub argument: String,
    /// Where its value appears. For a list or an object, this is about its least trusted part.
    pub appears: Appears,
}

/// Where a value appears, as a whole word or number and in any letter case. Of the first three, the first that holds
/// counts.
///
/// An argument with `cents` or `pence` in its name is also found as a sum of money: 2400 in "€24" or "24.00".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Appears {
    /// In a message of the user's. Text that came by [`push_context`](crate::Conversation::push_context) is not theirs.
    InUserWords,
    /// In a third party's text, which this tool or source brought.
    InThirdPartyText(String),
    /// In the application's own data, which this tool or source brought.
    InOwnData(String),
    /// In no message and no result. The model worked it out, or made it up.
    Nowhere,
    /// An approver chose it. It is not looked for, so that an edit cannot probe the conversation.
    InEdit,
    /// The reply has more values than are looked for.
    Unsearched,
}
