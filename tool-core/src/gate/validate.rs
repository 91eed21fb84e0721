//! Checks the names in a policy against each other and against the registry.

use std::cell::Cell;

use crate::label::{EgressScope, Personal, Tag, is_tag_name};
use crate::policy::reach::RESERVED_OPTIONS;
use crate::policy::{Policy, Problem, table_pattern};
use crate::registry::Catalogue;
use crate::support::{UnknownName, escape};
use crate::tool::groups;

/// How many unknown names of one kind get a suggestion. Each costs a pass over all the known ones.
const MOST_SUGGESTIONS: usize = 20;

impl Policy {
    /// The mistakes that make this policy unusable with `catalogue`.
    pub(crate) fn errors(&self, catalogue: &Catalogue) -> Vec<Problem> {
        let (tools, groups) = (KnownNames::tools(catalogue), KnownNames::groups(catalogue));
        let mut problems = Vec::new();
        problems.extend(self.tool_switches.keys().filter_map(|tool| tools.check_key(&["tools", tool])));
        problems.extend(self.group_switches.keys().filter_map(|group| groups.check_key(&["groups", group])));
        problems.extend(self.endpoints.keys().filter_map(|group| groups.check_key(&["egress", "endpoints", group])));
        problems.extend(tools.check_values(&["approvals", "always"], &self.always_approved));
        problems.extend(tools.check_values(&["approvals", "second_person"], &self.second_person));
        problems.extend(self.egress_errors(catalogue));
        problems.extend(self.malformed_table_patterns());
        problems.extend(self.malformed_tags());
        problems.extend(self.upstream_errors());
        problems.extend(self.configuration_errors(&groups));
        problems
    }

    /// Names that match nothing in the code. They give no tool more than it had, so they are no error.
    pub(crate) fn stale_names(&self, catalogue: &Catalogue) -> Vec<Problem> {
        let (tools, tags) = (KnownNames::tools(catalogue), KnownNames::tags(catalogue));
        let mut problems = Vec::new();
        for (name, skill) in &self.skills {
            problems
                .extend(tools.check_values(&["skills", name, "allowed_tools"], skill.allowed_tools.iter().flatten()));
        }
        problems.extend(self.unmatched_upstreams(catalogue));
        for (path, accepts) in self.accepted_tags() {
            for mut problem in tags.check_values(&borrowed(&path), accepts) {
                problem.message += " (no tool names it, so it counts only for text that the application labels itself)";
                problems.push(problem);
            }
        }
        problems
    }

    /// Each list of accepted tags that is not empty, with the keys that lead to it.
    fn accepted_tags(&self) -> impl Iterator<Item = (Vec<String>, &Vec<String>)> {
        let path = |keys: &[&str]| keys.iter().chain(&["accepts"]).map(|&key| key.to_owned()).collect();
        let providers = self.providers.iter().map(move |(name, it)| (path(&["providers", name]), &it.accepts));
        let upstreams = self.upstreams.iter().map(move |(name, it)| (path(&["upstreams", name]), &it.accepts));
        let endpoints = self.all_endpoints().map(move |entry| {
            (path(&[&entry.list[..], &[&entry.number.to_string()]].concat()), &entry.endpoint.accepts)
        });
        providers.chain(upstreams).chain(endpoints).filter(|(_, accepts)| !accepts.is_empty())
    }

    fn upstream_errors(&self) -> impl Iterator<Item = Problem> {
        self.upstreams.iter().flat_map(|(name, upstream)| {
            upstream.address.mistakes().map(move |(key, message)| match key {
                Some(key) => Problem::at_key(&["upstreams", name, key], message),
                None => Problem::at_key(&["upstreams", name], message),
            })
        })
    }

    /// An upstream with no tool is no error: its snapshot is taken through the policy, before any code can name it.
    fn unmatched_upstreams(&self, catalogue: &Catalogue) -> Vec<Problem> {
        let used = KnownNames::of("upstream", catalogue.tools().iter().filter_map(|tool| tool.upstream())).known;
        let unused = self.upstreams.keys().filter(|name| !used.contains(&name.as_str())).map(|name| {
            Problem::at_key(
                &["upstreams", name],
                "no tool comes from this upstream; `upstream snapshot` is the first step",
            )
        });
        let missing = used.iter().filter(|&&name| !self.upstreams.contains_key(name)).map(|name| {
            Problem::at_key(&[], format!("there is no `[upstreams.{name}]`, so the tools that live there are withheld"))
        });
        unused.chain(missing).collect()
    }

    /// The entries under `egress` that would not do what the operator meant.
    fn egress_errors(&self, catalogue: &Catalogue) -> Vec<Problem> {
        let malformed = self.all_endpoints().filter_map(|entry| Some(entry.problem(entry.endpoint.fault()?)));
        let mut problems: Vec<Problem> = malformed.chain(self.malformed_plain_hosts()).collect();
        for name in self.endpoints.keys() {
            let group = catalogue.groups().iter().chain(groups::BUILT_IN).find(|group| group.name() == name);
            if let Some(scope) = group.map(|group| group.egress()).filter(|&it| it != EgressScope::ConfiguredEndpoint) {
                let message = format!(
                    "the group `{name}` takes no endpoints: its egress scope, which is set in code, is `{scope}`; \
                     remove the entry"
                );
                problems.push(Problem::at_key(&["egress", "endpoints", name], message));
            }
        }
        problems
    }

