//! The five provider formats, the HTTP client, and the promise over real connections.
#![cfg(feature = "http")]

mod by_hand;
mod history;
mod pieces;
mod reading;
mod recorded;
mod requests;
mod tools;
