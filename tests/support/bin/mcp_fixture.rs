//! The server that the official MCP clients and the conformance suite are run against.
//!
//! `mcp-fixture stdio` serves its standard streams. `mcp-fixture http [verbatim]` serves a free
//! loopback port, and prints its URL.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::mcp::{Resource, Server};
use tool_core::prelude::*;
use tool_core::{Caller, Gate, Policy, Progress};
use tool_core_tests::body;

/// One transparent pixel.
const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff!\xf9\x04\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

#[derive(Default)]
struct App {
    gate: OnceLock<Gate>,
    counter: AtomicU64,
}

/// Return a sentence.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "test_simple_text")]
#[data_class(PublicContent)]
struct Text;
body!(Text -> &'static str, |_, _| Ok("Plain text."));

/// Return an image.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "test_image_content")]
#[data_class(PublicContent)]
struct Picture;
body!(Picture -> (), |_, cx| cx.attach_image("image/gif", GIF));

/// Return a file.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "test_embedded_resource")]
#[data_class(PublicContent)]
struct File;
body!(File -> Resource, |_, _| Ok(Resource::new("test://notes", "text/plain", "Some notes.")));

/// Return a file and an image.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "test_multiple_content_types")]
#[data_class(PublicContent)]
struct Mixed;
body!(Mixed -> Resource, |_, cx| {
    cx.attach_image("image/gif", GIF)?;
    cx.call(File).await
});

/// Fail.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "test_error_handling")]
#[data_class(PublicContent)]
struct Fail;
body!(Fail -> (), |_, _| Err(ToolError::new("a cause that is not for the client")));

/// Report progress three times.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "test_tool_with_progress")]
#[data_class(PublicContent)]
struct Slow;
body!(Slow -> &'static str, |_, cx| {
    for done in [0, 50, 100] {
        cx.progress(Progress::new(done).of(100));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok("Done.")
});

/// Repeat a name and an address.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "json_schema_2020_12_tool")]
#[data_class(PublicContent)]
#[serde(deny_unknown_fields)]
struct Contact {
    name: Option<String>,
    address: Option<Address>,
}
body!(Contact -> Self, |contact, _| Ok(contact));

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "address")]
struct Address {
    street: Option<String>,
    city: Option<String>,
}

/// List the numbers below a bound.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Count {
    below: u16,
}
body!(Count -> Vec<u16>, |count, _| Ok((0..count.below).collect()));

/// Print to standard output, as a forgotten debugging line does.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Print;
body!(Print -> &'static str, |_, _| {
    println!("a stray line");
    Ok("Printed.")
});

/// Add to a counter, and return its value.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
struct Add {
    amount: u8,
}
body!(Add -> u64, |Add { amount }, cx| {
    Ok(cx.state().counter.fetch_add(amount.into(), Ordering::Relaxed) + u64::from(amount))
});

/// Read the environment. It is above the ceiling, so no client may see it.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::System, effect = ReadOnly)]
#[data_class(SystemDiagnostics)]
struct GetEnv;
body!(GetEnv -> &'static str, |_, _| Ok("leaked"));

/// Switch the tool `print` on or off, so that a client can see its list change.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct SwitchPrint {
    on: bool,
}
body!(SwitchPrint -> (), |switch, cx| {
    let gate = cx.state().gate.get().ok_or("no gate")?;
    Ok(gate.replace_policy(Policy::new().with_tool_switch("print", switch.on))?)
});

registry! { TOOLS for App: [Text, Picture, File, Mixed, Fail, Slow, Contact, Count, Print, Add, GetEnv, SwitchPrint] }

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let app = Arc::new(App::default());
    let gate = Gate::new(&TOOLS, app.clone(), Policy::new())?;
    let server = Server::new(app.gate.get_or_init(|| gate).clone(), Caller::default())?;
    let server = match std::env::args().skip(1).collect::<Vec<_>>().join(" ").as_str() {
        "stdio" => return Ok(server.serve_stdio().await?),
        "http" => server,
        "http verbatim" => server.with_verbatim_schemas(),
        _ => anyhow::bail!("usage: mcp-fixture stdio | http [verbatim]"),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    Ok(server.serve_loopback(listener).await?)
}
