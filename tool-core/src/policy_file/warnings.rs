//! What is valid in a policy, but may not be what its operator means.

use url::Host;

use super::flows::Flows;
use crate::gate::{Access, Actor, Caller, Denial, Gate};
use crate::label::TrustZone;
use crate::policy::reach::{Reach, is_reserved};
use crate::policy::{Configuration, Enforcement, Policy, Problem, Provider};
use crate::support::address::Distance;
use crate::support::{escape, http_url};
use crate::tool::ToolInfo;

pub(super) fn of(gate: &Gate) -> Vec<Problem> {
    let policy = gate.policy();
    // An admin passes the third condition, so what is left is the policy's doing.
    let caller = |name| Caller::new(Actor::admin("check")).with_configuration(name);
    let accesses: Vec<Access> = policy.configurations().filter_map(|name| gate.access(caller(name)).ok()).collect();

    let mut warnings = gate.warnings();
    warnings.extend(observe_mode(&policy));
    warnings.extend(super::upstreams::warnings(&policy));
    for (name, provider) in &policy.providers {
        warnings.extend(undeclared_zone(name, provider));
        warnings.extend(public_addresses(["providers", name], provider.zone(), Some(provider.url()), provider.proxy()));
    }
    for (name, configuration) in &policy.configurations {
        warnings.extend(cloud_model(name, configuration, &policy));
        warnings.extend(far_reaching(name, configuration));
        warnings.extend(respelled_options(name, configuration));
        warnings.extend(no_room_to_answer(name, configuration));
    }
    warnings.extend(unusable_entries(&["egress", "own_sites"], &policy.own_sites));
    for (group, endpoints) in &policy.endpoints {
        warnings.extend(unusable_entries(&["egress", "endpoints", group], endpoints));
    }
    warnings.extend(accesses.iter().filter_map(lowering_fallback));
    warnings.extend(accesses.iter().flat_map(unattended_ways_out));
    if accesses.is_empty() {
        warnings.push(Problem::at_key(&[], "there is no configuration, so no run can reach any tool"));
    } else {
        warnings.extend(gate.tools().iter().filter_map(|tool| unreachable_tool(tool, &accesses, &policy)));
    }
    warnings
}

fn observe_mode(policy: &Policy) -> Option<Problem> {
    let message = "observe mode lets data above a provider's ceiling through, and only records it; \
        see `report` for what `enforce` would withhold";
    (policy.enforcement == Enforcement::Observe).then(|| Problem::at_value(&["enforcement"], "", message))
}

/// Servers written in Go ignore case. Only the exact spelling is an error, since stored policies must keep loading.
fn respelled_options(name: &str, configuration: &Configuration) -> impl Iterator<Item = Problem> {
    configuration.options.keys().filter(|key| is_reserved(key)).map(move |key| {
        let message = format!("some servers read `{key}` as a field that the loop writes; remove it");
        Problem::at_key(&["configurations", name, "options", key], message)
    })
}

fn no_room_to_answer(name: &str, configuration: &Configuration) -> Option<Problem> {
    let budget = configuration.thinking_budget()?;
    let option = configuration.options.get("max_tokens").and_then(serde_json::Value::as_u64);
    let limit = option.or(configuration.max_tokens.map(u64::from))?;
    let message = format!("thinking counts against `max_tokens`, so {limit} must be above the budget of {budget}");
    (limit <= budget).then(|| Problem::at_key(&["configurations", name, "options", "thinking"], message))
}

fn undeclared_zone(name: &str, provider: &Provider) -> Option<Problem> {
    let message = format!("it has no `trust_zone`, so it counts as {}; declare one, or run `stamp`", provider.zone());
    provider.trust_zone.is_none().then(|| Problem::at_key(&["providers", name], message))
}

/// The URL's host, and how far away it seems to be.
pub(super) fn host(url: &str) -> Option<(Host, Distance)> {
    let host = http_url::parse(url).ok()?.host()?.to_owned();
    let distance = Distance::of(&host);
    Some((host, distance))
}

/// An entry that has the right form, but a host that no URL can have, such as a malformed international name.
fn unusable_entries(path: &[&str], entries: &[String]) -> impl Iterator<Item = Problem> {
    (1_usize..).zip(entries).filter_map(move |(number, entry)| {
        let address = entry.split_once("://").map_or(entry.as_str(), |(_, address)| address).trim();
        let fault = http_url::parse(&format!("http://{address}")).err()?;
        Some(Problem::at_value(path, entry, format!("entry {number} allows nothing: {fault}")))
    })
}

