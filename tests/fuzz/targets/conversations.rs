//! Any text as a stored conversation: it is refused, or keeps its label through storing and trimming.
#![no_main]

use tool_core::Conversation;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(mut conversation) = serde_json::from_str::<Conversation>(text) else { return };
    let class = conversation.class().clone();
    for tokens in [usize::MAX, 20, 0] {
        conversation.trim(tokens);
        conversation = serde_json::from_str(&serde_json::to_string(&conversation).unwrap()).unwrap();
        assert_eq!(*conversation.class(), class);
    }
});
