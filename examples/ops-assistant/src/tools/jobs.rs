//! A tool in a group of the application's own. Its arguments are a job's record, so it is a derived struct.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::SqlitePool;
use tool_core::prelude::*;
use url::Url;

const REFUSAL: &str = "No job was started. Give an http or https URL with no user name, and at least one artifact.";

/// Work that is queued now and done later. It has no egress: a worker fetches the source, not the tool.
/// A model chose that URL, so the worker must check its host.
#[derive(Group)]
pub struct Jobs;

/// Queue a job that turns a web page into other formats.
// `EditorContent`, because the result names an unpublished record and otherwise only echoes the
// arguments. If it ever returns anything from the source, its class must be decided again.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = Jobs, effect = NonIdempotentWrite, disabled)]
#[data_class(EditorContent)]
#[origin(ThirdParty)]
pub struct StartJob {
    /// The page to work from.
    #[schemars(length(max = 2000))]
    source_url: String,
    /// What to make of it.
    artifacts: Vec<Artifact>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Artifact {
    Summary,
    Podcast,
    Slides,
}

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(EditorContent)]
pub struct QueuedJob {
    id: i64,
    /// Without its query and fragment.
    source_url: String,
    artifacts: BTreeSet<Artifact>,
}

impl Run for StartJob {
    type State = SqlitePool;
    type Output = QueuedJob;

    async fn call(self, cx: Cx<'_, Self>) -> Result<QueuedJob, ToolError> {
        let artifacts = BTreeSet::from_iter(self.artifacts);
        let Some(mut source) = web_url(&self.source_url).filter(|_| !artifacts.is_empty()) else {
            return Err(ToolError::for_model(REFUSAL));
        };
        let insert = sqlx::query("INSERT INTO jobs (source_url, artifacts, requested_by) VALUES (?, ?, ?)")
            .bind(source.as_str())
            .bind(serde_json::to_string(&artifacts)?)
            .bind(cx.actor().id());
        let id = insert.execute(cx.state()).await?.last_insert_rowid();

        // The worker needs these, but they can hold a signature or a token.
        source.set_query(None);
        source.set_fragment(None);
        Ok(QueuedJob { id, source_url: source.into(), artifacts })
    }
}

fn web_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()).then_some(url)
}
