//! Any bytes as a reply, after one that picks the format and the splits. How they are split changes nothing, and
//! whatever is read can be stored, and sent on in every format.
#![no_main]

use tool_core::testing::block_on;
use tool_core::wire::{ReadError, Request};
use tool_core::{Conversation, Reply, Turn};
use tool_core_fuzz::{READERS, assert_one_line, bodies};

/// The result, and the text that was shown on the way. Like `HttpModel`, it reads no piece after the reply's end.
fn read(
    request: &Request<'_>,
    mut body: &[u8],
    mut length: impl FnMut() -> usize,
) -> (Result<Reply, ReadError>, String) {
    let (mut reader, mut shown) = (request.reader(), String::new());
    while !body.is_empty() && !reader.is_done() {
        let piece;
        (piece, body) = body.split_at(length().min(body.len()));
        if let Err(error) = reader.push(piece, |text| shown.push_str(text)) {
            return (Err(error), shown);
        }
    }
    (reader.finish(), shown)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, body @ ..] = input else { return };
    let mut conversation = Conversation::from("Go.");
    let access = &READERS[usize::from(choice.wrapping_sub(b'0')) % READERS.len()];
    let offer = block_on(access.offer(conversation.class())).unwrap();
    let request = Request::new(&offer, &conversation).unwrap();

    let whole = read(&request, body, || usize::MAX);
    let mut lengths = body.iter().rev().map(|byte| 1 + usize::from(byte.wrapping_mul(*choice)) % 37);
    assert_eq!(read(&request, body, || lengths.next().unwrap()), whole);
    assert_eq!(read(&request, body, || 1), whole);
    let reply = match whole.0 {
        Ok(reply) => reply,
        Err(error) => return assert_one_line(&error.to_string()),
    };
    assert_eq!(serde_json::from_str::<Reply>(&serde_json::to_string(&reply).unwrap()).unwrap(), reply);

    let Turn::Ready(turn) = block_on(offer.accept(reply.calls().to_vec())) else { panic!("a read waits") };
    block_on(turn.run_into(&mut conversation, reply));
    let bodies = bodies(&conversation);
    assert!(bodies.len() == READERS.len() && bodies.iter().all(|body| body.contains("Go.")), "{bodies:?}");
});
