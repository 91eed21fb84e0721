//! Every tool, through the real gate, on a fresh sample site.

mod database;
mod files;
mod gate;
mod jobs;
mod program;
mod web;

use ops_assistant::{App, TOOLS};
use serde_json::Value;
use sqlx::SqlitePool;
use tempfile::TempDir;
use tool_core::{Access, Actor, Caller, ConversationClass, Gate, Policy, PolicyFile, Provide, ToolResult, TrustZone};

struct Site {
    app: App,
    folder: TempDir,
}

impl Site {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { app: App::open(folder.path()).await.unwrap(), folder }
    }

    fn database(&self) -> &SqlitePool {
        self.app.provide()
    }

    fn access(&self, policy: Policy, actor: Actor, zone: TrustZone) -> Access {
        Gate::new(&TOOLS, self.app.clone(), policy).unwrap().access(Caller::new(actor).with_zone(zone)).unwrap()
    }

    /// For the tests in which the policy matters. `testing::call` does for the others.
    async fn call(&self, policy: Policy, tool: &str, arguments: Value) -> ToolResult {
        let access = self.access(policy, Actor::admin("admin"), TrustZone::Local);
        access.call(tool, &arguments.to_string(), &mut ConversationClass::new()).await
    }
}

fn sample_policy() -> Policy {
    PolicyFile::parse(include_str!("../../policy.toml")).unwrap().policy(&TOOLS).unwrap()
}

#[track_caller]
fn output(result: ToolResult) -> Value {
    assert!(!result.is_error(), "{result:?}");
    serde_json::from_str(result.text()).unwrap()
}

#[test]
fn the_lock_file_is_current() {
    tool_core::lock::assert_current(&TOOLS, "tools.lock");
}
