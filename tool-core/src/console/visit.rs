//! One request of a signed-in person, and the addresses that their pages link to.

use std::sync::Arc;

use maud::{Markup, html};

use super::Console;
use super::form::Fields;
use crate::agent::Agent;
use crate::gate::Actor;
use crate::schema::ToolSchema;
use crate::tool::ToolInfo;

pub(super) struct Visit {
    pub(super) console: Arc<Console>,
    pub(super) actor: Actor,
    pub(super) query: Fields,
    /// The id in the path of a run's page.
    pub(super) run: String,
    /// Where the router is mounted, with no slash at its end.
    pub(super) base: String,
}

impl Visit {
    pub(super) fn agent(&self) -> &Agent {
        &self.console.agent
    }

    /// A run may wait for a tool that has since been removed.
    pub(super) fn tool(&self, name: &str) -> Option<(&'static ToolInfo, &ToolSchema)> {
        let gate = self.agent().gate();
        let index = gate.tools().iter().position(|tool| tool.name() == name)?;
        Some((gate.tools()[index], gate.toolbox().schema(index)))
    }

    /// Whether they may see more than their own runs.
    pub(super) fn is_approver(&self) -> bool {
        self.actor.has_permission(Actor::APPROVER)
    }

    /// A root-relative address. Fields that are empty are left out.
    pub(super) fn link(&self, path: &str, query: &[(&str, &str)]) -> String {
        let filled = query.iter().filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish();
        format!("{}{path}{}{query}", self.base, if query.is_empty() { "" } else { "?" })
    }

    /// The fields of the address that narrow a list.
    pub(super) fn search(&self) -> impl Iterator<Item = (&str, &str)> {
        ["q", "tool", "key", "value"].into_iter().map(|name| (name, self.query.text(name)))
    }

    /// The reviewer's place in the inbox, which every link to a run passes on.
    fn place(&self) -> Vec<(&str, &str)> {
        self.search().chain([("after", self.query.text("after"))]).collect()
    }

    pub(super) fn inbox(&self) -> String {
        self.link("/inbox", &self.place())
    }

    /// An address below the run that is being visited.
    pub(super) fn here(&self, action: &str, query: &[(&str, &str)]) -> String {
        self.run_link(&self.run, action, query)
    }

    pub(super) fn run_link(&self, run: &str, action: &str, query: &[(&str, &str)]) -> String {
        let run: String = form_urlencoded::byte_serialize(run.as_bytes()).collect();
        self.link(&format!("/runs/{}{action}", run.replace('+', "%20")), &[query, &self.place()].concat())
    }

    /// Names the signed-in person, in characters that a form gives back unchanged.
    pub(super) fn viewer(&self) -> String {
        let (tenant, id) = self.actor.identity();
        form_urlencoded::Serializer::new(String::new()).append_pair(tenant.unwrap_or(""), id.unwrap_or("")).finish()
    }

    /// The hidden fields that tie a form to who opened it, and to the run as it was then.
    pub(super) fn seen_as(&self, digest: &str) -> Markup {
        html! {
            @if !digest.is_empty() { input type="hidden" name="digest" value=(digest); }
            input type="hidden" name="viewer" value=(self.viewer());
        }
    }
}
