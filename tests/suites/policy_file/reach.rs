//! Options and models that go further than the provider.

use crate::warnings::{SOUND, warnings};

const OUTSIDE: &str = "outside parties, so this configuration counts as externalGlobal";
const ANY_REGION: &str = "add `confirmed_zone";
const ELSEWHERE: &str = "other models or places";
const KEPT: &str = "keep content";

#[track_caller]
fn assert_reaches(policy: &str, key: &str, expected: &[&str]) {
    let mut said = warnings(policy);
    said.retain(|warning| warning.contains(&format!("configurations.cloud.{key}")));
    let matches = said.iter().zip(expected).all(|(warning, expected)| warning.contains(expected));
    assert!(matches && said.len() == expected.len(), "{policy}\n{said:#?}");
}

#[test]
fn options_are_judged_by_key_and_value() {
    let cases: &[(&[&str], &[&str])] = &[
        (
            &[OUTSIDE],
            &[
                "web_search_options = {}",
                "mcp_servers = [{ url = 'https://mcp.example.com' }]",
                "data_sources = [{}]",
                "preset = 'research'",
                "search_settings = {}",
                "additionalModelRequestFields = { any = 1 }",
                "plugins = [{ id = 'response-healing' }, { id = 'web' }]",
                "plugins = [{ id = 'not-invented-yet' }]",
                "extra_body = { tools = [] }",
            ],
        ),
        (&[ANY_REGION], &["inference_geo = 'us'", "extra_body.inference_geo = 'global'", "models = ['us.a.b']"]),
        (&[OUTSIDE, KEPT], &["cachedContent = 'c'", "cached_content = 'c'", "extra_body.google.cached_content = 'c'"]),
        (&[OUTSIDE, ELSEWHERE], &["compound_custom = {}", "models = ['a', 'b:online']"]),
        (
            &[ELSEWHERE],
            &[
                "moderation = {}",
                "fallbacks = [{ model = 'small' }]",
                "inference_geo = 'eu'",
                "generationConfig.routingConfig = {}",
                "generation_config.model_config = {}",
                "model_armor_config = {}",
                "guardrailConfig = {}",
                "models = ['a']",
                "provider.order = ['a']",
                "plugins = [{ id = 'auto-router' }]",
            ],
        ),
        (&[KEPT], &["store = true", "background = true", "prompt.id = 'p'", "thread = 't'", "container = 'c'"]),
        (
            &[],
            &[
                "store = false",
                "generationConfig.temperature = 0",
                "plugins = [{ id = 'web', enabled = false }, { id = 'response-healing' }]",
                "generationConfig.responseJsonSchema.properties.plugins = {}",
                "metadata.mcp_servers = 'none'",
            ],
        ),
    ];
    for (expected, options) in cases {
        for option in *options {
            assert_reaches(&SOUND.replace("fallback =", &format!("options.{option}\nfallback =")), "options", expected);
        }
    }
}

#[test]
fn models_are_judged_by_name() {
    let cases: &[(&[&str], &[&str])] = &[
        (&[OUTSIDE], &["a/b:online", "a/b:Online:free", "groq/compound-mini", "gpt-4o-search-preview"]),
        (&[ELSEWHERE], &["openrouter/auto", "eu.anthropic.claude", "arn:aws:bedrock:r:1:inference-profile/eu.p"]),
        (&[OUTSIDE], &["@preset/mine", "a/b@preset/mine", "sonar", "Sonar-Pro", "perplexity/sonar-reasoning"]),
        (&[ANY_REGION], &["global.anthropic.claude", "arn:aws:bedrock:r:1:application-inference-profile/eu.p"]),
        (&[KEPT], &["arn:aws:bedrock:r:1:prompt/P"]),
        (
            &[],
            &["online", "eurollm", "sonarr", "cloudy:7b", "anthropic.claude", "arn:aws:bedrock:r::foundation-model/m"],
        ),
    ];
    for (expected, models) in cases {
        for model in *models {
            assert_reaches(&SOUND.replace("large", model), "model", expected);
        }
    }
}
