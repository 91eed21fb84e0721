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
