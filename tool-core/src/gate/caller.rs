use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::context::Context;
use crate::label::TrustZone;

/// Who asks, where the results will go, and which tools they would like.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Caller {
    pub(crate) actor: Actor,
    pub(super) destination: Destination,
    pub(crate) tools: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) accepts: Vec<String>,
    #[serde(skip)]
    pub(crate) context: Context,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Destination {
    Configuration(String),
    Zone(TrustZone),
}

impl Default for Destination {
    fn default() -> Self {
        Self::Zone(TrustZone::default())
    }
}

impl Caller {
    /// A caller whose provider is undeclared, and so counts as [`TrustZone::ExternalGlobal`].
    pub fn new(actor: Actor) -> Self {
        Self { actor, ..Self::default() }
    }

    /// Takes the zone and the tools from one of the policy's configurations. The loop needs this, unless the policy has only one.
    pub fn with_configuration(self, name: impl Into<String>) -> Self {
        Self { destination: Destination::Configuration(name.into()), ..self }
    }

    /// Declares the zone of a provider that the policy does not know, in place of a configuration.
    pub fn with_zone(self, zone: TrustZone) -> Self {
        Self { destination: Destination::Zone(zone), ..self }
    }

    /// Lists the [tags](crate::tags) that the provider of [`with_zone`](Self::with_zone) may get. With a
    /// configuration the policy says that, and this has no effect.
    pub fn accepting(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.accepts.extend(tags.into_iter().map(Into::into));
        self
    }

    /// Adds a value, or a whole [`Context`], for the tools that need its type. It is never stored.
    pub fn with_context(self, value: impl Send + Sync + 'static) -> Self {
        Self { context: self.context.with(value), ..self }
    }

    /// Asks for these tools only. A request can narrow what is granted, never widen it.
    pub fn with_tools(self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: Some(tools.into_iter().map(Into::into).collect()), ..self }
    }

    /// Who asks.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// The name of the configuration, if one was chosen.
    pub fn configuration(&self) -> Option<&str> {
        match &self.destination {
            Destination::Configuration(name) => Some(name),
            Destination::Zone(_) => None,
        }
    }
}
