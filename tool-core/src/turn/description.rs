//! What a person is told of a waiting call, in plain words. The review page, the terminal and MCP's form all say this.
//!
//! The sentences quote names that others wrote, so whoever shows one escapes it.

use std::collections::BTreeSet;

#[cfg(feature = "console")]
use super::mark::Appears;
use super::pending::PendingCall;
use crate::gate::Reason;
use crate::label::{DataClass, Label, TrustZone};
use crate::tool::Effect;

/// One thing to know before deciding.
pub(crate) struct Fact {
    /// A heading of a word or two. The sentence can stand without it.
    #[cfg_attr(not(feature = "console"), expect(dead_code))]
    pub(crate) topic: &'static str,
    pub(crate) sentence: String,
    /// Whether it widens what a yes allows, and so must stand out.
    #[cfg_attr(not(feature = "console"), expect(dead_code))]
    pub(crate) is_warning: bool,
}

impl PendingCall {
    /// All but its arguments and its preview. `seen` is the label of its conversation.
    pub(crate) fn facts(&self, seen: &Label) -> Vec<Fact> {
        let mut facts = Vec::new();
        let mut add = |topic, is_warning, sentence| facts.push(Fact { topic, sentence, is_warning });
        add("Effect", false, self.effect().in_plain_words().to_owned());
        if !self.calls().is_empty() {
            add("Includes", true, format!("The same approval lets it use {}.", list_in_words(self.calls())));
        }
        if let Some(zone) = self.sends_to() {
            add("Sends", true, format!("Its arguments go to {}.", zone.in_plain_words()));
        }
        if self.is_reviewed_send() {
            let held = seen.in_plain_words();
            let advice = "That recipient may get none of it unless a person has read what is sent, so read every word.";
            add("Your check", true, format!("The conversation holds {held}. {advice}"));
        }
        if !self.hidden_parts().is_empty() {
            let sources = Vec::from_iter(self.hidden_parts().iter().map(|part| &*part.source).collect::<BTreeSet<_>>());
            let text = format!("a third party's text from {}", list_in_words(&sources));
            add("Hidden text", true, format!("Its arguments hold {text}, which the model passed on unread."));
        }
        add("Result", false, format!("The model gets its result, which may hold {}.", self.label().in_plain_words()));
        if self.reason() != Reason::Declared {
            add("Why you are asked", false, format!("It waits because {}.", self.reason()));
        }
        if let Some(near_miss) = self.near_miss() {
            add("Earlier permission", false, as_sentence(near_miss));
        }
        facts
    }
}

impl Effect {
    fn in_plain_words(self) -> &'static str {
        match self {
            Self::ReadOnly => "It changes nothing.",
            Self::IdempotentWrite => "It changes data.",
            Self::NonIdempotentWrite => "It changes data, anew each time it runs.",
        }
    }
}

impl TrustZone {
    fn in_plain_words(self) -> &'static str {
        match self {
            Self::ExternalGlobal => "an outside party, anywhere in the world",
            Self::ExternalEu => "an outside party in the EU",
            Self::PrivateHosted => "a service that is hosted for this organization alone",
            Self::Local => "a service on the premises",
        }
    }
}

impl Label {
    /// Its class and its tags, as what follows "it holds".
    pub(crate) fn in_plain_words(&self) -> String {
        let tags: Vec<_> = self.tags().collect();
        match (self.class(), list_in_words(&tags)) {
            (DataClass::PublicContent, _) if tags.is_empty() => "only public content".to_owned(),
            (class, _) if tags.is_empty() => class.in_plain_words().to_owned(),
            (class, tags) => format!("{}, and data marked {tags}", class.in_plain_words()),
        }
    }
}

impl DataClass {
    pub(crate) fn in_plain_words(self) -> &'static str {
        match self {
            Self::PublicContent => "public content",
            Self::EditorContent => "unpublished records",
            Self::SourceCode => "source code",
            Self::InternalConfiguration => "schemas and settings",
            Self::SystemDiagnostics => "logs and environment",
            Self::SecretAdjacent => "data that lives beside credentials",
        }
    }
}

#[cfg(feature = "console")]
impl Appears {
    /// What follows an argument's name. `whose` is the run's owner, such as "your" or "ann's".
    pub(crate) fn in_plain_words(&self, whose: &str) -> String {
        match self {
            Self::InUserWords => format!("in {whose} own words"),
            Self::InThirdPartyText(source) => format!("in a third party's text, from {source}"),
            Self::InOwnData(source) => format!("in data from {source}"),
            Self::Nowhere => "in no message or result".to_owned(),
            Self::InEdit => "chosen by an approver".to_owned(),
            Self::Unsearched => "too much to look for".to_owned(),
        }
    }
}

/// "a", "a and b", or "a, b and c".
pub(crate) fn list_in_words(names: &[impl AsRef<str>]) -> String {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// A clause that was written for a log, with a capital, a full stop and no backticks.
fn as_sentence(clause: &str) -> String {
    let mut characters = clause.trim_end_matches('.').chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).filter(|&c| c != '`').chain(['.']).collect()
}
