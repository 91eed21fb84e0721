//! `[upstreams.NAME]` in the policy file.

use tool_core::upstream::{Tokens, Upstream};
use tool_core::{Actor, Caller, Denial, Gate, Policy, PolicyFile, TrustZone};

use crate::{TOOLS, caller};

fn load(text: &str) -> Result<Policy, String> {
    PolicyFile::parse(text).and_then(|file| file.policy(&TOOLS)).map_err(|error| error.to_string())
}

fn warnings(text: &str) -> String {
    let gate = Gate::new(&TOOLS, (), Policy::new()).unwrap();
    let warnings = PolicyFile::parse(text).unwrap().apply(&gate).unwrap();
    warnings.iter().map(|warning| format!("{warning}\n")).collect()
}

#[test]
fn the_file_says_what_the_builder_says() {
    let file = r#"
        upstreams.a = { command = ["serve", ""], env = ["KEY", "MODE=ro"], trust_zone = "local", accepts = ["personal"] }
        upstreams.b = { url = "https://example.org/mcp", api_key_env = "KEY", proxy = "http://proxy:3128", shared = true }
        upstreams.c = { url = "https://example.org/mcp?key=s3cret", api_key_from_context = true }
    "#;
    let a = Upstream::command(["serve", ""]).with_env(["KEY", "MODE=ro"]).with_trust_zone(TrustZone::Local);
    let b = Upstream::url("https://example.org/mcp").with_api_key_env("KEY").with_proxy("http://proxy:3128").shared();
    let c = Upstream::url("https://example.org/mcp?key=s3cret").with_api_key_from_context();
    let built =
        Policy::new().with_upstream("a", a.with_accepts(["personal"])).with_upstream("b", b).with_upstream("c", c);
    assert_eq!(load(file).unwrap(), built);
    assert!(!format!("{built:?}").contains("s3cret"));
}

#[test]
fn each_mistake_is_one_error() {
    let mistakes = [
        ("trust_zone = 'local'", "upstreams.a: say where it is"),
        ("command = 'npx serve'", "upstreams.a.command: expected a list of strings"),
        ("command = []", "upstreams.a.command: expected a program"),
        ("command = ['a'], url = 'http://a'", "upstreams.a.url: give `command` or `url`, not both"),
        ("url = 'example.org'", "upstreams.a.url: expected a URL"),
        ("command = ['a'], env = ['A B']", "upstreams.a.env: expected `NAME` or `NAME=value`"),
        ("command = ['a'], api_key_env = 'A'", "upstreams.a.api_key_env: this key is for a `url`"),
        ("url = 'http://a', env = ['A']", "upstreams.a.env: this key is for a `command`"),
        ("url = 'http://a', api_key_env = 'A', api_key_from_context = true", "from the context, not both"),
        ("url = 'http://a', key_header = 'x-api-key'", "upstreams.a.key_header: there is no token to put in it"),
        ("command = ['a'], headers = { x-team = 'ops' }", "upstreams.a.headers: this key is for a `url`"),
        ("url = 'http://a', headers = { Mcp-Session-Id = '1' }", "upstreams.a.headers: MCP itself sets"),
        ("url = 'http://a', headers = { x-api-key = 'k' }", "a key does not belong in this file"),
        ("url = 'http://a', api_key_env = 'A', key_header = 'x-t', headers = { X-T = '1' }", "that the token goes in"),
        ("url = 'http://a', token = 'x'", "a key does not belong in this file"),
        ("url = 'http://a', accepts = ['*']", "upstreams.a.accepts: `*` is not a tag's name"),
        ("url = 'http://a', data_class = 'publicContent'", "live in code"),
    ];
    for (keys, expected) in mistakes {
        let error = load(&format!("upstreams.a = {{ {keys} }}")).unwrap_err();
        assert!(error.contains(expected) && error.starts_with("line 1, ") && error.lines().count() == 1, "{error}");
    }
    let in_code = Policy::new().with_upstream("a", Upstream::command(["a"]).with_api_key_from_context());
    assert!(Gate::new(&TOOLS, (), in_code).is_err());
}

#[test]
fn an_upstream_that_only_one_side_has_is_a_warning() {
    let said = warnings("upstreams.other = { url = 'http://example.org', trust_zone = 'local', api_key_env = 'KEY' }");
    let expected = [
        "upstreams.other: no tool comes from this upstream",
        "there is no `[upstreams.fixture]`",
        "`example.org` looks like a public address",
        "its tools are withheld: `example.org` looks like a public host",
    ];
    assert!(expected.iter().all(|words| said.contains(words)), "{said}");
    let access = Gate::new(&TOOLS, (), Policy::new()).unwrap().access(caller()).unwrap();
    assert_eq!(access.decide("echo").denial(), Some(Denial::MissingUpstream("fixture")));
}

#[test]
fn plain_http_to_a_public_host_withholds_its_tools_unless_allowed() {
    let policy = Policy::new().with_upstream("fixture", Upstream::url("http://mcp.example.org"));
    let denial = |policy| Gate::new(&TOOLS, (), policy).unwrap().access(caller()).unwrap().decide("echo").denial();
    assert_eq!(denial(policy.clone()), Some(Denial::UnencryptedUpstream("fixture")));
    assert_ne!(denial(policy.with_plain_http("mcp.example.org")), Some(Denial::UnencryptedUpstream("fixture")));
}

#[tokio::test]
async fn no_snapshot_is_taken_over_plain_http_from_a_public_host() {
    // The token's variable is unset, so nothing could be sent even if the address were let through.
    let policy = load("upstreams.a = { url = 'http://example.org', api_key_env = 'NO_SUCH_VARIABLE' }").unwrap();
    let gate = Gate::new(&TOOLS, (), policy).unwrap();
    let error = tool_core::upstream::snapshot(&gate, "a", &Default::default()).await.unwrap_err();
    assert!(error.to_string().contains("allow_plain_http"), "{error}");
}

#[test]
fn a_tenant_gets_no_server_that_serves_all_as_one_unless_the_policy_says_so() {
    let denial = |keys: &str, actor: Actor| {
        let gate = Gate::new(&TOOLS, (), load(&format!("upstreams.fixture = {{ {keys} }}")).unwrap()).unwrap();
        let caller = Caller::new(actor).with_context(Tokens::new().with("fixture", "ann's token"));
        gate.access(caller).unwrap().decide("act").denial()
    };
    let in_tenant = || Actor::admin("ann").in_tenant("north");
    for keys in ["command = ['serve']", "url = 'http://localhost'", "url = 'http://localhost', api_key_env = 'KEY'"] {
        let withheld = denial(keys, in_tenant()).unwrap();
        assert_eq!(withheld, Denial::UnsharedUpstream("fixture"));
        assert!(["[upstreams.fixture]", "`shared = true`"].iter().all(|words| withheld.to_string().contains(words)));
        assert_eq!(denial(&format!("{keys}, shared = true"), in_tenant()), None);
        assert_eq!(denial(keys, Actor::user("ann")), None);
    }
    assert_eq!(denial("url = 'http://localhost', api_key_from_context = true", in_tenant()), None);
}

#[test]
fn a_local_upstream_that_does_not_accept_an_offered_tools_tag_is_a_warning() {
    let with = |accepts: &str| {
        warnings(&format!("upstreams.fixture = {{ command = ['serve'], trust_zone = 'local', accepts = [{accepts}] }}"))
    };
    let expected = "upstreams.fixture: it may not get the data tagged `personal` of `type`";
    assert!(with("").contains(expected), "{}", with(""));
    assert!(!with("'personal'").contains("upstreams.fixture"));
}
