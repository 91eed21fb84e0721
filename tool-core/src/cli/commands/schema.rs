use crate::agent::Metadata;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::schema::{Adapter, ChangeKind, Declarable, Dialect};
use crate::support::UnknownName;
use crate::support::named::position;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Schema {
    /// openai-chat, openai-responses, anthropic, gemini, ollama, bedrock or mcp
    #[arg(long, value_parser = dialect)]
    dialect: Dialect,
    /// Use the provider's strict mode, if it has one
    #[arg(long)]
    strict: bool,
}

impl Schema {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let Session { gate, options, terminal, .. } = session;
        session.load_any_policy()?;
        if self.strict && self.dialect.strict().is_none() {
            terminal.warn(format!("{} has no strict mode, so these are its plain declarations", self.dialect));
        }
        let dialect = self.dialect.strict().filter(|_| self.strict).unwrap_or(self.dialect);
        let declarations = match options.declared_caller(options.actor()) {
            Some(caller) => {
                gate.access(caller.with_context(session.context(&Metadata::new()).await?))?.declarations(dialect)?
            }
            None => gate.toolbox().declare(dialect, (0..gate.tools().len()).map(Declarable::Registered).collect())?,
        };
        terminal.json_text(declarations.json());
        for change in declarations.changes() {
            if matches!(change.kind(), ChangeKind::FellBack | ChangeKind::Unsupported) {
                terminal.note(change);
            }
        }
        Ok(())
    }
}

fn dialect(text: &str) -> Result<Dialect, UnknownName> {
    let adapters = Adapter::ALL.iter().map(|adapter| (adapter.as_str(), adapter.dialect()));
    let (names, dialects): (Vec<_>, Vec<_>) =
        adapters.chain([("bedrock", Dialect::Bedrock), ("mcp", Dialect::Mcp)]).unzip();
    position("dialect", text, &names).map(|index| dialects[index])
}