/// For a provider or an upstream, whose table is at `path`.
pub(super) fn public_addresses(
    path: [&str; 2],
    zone: TrustZone,
    url: Option<&str>,
    proxy: Option<&str>,
) -> Vec<Problem> {
    let warning = |(key, url): (&str, Option<&str>)| {
        let (host, distance) = host(url?)?;
        let message = format!("the zone is local, but `{host}` looks like a public address; is it on the premises?");
        (zone == TrustZone::Local && distance > Distance::PrivateNetwork)
            .then(|| Problem::at_value(&[path[0], path[1], key], "", message))
    };
    [("url", url), ("proxy", proxy)].into_iter().filter_map(warning).collect()
}

/// Ollama hands a model tagged `cloud` or `…-cloud` to its makers' servers, in each format that it serves.
pub(super) fn cloud_model(name: &str, configuration: &Configuration, policy: &Policy) -> Option<Problem> {
    let zone = policy.providers.get(&configuration.provider)?.zone();
    let model = configuration.model.to_ascii_lowercase();
    if zone == TrustZone::ExternalGlobal || !(model.ends_with(":cloud") || model.ends_with("-cloud")) {
        return None;
    }
    let message = format!(
        "`{}` looks like a cloud model, which Ollama runs off the premises, but `{}` is {zone}; \
         give this model a provider of its own in {}, and start a trusted Ollama with `OLLAMA_NO_CLOUD=1`, \
         since any name can stand for a cloud model",
        escape::line(&configuration.model),
        escape::line(&configuration.provider),
        TrustZone::ExternalGlobal,
    );
    Some(Problem::at_value(&["configurations", name, "model"], "", message))
}

/// The model and the options that take a conversation further than the provider.
fn far_reaching(name: &str, configuration: &Configuration) -> Vec<Problem> {
    let message = |subject: &str, reach| {
        let consequence = match reach {
            Reach::OutsideParties => {
                "can hand the conversation to outside parties, so this configuration counts as externalGlobal \
                 whatever its provider's zone, accepts no tags, and taints the conversation"
            }
            Reach::Elsewhere => {
                "can send the conversation to other models or places; make sure that the provider's `trust_zone` \
                 and `accepts` hold for those too"
            }
            Reach::Kept => "has the provider keep content after the request; make sure that it may",
        };
        format!("`{}` {consequence}", escape::line(subject))
    };
    let model = Reach::of_model(&configuration.model)
        .map(|reach| Problem::at_value(&["configurations", name, "model"], "", message(&configuration.model, reach)));
    let options = configuration.options().flat_map(|(key, value)| {
        let path = ["configurations", name, "options", key];
        Reach::of_option(key, value).into_iter().map(move |reach| Problem::at_key(&path, message(key, reach)))
    });
    model.into_iter().chain(options).collect()
}

fn lowering_fallback(access: &Access) -> Option<Problem> {
    let own = access.chain().first().filter(|own| own.configuration.outside_option().is_none())?;
    let (before, after) = (own.provider.zone(), access.zone());
    let weakest = access.zone_route().filter(|_| after < before)?;
    let message = format!(
        "the fallback `{}` reaches `{}` in {after}, which lowers the ceiling from {} to {}",
        escape::line(&weakest.name),
        escape::line(&weakest.configuration.provider),
        before.ceiling(),
        after.ceiling(),
    );
    Some(Problem::at_value(&["configurations", &own.name, "fallback"], &weakest.name, message))
}

fn unattended_ways_out(access: &Access) -> impl Iterator<Item = Problem> {
    let path = ["configurations", access.caller().configuration().unwrap_or_default()];
    Flows::of(access).dangers().into_iter().map(move |danger| Problem::at_key(&path, danger))
}

fn unreachable_tool(tool: &ToolInfo, accesses: &[Access], policy: &Policy) -> Option<Problem> {
    let name = tool.name();
    let denials: Vec<Denial> = accesses.iter().map(|access| access.decide(name).denial()).collect::<Option<_>>()?;
    // The application brings the context, and a missing upstream has a warning of its own.
    if denials.iter().any(|denial| {
        matches!(denial, Denial::MissingContext(_) | Denial::MissingUpstream(_) | Denial::ChangedUpstream)
    }) {
        return None;
    }
    let switched_on = policy.tool_switches.get(name) == Some(&true);
    let why = match denials
        .iter()
        .find(|denial| matches!(denial, Denial::AboveCeiling(_) | Denial::NotAccepted(_)))
        .or(denials.first())?
    {
        Denial::Disabled if switched_on => format!("its group `{}` is switched off", tool.group().name()),
        // Off is what somebody chose.
        Denial::Disabled => return None,
        Denial::AboveCeiling(_) => format!("{} is above the ceiling of each one that grants it", tool.class()),
        Denial::NotAccepted(tag) => format!("it holds `{tag}`, which their providers do not all list in `accepts`"),
        _ => "their groups or skills all leave it out".to_owned(),
    };
    let path: &[&str] = if switched_on { &["tools", name] } else { &[] };
    Some(Problem::at_key(path, format!("no configuration can reach `{name}`: {why}")))
}
