use schemars::JsonSchema;
use serde::Serialize;
use sqlx::SqlitePool;
use tool_core::Classified;

/// A page, which may be a draft.
// Other editors write pages, and a model can rename one. So no tool that returns one can claim `Own`.
#[derive(Debug, Serialize, JsonSchema, Classified)]
#[data_class(EditorContent)]
#[origin(ThirdParty)]
pub struct Page {
    pub id: u32,
    pub title: String,
    pub body: String,
    pub published: bool,
}

/// A published page, without its body.
#[derive(Debug, Serialize, JsonSchema, Classified)]
#[data_class(PublicContent)]
#[origin(ThirdParty)]
pub struct PageLink {
    pub id: u32,
    pub title: String,
}

/// The `pages` table of a SQLite database.
#[derive(Debug, Clone)]
pub struct Pages(SqlitePool);

impl Pages {
    /// The statement that creates the table.
    pub const SCHEMA: &'static str = "CREATE TABLE pages (
        id INTEGER PRIMARY KEY,
        title TEXT NOT NULL,
        body TEXT NOT NULL,
        published BOOLEAN NOT NULL
    )";

    pub fn new(database: SqlitePool) -> Self {
        Self(database)
    }

    pub(crate) async fn get(&self, id: u32) -> sqlx::Result<Option<Page>> {
        let query = sqlx::query_as("SELECT title, body, published FROM pages WHERE id = ?").bind(id);
        Ok(query.fetch_optional(&self.0).await?.map(|(title, body, published)| Page { id, title, body, published }))
    }

    pub(crate) async fn search_published(&self, text: &str) -> sqlx::Result<Vec<PageLink>> {
        // Not `LIKE`, in which the model's `%` and `_` would be wildcards.
        let query = sqlx::query_as(
            "SELECT id, title FROM pages
             WHERE published AND (instr(lower(title), lower(?1)) OR instr(lower(body), lower(?1)))
             ORDER BY id LIMIT 10",
        );
        Ok(query.bind(text).fetch_all(&self.0).await?.into_iter().map(|(id, title)| PageLink { id, title }).collect())
    }

    /// Whether the page exists.
    pub(crate) async fn rename(&self, id: u32, title: &str) -> sqlx::Result<bool> {
        let query = sqlx::query("UPDATE pages SET title = ? WHERE id = ?").bind(title).bind(id);
        Ok(query.execute(&self.0).await?.rows_affected() == 1)
    }
}