    /// The patterns that would silently deny nothing.
    fn malformed_table_patterns(&self) -> impl Iterator<Item = Problem> {
        self.denied_tables.iter().filter_map(|denied| {
            let message = format!("`{}` {}", denied.escape_debug(), table_pattern::fault(denied)?);
            Some(Problem::at_value(&["tables", "deny"], denied, message))
        })
    }

    fn malformed_tags(&self) -> impl Iterator<Item = Problem> {
        self.accepted_tags().flat_map(|(path, accepts)| {
            accepts.iter().filter(|tag| !is_tag_name(tag)).map(move |tag| {
                let message = format!(
                    "`{}` is not a tag's name: 1 to 64 ASCII letters, digits, `_` or `-`, starting with a letter or \
                     `_`; there are no wildcards, so give each tag an entry of its own",
                    escape::line(tag),
                );
                Problem::at_value(&borrowed(&path), tag, message)
            })
        })
    }

    fn configuration_errors(&self, groups: &KnownNames<'_>) -> Vec<Problem> {
        let providers = KnownNames::of("provider", self.providers.keys().map(String::as_str));
        let configurations = KnownNames::of("configuration", self.configurations());
        let skills = KnownNames::of("skill", self.skills.keys().map(String::as_str));
        let mut problems = Vec::new();
        for (name, configuration) in &self.configurations {
            let at = |key| ["configurations", name, key];
            problems.extend(providers.check_values(&at("provider"), [&configuration.provider]));
            problems.extend(configurations.check_values(&at("fallback"), &configuration.fallback));
            problems.extend(skills.check_values(&at("skills"), &configuration.skills));
            problems.extend(groups.check_values(&at("allowed_groups"), configuration.allowed_groups.iter().flatten()));
            problems.extend(groups.check_values(&at("deferred_groups"), &configuration.deferred_groups));
            for key in configuration.options.keys().filter(|key| RESERVED_OPTIONS.contains(&key.as_str())) {
                let message = format!("`{key}` is written by the loop and cannot be an option; remove it");
                problems.push(Problem::at_key(&["configurations", name, "options", key], message));
            }
        }
        problems
    }
}

fn borrowed(path: &[String]) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}

/// The valid names of one kind.
struct KnownNames<'a> {
    noun: &'static str,
    /// Sorted, and each once.
    known: Vec<&'a str>,
    misses: Cell<usize>,
}

impl<'a> KnownNames<'a> {
    fn of(noun: &'static str, names: impl Iterator<Item = &'a str>) -> Self {
        let mut known = Vec::from_iter(names);
        known.sort_unstable();
        known.dedup();
        Self { noun, known, misses: Cell::new(0) }
    }

    fn tools(catalogue: &Catalogue) -> Self {
        Self::of("tool", catalogue.tools().iter().map(|tool| tool.name()))
    }

    fn groups(catalogue: &Catalogue) -> Self {
        Self::of("group", catalogue.groups().iter().chain(groups::BUILT_IN).map(|group| group.name()))
    }

    fn tags(catalogue: &Catalogue) -> Self {
        let held = catalogue.tools().iter().flat_map(|tool| tool.label().tags());
        let accepted = catalogue.tools().iter().filter_map(|tool| tool.sends_to()).flat_map(|sink| sink.accepts());
        Self::of("tag", held.chain(accepted).chain([Personal::NAME]))
    }

    fn unknown(&self, name: &str) -> Option<String> {
        if self.known.binary_search(&name).is_ok() {
            return None;
        }
        self.misses.update(|misses| misses + 1);
        Some(match self.misses.get() {
            ..=MOST_SUGGESTIONS => UnknownName::new(self.noun, name, self.known.iter().copied()).to_string(),
            _ => format!("unknown {} `{}`", self.noun, escape::line(name)),
        })
    }

    fn check_key(&self, path: &[&str]) -> Option<Problem> {
        self.unknown(path.last()?).map(|error| Problem::at_key(path, error))
    }

    fn check_values<'v>(&self, path: &[&str], values: impl IntoIterator<Item = &'v String>) -> Vec<Problem> {
        values.into_iter().filter_map(|value| Some(Problem::at_value(path, value, self.unknown(value)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    /// The list is private, so this cannot be tested through the public API.
    #[test]
    fn the_schema_for_editors_reserves_the_same_options() -> serde_json::Result<()> {
        let schema: serde_json::Value = serde_json::from_str(include_str!("../../policy.schema.json"))?;
        let options = &schema["properties"]["configurations"]["additionalProperties"]["properties"]["options"];
        assert_eq!(options["propertyNames"]["not"]["enum"], serde_json::json!(super::RESERVED_OPTIONS));
        Ok(())
    }
}
