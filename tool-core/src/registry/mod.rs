//! The list of an application's tools, built and checked at compile time.

mod catalogue;
mod faults;
mod layout;
mod tree;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub(crate) use self::catalogue::Catalogue;
pub use self::layout::{Layout, slot_count};
pub use self::tree::{Branch, Listed, Member, Set, SetFor, SetInfo, ToolFor, Unlisted};
use crate::call::Handler;
use crate::label::GroupInfo;
use crate::schema::SchemaSource;
use crate::tool::ToolInfo;

/// Lists tools, as a `static` [`Registry`] for an application or as a library's set.
///
/// ```
/// use tool_core::prelude::*;
/// # macro_rules! tool { ($name:ident) => {
/// #     /// A tool.
/// #     #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #     #[tool(group = groups::Content, effect = ReadOnly)]
/// #     #[data_class(EditorContent)]
/// #     #[origin(Own)]
/// #     struct $name;
/// #     impl Run for $name {
/// #         type State = NoState;
/// #         type Output = ();
/// #         async fn call(self, _: Cx<'_, Self>) -> Result<(), ToolError> { Ok(()) }
/// #     }
/// # } }
/// # tool!(ReadPage); tool!(GetEnv);
/// # struct App;
///
/// // A set fits any application that provides its tools' state.
/// registry! { PageTools: [ReadPage] }
/// // A registry includes sets with `..`.
/// registry! { TOOLS for App: [GetEnv, ..PageTools] }
/// // With a zone, a tool above that zone's ceiling does not compile.
/// registry! { PUBLIC for App, zone = ExternalGlobal: [..PageTools] }
/// // With `explicit`, a tool that has no `#[origin(…)]` does not compile.
/// registry! { REVIEWED for App, explicit: [GetEnv] }
///
/// assert_eq!(TOOLS.tools().len(), 2);
/// ```
///
/// Sets nest, and can have a `zone` and `explicit` too. A member may have `#[cfg(…)]`. The macro needs no setting under a
/// renamed dependency.
///
/// `cargo check` also refuses two tools or two groups with one name, a set included twice, a tool without a body,
/// and state that the application does not provide.
#[macro_export]
macro_rules! registry {
    ($($input:tt)*) => {
        $crate::macro_support::registry! { $crate $($input)* }
    };
}

/// The tools of an application whose state is `App`. [`registry!`] makes one.
///
/// It only describes tools. To run one, hand it to a [`Gate`](crate::Gate).
pub struct Registry<App: 'static> {
    pub(crate) catalogue: Catalogue,
    /// In the catalogue's order. `None` only fills the array while it is built.
    pub(crate) handlers: &'static [Option<Handler<App>>],
}

impl<App> Registry<App> {
    /// The tools, in the order they are listed.
    pub const fn tools(&self) -> &'static [&'static ToolInfo] {
        self.catalogue.tools()
    }

    /// The groups that have a tool here.
    pub const fn groups(&self) -> &'static [&'static GroupInfo] {
        self.catalogue.groups()
    }

    /// The tool with this name.
    pub fn get(&self, name: &str) -> Option<&'static ToolInfo> {
        self.catalogue.find(name).map(|(_, tool)| tool)
    }
}

/// A registry's handlers with the application's state. The gate can only ask them for schemas.
pub(crate) trait Handlers: Any + Send + Sync {
    fn source(&self, index: usize) -> SchemaSource;
}

impl<App: Send + Sync> Registry<App> {
    pub(crate) fn bind(&'static self, app: Arc<App>) -> Box<dyn Handlers> {
        Handler::bind(self.handlers.iter().flatten().collect(), app)
    }
}

impl<App> fmt::Debug for Registry<App> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tools().iter().map(|tool| tool.name())).finish()
    }
}
