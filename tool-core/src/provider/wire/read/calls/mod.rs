//! From whatever a server says about calls to the calls that the model made, once each.
//!
//! Every format hands its calls to an [`Assembly`] as pieces, so one set of rules holds for all of them.
//!
//! **Which call a piece belongs to** ([`assembly`])
//!
//! 1. A piece belongs to the call that has its id, else to the latest call at its index.
//! 2. A piece with a name starts a new call if its name, id or index is new, or if that call's arguments are
//!    complete and it opens others. Text from the middle of a value never starts a call.
//! 3. A piece without a name goes to the one unfinished call that it can belong to, whatever its labels.
//!
//! **What a call's arguments are** ([`arguments`])
//!
//! 4. The joined pieces, whenever they are JSON. Otherwise an opening `{}` gives way to what follows it; if each
//!    piece extends the one before, the last counts; and a value that is stated again counts once.
//!
//! **Which calls are one** ([`repeats`])
//!
//! 5. The same id and name, with arguments that are equal as JSON values, are one call. Different ids, no ids
//!    or different arguments are separate calls.
//!
//! **Doubt**
//!
//! 6. Nothing is repaired. Arguments that are not JSON stay as they are, for the decoder to refuse. If a piece
//!    may have gone to the wrong call, or a call's statements disagree, the whole reply is malformed.

mod arguments;
mod assembly;
mod repeats;

pub(super) use self::arguments::is_json;
pub(super) use self::assembly::Assembly;
pub(super) use self::repeats::{is_empty, same_value};
use crate::conversation::{Finish, Reply, ToolCall};
use crate::provider::wire::json::{Raw, WireObject};

/// One thing that a server said about a call. An empty label is one that it left out.
#[derive(Default)]
pub(super) struct CallPiece {
    pub(super) index: Option<u64>,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
    /// Its format sends a call in one piece, so it continues none.
    pub(super) is_whole: bool,
    /// What must go back to the provider with the call, such as a signature.
    pub(super) rest: WireObject,
}

pub(super) struct StreamedCall {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
    pub(super) rest: WireObject,
}

impl CallPiece {
    /// From an object with a `name`, in a format that sends each call whole with its arguments as a value.
    /// A gateway that translates from Chat may still pass on nameless pieces, or pieces of text.
    pub(super) fn of_function(id: String, function: &WireObject, arguments: &str) -> serde_json::Result<Self> {
        let name = function.text("name");
        let is_whole = !name.is_empty() && !function.json(arguments).is_some_and(|json| json.starts_with('"'));
        Ok(Self { id, name, arguments: function.arguments(arguments)?, is_whole, ..Self::default() })
    }
}

impl StreamedCall {
    /// `object` with this call's name, and its arguments as a value if they are one.
    pub(super) fn written_into(&self, mut object: WireObject, arguments: &str) -> WireObject {
        if let Ok(value) = serde_json::from_str::<Raw>(&self.arguments) {
            object.set(arguments, value);
        }
        object.with("name", &self.name)
    }

    /// The rest of the call, with its id if it has one.
    pub(super) fn labelled(self) -> WireObject {
        if self.id.is_empty() { self.rest } else { self.rest.with("id", self.id) }
    }
}

/// The calls of one reply.
pub(super) struct StreamedCalls {
    /// By the positions that [`Assembly::add`] gave. A call that turned out to be part of another is `None`.
    pub(super) by_position: Vec<Option<StreamedCall>>,
    pub(super) in_doubt: bool,
}

impl StreamedCalls {
    pub(super) fn iter(&self) -> impl Iterator<Item = &StreamedCall> {
        self.by_position.iter().flatten()
    }

    pub(super) fn take(&mut self, position: usize) -> Option<StreamedCall> {
        self.by_position.get_mut(position)?.take()
    }

    /// A reply with these calls, which the provider says ended as `finish`.
    pub(super) fn reply(&self, finish: Finish) -> Reply {
        let calls = self.iter().map(|call| ToolCall::new(&call.id, &call.name, &call.arguments)).collect();
        let finish = if self.in_doubt && finish == Finish::Complete { Finish::Malformed } else { finish };
        Reply { calls, finish, ..Reply::default() }
    }
}
