//! What a model has been told, and the label of all that.

#[cfg(feature = "runtime")]
mod abridge;
mod aside;
mod attachment;
mod choice;
mod class;
mod handle;
mod history;
mod legacy;
mod message;
mod output;
pub(crate) mod picture;
#[cfg(feature = "runtime")]
pub(crate) mod reasoning;
mod recent;
mod reply;
mod result;
mod source;
mod stored;
mod trim;

pub(crate) use self::aside::{Aside, Hidden};
#[cfg(feature = "runtime")]
pub(crate) use self::aside::{Kept, LongResult};
#[cfg(feature = "upstream")]
pub(crate) use self::attachment::media_type_of;
pub use self::attachment::{Attachment, AttachmentError};
pub use self::choice::ToolChoice;
pub use self::class::ConversationClass;
pub(crate) use self::class::Tally;
pub(crate) use self::handle::Handle;
#[cfg(feature = "runtime")]
pub(crate) use self::history::Awaited;
pub use self::history::Conversation;
pub use self::message::{Message, ModelTurn, UserTurn};
pub(crate) use self::output::{LongText, RawOutput};
pub(crate) use self::recent::RecentTools;
#[cfg(feature = "wire")]
pub(crate) use self::reply::Author;
#[cfg(feature = "wire")]
pub(crate) use self::reply::Original;
pub use self::reply::{Finish, Reply, ToolCall, Usage};
pub use self::result::{CallStatus, Image, ToolResult};
pub use self::source::Source;
#[cfg(feature = "runtime")]
pub(crate) use self::trim::{BYTES_PER_TOKEN, Cut};
