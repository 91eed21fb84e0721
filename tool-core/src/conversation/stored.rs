//! A conversation's stored form.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::aside::{Aside, Kept};
use super::class::ConversationClass;
use super::history::{Awaited, Conversation};
use super::legacy::OldNotices;
use super::message::Message;
use crate::support::version::Version;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Conversation")]
struct StoredConversation<'a> {
    version: Version<3>,
    class: Cow<'a, ConversationClass>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    system: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    awaited: Option<Awaited>,
    messages: Cow<'a, [Message]>,
    #[serde(default, skip_serializing_if = "<[Kept]>::is_empty")]
    aside: Cow<'a, [Kept]>,
    #[serde(default, skip_serializing)]
    notices: OldNotices,
}

impl Serialize for Conversation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredConversation {
            version: Version,
            class: Cow::Borrowed(self.class()),
            system: self.system().map(Cow::Borrowed),
            awaited: self.awaited.clone(),
            messages: Cow::Borrowed(self.messages()),
            aside: Cow::Borrowed(self.aside.items()),
            notices: OldNotices::new(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredConversation { class, system, awaited, notices, messages, aside: items, .. } =
            StoredConversation::deserialize(deserializer)?;
        let mut messages = messages.into_owned();
        for position in notices {
            match messages.get_mut(position) {
                Some(Message::User(turn)) => turn.notice = true,
                _ => {
                    return Err(de::Error::custom(format_args!(
                        "`notices` lists {position}, which is no user's message"
                    )));
                }
            }
        }
        let mut aside = Aside::default();
        items.into_owned().into_iter().for_each(|item| aside.keep(item));
        let mut conversation =
            Self { aside: aside.into(), system: system.map(Cow::into_owned), awaited, ..Self::new() };
        messages.into_iter().for_each(|message| conversation.push(message));
        // The label must cover the attachments, whatever was stored. The stored sources keep their order.
        let of_attachments = std::mem::replace(&mut conversation.class, class.into_owned());
        if !conversation.label().covers(of_attachments.label()) {
            conversation.class.absorb(&of_attachments);
        }
        Ok(conversation)
    }
}
