//! Plumbing that knows nothing of tools.

pub(crate) mod address;
#[cfg(feature = "http")]
pub(crate) mod connections;
pub(crate) mod const_text;
#[cfg(feature = "http")]
pub(crate) mod errors;
pub(crate) mod escape;
pub(crate) mod file;
#[cfg(feature = "http")]
pub(crate) mod http_client;
#[cfg(any(feature = "http", feature = "policy-file"))]
pub(crate) mod http_url;
#[cfg(feature = "runtime")]
pub(crate) mod ids;
pub(crate) mod json;
#[cfg(any(feature = "mcp", feature = "upstream"))]
pub(crate) mod json_size;
pub(crate) mod named;
#[cfg(feature = "http")]
pub(crate) mod open_web;
#[cfg(feature = "http")]
pub(crate) mod secrets;
#[cfg(feature = "runtime")]
pub(crate) mod shares;
pub(crate) mod sql_name;
mod time;
pub(crate) mod version;

pub use self::named::UnknownName;
pub use self::time::Timestamp;

pub(crate) type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// For `skip_serializing_if`, so that a field which says nothing new leaves the stored bytes as they were.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// 128 random bits. The standard library seeds each hasher from the operating system, which spares the default build a crate.
pub(crate) fn random_hex() -> String {
    let random = || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), Timestamp::now());
    format!("{:016x}{:016x}", random(), random())
}
