//! The review page, through its router and in a browser.

mod browser;
mod client;
mod deciding;
mod failures;
mod guards;
mod large;
mod lists;
mod marks;
mod offers;
mod reasons;
mod receipts;
mod settling;
mod shop;
mod values;
