//! Any bytes as an attachment, and as a stored conversation: it is refused, or keeps its label through storing
//! and trimming, and can be sent in every format.
#![no_main]

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tool_core::history::Attachment;
use tool_core::{Conversation, DataClass, Message};
use tool_core_fuzz::bodies;

fn attached(bytes: &[u8]) -> Option<Conversation> {
    let file = Attachment::new("file", DataClass::EditorContent, bytes).ok()?;
    assert_eq!(STANDARD.decode(file.base64()).unwrap(), bytes);
    let mut conversation = Conversation::new();
    conversation.push_user_with("", [file.clone()]);
    assert!(bodies(&conversation).iter().all(|body| body.contains(file.base64())));
    Some(conversation)
}

fn check_attachments(conversation: &Conversation) {
    for message in conversation.messages() {
        let Message::User(turn) = message else { continue };
        for file in turn.attachments() {
            assert!(conversation.class().label().covers(file.label()));
        }
    }
}

fn latest_words(conversation: &Conversation) -> Option<String> {
    conversation.messages().iter().rev().find_map(|message| match message {
        Message::User(turn) if !turn.is_notice() => Some(turn.text().to_owned()),
        _ => None,
    })
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(mut conversation) = serde_json::from_slice(bytes).ok().or_else(|| attached(bytes)) else { return };
    let (class, words) = (conversation.class().clone(), latest_words(&conversation));
    for tokens in [usize::MAX, 20, 0] {
        conversation.trim(tokens);
        assert!(!conversation.trim(tokens), "it was trimmed twice");

        let (stored, sent) = (serde_json::to_string(&conversation).unwrap(), bodies(&conversation));
        assert!(stored.starts_with(r#"{"version":3,"#), "only the newest version is written, and this is {stored}");
        conversation = serde_json::from_str(&stored).unwrap();
        assert_eq!((conversation.class(), &latest_words(&conversation)), (&class, &words));
        check_attachments(&conversation);
        assert_eq!((serde_json::to_string(&conversation).unwrap(), bodies(&conversation)), (stored, sent));
    }
});
