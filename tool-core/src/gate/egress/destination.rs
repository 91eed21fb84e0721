//! One entry of `own_sites` or `endpoints`.

use url::Url;

use crate::policy::{Policy, Problem};
use crate::support::http_url::is_http;

/// The origins that an entry stands for: one, or two if it names no scheme. The first is the one to use.
pub(super) fn origins(entry: &str) -> Result<Vec<Url>, String> {
    let entry = entry.trim();
    if entry.contains("://") {
        return Ok(vec![origin(entry)?]);
    }
    let (secure, plain) = (origin(&format!("https://{entry}"))?, origin(&format!("http://{entry}"))?);
    // `port` is `None` when there is none or it is the scheme's own.
    Ok(if secure.port().is_none() { vec![secure, plain] } else { vec![plain, secure] })
}

fn origin(text: &str) -> Result<Url, String> {
    let url = Url::parse(text)
        .map_err(|error| format!("is not an address ({error}); write `https://host`, or `host:port`"))?;
    let fault = if !is_http(&url) {
        "is neither http nor https; use one of them"
    } else if has_userinfo(&url) {
        "holds a user name or password; remove it"
    } else if url.host_str().is_some_and(|host| host.contains(['*', ','])) {
        "is not one host; there are no wildcards, so give each host an entry of its own"
    } else if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
        "has a path, query or fragment, which would restrict nothing; end it after the host and port"
    } else {
        return Ok(url);
    };
    Err(fault.to_owned())
}

pub(super) fn has_userinfo(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Messages count entries and do not quote them, because people put credentials in URLs.
pub(super) fn problems(policy: &Policy) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut check = |path: &[&str], entries: &[String]| {
        for (number, entry) in (1_usize..).zip(entries) {
            if let Err(fault) = origins(entry) {
                problems.push(Problem::at_value(path, entry, format!("entry {number} {fault}")));
            }
        }
    };
    check(&["egress", "own_sites"], &policy.own_sites);
    for (group, endpoints) in &policy.endpoints {
        check(&["egress", "endpoints", group], endpoints);
    }
    problems
}
