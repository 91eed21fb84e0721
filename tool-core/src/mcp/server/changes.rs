//! When to tell a client that its list of tools has changed.

use std::sync::Arc;

use tokio::sync::watch;

use super::Server;
use super::message::Arrival;
use super::request::Requester;
use crate::tool::ToolInfo;

/// The policy changes that alter one client's list. It learns nothing of the others.
pub(super) struct ListChanges {
    server: Arc<Server>,
    client: Requester,
    policy: watch::Receiver<()>,
    /// `None` if the policy changed between the request's arrival and the first look at it.
    listed: Option<Vec<&'static str>>,
}

impl ListChanges {
    pub(super) fn new(server: Arc<Server>, client: Requester, arrival: &Arrival) -> Self {
        let listed = names(&server, &client);
        let policy = arrival.changes.clone();
        let listed = matches!(policy.has_changed(), Ok(false)).then_some(listed);
        Self { server, client, policy, listed }
    }

    pub(super) async fn next(&mut self) -> Option<()> {
        loop {
            self.policy.changed().await.ok()?;
            let listed = Some(names(&self.server, &self.client));
            if listed != self.listed {
                self.listed = listed;
                return Some(());
            }
        }
    }
}

fn names(server: &Server, client: &Requester) -> Vec<&'static str> {
    client.access(server).map(|access| access.offered().map(ToolInfo::name).collect()).unwrap_or_default()
}
