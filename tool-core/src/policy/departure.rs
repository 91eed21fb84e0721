//! Configurations whose conversations leave the zone that their provider is declared to be in.

use serde_json::Value;

use super::reach::{self, Reach};
use super::{Configuration, Provider, Service};
use crate::label::TrustZone;

/// Why a configuration counts as `externalGlobal` and accepts no tags, whatever its provider declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Departure<'a> {
    /// This option, or `model`, hands the conversation to other parties, whose text also comes back.
    OutsideParties(&'a str),
    /// Ollama forwards the model's requests to its makers' servers.
    CloudModel,
    /// This option, or `model`, has the provider choose among regions.
    AnyRegion(&'a str),
    /// The provider's address is that of Vertex AI's global endpoint.
    GlobalEndpoint,
}

impl Configuration {
    /// The zone that its conversations reach at `provider`.
    pub(crate) fn zone_at(&self, provider: &Provider) -> TrustZone {
        match self.departure(provider) {
            Some(_) => TrustZone::ExternalGlobal,
            None => provider.zone().min(self.confirmed_zone.unwrap_or(provider.zone())),
        }
    }

    pub(crate) fn departure(&self, provider: &Provider) -> Option<Departure<'_>> {
        if let Some(key) = self.outside_option() {
            return Some(Departure::OutsideParties(key));
        }
        // The other departures only change the place. That is no news for a provider that may be anywhere, or once
        // the operator has confirmed the zone.
        if provider.zone() == TrustZone::ExternalGlobal || self.confirmed_zone.is_some() {
            return None;
        }
        let routing_option = || self.options().find(|(key, value)| routes_anywhere(key, value)).map(|(key, _)| key);
        if self.has_cloud_model() {
            Some(Departure::CloudModel)
        } else if is_routed_anywhere(&self.model) {
            Some(Departure::AnyRegion("model"))
        } else if let Some(key) = routing_option() {
            Some(Departure::AnyRegion(key))
        } else {
            provider.is_global_endpoint().then_some(Departure::GlobalEndpoint)
        }
    }

    /// The key of an option that hands the conversation to parties other than the provider, or `model` if the
    /// model's name does.
    pub(crate) fn outside_option(&self) -> Option<&str> {
        let option = self.options().find(|(key, value)| Reach::of_option(key, value).contains(&Reach::OutsideParties));
        option
            .map(|(key, _)| key)
            .or_else(|| (Reach::of_model(&self.model) == Some(Reach::OutsideParties)).then_some("model"))
    }

    /// Whatever the adapter, since Ollama serves several formats.
    pub(crate) fn has_cloud_model(&self) -> bool {
        is_cloud_model(&self.model)
    }
}

fn is_cloud_model(model: &str) -> bool {
    let model = model.trim().to_ascii_lowercase();
    model.ends_with("-cloud") || model.rsplit_once(':').is_some_and(|(_, tag)| tag.trim() == "cloud")
}

/// Of Bedrock's profiles and routers, only those that start with `eu.` say that they stay within a zone.
fn is_routed_anywhere(model: &str) -> bool {
    let model = model.trim().to_ascii_lowercase();
    let profile = model.split_once(":inference-profile/").map_or(&*model, |(_, profile)| profile);
    reach::is_bedrock_route(&model) && !profile.starts_with("eu.")
}

fn routes_anywhere(key: &str, value: &Value) -> bool {
    let is = |known: &&str| reach::same_key(known, key);
    if reach::HOLDERS.iter().any(is) {
        value.as_object().into_iter().flatten().any(|(key, value)| routes_anywhere(key, value))
    } else if reach::MODEL_LISTS.iter().any(is) {
        reach::listed_models(value).any(|model| is_cloud_model(model) || is_routed_anywhere(model))
    } else {
        is(&"inference_geo") && value.as_str().is_some_and(|place| !place.trim().eq_ignore_ascii_case("eu"))
    }
}

impl Provider {
    fn is_global_endpoint(&self) -> bool {
        let address = format!("{}{}/", self.url.trim_end_matches('/'), self.path.as_deref().unwrap_or_default());
        let is_vertex_without_region = self.service() == Service::Vertex && self.host() == "aiplatform.googleapis.com";
        is_vertex_without_region || address.to_ascii_lowercase().contains("/locations/global/")
    }
}
