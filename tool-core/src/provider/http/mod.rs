//! Talking to providers over HTTP.

mod advice;
mod body;
mod clients;
mod credentials;
mod exchange;
mod keys;
mod model;

pub use self::keys::{Key, KeyRequest};
pub use self::model::HttpModel;
