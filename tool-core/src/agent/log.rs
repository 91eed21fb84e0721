//! A history as a store keeps it: a list of entries that only grows. A thread's list is its owner's to read, and
//! replaying it gives the conversation that the model is sent.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::status::RunStatus;
use crate::conversation::{CallStatus, Conversation, Cut, Kept, Message, Reply, ToolCall, ToolResult, Usage, UserTurn};
use crate::support::is_default;
use crate::turn::Calls;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum LogEntry<'a> {
    /// A run of a thread begins. Its message follows.
    Began {
        run: String,
        #[serde(default, skip_serializing_if = "is_default")]
        key: Option<MessageKey>,
    },
    System(Cow<'a, str>),
    User(Cow<'a, UserTurn>),
    Reply(Cow<'a, Reply>),
    /// Of the call at `index` of the last reply. The id and the tool are for a reader who starts after that reply.
    Result {
        index: usize,
        id: Cow<'a, str>,
        tool: Cow<'a, str>,
        result: Cow<'a, ToolResult>,
    },
    /// Hidden values, and the rest of long results.
    Kept(Cow<'a, [Kept]>),
    /// From here on the model is sent `notice` in place of the messages that `cut` removes.
    Compacted {
        cut: Cut,
        notice: Cow<'a, str>,
    },
    /// A run of a thread stands otherwise than before.
    Status(Standing),
}

/// What makes a message that is sent twice count once.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct MessageKey {
    pub(super) key: String,
    /// Of the message, so that the key cannot be used for another.
    pub(super) digest: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Standing {
    pub(super) run: String,
    pub(super) status: RunStatus,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) answer: LoggedAnswer,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) usage: Usage,
    /// The kind of its failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) failure: Option<String>,
}

impl Standing {
    pub(super) fn busy(run: String) -> Self {
        Self { run, status: RunStatus::Busy, answer: LoggedAnswer::None, usage: Usage::default(), failure: None }
    }
}

/// A run's answer, which is not stored twice if it is the text of its last reply.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum LoggedAnswer {
    #[default]
    None,
    LastReply,
    Text(String),
}

/// The JSON of one of the loop's own values, none of which has a part that JSON cannot hold.
pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| unreachable!("the loop's types serialize"))
}

/// How much of a conversation has been written to its log. Nothing is written until the run is first saved.
#[derive(Default)]
pub(super) struct Logbook {
    /// The entries that go with the next commit.
    pub(super) unsaved: Vec<String>,
    /// What the log has: the system prompt, how many messages and items set aside, and the open turn's reply.
    system: Option<String>,
    messages: usize,
    kept: usize,
    has_open_reply: bool,
    /// Whether the conversation has a log at all.
    is_stored: bool,
}

impl Logbook {
    /// For a conversation that was replayed from its log.
    pub(super) fn after(conversation: &Conversation, has_open_reply: bool) -> Self {
        let (system, messages) = (conversation.system().map(str::to_owned), conversation.messages().len());
        Self {
            unsaved: Vec::new(),
            system,
            messages,
            kept: conversation.aside().items().len(),
            has_open_reply,
            is_stored: true,
        }
    }

    pub(super) fn write(&mut self, entry: &LogEntry<'_>) {
        self.unsaved.push(json(entry));
    }

    pub(super) fn is_behind(&self, conversation: &Conversation) -> bool {
        self.is_stored && (!self.unsaved.is_empty() || self.messages < conversation.messages().len())
    }

    /// Writes what has been added to the conversation, and to its open turn.
    pub(super) fn catch_up(&mut self, conversation: &Conversation, turn: Option<&mut Calls>) {
        self.is_stored = true;
        if let Some(system) = conversation.system().filter(|&system| self.system.as_deref() != Some(system)) {
            self.system = Some(system.to_owned());
            self.write(&LogEntry::System(system.into()));
        }
        if let new @ [_, ..] = &conversation.aside().items()[self.kept..] {
            self.write(&LogEntry::Kept(new.into()));
            self.kept += new.len();
        }
        for message in &conversation.messages()[self.messages..] {
            match message {
                Message::User(turn) => self.write(&LogEntry::User(Cow::Borrowed(turn))),
                Message::Model(turn) => {
                    self.write(&LogEntry::Reply(Cow::Borrowed(turn.reply())));
                    turn.calls().enumerate().for_each(|(index, (call, result))| self.write_result(index, call, result));
                }
            }
        }
        self.messages = conversation.messages().len();
        let Some(Calls { reply, slots, .. }) = turn else { return };
        if !std::mem::replace(&mut self.has_open_reply, true) {
            self.write(&LogEntry::Reply(Cow::Borrowed(reply)));
        }
        for (slot, call) in slots.iter_mut().zip(reply.calls()).filter(|(slot, _)| !slot.is_logged) {
            if let Some(result) = slot.result() {
                self.write_result(slot.place.index, call, result);
                slot.is_logged = true;
            }
        }
    }

