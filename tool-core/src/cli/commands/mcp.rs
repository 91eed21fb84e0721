use std::net::SocketAddr;

use super::follow::Verbosity;
use super::serving::{self, follow_policy};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::mcp::Server;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Mcp {
    /// Serve streamable HTTP at this loopback address, such as 127.0.0.1:8080, in place of stdio
    #[arg(long, value_name = "ADDR", value_parser = serving::address)]
    http: Option<SocketAddr>,
    /// The client's model reads nothing but its user and this server, so a session starts untainted
    #[arg(long)]
    only_source: bool,
    #[command(flatten)]
    verbosity: Verbosity,
}

impl Mcp {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        if self.http.is_some() && session.options.actor().id().is_some() {
            return Err(Error::usage("`--http` authenticates nobody, so every client is anonymous; leave out `--as`"));
        }
        let file = session.load_any_policy()?;
        let server = self.server(session).await?;
        let access = session.gate.access(session.options.caller())?;
        let policy = file.as_ref().map_or("no policy file".to_owned(), |_| session.policy_path().display().to_string());
        let announce =
            |place| session.terminal.note(format!("serving MCP on {place}, in {}, with {policy}", access.zone()));

        if self.only_source {
            session.terminal.warn(
                "`--only-source` needs a session; a client of revision 2026-07-28 has none, and counts as tainted",
            );
        }
        let unruled = Server::rules_that_need_only_source(&access);
        if !self.only_source && !unruled.is_empty() {
            session.terminal.note(format!(
                "without `--only-source`, no rule releases `{}`, and a client without approval forms is not offered them",
                unruled.join("`, `")
            ));
        }

        let interrupted = session.interrupted();
        let mut serving = std::pin::pin!(async {
            let Some(address) = self.http else {
                announce("stdio".to_owned());
                return Ok(server.serve_stdio().await?);
            };
            let listener = serving::listen(address).await?;
            announce(format!("http://{}/mcp", listener.local_addr()?));
            Ok(server.serve_loopback(listener).await?)
        });
        tokio::select! {
            served = &mut serving => return served,
            () = interrupted => server.shutdown(),
            () = follow_policy(session, file) => {}
        }
        serving.await
    }

    async fn server(&self, session: &Session) -> Result<Server, Error> {
        // A client may start the server in any folder. Only a call leaves a store there.
        if session.options.store.is_some() {
            session.store.open().await?;
        }
        let (terminal, verbosity) = (session.terminal.clone(), self.verbosity);
        let server = Server::new(session.gate.clone(), session.caller().await?)?;
        let server = if self.only_source { server.only_source() } else { server };
        Ok(server.on_result(move |call, result| {
            if let Some(cause) = verbosity.cause(result) {
                terminal.warn(format!("`{}` ended as {}: {cause}", call.name(), result.status()));
            }
        }))
    }
}
