//! A gate's client for its upstreams, and a caller's tokens for them.

use std::collections::BTreeMap;
use std::fmt;

use super::context::Context;
use crate::registry::Catalogue;
use crate::tool::ToolInfo;
use crate::tool::remote::{Client, OnChange};

/// One user's bearer tokens, by the name of the upstream that each is for. Put it in a caller's context.
///
/// A context holds one value of a type, so all of a user's tokens go into one `Tokens`.
///
/// ```
/// use tool_core::upstream::Tokens;
/// use tool_core::{Actor, Caller};
///
/// let caller = Caller::new(Actor::user("ann")).with_context(Tokens::new().with("tickets", "ann's token"));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Tokens(BTreeMap<String, String>);

impl Tokens {
    /// No token at all.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the token that goes to this upstream, and to no other.
    pub fn with(mut self, upstream: impl Into<String>, token: impl Into<String>) -> Self {
        self.0.insert(upstream.into(), token.into());
        self
    }

    /// The token that `context` has for an upstream. A blank one is none.
    pub(crate) fn find<'a>(context: &'a Context, upstream: &str) -> Option<&'a str> {
        Some(context.get::<Self>()?.0.get(upstream)?.trim()).filter(|token| !token.is_empty())
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tokens").field(&self.0.keys()).finish()
    }
}

/// What a gate has if its registry has upstream tools.
pub(crate) struct Remote {
    pub(crate) client: Box<dyn Client>,
    /// The catalogue's indexes of each upstream's tools.
    pub(super) tools: BTreeMap<&'static str, Vec<usize>>,
}

impl Remote {
    pub(super) fn of(catalogue: &Catalogue, on_change: impl FnOnce() -> OnChange) -> Option<Self> {
        let driver_of = |tool: &&ToolInfo| tool.pinned.map(|it| it.driver).or(tool.brought.map(|it| it.driver));
        let driver = catalogue.tools().iter().find_map(driver_of)?;
        let (mut tools, mut all) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (index, &tool) in catalogue.tools().iter().enumerate() {
            if let Some(upstream) = tool.upstream() {
                tools.entry(upstream).or_default().push(index);
                all.push(tool.as_remote());
            }
        }
        Some(Self { client: (driver.client)(all, on_change()), tools })
    }
}
