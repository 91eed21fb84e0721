//! What a command works with.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use tokio_util::sync::WaitForCancellationFutureOwned;

use super::signals::Interruption;
use super::store::LazyStore;
use super::{Error, Options, Terminal};
use crate::agent::{Agent, Metadata, OnResume};
use crate::gate::{Caller, Context, Gate};
use crate::policy_file::PolicyFile;
use crate::provider::http::HttpModel;
use crate::store::{AnyStore, Tenants};

const DEFAULT_POLICY: &str = "policy.toml";

pub(super) struct Session {
    /// Its policy is empty until one is loaded.
    pub(super) gate: Gate,
    pub(super) options: Options,
    pub(super) terminal: Arc<Terminal>,
    pub(super) store: Arc<LazyStore>,
    on_resume: Option<OnResume>,
    interruption: OnceLock<Interruption>,
}

impl Session {
    pub(super) fn new(
        gate: Gate,
        options: Options,
        on_resume: Option<OnResume>,
        terminal: Arc<Terminal>,
    ) -> Result<Self, Error> {
        options.check()?;
        let store = Arc::new(LazyStore::new(options.store.clone(), terminal.clone()));
        Ok(Self {
            gate: gate.with_store(store.clone()),
            options,
            terminal,
            store,
            on_resume,
            interruption: OnceLock::new(),
        })
    }

    /// The tenants that the options name.
    pub(super) fn tenants(&self) -> Tenants {
        if self.options.all_tenants { Tenants::All } else { Tenants::Only(self.options.tenant.clone()) }
    }

    pub(super) fn policy_path(&self) -> &Path {
        self.options.policy.as_deref().unwrap_or(Path::new(DEFAULT_POLICY))
    }

    /// Only the default file may be absent. One that cannot be read, or a dangling link, is an error.
    fn has_policy(&self) -> bool {
        let absent = self.policy_path().symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        self.options.policy.is_some() || !absent
    }

    pub(super) fn policy_file(&self) -> Result<PolicyFile, Error> {
        if !self.has_policy() {
            return Err(Error::Failed(format!(
                "there is no {DEFAULT_POLICY} here; name the policy with `--policy FILE`"
            )));
        }
        Ok(PolicyFile::read(self.policy_path())?)
    }

    pub(super) fn load_policy(&self) -> Result<PolicyFile, Error> {
        let file = self.policy_file()?;
        file.apply(&self.gate)?;
        Ok(file)
    }

    /// For the commands that can do with the tools' defaults.
    pub(super) fn load_any_policy(&self) -> Result<Option<PolicyFile>, Error> {
        (self.has_policy() || self.options.configuration.is_some()).then(|| self.load_policy()).transpose()
    }

    /// The same, for commands whose answer would mislead someone who thinks that their policy was read.
    pub(super) fn load_policy_or_say_so(&self) -> Result<Option<PolicyFile>, Error> {
        let file = self.load_any_policy()?;
        if file.is_none() {
            self.terminal.note(format!("there is no {DEFAULT_POLICY} here, so every tool has its default switch"));
        }
        Ok(file)
    }

    pub(super) fn agent(&self, store: &AnyStore) -> Agent {
        let mut agent = Agent::new(self.gate.clone(), HttpModel::new()).with_store(store.clone());
        agent.on_resume.clone_from(&self.on_resume);
        agent
    }

    /// The context of the actor that the options name.
    pub(super) async fn context(&self, metadata: &Metadata) -> Result<Context, Error> {
        let Some(OnResume(look_up)) = &self.on_resume else { return Ok(Context::new()) };
        let fetched = look_up(self.options.actor(), metadata.clone()).await.map(|(_, context)| context);
        fetched.map_err(|error| Error::Failed(format!("the actor's context could not be had: {error}")))
    }

    /// The caller that the options name, with its context.
    pub(super) async fn caller(&self) -> Result<Caller, Error> {
        Ok(self.options.caller().with_context(self.context(&Metadata::new()).await?))
    }

    /// Until this is first called, Ctrl-C and SIGTERM end the process.
    fn interruption(&self) -> &Interruption {
        self.interruption.get_or_init(Interruption::listen)
    }

    pub(super) fn was_interrupted(&self) -> bool {
        self.interruption().either.is_cancelled()
    }

    /// Completes at the first Ctrl-C or SIGTERM.
    pub(super) fn interrupted(&self) -> WaitForCancellationFutureOwned {
        self.interruption().either.clone().cancelled_owned()
    }

    pub(super) fn ctrl_c(&self) -> WaitForCancellationFutureOwned {
        self.interruption().ctrl_c.clone().cancelled_owned()
    }

    pub(super) fn sigterm(&self) -> WaitForCancellationFutureOwned {
        self.interruption().sigterm.clone().cancelled_owned()
    }

    /// Awaits `work`, and shuts `agent` down if `signal` comes first.
    pub(super) async fn shutting_down_on<F: Future>(&self, signal: impl Future, agent: &Agent, work: F) -> F::Output {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            output = &mut work => return output,
            _ = signal => {}
        }
        tokio::join!(biased; self.shut_down(agent), work).1
    }

    pub(super) async fn shut_down(&self, agent: &Agent) {
        let grace = self.options.grace;
        let mut shutdown = std::pin::pin!(agent.shutdown(grace));
        // The first poll begins the shutdown, so no released call starts once the note can be read.
        tokio::select! {
            biased;
            () = &mut shutdown => return,
            () = std::future::ready(()) => {}
        }
        self.terminal.note(format!("stopping; what is under way has {} to end", humantime::format_duration(grace)));
        shutdown.await;
    }
}
