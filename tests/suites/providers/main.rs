//! The five provider formats, the HTTP client, and the promise over real connections.

mod assembly;
mod attachments;
mod authors;
mod by_hand;
#[cfg(feature = "policy-file")]
mod clouds;
mod conversations;
mod errors;
mod exchanges;
mod faults;
mod fetched_keys;
mod final_words;
mod history;
mod keys;
mod leaks;
mod live;
mod mending;
mod odd_bodies;
mod pieces;
mod reading;
mod recorded;
mod requests;
mod running;
mod tls;
mod tools;
