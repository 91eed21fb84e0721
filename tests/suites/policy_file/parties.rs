//! The zone that each party really has, and what the gate says and does about it.

use tool_core::TrustZone::{ExternalEu, ExternalGlobal, Local, PrivateHosted};
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{
    Access, Actor, Adapter, Caller, Configuration, ConversationClass, Denial, Endpoint, Gate, Policy, PolicyFile,
    Provider, SendRefused, TrustZone, tags,
};

use crate::{lines, load};

/// Read the mail.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[holds(tags::Personal)]
fn read_mail() {}

/// Search the manual.
#[tool_core::tool(group = groups::Rag, effect = ReadOnly)]
#[data_class(PublicContent)]
fn search_manual() {}

/// Search the web.
#[tool_core::tool(group = groups::Structure, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(PublicContent)]
fn search_web() {}

registry! { OFFICE for (): [read_mail, search_manual, search_web] }

fn provider(url: &str, zone: TrustZone) -> Provider {
    Provider::new(Adapter::Ollama, url).with_trust_zone(zone).with_accepts(["personal"])
}

fn caller() -> Caller {
    Caller::new(Actor::admin("ops")).with_configuration("default")
}

fn access(policy: Policy) -> Access {
    Gate::new(&OFFICE, (), policy).unwrap().access(caller()).unwrap()
}

#[test]
fn a_model_that_may_run_anywhere_counts_as_external_global_until_its_zone_is_confirmed() {
    let (ollama, bedrock) = ("http://localhost:11434", "https://bedrock-runtime.eu-central-1.amazonaws.com/openai/v1");
    for (url, zone, model) in [
        (ollama, Local, "gpt-oss:120b-cloud"),
        (ollama, Local, "GLM-4.6:Cloud"),
        (bedrock, ExternalEu, "global.anthropic.claude"),
        (bedrock, PrivateHosted, "us.anthropic.claude"),
        (bedrock, ExternalEu, "arn:aws:bedrock:eu-central-1:1:inference-profile/apac.model"),
        (bedrock, ExternalEu, "arn:aws:bedrock:eu-central-1:1:default-prompt-router/r"),
        ("https://aiplatform.googleapis.com/v1/projects/p/locations/europe-west4", ExternalEu, "m"),
        ("https://gateway.example/v1/projects/p/locations/global", ExternalEu, "m"),
    ] {
        let policy = Policy::single(provider(url, zone), model);
        let lowered = access(policy.clone());
        assert_eq!(lowered.zone(), ExternalGlobal, "{url} {model}");
        assert_eq!(lowered.decide("read_mail").denial(), Some(Denial::NotAccepted("personal")));
        let warnings = lines(&Gate::new(&OFFICE, (), policy.clone()).unwrap().warnings());
        assert!(warnings[0].contains(&format!("add `confirmed_zone = \"{zone}\"`")), "{warnings:?}");

        let confirmed = Configuration::new("default", model).with_confirmed_zone(Local);
        let confirmed = access(policy.with_configuration("default", confirmed));
        assert_eq!((confirmed.zone(), confirmed.decide("read_mail").is_offered()), (zone, true));
    }
    assert_eq!(access(Policy::single(provider(bedrock, ExternalEu), "eu.anthropic.claude")).zone(), ExternalEu);
}

#[test]
fn no_confirmation_keeps_a_model_that_searches_in_its_zone() {
    let searching = Configuration::new("default", "sonar").with_confirmed_zone(ExternalEu);
    let policy = Policy::single(provider("https://llm.example", ExternalEu), "m");
    assert_eq!(access(policy.with_configuration("default", searching)).zone(), ExternalGlobal);
}

#[test]
fn no_conversation_goes_over_plain_http_to_a_public_host_unless_the_policy_names_it() {
    let refusal = |policy| block_on(access(policy).offer(&ConversationClass::new())).err();
    let at = |url| Policy::single(provider(url, ExternalGlobal), "m");
    for url in ["http://llm.example", "HTTP://LLM.example.:80/v1", "http:llm.example", "http://localhost@llm.example"] {
        let Some(SendRefused::Unencrypted { host, .. }) = refusal(at(url)) else { panic!("{url}") };
        assert_eq!(host, "llm.example");
        assert_eq!(refusal(at(url).with_plain_http("llm.example")), None);
    }
    for url in ["http://8.8.8.8", "http://134744072", "http://0x8080808", "http://llm%2eexample", "http://llm。example"]
    {
        assert!(refusal(at(url)).is_some(), "{url}");
    }
    for url in ["https://llm.example", "http://gpu:8000", "http://10.0.0.7", "http://[::1]:8000", "http://llm.internal"]
    {
        assert_eq!(refusal(at(url)), None, "{url}");
    }
    let proxied = |url| Policy::single(provider(url, Local).with_proxy("http://proxy.example"), "m");
    assert!(refusal(proxied("http://gpu")).is_some() && refusal(proxied("https://gpu")).is_none());
}

