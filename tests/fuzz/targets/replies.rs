//! Any bytes as a reply, after one that picks the format: how they are split changes nothing, and
//! whatever is read can be sent on in every format.
#![no_main]

use std::sync::LazyLock;

use tool_core::testing::block_on;
use tool_core::wire::{ReplyReader, Request};
use tool_core::{Access, Adapter, Configuration, Conversation, Provider, Reply, TrustZone, Turn};
use tool_core_tests::desk;

static ACCESS: LazyLock<Vec<Access>> = LazyLock::new(|| {
    let access = |&adapter: &Adapter| {
        let provider = Provider::new(adapter, "http://127.0.0.1:1").with_trust_zone(TrustZone::Local);
        let policy = desk::policy().with_provider("p", provider).with_configuration("c", Configuration::new("p", "m"));
        // No tools, so that no body can hang or panic.
        desk::gate(policy).0.access(desk::caller("c").with_tools([""])).unwrap()
    };
    Adapter::ALL.iter().map(access).collect()
});

fn read(adapter: Adapter, body: &[u8], piece: usize) -> Option<Reply> {
    let mut reader = ReplyReader::new(adapter);
    body.chunks(piece).try_for_each(|piece| reader.push(piece, |_| ())).ok()?;
    reader.finish().ok()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| block_on(async {
    let [format, body @ ..] = input else { return };
    let adapter = Adapter::ALL[usize::from(format.wrapping_sub(b'0')) % Adapter::ALL.len()];
    let reply = read(adapter, body, usize::MAX);
    assert_eq!(reply, read(adapter, body, 1 + body.len() % 7));
    let Some(reply) = reply else { return };

    let mut conversation = Conversation::from("Go.");
    let offer = ACCESS[0].offer(conversation.class()).await.unwrap();
    let Turn::Ready(turn) = offer.accept(reply.calls().to_vec()).await else { unreachable!() };
    turn.run_into(&mut conversation, reply).await;
    for access in &*ACCESS {
        let offer = access.offer(conversation.class()).await.unwrap();
        let body = Request::new(&offer, &conversation).unwrap().body();
        serde_json::from_str::<serde::de::IgnoredAny>(&body).unwrap();
        assert!(body.contains("Go."), "{body}");
    }
}));
