//! The parts of the application that a tool's body is lent.

/// Lends a part of the application to the tools whose [`State`](crate::Run::State) is that part.
///
/// Every type provides itself and [`NoState`], and an `Arc` what it holds. The derive adds the fields
/// marked `#[provide]`, looking through `Arc` and `Box`:
///
/// ```
/// use std::sync::Arc;
/// use tool_core::prelude::*;
///
/// trait Pages: Send + Sync {}
/// struct LogFile;
/// struct PageFolder;
/// impl Pages for PageFolder {}
///
/// #[derive(Provide)]
/// struct App {
///     #[provide]              // for `type State = LogFile`
///     log: Arc<LogFile>,
///     #[provide(dyn Pages)]   // for `type State = dyn Pages`
///     pages: PageFolder,
/// }
/// ```
///
/// Under a renamed dependency, add `#[provide(crate = path)]` to the struct.
#[diagnostic::on_unimplemented(
    message = "a tool needs the state `{Part}`, which `{Self}` does not provide",
    label = "needs `{Part}`",
    note = "add `#[derive(Provide)]` to `{Self}` and `#[provide]` to its field of that type, or `impl Provide<{Part}> for {Self}`"
)]
pub trait Provide<Part: ?Sized> {
    /// The part.
    fn provide(&self) -> &Part;
}

#[diagnostic::do_not_recommend]
impl<App: ?Sized> Provide<App> for App {
    fn provide(&self) -> &App {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<Part> Provide<Part> for std::sync::Arc<Part> {
    fn provide(&self) -> &Part {
        self
    }
}

/// The [`State`](crate::Run::State) of a tool that needs none, and so fits any application.
// Unsized, so that it can never be an application itself and the two impls cannot overlap.
#[derive(Debug)]
pub struct NoState<Unsized: ?Sized = [()]>(Unsized);

#[diagnostic::do_not_recommend]
impl<App> Provide<NoState> for App {
    fn provide(&self) -> &NoState {
        &NoState([])
    }
}

/// The [`State`](crate::Run::State) of a tool that needs two parts. For more, nest it: `Both<A, Both<B, C>>`.
///
/// ```
/// use tool_core::prelude::*;
/// use tool_core::state::Both;
///
/// struct Pages(Vec<String>);
/// struct Drafts(Vec<String>);
///
/// /// Count the pages, drafts included.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::Content, effect = ReadOnly)]
/// #[data_class(EditorContent)]
/// struct CountPages;
///
/// impl Run for CountPages {
///     type State = Both<Pages, Drafts>;
///     type Output = usize;
///
///     async fn call(self, cx: Cx<'_, Self>) -> Result<usize, ToolError> {
///         let (pages, drafts) = cx.state().parts();
///         Ok(pages.0.len() + drafts.0.len())
///     }
/// }
/// ```
// The application itself, seen through a trait: a pair of references would have nowhere to live.
pub type Both<A, B> = dyn Parts<A, B>;

/// An application that provides both `A` and `B`.
pub trait Parts<A: ?Sized, B: ?Sized>: Sync {
    /// The two parts.
    fn parts(&self) -> (&A, &B);
}

impl<App: Provide<A> + Provide<B> + Sync, A: ?Sized, B: ?Sized> Parts<A, B> for App {
    fn parts(&self) -> (&A, &B) {
        (self.provide(), self.provide())
    }
}

impl<App: Provide<A> + Provide<B> + Sync + 'static, A: ?Sized, B: ?Sized> Provide<Both<A, B>> for App {
    fn provide(&self) -> &Both<A, B> {
        self
    }
}
