//! What the commands that keep serving share.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::net::TcpListener;

use super::check::show_warnings;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::policy_file::PolicyFile;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn listen(address: SocketAddr) -> Result<TcpListener, Error> {
    TcpListener::bind(address).await.map_err(|error| Error::Failed(format!("cannot listen on {address}: {error}")))
}

/// Shows the warnings of the file that was loaded. Then puts each edit of the file in force, and never ends.
pub(super) async fn follow_policy(session: &Session, loaded: Option<PolicyFile>) {
    let Some(loaded) = loaded else { return std::future::pending().await };
    show_warnings(session, &loaded);
    let mut handled = Ok(loaded.text().to_owned());
    let mut previous = handled.clone();
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let file = PolicyFile::read(session.policy_path());
        let seen = file.as_ref().map(|file| file.text().to_owned()).map_err(Clone::clone);
        // Half a file can be a valid and looser policy, so a text counts once it is seen twice.
        if seen == previous && seen != handled {
            handled.clone_from(&seen);
            match file.and_then(|file| file.apply(&session.gate)) {
                Ok(warnings) => {
                    warnings.iter().for_each(|warning| session.terminal.warn(warning));
                    session.terminal.note("the policy was reloaded");
                }
                Err(error) => {
                    error.problems().iter().for_each(|problem| session.terminal.error(problem));
                    session.terminal.warn("the last good policy stays in force");
                }
            }
        }
        previous = seen;
    }
}

/// No name is looked up.
pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let address = port.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port))).or_else(|_| text.parse());
    match address {
        Ok(address) if address.ip().to_canonical().is_loopback() => Ok(address),
        Ok(_) => Err("this server authenticates nobody, so it takes only a loopback address"),
        Err(_) => Err("expected a port, or an address such as 127.0.0.1:8080"),
    }
}
