//! Reads a `postgres://` URL, and decides how the connection is protected.

use std::env;
use std::net::IpAddr;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

/// sqlx would ignore any other, and log its value, which may be a password.
const URL_PARAMETERS: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

pub(super) struct ServerAddress {
    pub(super) options: PgConnectOptions,
    /// Whether the server is verified only because nothing was said about it.
    pub(super) verifies_by_default: bool,
    /// Whether the URL allows prepared statements.
    pub(super) prepares: bool,
}

impl ServerAddress {
    /// The server and the database, without credentials.
    pub(super) fn place(&self) -> String {
        let options = &self.options;
        let host = options.get_socket().map_or(options.get_host().into(), |folder| folder.to_string_lossy());
        let name = options.get_database().unwrap_or(options.get_username());
        format!("{host}:{}/{name}", options.get_port())
    }
}

/// No message quotes the URL: where it is malformed, any part may be a piece of the password.
pub(super) fn parse(url: &str) -> Result<ServerAddress, String> {
    const ENCODE: &str = "percent-encode any of `/?#@&` in the password";
    let url = Url::parse(url).map_err(|error| format!("{error}; {ENCODE}"))?;
    if !matches!(url.scheme(), "postgres" | "postgresql") || !url.has_authority() {
        return Err("it must start with `postgres://`".to_owned());
    }
    if url.path().contains('@') || url.fragment().is_some() {
        return Err(format!("it has a stray `@` or `#`; {ENCODE}"));
    }
    if url.query_pairs().any(|(name, _)| !URL_PARAMETERS.contains(&&*name)) {
        return Err(format!("it has a parameter other than {}", URL_PARAMETERS.join(", ")));
    }
    let options = PgConnectOptions::from_url(&url)
        .map_err(|_| "`sslmode`, a number or an address has a wrong value, or an escape is not UTF-8".to_owned())?;
    let setting = |parameter, variable| {
        let in_environment = || env::var_os(variable).map(|value| value.to_string_lossy().into_owned());
        last_value(&url, parameter).or_else(in_environment).filter(|value| !value.is_empty())
    };
    let is_socket = options.get_socket().is_some() || options.get_host().starts_with('/');
    let stays_here =
        is_loopback(options.get_host()) && setting("hostaddr", "PGHOSTADDR").is_none_or(|it| is_loopback(&it));

    // sqlx takes a misspelt PGSSLMODE for `prefer`, and never uses TLS for `allow`.
    let stated = setting("sslmode", "PGSSLMODE")
        .map(|mode| mode.parse::<PgSslMode>())
        .transpose()
        .map_err(|_| "PGSSLMODE must be disable, allow, prefer, require, verify-ca or verify-full".to_owned())?;
    let verifies_by_default = stated.is_none() && !is_socket && !stays_here;
    let mode = match stated {
        None if verifies_by_default => PgSslMode::VerifyFull,
        None | Some(PgSslMode::Allow) => PgSslMode::Prefer,
        Some(mode) => mode,
    };
    // Below `verify-ca` sqlx ignores the file. At `verify-ca` it trusts the system's roots too, and so anyone's
    // public certificate.
    let has_root = setting("sslrootcert", "PGSSLROOTCERT").is_some();
    if has_root && !is_socket && !matches!(mode, PgSslMode::VerifyFull | PgSslMode::Disable) {
        return Err("a root certificate (`sslrootcert` or PGSSLROOTCERT) protects nothing without \
                    `sslmode=verify-full`; add that. The system's roots are trusted as well"
            .to_owned());
    }
    let prepares = last_value(&url, "statement-cache-capacity").is_none_or(|capacity| capacity.parse() != Ok(0));
    // PgBouncer refuses a startup parameter that it does not know, and no statement here reads a float.
    Ok(ServerAddress { options: options.ssl_mode(mode).extra_float_digits(None), verifies_by_default, prepares })
}

fn last_value(url: &Url, parameter: &str) -> Option<String> {
    url.query_pairs().filter(|(name, _)| name == parameter).last().map(|(_, value)| value.into_owned())
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
