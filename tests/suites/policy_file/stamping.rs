use std::fs;

use tool_core::{Actor, Caller, PolicyFile, Stamp, TrustZone};

use crate::{TOOLS, gate, lines};

const OLD: &str = r#"#:schema policy.schema.json
# Our models.

# The box under the desk.
[providers.laptop]
  adapter = "ollama"
  url     = "http://localhost:11434"  # default port

[providers.vendor]
adapter = "anthropic"
url = "https://llm.example.com"

[configurations]
support = { provider = "laptop", model = "qwen3" }
cloud = { provider = "vendor", model = "large" }
"#;

const STAMPED: &str = r#"#:schema policy.schema.json
# Our models.

enforcement = "observe"

# The box under the desk.
[providers.laptop]
  adapter = "ollama"
  url     = "http://localhost:11434"  # default port
  trust_zone = "local"

[providers.vendor]
adapter = "anthropic"
url = "https://llm.example.com"
trust_zone = "externalGlobal"

[configurations]
support = { provider = "laptop", model = "qwen3" }
cloud = { provider = "vendor", model = "large" }
"#;

fn stamp(text: &str) -> Stamp {
    PolicyFile::parse(text).unwrap().stamp(&TOOLS).unwrap()
}

fn stamp_observing(text: &str) -> Stamp {
    PolicyFile::parse(text).unwrap().stamp_observing(&TOOLS).unwrap()
}

fn offered(file: &PolicyFile) -> [usize; 2] {
    let gate = gate();
    file.apply(&gate).unwrap();
    let access = |name| gate.access(Caller::new(Actor::admin("a")).with_configuration(name)).unwrap();
    ["support", "cloud"].map(|name| access(name).offered().count())
}

#[test]
fn the_mode_stays_unless_observing_is_asked_for() {
    let stamp = stamp(OLD);
    assert_eq!(stamp.file().text(), STAMPED.replace("enforcement = \"observe\"\n\n", ""));
    assert!(!stamp.starts_observing());
    assert_eq!(offered(stamp.file()), [2, 1]);
}

#[test]
fn a_policy_that_predates_zones_can_get_them_and_lose_no_tool() {
    let stamp = stamp_observing(OLD);
    assert_eq!(stamp.file().text(), STAMPED);
    assert!(stamp.zones().eq([("laptop", TrustZone::Local), ("vendor", TrustZone::ExternalGlobal)]));
    assert!(stamp.starts_observing() && stamp.warnings().is_empty());
    assert_eq!(offered(stamp.file()), [2, 2]);
}

#[test]
fn a_second_stamp_changes_nothing() {
    for text in [STAMPED, &STAMPED.replace("enforcement = \"observe\"", ""), "groups.system = false"] {
        let again = stamp(text);
        assert_eq!((again.file().text(), again.zones().len(), again.starts_observing()), (text, 0, false));
    }
}

#[test]
fn a_named_mode_is_kept() {
    let file = PolicyFile::parse(format!("enforcement = 'enforce'\n{OLD}")).unwrap();
    assert!(file.stamp_observing(&TOOLS).unwrap_err().to_string().contains("write `observe` here yourself"));
    assert_eq!(stamp_observing(STAMPED).file().text(), STAMPED);
}

#[test]
fn a_policy_that_enforces_declared_zones_is_never_loosened() {
    let enforcing = OLD.replace("adapter = \"anthropic\"", "adapter = 'anthropic'\ntrust_zone = 'externalEu'");
    let stamp = stamp(&enforcing);
    assert!(stamp.zones().eq([("laptop", TrustZone::ExternalGlobal)]) && !stamp.starts_observing());
    assert_eq!(offered(stamp.file()), offered(&PolicyFile::parse(enforcing).unwrap()));
    assert!(stamp.warnings()[0].message().contains("if it runs on the premises, write `local`"));
}

#[test]
fn line_ends_and_the_byte_order_mark_are_kept() {
    let windows = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(stamp_observing(&windows(OLD)).file().text(), windows(STAMPED));
}

#[test]
fn every_way_to_write_a_table_is_stamped_in_its_own_style() {
    for marked in [
        "providers.p = { url = 'http://localhost'<, trust_zone = \"local\">, adapter = 'ollama' }",
        "providers = { p.adapter = 'ollama', p.url = 'http://localhost'<, p.trust_zone = \"local\"> }",
        "providers.p.adapter = 'ollama'\nproviders.p.url = 'http://localhost'<\nproviders.p.trust_zone = \"local\">",
        "[providers]\n'a b'.adapter = 'ollama'\n'a b'.url = '''\nhttp://localhost''' # x<\n\"a b\".trust_zone = \"local\">\n",
    ] {
        let marked = format!("version = 1<\nenforcement = \"observe\">\n{marked}");
        let before: String = marked.split(['<', '>']).step_by(2).collect();
        assert_eq!(stamp_observing(&before).file().text(), marked.replace(['<', '>'], ""));
    }
}

#[test]
fn only_an_ollama_that_runs_its_models_on_this_machine_becomes_local() {
    for (from, to, reason) in [
        ("localhost", "10.0.0.7", "it is reached at `10.0.0.7`"),
        ("http://localhost:11434", "https://ollama.com", "it is reached at `ollama.com`"),
        ("# default port", "\nproxy = 'http://proxy.internal'", "it is reached at `proxy.internal`"),
        ("qwen3", "glm-4.6:cloud", "it serves a cloud model"),
    ] {
        let stamp = stamp(&OLD.replace(from, to));
        assert_eq!(stamp.zones().next(), Some(("laptop", TrustZone::ExternalGlobal)));
        let expected = format!("providers.laptop.trust_zone: this Ollama stays in externalGlobal, because {reason}");
        assert!(lines(stamp.warnings())[0].contains(&expected), "{:?}", stamp.warnings());
    }
}

#[test]
fn saving_refuses_a_file_that_was_edited_meanwhile_or_is_read_only() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("policy.toml");
    fs::write(&path, OLD).unwrap();
    let stamp = PolicyFile::read(&path).unwrap().stamp(&TOOLS).unwrap();

    fs::write(&path, "version = 1").unwrap();
    assert!(stamp.save().unwrap_err().to_string().contains("changed since it was read"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "version = 1");

    fs::write(&path, OLD).unwrap();
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert!(stamp.save().unwrap_err().to_string().contains("read-only"));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_replaces_the_file_whole_and_keeps_its_mode_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let (real, link) = (directory.path().join("real.toml"), directory.path().join("policy.toml"));
    fs::write(&real, OLD).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    let earlier_reader = fs::File::open(&real).unwrap();

    PolicyFile::read(&link).unwrap().stamp_observing(&TOOLS).unwrap().save().unwrap();

    assert_eq!(std::io::read_to_string(earlier_reader).unwrap(), OLD);
    assert_eq!(fs::read_to_string(&real).unwrap(), STAMPED);
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(link.is_symlink());
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
}
