//! What an operator decides: switches, providers and their zones, configurations and skills.

mod configuration;
mod departure;
mod endpoint;
mod limits;
mod plain_http;
mod problem;
mod provider;
pub(crate) mod reach;
mod service;
pub(crate) mod table_pattern;
mod upstream;

use std::collections::{BTreeMap, BTreeSet};

pub use self::configuration::{Configuration, Skill};
pub(crate) use self::departure::Departure;
pub use self::endpoint::Endpoint;
pub(crate) use self::endpoint::ListedEndpoint;
pub use self::limits::Limits;
pub(crate) use self::plain_http::InClear;
pub use self::problem::{PolicyError, Problem};
pub use self::provider::Provider;
pub(crate) use self::service::Service;
pub(crate) use self::upstream::Address;
pub use self::upstream::Upstream;
use crate::support::named::named;

/// The operator's side of the gate. It has no way to state a tool's class, group or effect.
///
/// Names in it are checked against the registry when a [`Gate`](crate::Gate) takes it.
///
/// ```
/// use tool_core::{Adapter, Configuration, Policy, Provider, TrustZone};
///
/// let laptop = Provider::new(Adapter::Ollama, "http://localhost:11434");
/// let policy = Policy::new()
///     .with_group_switch("accounts", false)
///     .with_provider("laptop", laptop.with_trust_zone(TrustZone::Local))
///     .with_configuration("support", Configuration::new("laptop", "qwen3"));
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Policy {
    pub(crate) enforcement: Enforcement,
    pub(crate) tool_switches: BTreeMap<String, bool>,
    pub(crate) group_switches: BTreeMap<String, bool>,
    pub(crate) providers: BTreeMap<String, Provider>,
    pub(crate) configurations: BTreeMap<String, Configuration>,
    pub(crate) skills: BTreeMap<String, Skill>,
    pub(crate) upstreams: BTreeMap<String, Upstream>,
    pub(crate) own_sites: Vec<Endpoint>,
    /// By group name.
    pub(crate) endpoints: BTreeMap<String, Vec<Endpoint>>,
    /// The public hosts that may be reached over plain http, in lower case.
    pub(crate) plain_http: BTreeSet<String>,
    pub(crate) denied_tables: Vec<String>,
    pub(crate) always_approved: BTreeSet<String>,
    pub(crate) second_person: BTreeSet<String>,
}

impl Policy {
    /// A policy that enforces, switches nothing and knows no provider.
    pub fn new() -> Self {
        Self::default()
    }

    /// A policy with one provider and one configuration for its `model`. Both are named `default`.
    ///
    /// ```
    /// use tool_core::{Adapter, Policy, Provider, TrustZone};
    ///
    /// let laptop = Provider::new(Adapter::Ollama, "http://localhost:11434").with_trust_zone(TrustZone::Local);
    /// assert!(Policy::single(laptop, "qwen3").configurations().eq(["default"]));
    /// ```
    pub fn single(provider: Provider, model: impl Into<String>) -> Self {
        const NAME: &str = "default";
        Self::new().with_provider(NAME, provider).with_configuration(NAME, Configuration::new(NAME, model))
    }

    /// Enforces the ceiling, or only observes it.
    pub fn with_enforcement(mut self, enforcement: Enforcement) -> Self {
        self.enforcement = enforcement;
        self
    }

    /// Switches a tool on or off, whatever its default.
    pub fn with_tool_switch(mut self, tool: impl Into<String>, on: bool) -> Self {
        self.tool_switches.insert(tool.into(), on);
        self
    }

    /// Switches a group. One that is off beats its tools' switches.
    pub fn with_group_switch(mut self, group: impl Into<String>, on: bool) -> Self {
        self.group_switches.insert(group.into(), on);
        self
    }

    /// Adds or replaces a provider.
    pub fn with_provider(mut self, name: impl Into<String>, provider: Provider) -> Self {
        self.providers.insert(name.into(), provider);
        self
    }

    /// Adds or replaces a configuration.
    pub fn with_configuration(mut self, name: impl Into<String>, configuration: Configuration) -> Self {
        self.configurations.insert(name.into(), configuration);
        self
    }

    /// Adds or replaces a skill.
    pub fn with_skill(mut self, name: impl Into<String>, skill: Skill) -> Self {
        self.skills.insert(name.into(), skill);
        self
    }

    /// Adds or replaces an upstream, under the name that [`upstream!`](macro@crate::upstream) gives it.
    pub fn with_upstream(mut self, name: impl Into<String>, upstream: Upstream) -> Self {
        self.upstreams.insert(name.into(), upstream);
        self
    }

    /// Adds a site, such as `https://www.example.org`, for groups whose egress scope is the own site.
    pub fn with_own_site(mut self, site: impl Into<Endpoint>) -> Self {
        self.own_sites.push(site.into());
        self
    }

    /// Adds an endpoint, such as `search.internal:8983`, that one group may reach.
    pub fn with_endpoint(mut self, group: impl Into<String>, endpoint: impl Into<Endpoint>) -> Self {
        self.endpoints.entry(group.into()).or_default().push(endpoint.into());
        self
    }

    /// Lets a provider, upstream, own site or endpoint at this public host be reached over plain http. Whoever is on
    /// the way can then read and change all that is sent, keys included.
    ///
    /// Addresses are judged by their text. Private are loopback, private, link-local and 100.64.0.0/10 addresses, names
    /// without a dot, and names under `.internal`, `.local`, `.lan` and the like.
    pub fn with_plain_http(mut self, host: &str) -> Self {
        self.plain_http.insert(host.trim().trim_end_matches('.').to_ascii_lowercase());
        self
    }

    /// Denies a table, or with a trailing `*` a prefix, on top of what the code denies.
    pub fn with_denied_table(mut self, pattern: impl Into<String>) -> Self {
        self.denied_tables.push(pattern.into());
        self
    }

    /// Has every call of this tool wait for a person, whatever its rule or a grant says.
    pub fn with_approval_always(mut self, tool: impl Into<String>) -> Self {
        self.always_approved.insert(tool.into());
        self
    }

    /// Has every call of this tool wait for someone other than the caller.
    pub fn with_second_person(mut self, tool: impl Into<String>) -> Self {
        self.second_person.insert(tool.into());
        self
    }

    /// Whether the ceiling is enforced.
    pub fn enforcement(&self) -> Enforcement {
        self.enforcement
    }

    /// The names of the configurations, sorted.
    pub fn configurations(&self) -> impl Iterator<Item = &str> {
        self.configurations.keys().map(String::as_str)
    }

    /// The name of its configuration, if it has exactly one.
    #[cfg(feature = "runtime")]
    pub(crate) fn only_configuration(&self) -> Option<&str> {
        self.configurations().next().filter(|_| self.configurations.len() == 1)
    }
}

/// What the gate does with data above a zone's ceiling. Its other conditions always hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Enforcement {
    /// Withhold the tool and refuse the send.
    #[default]
    Enforce,
    /// Let it through and record it. The promise does not hold in this mode.
    Observe,
}

named!(Enforcement as "mode" { Enforce = "enforce", Observe = "observe" });

fn owned(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}
