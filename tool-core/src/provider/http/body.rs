//! A request's body, sent without a copy of its list of tools.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

use crate::provider::wire::Request;

/// The parts that are yet to be sent. Its length is known, so it is not sent in chunks, which some servers refuse.
pub(super) struct RequestBody(VecDeque<Bytes>);

impl RequestBody {
    pub(super) fn of(request: &Request<'_>) -> Self {
        let (before, tools, after) = request.body_in_parts();
        let parts = [before.into(), Bytes::from_owner(Arc::<[u8]>::from(tools)), after.into()];
        Self(parts.into_iter().filter(|part| !part.is_empty()).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(|part| Ok(Frame::data(part))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.len() as u64)
    }
}
