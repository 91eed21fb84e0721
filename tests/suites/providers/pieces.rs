//! Reading a body the way a network delivers it.

use serde_json::Value;
use tool_core::wire::{ReadError, ReplyReader};
use tool_core::{Adapter, Reply};

/// Reads `body` in pieces whose lengths `length` gives, and returns the reply and the streamed text.
pub fn read_in_pieces(
    adapter: Adapter,
    body: &[u8],
    mut length: impl FnMut() -> usize,
) -> Result<(Reply, String), ReadError> {
    let (mut reader, mut streamed, mut rest) = (ReplyReader::new(adapter), String::new(), body);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(length().min(rest.len()));
        reader.push(piece, |text| streamed.push_str(text))?;
    }
    Ok((reader.finish()?, streamed))
}

/// Reads `body` whole and byte by byte, which must come to the same.
#[track_caller]
pub fn read(adapter: Adapter, body: &str) -> Result<Reply, ReadError> {
    let whole = read_in_pieces(adapter, body.as_bytes(), || usize::MAX);
    assert_eq!(read_in_pieces(adapter, body.as_bytes(), || 1), whole);
    whole.map(|(reply, _)| reply)
}

/// A stream of server-sent events.
pub fn events(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// The id, name and arguments of each call.
pub fn calls(reply: &Reply) -> Vec<(&str, &str, &str)> {
    reply.calls().iter().map(|call| (call.id(), call.name(), call.arguments())).collect()
}
