//! The options that every command takes.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use super::Error;
use crate::gate::{Actor, Caller};
use crate::label::TrustZone;
use crate::store::any::StoreLocation;

const HEADING: &str = "Common options";

pub(super) const ADMIN: &str = "cli:admin";
pub(super) const ACCEPTS_IN_POLICY: &str =
    "the policy says which tags a configuration's providers accept; leave out `--accepts`";

#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub(super) struct Options {
    /// The policy file [default: policy.toml]
    #[arg(long, global = true, help_heading = HEADING, value_name = "FILE", env = "TOOL_CORE_POLICY")]
    pub(super) policy: Option<PathBuf>,

    /// Where runs and the audit trail are kept: a SQLite file or a postgres:// URL [default: tool-core.db]
    #[arg(long, global = true, help_heading = HEADING, value_name = "PATH_OR_URL")]
    #[arg(env = "TOOL_CORE_STORE", hide_env_values = true)]
    pub(super) store: Option<StoreLocation>,

    /// The policy's configuration to use
    #[arg(long, global = true, help_heading = HEADING, value_name = "NAME")]
    pub(super) configuration: Option<String>,

    /// In place of a configuration, the provider's zone: externalGlobal, externalEu, privateHosted or local
    #[arg(long, global = true, help_heading = HEADING)]
    pub(super) zone: Option<TrustZone>,

    /// A tag that the provider of --zone may get; may be repeated
    #[arg(long, global = true, help_heading = HEADING, value_name = "TAG", value_delimiter = ',')]
    accepts: Vec<String>,

    /// Whom to act as
    #[arg(long = "as", global = true, help_heading = HEADING, ignore_case = true, default_value = "anonymous")]
    role: Role,

    /// A permission that the user holds; may be repeated
    #[arg(long = "permission", global = true, help_heading = HEADING, value_name = "NAME")]
    permissions: Vec<String>,

    /// The actor's tenant
    #[arg(long, global = true, help_heading = HEADING, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub(super) tenant: Option<String>,

    /// List, decide, report on and purge the runs of every tenant
    #[arg(long, global = true, help_heading = HEADING)]
    pub(super) all_tenants: bool,

    /// After SIGTERM, how long a call or a request that is under way has to end
    #[arg(long, global = true, help_heading = HEADING, value_name = "TIME", default_value = "25s")]
    #[arg(value_parser = humantime::parse_duration)]
    pub(super) grace: Duration,

    /// Print JSON
    #[arg(long, global = true, help_heading = HEADING)]
    pub(super) json: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Role {
    Admin,
    User,
    Anonymous,
}

impl Options {
    /// Clap does not compare global options that stand on different sides of the command.
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.configuration.is_some() && self.zone.is_some() {
            return Err(Error::usage("a configuration has its own zone; give `--configuration` or `--zone`, not both"));
        }
        if self.configuration.is_some() && !self.accepts.is_empty() {
            return Err(Error::usage(ACCEPTS_IN_POLICY));
        }
        if self.tenant.is_some() && self.all_tenants {
            return Err(Error::usage("give `--tenant` or `--all-tenants`, not both"));
        }
        if self.role == Role::Anonymous && !self.permissions.is_empty() {
            return Err(Error::usage("the anonymous actor cannot hold a permission; add `--as user`"));
        }
        Ok(())
    }

    /// The ids are fixed, so that one process can decide what another began.
    pub(super) fn actor(&self) -> Actor {
        let actor = match self.role {
            Role::Admin => Actor::admin(ADMIN),
            Role::User => Actor::user("cli:user"),
            Role::Anonymous => Actor::anonymous(),
        };
        let actor = self.permissions.iter().fold(actor, Actor::with_permission);
        self.tenant.iter().fold(actor, Actor::in_tenant)
    }

    /// The actor, for listing and deciding stored runs.
    pub(super) fn overseer(&self) -> Actor {
        if self.all_tenants { self.actor().across_tenants() } else { self.actor() }
    }

    /// The caller, if the options say where its results go.
    pub(super) fn declared_caller(&self, actor: Actor) -> Option<Caller> {
        match (&self.configuration, self.zone) {
            (Some(name), _) => Some(Caller::new(actor).with_configuration(name)),
            (None, zone) => zone.map(|zone| self.caller_in(zone, actor)),
        }
    }

    pub(super) fn caller(&self) -> Caller {
        self.declared_caller(self.actor()).unwrap_or_else(|| self.caller_in(TrustZone::default(), self.actor()))
    }

    pub(super) fn caller_in(&self, zone: TrustZone, actor: Actor) -> Caller {
        Caller::new(actor).with_zone(zone).accepting(self.accepted_tags())
    }

    pub(super) fn accepted_tags(&self) -> impl Iterator<Item = &str> {
        self.accepts.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty())
    }
}

pub(super) fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
