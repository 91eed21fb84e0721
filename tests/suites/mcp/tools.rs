use std::error::Error;
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tool_core::mcp::{Resource, Server, ServerLimits};
use tool_core::prelude::*;
use tool_core::{Actor, AuditLog, AuditRecord, Caller, Gate, Limits, Policy, Progress};
use tool_core_tests::body;

#[derive(Default)]
pub struct App {
    written: Mutex<Vec<String>>,
    records: Mutex<Vec<AuditRecord>>,
    /// Whoever holds it keeps audit records from being stored.
    pub audit_lock: tokio::sync::Mutex<()>,
}

impl App {
    pub fn written(&self) -> Vec<String> {
        self.written.lock().unwrap().clone()
    }

    /// Each record as its kind and detail.
    pub fn trail(&self) -> Vec<String> {
        let line = |record: &AuditRecord| format!("{} {}", record.kind, record.detail.as_deref().unwrap_or_default());
        self.records.lock().unwrap().iter().map(|record| line(record).trim().to_owned()).collect()
    }
}

impl AuditLog for App {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        let _turn = self.audit_lock.lock().await;
        self.records.lock().unwrap().push(record.clone());
        Ok(())
    }
}

/// Repeat a text.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Echo {
    text: String,
}
body!(Echo -> String, |echo, _| Ok(echo.text));

/// Repeat any value.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Mirror {
    value: Value,
}
body!(Mirror -> Value, |mirror, _| Ok(mirror.value));

/// Return a file and an image.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Open {
    page: Page,
}
body!(Open -> Resource, |open, cx| {
    cx.attach_image("image/png", b"png")?;
    Ok(Resource::new("page://1", "text/plain", open.page.text))
});

#[derive(Deserialize, JsonSchema)]
struct Page {
    text: String,
}

/// Fail, by an error or a panic.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Fail {
    panic: bool,
}
body!(Fail -> (), |fail, _| if fail.panic { panic!("hunter2") } else { Err("hunter2".into()) });

/// Report these steps, and then perhaps never end.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Work {
    steps: Vec<u64>,
    hang: bool,
}
body!(Work -> (), |work, cx| {
    work.steps.iter().for_each(|&done| cx.progress(Progress::new(done).of(9).with_message("working")));
    if work.hang {
        std::future::pending::<()>().await;
    }
    Ok(())
});

/// Append a line. The line `hang` never reports back.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, preview = Self::preview)]
#[data_class(EditorContent)]
struct Append {
    line: String,
    note: Option<String>,
}
body!(Append -> &'static str, |append, cx| {
    cx.state().written.lock().unwrap().push(append.line.clone());
    if append.line == "hang" {
        cx.progress(Progress::new(1));
        std::future::pending::<()>().await;
    }
    Ok("appended")
}, async fn preview(&self, _: Review<'_, Self>) -> Option<String> {
    self.note.clone()
});

/// Export rows. Many need approval.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, needs_approval = Self::needs_approval)]
#[data_class(EditorContent)]
struct Export {
    rows: u32,
}
body!(Export -> &'static str, |_, _| Ok("exported"), fn needs_approval(&self, _: Review<'_, Self>) -> bool {
    self.rows > 10
});

/// Name the actor.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, admin)]
#[data_class(EditorContent)]
struct Whoami;
body!(Whoami -> String, |_, cx| Ok(cx.actor().id().unwrap_or_default().to_owned()));

/// Read the environment.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::System, effect = ReadOnly)]
#[data_class(SystemDiagnostics)]
struct GetEnv;
body!(GetEnv -> &'static str, |_, _| Ok("HOME=/home/app"));

registry! { TOOLS for App: [Echo, Mirror, Open, Fail, Work, Append, Export, Whoami, GetEnv] }

pub struct Setup {
    pub app: Arc<App>,
    pub gate: Gate,
    pub server: Server,
}

impl Setup {
    pub fn new() -> Self {
        Self::limited(|_, _| {})
    }

    pub fn limited(change: impl FnOnce(&mut Limits, &mut ServerLimits)) -> Self {
        let (mut limits, mut server_limits) = Default::default();
        change(&mut limits, &mut server_limits);
        let app = Arc::new(App::default());
        let gate = Gate::new(&TOOLS, app.clone(), Policy::new()).unwrap().with_limits(limits).with_audit(app.clone());
        let server = Server::new(gate.clone(), Caller::new(Actor::user("user"))).unwrap().with_limits(server_limits);
        Self { app, gate, server }
    }

    pub fn switch_off(&self, tool: &str) {
        self.gate.replace_policy(self.gate.policy().with_tool_switch(tool, false)).unwrap();
    }
}
