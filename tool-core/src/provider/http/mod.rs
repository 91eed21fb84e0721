//! Talking to providers over HTTP.

mod advice;
mod credentials;
mod model;
mod route;

pub use self::model::HttpModel;