    fn write_result(&mut self, index: usize, call: &ToolCall, result: &ToolResult) {
        self.write(&LogEntry::Result {
            index,
            id: call.id().into(),
            tool: call.name().into(),
            result: Cow::Borrowed(result),
        });
    }

    /// Comes just before `turn` joins the conversation as a message.
    pub(super) fn close(&mut self, conversation: &Conversation, turn: &mut Calls) {
        if self.has_open_reply {
            self.catch_up(conversation, Some(turn));
            self.messages += 1;
            self.has_open_reply = false;
        }
    }

    /// Shortens what the model is sent. The log keeps every message.
    pub(super) fn shorten(&mut self, conversation: &mut Conversation, cut: Cut, notice: &str) {
        if self.is_stored {
            self.catch_up(conversation, None);
            self.write(&LogEntry::Compacted { cut: cut.clone(), notice: notice.into() });
        }
        conversation.replace(cut, notice);
        self.messages = if self.is_stored { conversation.messages().len() } else { 0 };
    }
}

/// What a log's entries add up to.
#[derive(Default)]
pub(super) struct Replay {
    /// Without its label, which is stored beside the log.
    pub(super) conversation: Conversation,
    /// The last reply with the results that it has so far, unless something has followed it.
    pub(super) open: Option<(Reply, Vec<Option<ToolResult>>)>,
    /// The runs that were begun with a key.
    pub(super) keyed: Vec<KeyedRun>,
}

pub(super) struct KeyedRun {
    pub(super) key: MessageKey,
    pub(super) standing: Standing,
}

impl Replay {
    /// There is none if an entry is unreadable, or does not fit those before it.
    pub(super) fn of<'a>(entries: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut replay = Self::default();
        for entry in entries {
            replay.add(serde_json::from_str(entry).ok()?)?;
        }
        Some(replay)
    }

    fn add(&mut self, entry: LogEntry<'_>) -> Option<()> {
        if !matches!(entry, LogEntry::Result { .. } | LogEntry::Kept(_) | LogEntry::Status(_)) {
            self.close();
        }
        match entry {
            LogEntry::Began { run, key } => {
                self.keyed.extend(key.map(|key| KeyedRun { key, standing: Standing::busy(run) }));
            }
            LogEntry::Kept(items) => {
                items.into_owned().into_iter().for_each(|item| self.conversation.aside_mut().keep(item))
            }
            LogEntry::System(system) => self.conversation.set_system(system.into_owned()),
            LogEntry::User(turn) => self.conversation.push(Message::User(turn.into_owned())),
            LogEntry::Reply(reply) => {
                let results = vec![None; reply.calls().len()];
                self.open = Some((reply.into_owned(), results));
            }
            LogEntry::Result { index, result, .. } => {
                *self.open.as_mut()?.1.get_mut(index)? = Some(result.into_owned())
            }
            LogEntry::Compacted { cut, notice } => {
                cut.fits(&self.conversation).then(|| self.conversation.replace(cut, &notice))?;
            }
            LogEntry::Status(mut standing) => {
                if let Some(keyed) = self.keyed.last_mut().filter(|keyed| keyed.standing.run == standing.run) {
                    if standing.answer == LoggedAnswer::LastReply {
                        standing.answer = LoggedAnswer::Text(self.open.as_ref()?.0.text().to_owned());
                    }
                    keyed.standing = standing;
                }
            }
        }
        Some(())
    }

    /// Moves the last reply into the conversation. A call lacks a result only if its run was purged while it waited.
    pub(super) fn close(&mut self) {
        let Some((reply, results)) = self.open.take() else { return };
        let unanswered = || ToolResult::new(CallStatus::NotApproved, "Nobody approved this call, so it did not run.");
        self.conversation
            .push_turn(reply, results.into_iter().map(|result| result.unwrap_or_else(unanswered)).collect());
    }
}
