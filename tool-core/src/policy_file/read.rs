//! The file's keys. Names in it are checked afterwards, as those of a policy built in code are.

use std::cell::RefCell;

use toml_edit::Item;

use super::BACKSLASHES;
use super::node::{TomlNode, UnreadKeys};
use crate::policy::{Address, Configuration, Endpoint, Policy, Problem, Provider, Skill, Upstream};
use crate::schema::Adapter;
use crate::support::http_url;

const VERSION: i64 = 1;

/// Takes the place of text that could not be read, so that the rest of its table is still checked.
pub(super) const STAND_IN: &str = "\0unreadable";

/// The policy means nothing unless there are no problems.
pub(super) fn policy(root: &Item) -> (Policy, Vec<Problem>) {
    if let Some(problem) = unreadable(root) {
        return (Policy::new(), vec![problem]);
    }
    let problems = RefCell::default();
    let policy = TomlNode::root(root, &problems).fields(top_level);
    (policy, problems.into_inner())
}

/// A reason not to look at the keys at all.
fn unreadable(root: &Item) -> Option<Problem> {
    // An editor empties a file before it writes it. A reload at that moment would switch groups back on.
    if root.as_table_like().is_none_or(|table| table.is_empty()) {
        return Some(Problem::at_key(&[], "the file is empty; for a policy that sets nothing, write `version = 1`"));
    }
    let version = root.get("version")?.as_integer().filter(|&version| version != VERSION)?;
    let message = format!("this program reads version {VERSION} of the policy file, not version {version}");
    Some(Problem::at_value(&["version"], "", message))
}

