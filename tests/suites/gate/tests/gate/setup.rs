//! A gate's inputs as plain data, and the five conditions written out naively.

use std::collections::BTreeMap;

use serde::Deserialize;
use tool_core::{
    Access, Actor, Adapter, Caller, Configuration, Decision, Denial, Enforcement, Gate, Policy, Provider, Registry,
    Skill, TrustZone,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attributes {
    pub name: String,
    pub group: String,
    pub data_class: String,
    pub admin: bool,
    pub permission: Option<String>,
    pub enabled_by_default: bool,
}

#[derive(Deserialize, Clone, Debug)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub trust_zone: Option<TrustZone>,
    pub fallback: Vec<String>,
}

#[derive(Deserialize, Clone, Debug)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub enforcement: Enforcement,
    pub actor: Option<String>,
    #[serde(default)]
    pub permissions: Vec<String>,
    pub configurations: BTreeMap<String, Node>,
    pub allowed_groups: Option<Vec<String>>,
    pub skills: Vec<Option<Vec<String>>>,
    pub tool_switches: BTreeMap<String, bool>,
    pub group_switches: BTreeMap<String, bool>,
    #[serde(default)]
    pub request: Option<Vec<String>>,
}

impl Setup {
    pub fn access(&self, registry: &'static Registry<()>) -> Access {
        let mut policy = Policy::new().with_enforcement(self.enforcement);
        for (tool, on) in &self.tool_switches {
            policy = policy.with_tool_switch(tool, *on);
        }
        for (group, on) in &self.group_switches {
            policy = policy.with_group_switch(group, *on);
        }
        for (index, tools) in self.skills.iter().enumerate() {
            let skill = tools.as_ref().map_or(Skill::new(), |tools| Skill::new().with_allowed_tools(tools));
            policy = policy.with_skill(index.to_string(), skill);
        }
        for (name, node) in &self.configurations {
            let provider = Provider::new(Adapter::Ollama, "http://127.0.0.1:1");
            let provider = node.trust_zone.into_iter().fold(provider, Provider::with_trust_zone);
            let mut configuration = Configuration::new(name, "m").with_fallback(&node.fallback);
            if name == "main" {
                configuration = configuration.with_skills((0..self.skills.len()).map(|index| index.to_string()));
                configuration = self.allowed_groups.iter().fold(configuration, Configuration::with_allowed_groups);
            }
            policy = policy.with_provider(name, provider).with_configuration(name, configuration);
        }
        let actor = match self.actor.as_deref() {
            Some("admin") => Actor::admin("a"),
            Some("user") => Actor::user("u"),
            Some("anonymous") | None => Actor::anonymous(),
            Some(other) => panic!("unknown actor {other}"),
        };
        let caller =
            Caller::new(self.permissions.iter().fold(actor, Actor::with_permission)).with_configuration("main");
        let gate = Gate::new(registry, (), policy).unwrap();
        let Some(request) = &self.request else { return gate.access(caller).unwrap() };
        let (known, unknown): (Vec<_>, Vec<_>) =
            request.iter().partition(|&name| gate.tools().iter().any(|tool| tool.name() == name));
        assert_eq!(gate.access(caller.clone().with_tools(request)).is_ok(), unknown.is_empty());
        gate.access(caller.with_tools(known)).unwrap()
    }

    pub fn naive_verdict(&self, tool: &Attributes) -> char {
        let switched_on = *self.tool_switches.get(&tool.name).unwrap_or(&tool.enabled_by_default);
        if !switched_on || self.group_switches.get(&tool.group) == Some(&false) {
            return 'd';
        }
        let holds = |permission| self.actor.as_deref() == Some("user") && self.permissions.contains(permission);
        if self.actor.as_deref() != Some("admin") && (tool.admin || !tool.permission.iter().all(holds)) {
            return 'a';
        }
        let lists: Vec<_> = self.skills.iter().flatten().collect();
        let in_skills = lists.is_empty() || lists.iter().any(|list| list.contains(&tool.name));
        if !in_skills || self.allowed_groups.as_ref().is_some_and(|groups| !groups.contains(&tool.group)) {
            return 'c';
        }
        let main = &self.configurations["main"];
        let mut reachable = main.fallback.iter().map(|name| &self.configurations[name]).chain([main]);
        let within = reachable.all(|node| {
            let above: &[&str] = match node.trust_zone {
                Some(TrustZone::Local) => &[],
                Some(TrustZone::PrivateHosted) => &["secretAdjacent"],
                Some(TrustZone::ExternalEu) => &["secretAdjacent", "systemDiagnostics"],
                _ => &["secretAdjacent", "systemDiagnostics", "internalConfiguration", "sourceCode"],
            };
            !above.contains(&tool.data_class.as_str())
        });
        match (within, self.enforcement) {
            (false, Enforcement::Enforce) => 'z',
            _ if self.request.as_ref().is_some_and(|request| !request.contains(&tool.name)) => 'r',
            (false, _) => 'o',
            (true, _) => '+',
        }
    }
}

pub fn verdicts(access: &Access) -> String {
    access.decisions().map(|(_, decision)| letter(decision)).collect()
}

pub fn letter(decision: Decision) -> char {
    match decision {
        Decision::Offered => '+',
        Decision::Observed(_) => 'o',
        Decision::Denied(Denial::Disabled) => 'd',
        Decision::Denied(Denial::NotPermitted) => 'a',
        Decision::Denied(Denial::OutsideConfiguration) => 'c',
        Decision::Denied(Denial::AboveCeiling(_)) => 'z',
        Decision::Denied(Denial::NotRequested) => 'r',
        Decision::Denied(_) => '?',
    }
}
