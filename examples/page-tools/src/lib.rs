//! Tools over a table of pages, as a library ships them.
//!
//! The library knows nothing of the application. Its tools ask for [`Pages`] as their state, and any
//! application that provides one can register them all with `..PageTools`.

mod pages;

use tool_core::prelude::*;

pub use crate::pages::{Page, PageLink, Pages};

registry! { pub PageTools, explicit: [search_pages, read_page, rename_page] }

/// Find published pages that contain some text. Gives the first ten.
// `Vec<Page>` would not compile here: a `Page` is classed above this tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(ThirdParty)]
pub async fn search_pages(
    #[state] pages: &Pages,
    /// The text to look for in titles and bodies.
    #[schemars(length(min = 1))]
    text: String,
) -> Result<Vec<PageLink>, ToolError> {
    Ok(pages.search_published(&text).await?)
}

/// Read one page, published or not.
// A class limits providers, not people. If not every user may read drafts, add a `permission`.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(ThirdParty)]
pub async fn read_page(
    #[state] pages: &Pages,
    /// The page's id.
    id: u32,
) -> Result<Page, ToolError> {
    pages.get(id).await?.ok_or_else(|| no_such_page(id))
}

/// Change a page's title.
#[tool_core::tool(group = groups::Editing, effect = IdempotentWrite, permission = "pages.edit", preview = show_titles)]
#[data_class(EditorContent)]
#[origin(ThirdParty)]
pub async fn rename_page(
    #[state] pages: &Pages,
    /// The page's id.
    id: u32,
    /// The new title.
    #[schemars(length(min = 1, max = 120))]
    title: String,
) -> Result<String, ToolError> {
    if !pages.rename(id, &title).await? {
        return Err(no_such_page(id));
    }
    Ok(format!("Page {id} is now titled {title:?}."))
}

async fn show_titles(call: &rename_page, review: Review<'_, rename_page>) -> Option<String> {
    let page = review.state().get(call.id).await.ok()??;
    Some(format!("Rename page {} from {:?} to {:?}", page.id, page.title, call.title))
}

/// The model reads this. An error passed on with `?` is kept from it.
fn no_such_page(id: u32) -> ToolError {
    ToolError::for_model(format!("There is no page {id}."))
}