fn top_level(file: &mut UnreadKeys<'_, '_>) -> Policy {
    file.optional("version").and_then(|node| node.integer());
    // A switch that cannot be read is kept, so that its name is checked too.
    let switch = |(name, node): (String, TomlNode<'_>)| (name, node.switch().unwrap_or(false));
    let mut policy = Policy {
        enforcement: file.optional("enforcement").and_then(|node| node.named()).unwrap_or_default(),
        tool_switches: file.entries("tools").map(switch).collect(),
        group_switches: file.entries("groups").map(switch).collect(),
        providers: file.entries("providers").map(|(name, node)| (name, node.fields(provider))).collect(),
        configurations: file.entries("configurations").map(|(name, node)| (name, node.fields(configuration))).collect(),
        skills: file.entries("skills").map(|(name, node)| (name, node.fields(skill))).collect(),
        upstreams: file.entries("upstreams").map(|(name, node)| (name, node.fields(upstream))).collect(),
        ..Policy::new()
    };
    if let Some(node) = file.optional("egress") {
        node.fields(|egress| {
            policy.own_sites = egress.optional("own_sites").map(endpoints).unwrap_or_default();
            policy.endpoints = egress.entries("endpoints").map(|(group, node)| (group, endpoints(node))).collect();
            for host in egress.list("allow_plain_http").into_iter().flatten() {
                policy = std::mem::take(&mut policy).with_plain_http(&host);
            }
        });
    }
    if let Some(node) = file.optional("tables") {
        policy.denied_tables = node.fields(|tables| tables.list("deny")).unwrap_or_default();
    }
    if let Some(node) = file.optional("approvals") {
        node.fields(|approvals| {
            policy.always_approved = approvals.list("always").into_iter().flatten().collect();
            policy.second_person = approvals.list("second_person").into_iter().flatten().collect();
        });
    }
    policy
}

fn provider(table: &mut UnreadKeys<'_, '_>) -> Provider {
    let adapter = table.required("adapter").and_then(|node| node.named()).unwrap_or(Adapter::OpenAiChat);
    let reached = Provider::new(adapter, table.required("url").and_then(url).unwrap_or(STAND_IN));
    Provider {
        trust_zone: table.optional("trust_zone").and_then(|node| node.named()),
        accepts: table.list("accepts").unwrap_or_default(),
        api_key_env: table.optional("api_key_env").and_then(variable).map(str::to_owned),
        proxy: table.optional("proxy").and_then(url).map(str::to_owned),
        path: table.optional("path").and_then(path).map(str::to_owned),
        key_header: table.optional("key_header").and_then(|node| header_name(node.text()?, &node)),
        headers: table.entries("headers").filter_map(header).collect(),
        max_tokens_field: table.optional("max_tokens_field").and_then(field_name).map(str::to_owned),
        max_request_bytes: table.optional("max_request_bytes").and_then(count).map(|bytes| bytes as usize),
        local_suffix: table.optional("local_suffix").and_then(|node| node.boolean()).unwrap_or(true),
        ..reached
    }
}

fn configuration(table: &mut UnreadKeys<'_, '_>) -> Configuration {
    Configuration {
        provider: table.required("provider").and_then(|node| node.text()).unwrap_or(STAND_IN).to_owned(),
        model: table.required("model").and_then(|node| node.text()).unwrap_or(STAND_IN).trim().to_owned(),
        confirmed_zone: table.optional("confirmed_zone").and_then(|node| node.named()),
        fallback: table.list("fallback").unwrap_or_default(),
        allowed_groups: table.list("allowed_groups"),
        deferred_groups: table.list("deferred_groups").unwrap_or_default(),
        skills: table.list("skills").unwrap_or_default(),
        max_tokens: table.optional("max_tokens").and_then(count),
        strict: table.optional("strict").and_then(|node| node.boolean()).unwrap_or(false),
        images: table.optional("images").and_then(|node| node.boolean()).unwrap_or(true),
        prompt_cache: table.optional("prompt_cache").and_then(|node| node.boolean()).unwrap_or(false),
        options: table.entries("options").filter_map(|(key, node)| Some((key, node.json()?))).collect(),
    }
}

fn upstream(table: &mut UnreadKeys<'_, '_>) -> Upstream {
    // A key that cannot be read has been reported, and must not also count as missing.
    let command = |node: TomlNode<'_>| {
        let command = node.list_like(r#"["program", "--port", "8080"]"#);
        if !node.is_list_of(command.len()) {
            return vec![STAND_IN.to_owned()];
        }
        if command.iter().any(|word| is_mangled_path(word)) {
            node.refuse::<()>(format_args!("a path holds a control character; {BACKSLASHES}"));
        }
        command
    };
    let address = Address {
        command: table.optional("command").map(command),
        env: table.optional("env").map(|node| node.list_like(r#"["LANG", "LEVEL=warn"]"#)).unwrap_or_default(),
        url: table.optional("url").map(|node| url(node).unwrap_or(STAND_IN).to_owned()),
        proxy: table.optional("proxy").and_then(url).map(str::to_owned),
        api_key_env: table.optional("api_key_env").and_then(variable).map(str::to_owned),
        api_key_from_context: table.optional("api_key_from_context").and_then(|node| node.boolean()).unwrap_or(false),
        key_header: table.optional("key_header").and_then(|node| header_name(node.text()?, &node)),
        headers: table.entries("headers").filter_map(header).collect(),
    };
    Upstream {
        address,
        is_shared: table.optional("shared").and_then(|node| node.boolean()).unwrap_or(false),
        trust_zone: table.optional("trust_zone").and_then(|node| node.named()),
        accepts: table.list("accepts").unwrap_or_default(),
    }
}

fn endpoints(list: TomlNode<'_>) -> Vec<Endpoint> {
    let example = r#"["https://a.example", { url = "https://b.internal", trust_zone = "local" }]"#;
    let table = |table: &mut UnreadKeys<'_, '_>| Endpoint {
        url: table.required("url").and_then(|node| node.text()).unwrap_or(STAND_IN).to_owned(),
        zone: table.optional("trust_zone").and_then(|node| node.named()).unwrap_or_default(),
        accepts: table.list("accepts").unwrap_or_default(),
    };
    list.strings_or_tables(example, |url| Endpoint::new(url), table)
}

/// In double quotes, `C:\tools\node.exe` is valid TOML, with a tab and a line end in it.
fn is_mangled_path(word: &str) -> bool {
    matches!(word.as_bytes(), [drive, b':', next, ..] if drive.is_ascii_alphabetic() && next.is_ascii_control())
}

fn skill(table: &mut UnreadKeys<'_, '_>) -> Skill {
    Skill { allowed_tools: table.list("allowed_tools") }
}

fn url(node: TomlNode<'_>) -> Option<&str> {
    let url = node.text()?.trim();
    http_url::parse(url).map_or_else(|fault| node.refuse(fault), |_| Some(url))
}

fn variable(node: TomlNode<'_>) -> Option<&str> {
    let name = node.text()?.trim();
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return node.refuse("expected the name of an environment variable, such as `SOME_API_KEY`, and not its value");
    }
    Some(name)
}

fn path(node: TomlNode<'_>) -> Option<&str> {
    let path = node.text()?.trim();
    let fits = path.starts_with('/') && !path.replace("{model}", "").replace("{method}", "").contains(['{', '}']);
    fits.then_some(path).or_else(|| {
        node.refuse("expected a path that starts with `/`, with no placeholder but `{model}` and `{method}`")
    })
}

fn header((name, node): (String, TomlNode<'_>)) -> Option<(String, String)> {
    let (name, value) = (header_name(&name, &node)?, node.text()?.trim());
    if name == "authorization" || name.ends_with("-key") {
        return node.refuse("a key does not belong in this file; use `api_key_env`, and `key_header` for its header");
    }
    let fits = value.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    fits.then(|| (name, value.to_owned())).or_else(|| node.refuse("expected printable ASCII on one line"))
}

fn header_name(name: &str, node: &TomlNode<'_>) -> Option<String> {
    let name = name.trim();
    is_word(name)
        .then(|| name.to_ascii_lowercase())
        .or_else(|| node.refuse("expected a header's name, such as `api-key`"))
}

fn field_name(node: TomlNode<'_>) -> Option<&str> {
    let name = node.text()?.trim();
    is_word(name).then_some(name).or_else(|| node.refuse("expected a field's name, such as `max_completion_tokens`"))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

fn count(node: TomlNode<'_>) -> Option<u32> {
    let count = u32::try_from(node.integer()?).ok().filter(|&count| count > 0);
    count.or_else(|| node.refuse(format_args!("expected a number from 1 to {}", u32::MAX)))
}
