//! Tools over a table of pages, as a library ships them.
//!
//! The library knows nothing of the application. Its tools ask for [`Pages`] as their state, and any
//! application that provides one can register them all with `..PageTools`.

mod pages;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

pub use crate::pages::{Page, PageLink, Pages};

registry! { pub PageTools: [SearchPages, ReadPage, RenamePage] }

/// Find published pages that contain some text. Gives the first ten.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content)]
#[data_class(PublicContent)]
pub struct SearchPages {
    /// The text to look for in titles and bodies.
    #[schemars(length(min = 1))]
    pub text: String,
}

impl Run for SearchPages {
    type State = Pages;
    // `Vec<Page>` would not compile here: a `Page` is classed above this tool.
    type Output = Vec<PageLink>;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Vec<PageLink>, ToolError> {
        Ok(cx.state().search_published(&self.text).await?)
    }
}

/// Read one page, published or not.
// A class limits providers, not people. If not every user may read drafts, add a `permission`.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content)]
#[data_class(EditorContent)]
pub struct ReadPage {
    /// The page's id.
    pub id: u32,
}

impl Run for ReadPage {
    type State = Pages;
    type Output = Page;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Page, ToolError> {
        cx.state().get(self.id).await?.ok_or_else(|| no_such_page(self.id))
    }
}

/// Change a page's title.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, permission = "pages.edit")]
#[data_class(EditorContent)]
pub struct RenamePage {
    /// The page's id.
    pub id: u32,
    /// The new title.
    #[schemars(length(min = 1, max = 120))]
    pub title: String,
}

impl Run for RenamePage {
    type State = Pages;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        if !cx.state().rename(self.id, &self.title).await? {
            return Err(no_such_page(self.id));
        }
        Ok(format!("Page {} is now titled {:?}.", self.id, self.title))
    }

    async fn preview(&self, review: Review<'_, Self>) -> Option<String> {
        let page = review.state().get(self.id).await.ok()??;
        Some(format!("Rename page {} from {:?} to {:?}", page.id, page.title, self.title))
    }
}

/// The model reads this. An error passed on with `?` is kept from it.
fn no_such_page(id: u32) -> ToolError {
    ToolError::for_model(format!("There is no page {id}."))
}
