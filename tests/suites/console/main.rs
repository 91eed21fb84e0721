//! The review page, through its router and in a browser.

mod browser;
mod client;
mod deciding;
mod failures;
mod guards;
mod lists;
mod reasons;
mod shop;
mod values;
