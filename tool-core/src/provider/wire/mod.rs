//! The providers' formats, without I/O: write a [`Request`], send it with any client, and give the
//! response's bytes to a [`ReplyReader`].
//!
//! ```
//! use tool_core::wire::Request;
//! use tool_core::{Access, Actor, Conversation, Turn};
//!
//! /// One round: send the conversation, run the reply's calls, and record both.
//! async fn round(
//!     access: &Access,
//!     conversation: &mut Conversation,
//!     post: impl AsyncFnOnce(&Request<'_>) -> Vec<u8>,
//! ) -> Result<(), Box<dyn std::error::Error>> {
//!     let offer = access.offer(conversation.class()).await?;
//!     let request = Request::new(&offer, conversation)?;
//!     let mut reader = request.reader();
//!     reader.push(&post(&request).await, |_| ())?;
//!     let reply = reader.finish()?;
//!
//!     let turn = match offer.accept(reply.calls().to_vec()).await {
//!         Turn::Ready(turn) => turn,
//!         Turn::NeedsApproval(pending) => pending.deny(&Actor::admin("ops"), "Not today.").await?,
//!     };
//!     turn.run_into(conversation, reply).await;
//!     Ok(())
//! }
//! ```
//!
#![doc = include_str!("formats.md")]

mod complaint;
mod error;
mod json;
mod read;
mod unicode;
mod write;

pub use self::complaint::Complaint;
#[cfg(feature = "http")]
pub(crate) use self::error::ReportedError;
pub use self::error::{ReadError, RequestError};
pub use self::read::ReplyReader;
pub use self::write::Request;