#[test]
fn an_endpoint_is_a_string_or_a_table_in_any_layout() {
    let search = Endpoint::new("https://search.internal").with_trust_zone(PrivateHosted).with_accepts(["personal"]);
    let built = Policy::new().with_endpoint("rag", search).with_endpoint("rag", "b.example");
    let keys = ["url = 'https://search.internal'", "trust_zone = 'privateHosted'", "accepts = ['personal']"];
    let inline = format!("egress.endpoints.rag = [{{ {} }}, 'b.example']", keys.join(", "));
    let tables = format!("[[egress.endpoints.rag]]\n{}\n[[egress.endpoints.rag]]\nurl = 'b.example'", keys.join("\n"));
    assert_eq!([load(&inline).unwrap(), load(&tables).unwrap()], [built.clone(), built]);
}

#[test]
fn a_mistake_under_egress_is_one_error_at_its_place() {
    for (text, expected) in [
        (
            "own_sites = ['a', { url = 'b', trust_zone = 'lokal' }]",
            "line 2, column 45: egress.own_sites.2.trust_zone: unknown",
        ),
        ("own_sites = [{ trust_zone = 'local' }]", "line 2, column 14: egress.own_sites.1: `url` is missing"),
        ("own_sites = [{ url = 'b/path' }]", "line 2, column 22: egress.own_sites: entry 1 has a path"),
        ("own_sites = [{ url = 'b', accepts = ['*'] }]", "line 2, column 38: egress.own_sites.1.accepts: `*` is not"),
        ("own_sites = { url = 'b' }", "line 2, column 13: egress.own_sites: expected a list of strings or tables"),
        ("[[egress.own_sites]]\nurl = 'b/path'", "line 3, column 7: egress.own_sites: entry 1 has a path"),
        (
            "allow_plain_http = ['http://a.example']",
            "line 2, column 21: egress.allow_plain_http: expected one bare host",
        ),
        ("allow_plain_http = ['a.example:80']", "line 2, column 21: egress.allow_plain_http: expected one bare host"),
    ] {
        let errors = lines(load(&format!("[egress]\n{text}")).unwrap_err().problems());
        assert!(errors.len() == 1 && errors[0].starts_with(expected), "{errors:?}");
    }
}

#[test]
fn a_party_that_may_not_get_what_an_offered_tool_holds_is_named_with_or_without_a_file() {
    let file = |groups: &str, accepts: &str| {
        let text = format!(
            "providers.p = {{ adapter = 'ollama', url = 'http://localhost', trust_zone = 'local', accepts = ['personal'] }}
            configurations.main = {{ provider = 'p', model = 'm' }}
            egress.endpoints.rag = [{{ url = 'search.internal', trust_zone = 'local', accepts = [{accepts}] }}]
            groups = {{ {groups} }}"
        );
        let gate = Gate::new(&OFFICE, (), Policy::new()).unwrap();
        let located = PolicyFile::parse(text).unwrap().apply(&gate).unwrap();
        let messages =
            |problems: &[tool_core::Problem]| Vec::from_iter(problems.iter().map(|it| it.message().to_owned()));
        assert_eq!(messages(&located), messages(&gate.warnings()));
        messages(&located)
    };
    let [endpoint, sink] = &file("", "")[..] else { panic!("{:?}", file("", "")) };
    assert!(endpoint.starts_with("entry 1 may not get the data tagged `personal` of `read_mail`"), "{endpoint}");
    assert!(endpoint.ends_with("add `personal` to its `accepts`"), "{endpoint}");
    assert!(sink.starts_with("the sink `search_web` may not get the data tagged `personal`"), "{sink}");
    assert_eq!([file("content = false", ""), file("structure = false", "'personal'")], [[""; 0]; 2]);
}

#[test]
fn a_requested_tool_that_does_not_exist_is_named() {
    let gate = Gate::new(&OFFICE, (), Policy::single(provider("http://localhost", Local), "m")).unwrap();
    let error = gate.access(caller().with_tools(["search_web", "read_mial"])).unwrap_err();
    assert_eq!(error.to_string(), "unknown tool `read_mial`; did you mean `read_mail`?");
}
