use std::io;

use tool_core::{Enforcement, Gate, Policy, PolicyFile};

use crate::{TOOLS, gate, lines};

pub const SOUND: &str = r#"[providers.laptop]
adapter = "ollama"
url = "http://localhost:11434"
trust_zone = "local"
[providers.vendor]
adapter = "anthropic"
url = "https://llm.example.com"
trust_zone = "externalEu"
[configurations.cloud]
provider = "vendor"
model = "large"
fallback = ["support"]
[configurations.support]
provider = "laptop"
model = "qwen3"
"#;

pub fn warnings(text: &str) -> Vec<String> {
    lines(&PolicyFile::parse(text).unwrap().apply(&gate()).unwrap())
}

#[track_caller]
pub fn assert_warns(text: &str, expected: &[&str]) {
    let warnings = warnings(text);
    let matches = warnings.iter().zip(expected).all(|(warning, expected)| warning.contains(expected));
    assert!(matches && warnings.len() == expected.len(), "{warnings:#?}");
}

#[test]
fn a_sound_policy_has_none() {
    assert_warns(SOUND, &[]);
}

#[test]
fn an_undeclared_zone() {
    let expected = "line 5, column 12: providers.vendor: it has no `trust_zone`, so it counts as externalGlobal";
    assert_warns(&SOUND.replace("trust_zone = \"externalEu\"", ""), &[expected]);
}

#[test]
fn observe_mode() {
    assert_warns(&format!("enforcement = 'observe'\n{SOUND}"), &["line 1, column 15: enforcement: observe mode"]);
}

#[test]
fn a_fallback_that_lowers_the_ceiling() {
    assert_warns(
        &format!("{SOUND}fallback = ['cloud']"),
        &[
            "line 16, column 13: configurations.support.fallback: the fallback `cloud` reaches `vendor` in externalEu, \
             which lowers the ceiling from secretAdjacent to internalConfiguration",
            "no configuration can reach `get_env`: systemDiagnostics is above the ceiling",
        ],
    );
}

#[test]
fn a_local_provider_at_a_public_address() {
    let warns = |host: &str| !warnings(&SOUND.replace("localhost", host)).is_empty();
    for host in ["llm.example.com", "203.0.113.7", "172.32.0.1", "[2001:db8::1]", "localhost.example.com"] {
        assert!(warns(host), "{host}");
    }
    for host in ["127.0.0.1", "10.1.2.3", "100.64.0.1", "[::1]", "[fd00::1]", "[::ffff:10.0.0.1]", "gpu", "GPU.lan."] {
        assert!(!warns(host), "{host}");
    }
    let proxied = SOUND.replace("\"local\"", "'local'\nproxy = 'https://me:pw@proxy.example.com'");
    assert_warns(&proxied, &["providers.laptop.proxy: the zone is local, but `proxy.example.com` looks like"]);
}

#[test]
fn another_format_at_ollamas_port() {
    assert_warns(&SOUND.replace("\"ollama\"", "'openai-chat'"), &["providers.laptop.adapter: its port is Ollama's"]);
}

#[test]
fn chat_at_openai_or_azure() {
    for host in ["api.openai.com", "mine.openai.azure.com"] {
        let chat = SOUND.replace("llm.example.com", host).replace("anthropic", "openai-chat");
        assert_warns(&chat, &["give its provider `adapter = \"openai-responses\"`"]);
        assert_warns(&chat.replace("fallback =", "options.reasoning_effort = 'none'\nfallback ="), &[]);
        assert_warns(&chat.replace("openai-chat", "openai-responses"), &[]);
    }
}

#[test]
fn a_tool_that_no_configuration_can_reach() {
    let narrowed = SOUND.replace("model =", "allowed_groups = ['system']\nmodel =");
    assert_warns(&narrowed, &["no configuration can reach `read_page`: their groups or skills all leave it out"]);
    assert_warns(&format!("groups.system = false\n{SOUND}"), &[]);
    let overruled = format!("groups.system = false\ntools.get_env_raw = true\n{SOUND}");
    assert_warns(&overruled, &["line 2, column 7: tools.get_env_raw: no configuration can reach `get_env_raw`"]);
    assert_warns(SOUND.split("[configurations").next().unwrap(), &["there is no configuration"]);
    assert_warns("version = 1", &[]);
}

#[test]
fn a_stale_name_in_a_skill() {
    let stale = format!("{SOUND}[skills.triage]\nallowed_tools = ['read_page', 'get_envs']");
    assert_warns(&stale, &["line 17, column 31: skills.triage.allowed_tools: unknown tool `get_envs`; did you mean"]);
}

#[test]
fn an_egress_entry_that_no_url_can_match() {
    assert_warns(&format!("egress.endpoints.rag = ['a.example', 'site.7']\n{SOUND}"), &["entry 2 allows nothing"]);
}

#[test]
fn a_local_upstream_behind_a_public_proxy() {
    let upstream = "url = 'http://wiki.internal/mcp'\nproxy = 'https://proxy.example.com'\ntrust_zone = 'local'";
    assert_warns(
        &format!("{SOUND}[upstreams.wiki]\n{upstream}"),
        &["no tool comes from this upstream", "upstreams.wiki.proxy: the zone is local, but `proxy.example.com` looks"],
    );
}

#[test]
fn a_whole_command_line_in_one_string() {
    let with = |command: &str| format!("{SOUND}[upstreams.a]\ncommand = ['{command}']\ntrust_zone = 'local'");
    assert_warns(&with("npx -y server"), &["no tool comes from", "give each argument an entry of its own"]);
    assert_warns(&with(r"C:\Program Files\server.exe"), &["no tool comes from"]);
}

#[test]
fn another_spelling_of_an_option_that_the_loop_writes() {
    assert_warns(&format!("{SOUND}options.Model = 'other'"), &["options.Model: some servers read `Model` as a field"]);
}

#[test]
fn they_are_logged_whenever_a_policy_takes_force() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let (file, this_thread) = (log.reopen().unwrap(), std::thread::current().id());
    // Global, because a scoped subscriber races with other tests over which call sites are enabled.
    let only_here = move || -> Box<dyn io::Write> {
        if std::thread::current().id() == this_thread {
            Box::new(file.try_clone().unwrap())
        } else {
            Box::new(io::sink())
        }
    };
    tracing_subscriber::fmt().with_writer(only_here).init();
    let times_logged = || std::fs::read_to_string(log.path()).unwrap().matches("observe mode lets data").count();

    let observing = Policy::new().with_enforcement(Enforcement::Observe);
    let gate = Gate::new(&TOOLS, (), observing.clone()).unwrap();
    assert_eq!(times_logged(), 1);
    gate.replace_policy(Policy::new()).unwrap();
    assert_eq!(times_logged(), 1);
    gate.replace_policy(observing).unwrap();
    assert_eq!(times_logged(), 2);
}
