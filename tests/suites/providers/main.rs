//! The five provider formats, the HTTP client, and the promise over real connections.

mod by_hand;
mod exchanges;
mod faults;
mod history;
mod keys;
mod leaks;
mod live;
mod pieces;
mod reading;
mod recorded;
mod requests;
mod running;
mod tls;
mod tools;
