//! A conversation's stored form.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Conversation, ConversationClass, Message};
use crate::support::version::Version;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Conversation")]
struct Stored<'a> {
    version: Version<2>,
    class: Cow<'a, ConversationClass>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    system: Option<Cow<'a, str>>,
    /// Needs no version 2: a reader that drops it sends the same request.
    #[serde(default, skip_serializing_if = "<[usize]>::is_empty")]
    notices: Cow<'a, [usize]>,
    /// Last, so that a store can append to it.
    messages: Cow<'a, [Message]>,
}

#[cfg_attr(not(feature = "runtime"), allow(dead_code))]
impl Conversation {
    /// Whether a reader of version 1 would miss something that matters.
    pub(crate) fn needs_version_2(&self) -> bool {
        self.has_attachments || self.class.needs_version_2()
    }

    /// Its JSON up to and including `"messages":[`. The messages, joined by commas, and `]}` complete it.
    pub(crate) fn opening(&self) -> serde_json::Result<String> {
        let mut json = serde_json::to_string(&self.stored_with(&[]))?;
        json.truncate(json.len() - "]}".len());
        Ok(json)
    }

    /// A number that changes whenever a message is altered or removed, and not when one is appended.
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    fn stored_with<'a>(&'a self, messages: &'a [Message]) -> Stored<'a> {
        Stored {
            version: Version::newest_if(self.needs_version_2()),
            class: Cow::Borrowed(&self.class),
            system: self.system().map(Cow::Borrowed),
            notices: Cow::Borrowed(&self.notices),
            messages: Cow::Borrowed(messages),
        }
    }
}

impl Serialize for Conversation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored_with(&self.messages).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { class, system, notices, messages, .. } = Stored::deserialize(deserializer)?;
        let mut messages = messages.into_owned();
        for &position in &*notices {
            match messages.get_mut(position) {
                Some(Message::User(turn)) => turn.notice = true,
                _ => {
                    return Err(de::Error::custom(format_args!(
                        "`notices` lists {position}, which is no user's message"
                    )));
                }
            }
        }
        let mut conversation = Self { class: class.into_owned(), system: system.map(Cow::into_owned), ..Self::new() };
        messages.into_iter().for_each(|message| conversation.push(message));
        Ok(conversation)
    }
}
