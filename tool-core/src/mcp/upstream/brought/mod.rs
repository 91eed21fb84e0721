//! The two tools of `upstream! { … from context: … }`, for the servers that a caller brings.
//!
//! The `overview` gives each tool a `version`, which stands for its server's URL and its definition. A call quotes
//! it as an argument. So whatever binds arguments, as a digest and a grant do, binds those two, and `calling` needs
//! no memory of what a model was shown. Each server is found, and its address checked, in `reach`.

mod arguments;
mod calling;
mod overview;
mod reach;
mod version;

pub use self::arguments::{CallArguments, ListArguments};
pub use self::calling::{call, can_be_sent, preview};
pub use self::overview::{list, version_of};
