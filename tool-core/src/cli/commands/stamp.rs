use serde::Serialize;

use super::check::{Located, located};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, TextTable, count};
use crate::label::TrustZone;
use crate::registry::Registry;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct StampCommand {
    /// Say what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also switch to observe mode, in which no tool is lost and no provider's ceiling holds
    #[arg(long)]
    observe: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stamped<'a> {
    written: bool,
    starts_observing: bool,
    zones: Vec<Zone<'a>>,
    warnings: Vec<Located<'a>>,
}

#[derive(Serialize)]
struct Zone<'a> {
    provider: &'a str,
    zone: TrustZone,
}

impl StampCommand {
    pub(super) fn run<App>(self, session: &Session, registry: &Registry<App>) -> Result<(), Error> {
        let (terminal, path) = (&session.terminal, session.policy_path().display());
        let file = session.policy_file()?;
        let stamp = if self.observe { file.stamp_observing(registry)? } else { file.stamp(registry)? };
        let zones: Vec<Zone<'_>> = stamp.zones().map(|(provider, zone)| Zone { provider, zone }).collect();
        let changes = !zones.is_empty() || stamp.starts_observing();
        let written = changes && !self.dry_run;
        if written {
            stamp.save().map_err(|error| Error::Failed(format!("{path} was not stamped: {error}")))?;
        }
        if session.options.json {
            let (starts_observing, warnings) = (stamp.starts_observing(), located(stamp.warnings()));
            return terminal.json(&Stamped { written, starts_observing, zones, warnings });
        }
        if !changes {
            terminal.line(format!("Every provider in {path} has a zone. Nothing was written."));
            return Ok(());
        }
        let wrote = if written { "Wrote" } else { "Would write" };
        terminal.line(format!("{wrote} {} to {path}:", count(zones.len(), "zone")));
        terminal.line("");
        let mut table = TextTable::with_headings(["PROVIDER", "ZONE", "CEILING"]);
        for Zone { provider, zone } in zones {
            table.row([Cell::new(provider), Cell::new(zone), Cell::new(zone.ceiling())]);
        }
        terminal.table(&table);
        if stamp.starts_observing() {
            terminal.line("");
            terminal.line(format!("{wrote} `enforcement = \"observe\"` too."));
            terminal
                .line("In that mode no tool is lost, and no ceiling holds: data of any class reaches any provider.");
            terminal.line("Correct the zones, see what `report` says, then change the mode to \"enforce\".");
        }
        stamp.warnings().iter().for_each(|warning| terminal.warn(warning));
        Ok(())
    }
}
