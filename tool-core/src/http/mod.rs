//! Talking to providers over HTTP.

mod advice;
pub(crate) mod client;
mod credentials;
mod model;
mod route;

pub use self::model::HttpModel;
