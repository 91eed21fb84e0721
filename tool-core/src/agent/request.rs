//! What a run adds to its requests: its headers and its options.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use super::driver::Driver;
use crate::gate::Route;
use crate::policy::Configuration;

/// Headers for the requests to the caller's own provider. Put them in the caller's context, and have
/// [`on_resume`](crate::Agent::on_resume) give them again. They are never stored.
#[derive(Clone, Default)]
#[must_use]
pub struct Headers(Vec<(String, String)>);

impl Headers {
    /// No header at all.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a header.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.push((name.into(), value.into()));
        self
    }
}

// A value may be a key.
impl fmt::Debug for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

impl Driver<'_> {
    /// The only provider that gets the run's headers, which may hold a secret.
    pub(super) fn provider_for_headers<'s>(&'s self, own: &'s Route) -> &'s str {
        self.controls.headers_for.as_deref().unwrap_or(own.configuration.provider())
    }

    /// The headers of the caller's context, then the run's own, which replace those of their names.
    pub(super) fn headers(&self) -> Vec<(String, String)> {
        let own = &self.controls.headers;
        let of_context = self.state.caller.context.get::<Headers>().into_iter().flat_map(|headers| &headers.0);
        let of_context = of_context.filter(|(name, _)| !own.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)));
        of_context.chain(own).cloned().collect()
    }

    /// The configuration of `route` with the run's options, if it is in the format of the caller's `own`.
    pub(super) fn configuration_at<'r>(&self, route: &'r Route, own: &Route) -> Cow<'r, Configuration> {
        let mut configuration = Cow::Borrowed(&route.configuration);
        if route.provider.adapter() == own.provider.adapter() {
            for (key, value) in &self.state.settings.options {
                merge(configuration.to_mut().options.entry(key.clone()).or_default(), value);
            }
        }
        configuration
    }
}

/// Removes nothing, since the operator may rely on an option such as `store = false`.
fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Object(_), _) | (_, Value::Null) => {}
        (base, over) => base.clone_from(over),
    }
}
