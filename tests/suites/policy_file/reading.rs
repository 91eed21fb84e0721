use std::fs;

use serde_json::json;
use tool_core::{Actor, Adapter, Caller, Configuration, Enforcement, Policy, PolicyFile, Provider, Skill, TrustZone};

use crate::{TOOLS, VERSION_1, gate, load};

#[test]
fn version_1_is_the_policy_that_code_would_build() {
    let laptop = Provider::new(Adapter::Ollama, "http://localhost:11434").with_trust_zone(TrustZone::Local);
    let vendor = Provider::new(Adapter::OpenAiChat, "https://llm.example.com/v1")
        .with_trust_zone(TrustZone::ExternalEu)
        .with_api_key_env("VENDOR_API_KEY")
        .with_proxy("http://proxy.internal:3128");
    let support = Configuration::new("laptop", "qwen3")
        .with_fallback(["cloud"])
        .with_allowed_groups(["content", "rag"])
        .with_skills(["triage"]);
    let cloud = Configuration::new("vendor", "large")
        .with_fallback(["support"])
        .with_max_tokens(4096)
        .with_strict(true)
        .with_option("temperature", 0.2)
        .with_option("stop", json!(["END"]))
        .with_option("reasoning", json!({"effort": "low", "summary": "auto"}));
    let expected = Policy::new()
        .with_tool_switch("get_env_raw", true)
        .with_group_switch("accounts", false)
        .with_provider("laptop", laptop)
        .with_provider("vendor", vendor)
        .with_configuration("support", support)
        .with_configuration("cloud", cloud)
        .with_skill("triage", Skill::new().with_allowed_tools(["read_page"]))
        .with_own_site("https://www.example.org")
        .with_endpoint("rag", "search.internal:8983")
        .with_denied_table("payroll")
        .with_denied_table("vault_*");
    assert_eq!(load(VERSION_1).unwrap(), expected);
}

#[test]
fn it_reads_as_people_save_and_spell_it() {
    let saved = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))
        .replace("\"externalEu\"", "' External_EU '")
        .replace("\"openai-chat\"", "\"OpenAI Chat\"")
        .replace("\"enforce\"", "\"ENFORCE \"");
    assert_eq!(load(&saved).unwrap(), load(VERSION_1).unwrap());
}

#[test]
fn the_mode_is_enforce_unless_it_says_observe() {
    assert_eq!(load("version = 1").unwrap().enforcement(), Enforcement::Enforce);
    assert_eq!(load("enforcement = 'Observe'").unwrap().enforcement(), Enforcement::Observe);
}

#[test]
fn an_empty_list_allows_nothing_and_an_absent_one_everything() {
    let offered = |extra: &str| {
        let text = format!(
            "providers.p = {{ adapter = 'ollama', url = 'http://localhost' }}
             skills = {{ idle = {{ allowed_tools = [] }}, free = {{}} }}
             [configurations.c]\nprovider = 'p'\nmodel = 'm'\n{extra}"
        );
        let gate = gate();
        PolicyFile::parse(text).unwrap().apply(&gate).unwrap();
        gate.access(Caller::new(Actor::anonymous()).with_configuration("c")).unwrap().offered().count()
    };
    assert_eq!(["", "skills = ['free']", "allowed_groups = []", "skills = ['idle']"].map(offered), [1, 1, 0, 0]);
}

#[test]
fn a_failed_reload_keeps_the_last_good_policy() {
    let directory = tempfile::tempdir().unwrap();
    let (gate, path) = (gate(), directory.path().join("policy.toml"));
    let reload = || PolicyFile::read(&path)?.apply(&gate);
    let offers_pages = || gate.access(Caller::new(Actor::anonymous())).unwrap().decide("read_page").is_offered();

    fs::write(&path, "groups.content = false").unwrap();
    reload().unwrap();
    for broken in ["", "# nothing yet\n", "groups.content = ", "groups.contents = true"] {
        fs::write(&path, broken).unwrap();
        assert!(reload().is_err() && !offers_pages(), "{broken}");
    }
    fs::remove_file(&path).unwrap();
    assert!(reload().is_err() && !offers_pages());

    fs::write(&path, "groups.content = true").unwrap();
    reload().unwrap();
    assert!(offers_pages());
}

#[test]
fn a_file_that_is_too_large_or_not_utf8_is_refused_by_name() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("policy.toml");
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let policy = PolicyFile::read(&path).and_then(|file| file.policy(&TOOLS));
        policy.map_err(|error| error.to_string().strip_prefix(path.to_str().unwrap()).unwrap().to_owned())
    };
    let mut padded = b"version = 1 #".to_vec();
    padded.resize(1 << 20, b'-');
    assert!(read(&padded).is_ok());
    padded.push(b'-');
    assert!(read(&padded).unwrap_err().contains("larger than 1 MiB"));
    assert!(read(b"\xff\xfev\0e\0").unwrap_err().contains("UTF-16"));
    assert!(read(b"version = 1\n# caf\xe9\n").unwrap_err().starts_with(":2:6: this character is not UTF-8"));
}

#[test]
fn no_damage_to_a_file_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces = ["\"", "[", "]", "{", "}", "=", ".", "\n", "\r", "é", "\u{feff}", "#", "'''", ",", "nan", ""];
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..600 {
        let mut text = VERSION_1.replace("trust_zone", "# trust_zone");
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..6));
            text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
        }
        match (load(&text), PolicyFile::parse(text.as_str()).and_then(|file| file.stamp(&TOOLS))) {
            (Ok(_), Ok(_)) => accepted += 1,
            (Err(_), Err(_)) => refused += 1,
            (loaded, stamped) => panic!("{text}\n{loaded:?}\n{stamped:?}"),
        }
    }
    assert!(accepted > 10 && refused > 300, "{accepted} accepted, {refused} refused");
}
