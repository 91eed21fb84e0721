//! Warnings about a configuration's model and options.

use crate::policy::reach::{Reach, is_reserved};
use crate::policy::{Configuration, Departure, Policy, Problem, Provider, Service};
use crate::schema::Adapter;
use crate::support::escape;

pub(super) fn warnings(policy: &Policy) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (name, configuration) in &policy.configurations {
        let Some(provider) = policy.providers.get(&configuration.provider) else { continue };
        let departure = lowered_zone(name, configuration, provider);
        // The advice to make sure of the zone is moot where the zone has been lowered, or confirmed.
        let is_settled = departure.is_some() || configuration.confirmed_zone.is_some();
        warnings.extend(departure);
        warnings.extend(far_reaching(name, configuration, is_settled));
        warnings.extend(respelled_options(name, configuration));
        warnings.extend(no_room_to_answer(name, configuration));
        warnings.extend(chat_at_openai(name, configuration, provider));
    }
    warnings
}

fn lowered_zone(name: &str, configuration: &Configuration, provider: &Provider) -> Option<Problem> {
    let model = escape::line(&configuration.model);
    let (keys, cause): (&[&str], _) = match configuration.departure(provider)? {
        Departure::OutsideParties(_) => return None,
        Departure::CloudModel => {
            (&["model"], format!("`{model}` looks like a cloud model, which Ollama runs off the premises"))
        }
        Departure::AnyRegion("model") => {
            (&["model"], format!("`{model}` can run in regions outside its provider's zone"))
        }
        Departure::AnyRegion(key) => {
            (&["options", key], format!("`{}` can have the model run outside its provider's zone", escape::line(key)))
        }
        Departure::GlobalEndpoint => {
            (&["provider"], "its provider is a global endpoint, which may use any region".to_owned())
        }
    };
    let message = format!(
        "{cause}, so this configuration counts as externalGlobal and accepts no tags; if you know that it stays in \
         {zone}, add `confirmed_zone = \"{zone}\"` to it",
        zone = provider.zone(),
    );
    Some(Problem::at_value(&[&["configurations", name], keys].concat(), "", message))
}

/// The model and the options that take a conversation further than the provider.
fn far_reaching(name: &str, configuration: &Configuration, zone_is_settled: bool) -> Vec<Problem> {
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
    let matters = move |reach: &Reach| *reach != Reach::Elsewhere || !zone_is_settled;
    let model = Reach::of_model(&configuration.model)
        .filter(matters)
        .map(|reach| Problem::at_value(&["configurations", name, "model"], "", message(&configuration.model, reach)));
    let options = configuration.options().flat_map(|(key, value)| {
        let path = ["configurations", name, "options", key];
        Reach::of_option(key, value)
            .into_iter()
            .filter(matters)
            .map(move |reach| Problem::at_key(&path, message(key, reach)))
    });
    model.into_iter().chain(options).collect()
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

/// OpenAI's newer reasoning models take function tools on Chat only with no reasoning at all.
fn chat_at_openai(name: &str, configuration: &Configuration, provider: &Provider) -> Option<Problem> {
    let is_chat =
        provider.adapter == Adapter::OpenAiChat && matches!(provider.service(), Service::OpenAi | Service::Azure);
    let has_no_reasoning = configuration.options.get("reasoning_effort").is_some_and(|effort| effort == "none");
    let message = "on `openai-chat`, OpenAI's newer models refuse every request with tools unless `reasoning_effort` is \
        `none`; give its provider `adapter = \"openai-responses\"`";
    (is_chat && !has_no_reasoning).then(|| Problem::at_value(&["configurations", name, "provider"], "", message))
}
