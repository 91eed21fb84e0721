//! Writes a zone, once, for each provider that has none.

use std::collections::BTreeSet;
use std::io;

use super::PolicyFile;
use crate::label::TrustZone;
use crate::policy::{Enforcement, PolicyError, Problem, Provider};
use crate::registry::Catalogue;
use crate::schema::Adapter;
use crate::support::address::{Distance, Location};
use crate::support::{escape, file};

/// A policy file with a zone for every provider. [`PolicyFile::stamp`] makes one.
///
/// An `ollama` provider becomes `local` if it is on this machine and serves no cloud model. Any other gets
/// `externalGlobal`, which it counted as before. So does every provider of a policy that already enforces declared zones.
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
    pub(super) fn of(file: &PolicyFile, catalogue: &Catalogue, observe: bool) -> Result<Self, PolicyError> {
        let mut policy = file.checked(catalogue)?;
        let declares_zones = policy.providers.values().any(|provider| provider.trust_zone.is_some());
        let enforces_zones = declares_zones && policy.enforcement == Enforcement::Enforce;
        let with_cloud_model = policy.configurations.values().filter(|it| it.has_cloud_model());
        let serving_cloud_models: BTreeSet<&str> = with_cloud_model.map(|it| it.provider()).collect();

        let (mut zones, mut insertions, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for (name, provider) in policy.providers.iter_mut().filter(|(_, provider)| provider.trust_zone.is_none()) {
            let mut zone = TrustZone::ExternalGlobal;
            if provider.adapter == Adapter::Ollama {
                match doubt(provider, serving_cloud_models.contains(name.as_str()), enforces_zones) {
                    None => zone = TrustZone::Local,
                    Some(doubt) => {
                        let message = format!(
                            "this Ollama stays in {zone}, because {doubt}; if it runs on the premises, write `local`"
                        );
                        warnings.push(Problem::at_value(&["providers", name, "trust_zone"], "", message));
                    }
                }
            }
            provider.trust_zone = Some(zone);
            zones.push((name.clone(), zone));
            insertions.extend(file.beside(&["providers", name, "url"], &format!("trust_zone = \"{zone}\"")));
        }
        let starts_observing = observe && policy.enforcement == Enforcement::Enforce;
        if starts_observing {
            if file.document.contains_key("enforcement") {
                let message = "the file names its mode, and stamping only adds text; write `observe` here yourself";
                return Err(PolicyError {
                    problems: file.locate(vec![Problem::at_value(&["enforcement"], "", message)]),
                });
            }
            policy.enforcement = Enforcement::Observe;
            insertions.push(file.at_top(&format!("enforcement = \"{}\"", policy.enforcement)));
        }

        let stamped = PolicyFile::new(file.path.clone(), file.text_with(insertions)).ok();
        let Some(stamped) = stamped.filter(|stamped| stamped.checked(catalogue).as_ref() == Ok(&policy)) else {
            let problem =
                Problem::at_key(&[], "a file with this layout cannot be stamped; add each `trust_zone` by hand");
            return Err(PolicyError { problems: file.locate(vec![problem]) });
        };
        let warnings = stamped.locate(warnings);
        Ok(Self { original: file.clone(), stamped, zones, starts_observing, warnings })
    }

    /// The providers that had no zone, each with the one that it gets.
    pub fn zones(&self) -> impl ExactSizeIterator<Item = (&str, TrustZone)> {
        self.zones.iter().map(|(provider, zone)| (provider.as_str(), *zone))
    }

    /// Whether it adds `enforcement = "observe"`, which only [`PolicyFile::stamp_observing`] does.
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
            Some(_) if self.zones.is_empty() && !self.starts_observing => Ok(()),
            Some(path) => file::replace(path, Some(self.original.text()), self.stamped.text()),
        }
    }
}

/// Why an Ollama cannot be taken to run its models on this machine.
fn doubt(provider: &Provider, serves_cloud_model: bool, enforces_zones: bool) -> Option<String> {
    let mut locations = [provider.url()].into_iter().chain(provider.proxy()).map(Location::of);
    let remote = locations.find(|location| location.distance() != Distance::ThisMachine);
    if let Some(Location { host, .. }) = remote {
        Some(format!("it is reached at `{}`, which is not this machine", escape::line(&host)))
    } else if serves_cloud_model {
        Some("it serves a cloud model, which needs a provider of its own".to_owned())
    } else {
        enforces_zones.then(|| "the policy already enforces declared zones".to_owned())
    }
}
