//! What a body's errors convert into, and what the model reads of an empty output.

use std::error::Error;
use std::io;

use tool_core::prelude::*;
use tool_core::testing::{block_on, call};

fn explained() -> Result<(), ToolError> {
    Err(ToolError::for_model("There is no such page.").with_cause(io::Error::other("row 7")))
}

fn unexplained() -> Result<(), ToolError> {
    Err(ToolError::new(io::Error::other("row 7")))
}

fn passed_on<E: From<ToolError>>(body: fn() -> Result<(), ToolError>) -> E {
    let caller = || -> Result<(), E> { Ok(body()?) };
    caller().unwrap_err()
}

#[test]
fn an_error_passes_on_with_its_message_and_its_cause() {
    let boxed: Box<dyn Error> = passed_on(explained);
    assert_eq!(boxed.to_string(), "There is no such page.");
    assert!(boxed.source().unwrap().is::<io::Error>());

    let sendable: Box<dyn Error + Send + Sync> = passed_on(unexplained);
    assert_eq!(sendable.to_string(), "row 7");

    assert_eq!(format!("{:#}", passed_on::<anyhow::Error>(explained)), "There is no such page.: row 7");
    assert_eq!(format!("{:#}", passed_on::<anyhow::Error>(unexplained)), "row 7");
    assert_eq!(unexplained().map_err(ToolError::into_error).unwrap_err().to_string(), "row 7");
}

/// Return nothing.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn nothing() -> anyhow::Result<()> {
    Ok(())
}

/// Find nothing.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn none() -> Option<u8> {
    None
}

#[test]
fn a_unit_output_reads_as_done_and_none_stays_null() {
    assert_eq!(block_on(call::<nothing>((), "{}")).text(), "Done.");
    assert_eq!(block_on(call::<none>((), "{}")).text(), "null");
}
