//! Checks the names in a policy against each other and against the registry.

use std::collections::BTreeSet;

use crate::policy::{Configuration, Policy, Problem};
use crate::registry::Catalogue;
use crate::support::UnknownName;
use crate::tool::groups;

/// Request fields that the loop writes. As options they could swap the tools or the history.
const RESERVED_OPTIONS: &[&str] = &[
    "contents",
    "conversation",
    "functions",
    "input",
    "instructions",
    "messages",
    "model",
    "previous_response_id",
    "stream",
    "system",
    "systemInstruction",
    "system_instruction",
    "tools",
];

impl Policy {
    /// The mistakes that make this policy unusable with `catalogue`.
    pub(crate) fn errors(&self, catalogue: &Catalogue) -> Vec<Problem> {
        let (tools, groups) = (Names::tools(catalogue), Names::groups(catalogue));
        let mut problems = Vec::new();
        problems.extend(self.tool_switches.keys().filter_map(|tool| tools.check_key(&["tools", tool])));
        problems.extend(self.group_switches.keys().filter_map(|group| groups.check_key(&["groups", group])));
        problems.extend(self.endpoints.keys().filter_map(|group| groups.check_key(&["egress", "endpoints", group])));
        problems.extend(crate::gate::egress::problems(self, catalogue));
        problems.extend(crate::gate::tables::problems(self));
        for (name, configuration) in &self.configurations {
            self.check_configuration(name, configuration, &groups, &mut problems);
        }
        problems
    }

    /// Names in a skill's list that match no tool. They can only narrow, so they are no error.
    pub(crate) fn stale_skill_tools(&self, catalogue: &Catalogue) -> Vec<Problem> {
        let tools = Names::tools(catalogue);
        let mut problems = Vec::new();
        for (name, skill) in &self.skills {
            let listed = skill.allowed_tools.iter().flatten();
            problems.extend(listed.filter_map(|tool| tools.check_value(&["skills", name, "allowed_tools"], tool)));
        }
        problems
    }

    fn check_configuration(
        &self,
        name: &str,
        configuration: &Configuration,
        groups: &Names<'_>,
        problems: &mut Vec<Problem>,
    ) {
        let mut check = |key: &str, known: &Names<'_>, values: &[String]| {
            problems.extend(values.iter().filter_map(|value| known.check_value(&["configurations", name, key], value)));
        };
        check("provider", &Names::of("provider", self.providers.keys()), std::slice::from_ref(&configuration.provider));
        check("fallback", &Names::of("configuration", self.configurations.keys()), &configuration.fallback);
        check("skills", &Names::of("skill", self.skills.keys()), &configuration.skills);
        check("allowed_groups", groups, configuration.allowed_groups.as_deref().unwrap_or_default());

        for key in configuration.options.keys().filter(|key| RESERVED_OPTIONS.contains(&key.as_str())) {
            let message = format!("`{key}` is written by the loop and cannot be an option; remove it");
            problems.push(Problem::at_key(&["configurations", name, "options", key], message));
        }
    }
}

/// The valid names of one kind.
struct Names<'a> {
    noun: &'static str,
    known: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    fn of(noun: &'static str, names: impl Iterator<Item = &'a String>) -> Self {
        Self { noun, known: names.map(String::as_str).collect() }
    }

    fn tools(catalogue: &Catalogue) -> Self {
        Self { noun: "tool", known: catalogue.tools().iter().map(|tool| tool.name()).collect() }
    }

    fn groups(catalogue: &Catalogue) -> Self {
        let groups = catalogue.groups().iter().chain(groups::BUILT_IN);
        Self { noun: "group", known: groups.map(|group| group.name()).collect() }
    }

    fn unknown(&self, name: &str) -> Option<UnknownName> {
        (!self.known.contains(name)).then(|| UnknownName::new(self.noun, name, self.known.iter().copied()))
    }

    fn check_key(&self, path: &[&str]) -> Option<Problem> {
        self.unknown(path.last()?).map(|error| Problem::at_key(path, error))
    }

    fn check_value(&self, path: &[&str], value: &str) -> Option<Problem> {
        self.unknown(value).map(|error| Problem::at_value(path, value, error))
    }
}

#[cfg(test)]
mod tests {
    /// No error lists them, so the public API cannot tell whether the schema misses one.
    #[test]
    fn the_schema_for_editors_reserves_the_same_options() -> serde_json::Result<()> {
        let schema: serde_json::Value = serde_json::from_str(include_str!("../../policy.schema.json"))?;
        let options = &schema["properties"]["configurations"]["additionalProperties"]["properties"]["options"];
        assert_eq!(options["propertyNames"]["not"]["enum"], serde_json::json!(super::RESERVED_OPTIONS));
        Ok(())
    }
}
