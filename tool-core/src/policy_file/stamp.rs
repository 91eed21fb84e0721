//! Writes a zone, once, for each provider that has none.

use std::collections::BTreeSet;
use std::io;

use super::{PolicyFile, warnings};
use crate::label::TrustZone;
use crate::policy::{Enforcement, Policy, PolicyError, Problem};
use crate::registry::Catalogue;
use crate::schema::Adapter;
use crate::support::address::Distance;
use crate::support::file;

/// A policy file with a zone for every provider. [`PolicyFile::stamp`] makes one.
///
/// An `ollama` provider becomes `local` and any other `externalGlobal`. A policy that already
/// enforces declared zones is never loosened: there every provider gets `externalGlobal`, which it
/// counted as before. A policy that predates zones also gets observe mode, so that it loses no tool.
#[derive(Debug, Clone)]
#[must_use]
pub struct Stamp {
    original: PolicyFile,
    stamped: PolicyFile,
    zones: Vec<(String, TrustZone)>,
    starts_observing: bool,
    warnings: Vec<Problem>,
}

impl Stamp {
    pub(super) fn of(file: &PolicyFile, catalogue: &Catalogue) -> Result<Self, PolicyError> {
        let mut policy = file.checked(catalogue)?;
        let declares_zones = policy.providers.values().any(|provider| provider.trust_zone.is_some());
        let enforces_zones = declares_zones && policy.enforcement == Enforcement::Enforce;
        let predates_zones =
            !declares_zones && !policy.providers.is_empty() && !file.document.contains_key("enforcement");

        let (mut zones, mut insertions) = (Vec::new(), Vec::new());
        for (name, provider) in policy.providers.iter_mut().filter(|(_, provider)| provider.trust_zone.is_none()) {
            let zone = match provider.adapter {
                Adapter::Ollama if !enforces_zones => TrustZone::Local,
                _ => TrustZone::ExternalGlobal,
            };
            provider.trust_zone = Some(zone);
            zones.push((name.clone(), zone));
            insertions.extend(file.beside(&["providers", name, "url"], &format!("trust_zone = \"{zone}\"")));
        }
        if predates_zones {
            policy.enforcement = Enforcement::Observe;
            insertions.push(file.at_top(&format!("enforcement = \"{}\"", policy.enforcement)));
        }

        let stamped = PolicyFile::new(file.path.clone(), file.text_with(insertions)).ok();
        let Some(stamped) = stamped.filter(|stamped| stamped.checked(catalogue).as_ref() == Ok(&policy)) else {
            let problem =
                Problem::at_key(&[], "a file with this layout cannot be stamped; add each `trust_zone` by hand");
            return Err(PolicyError { problems: file.locate(vec![problem]) });
        };
        let guessed: BTreeSet<&String> = zones.iter().map(|(name, _)| name).collect();
        let served = policy.configurations.iter().filter(|(_, it)| guessed.contains(&it.provider));
        let cloud_models = served.filter_map(|(name, it)| warnings::cloud_model(name, it, &policy));
        let doubts = guessed.iter().filter_map(|name| doubt(name, &policy));
        let warnings = stamped.locate(doubts.chain(cloud_models).collect());
        Ok(Self { original: file.clone(), stamped, zones, starts_observing: predates_zones, warnings })
    }

    /// The providers that had no zone, each with the one that it gets. If there is none, nothing changes.
    pub fn zones(&self) -> impl ExactSizeIterator<Item = (&str, TrustZone)> {
        self.zones.iter().map(|(provider, zone)| (provider.as_str(), *zone))
    }

    /// Whether it adds `enforcement = "observe"`: no provider had a zone, and no mode was named.
    pub fn starts_observing(&self) -> bool {
        self.starts_observing
    }

    /// The guesses that an operator should look at, with their places in the stamped file.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    /// The stamped file. It differs from the original only by what was added.
    pub fn file(&self) -> &PolicyFile {
        &self.stamped
    }

    /// Replaces the file that was [read](PolicyFile::read), in one step and with its permissions.
    ///
    /// It fails, and changes nothing, if that file is read-only or has been edited since.
    pub fn save(&self) -> io::Result<()> {
        match &self.original.path {
            None => Err(io::Error::new(io::ErrorKind::InvalidInput, "the policy was not read from a file")),
            Some(_) if self.zones.is_empty() => Ok(()),
            Some(path) => file::replace(path, Some(self.original.text()), self.stamped.text()),
        }
    }
}

/// A reason to think that an Ollama was given the wrong zone.
fn doubt(name: &str, policy: &Policy) -> Option<Problem> {
    let provider = policy.providers.get(name).filter(|provider| provider.adapter == Adapter::Ollama)?;
    let message = match (provider.zone(), warnings::host(provider.url())) {
        (TrustZone::Local, Some((_, Distance::ThisMachine)) | None) => None,
        (TrustZone::Local, Some((host, _))) => {
            Some(format!("this Ollama is remote, at `{host}`; if that is not on the premises, lower its zone"))
        }
        (zone, _) => Some(format!(
            "this Ollama stays in {zone}, because the policy already enforces declared zones; \
             if it runs on the premises, write `local`"
        )),
    };
    message.map(|message| Problem::at_value(&["providers", name, "trust_zone"], "", message))
}
