//! Guesses from its name whether a column holds a credential. In doubt, it does.

/// These count anywhere in a name, whatever separates its words.
const STEMS: &[&str] = &[
    "accesskey",
    "apikey",
    "authorization",
    "backupcode",
    "connectionstring",
    "cookie",
    "credential",
    "databaseurl",
    "encryptionkey",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "recoverycode",
    "secret",
    "sessionid",
    "signingkey",
    "token",
];

/// These are parts of harmless words too, such as `shipping`, so they count only as whole words.
const WORDS: &[&str] = &["dsn", "hash", "jwt", "mfa", "otp", "pass", "pin", "pw", "pwd", "salt", "totp"];

pub(super) fn looks_like_credential(column: &str) -> bool {
    let words = words(column);
    let joined = words.concat();
    STEMS.iter().any(|stem| joined.contains(stem))
        || words.iter().any(|word| WORDS.contains(&word.as_str()))
        // `license_key` is one; the `key` of a key-value table is not.
        || words.iter().skip(1).any(|word| word == "key" || word == "keys")
}

/// The lower-case words of `snake_case`, `camelCase` or `SSHKey2`.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|run| !run.is_empty()) {
        let lower = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
        let starts = (1..run.len()).filter(|&at| !lower(at) && (lower(at - 1) || lower(at + 1)));
        let mut start = 0;
        for end in starts.chain([run.len()]) {
            words.push(run[start..end].to_ascii_lowercase());
            start = end;
        }
    }
    words
}
