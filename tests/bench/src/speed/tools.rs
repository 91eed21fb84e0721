//! The 48 tools. All have the same arguments and the same body, in every framework.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;
use tool_core::{Access, Actor, Adapter, Caller, Configuration, Gate, Policy, Provider, Registry, TrustZone};

/// Hands `$declare` each tool's type, name, group, class and flags.
macro_rules! with_tools {
    ($declare:ident) => {
        $declare! {
            ReadPage read_page (Content, EditorContent)
            SearchPages search_pages (Content, EditorContent)
            ListDrafts list_drafts (Content, EditorContent)
            PageHistory page_history (Content, EditorContent)
            FindBrokenLinks find_broken_links (Content, EditorContent)
            ListTranslations list_translations (Content, EditorContent, admin)
            ReadComments read_comments (Content, EditorContent)
            PageTree page_tree (Content, EditorContent)
            SearchManual search_manual (Rag, PublicContent)
            RelatedArticles related_articles (Rag, PublicContent, disabled)
            SearchFaq search_faq (Rag, PublicContent)
            Glossary glossary (Rag, PublicContent)
            ListFiles list_files (Files, EditorContent, admin)
            FileMetadata file_metadata (Files, EditorContent)
            FindUnusedImages find_unused_images (Files, EditorContent)
            SearchMedia search_media (Files, EditorContent)
            FolderSizes folder_sizes (Files, EditorContent)
            ReadSource read_source (Code, SourceCode)
            SearchCode search_code (Code, SourceCode)
            ListTemplates list_templates (Code, SourceCode, admin)
            FindSymbol find_symbol (Code, SourceCode, disabled)
            ListPackages list_packages (Code, SourceCode)
            RecentCommits recent_commits (Code, SourceCode)
            ListTables list_tables (Structure, InternalConfiguration)
            DescribeTable describe_table (Structure, InternalConfiguration)
            ListIndexes list_indexes (Structure, InternalConfiguration)
            ListRelations list_relations (Structure, InternalConfiguration, admin)
            PendingMigrations pending_migrations (Structure, InternalConfiguration)
            CountRows count_rows (Structure, InternalConfiguration)
            ReadSettings read_settings (Configuration, InternalConfiguration)
            ListSites list_sites (Configuration, InternalConfiguration)
            ListRedirects list_redirects (Configuration, InternalConfiguration, disabled)
            FeatureFlags feature_flags (Configuration, InternalConfiguration)
            CacheSettings cache_settings (Configuration, InternalConfiguration, admin)
            ListRoutes list_routes (Configuration, InternalConfiguration)
            ReadLog read_log (System, SystemDiagnostics)
            GetEnv get_env (System, SystemDiagnostics)
            DiskUsage disk_usage (System, SystemDiagnostics)
            ListJobs list_jobs (System, SystemDiagnostics)
            SlowQueries slow_queries (System, SystemDiagnostics)
            QueueDepth queue_depth (System, SystemDiagnostics, admin)
            ProbeUrl probe_url (System, SystemDiagnostics)
            ServerStatus server_status (System, SystemDiagnostics, disabled)
            ListUsers list_users (Accounts, SecretAdjacent)
            ListRoles list_roles (Accounts, SecretAdjacent)
            FailedLogins failed_logins (Accounts, SecretAdjacent)
            ActiveSessions active_sessions (Accounts, SecretAdjacent)
            LastException last_exception (Accounts, SecretAdjacent, admin)
        }
    };
}
pub(crate) use with_tools;

/// The tool that the call races call.
pub const CALLED: &str = "search_pages";
pub const ARGUMENTS: &str = r#"{"query":"opening hours","limit":10,"drafts":true}"#;
pub const ALLOWED_GROUPS: [&str; 6] = ["content", "rag", "files", "code", "structure", "system"];
pub const ZONE: TrustZone = TrustZone::ExternalEu;

#[derive(Serialize, JsonSchema)]
pub struct Found {
    title: String,
    hits: u32,
    drafts: bool,
}

macro_rules! tool {
    ($type:ident ($group:ident, $class:ident $(, $flag:ident)*) $(#[$query:meta] #[$limit:meta])?) => {
        /// Find the entries that match a query, best first.
        #[derive(Tool, Deserialize, JsonSchema)]
        #[tool(group = groups::$group, effect = ReadOnly $(, $flag)*)]
        #[data_class($class)]
        pub struct $type {
            /// The words to look for.
            $(#[$query])?
            query: String,
            /// The most entries to return.
            $(#[$limit])?
            limit: u32,
            /// Whether to include unpublished entries.
            drafts: bool,
        }

        impl $type {
            pub fn body(self) -> Found {
                Found { title: self.query, hits: self.limit, drafts: self.drafts }
            }
        }

        impl Run for $type {
            type State = NoState;
            type Output = Found;

            async fn call(self, _: Cx<'_, Self>) -> Result<Found, ToolError> {
                Ok(self.body())
            }
        }
    };
}

macro_rules! declare {
    ($($type:ident $name:ident $attributes:tt)*) => {
        $(tool!($type $attributes);)*
        registry! { pub TOOLS for (): [$($type),*] }
        registry! { pub WITH_BOUNDED for (): [$($type,)* Bounded] }
    };
}
with_tools!(declare);

tool!(Bounded (Content, EditorContent) #[schemars(length(min = 1, max = 200))] #[schemars(range(min = 1, max = 50))]);

impl Bounded {
    /// For the contenders that do not enforce a schema's bounds themselves.
    pub fn checked_body(self) -> Result<Found, &'static str> {
        let within = (1..=200).contains(&self.query.chars().count()) && (1..=50).contains(&self.limit);
        if within { Ok(self.body()) } else { Err("out of bounds") }
    }
}

/// A gate at which each condition withholds some tools from [`editor`].
pub fn strict_gate() -> Gate {
    let policy = Policy::new()
        .with_provider("cloud", Provider::new(Adapter::Anthropic, "http://127.0.0.1").with_trust_zone(ZONE))
        .with_configuration("support", Configuration::new("cloud", "model").with_allowed_groups(ALLOWED_GROUPS));
    Gate::new(&TOOLS, (), policy).expect("a valid policy")
}

pub fn editor() -> Caller {
    Caller::new(Actor::user("editor")).with_configuration("support")
}

/// A policy that withholds nothing from an admin, since rmcp and rig withhold nothing.
pub fn open_policy(registry: &Registry<()>) -> Policy {
    registry.tools().iter().fold(Policy::new(), |policy, tool| policy.with_tool_switch(tool.name(), true))
}

pub fn admin() -> Caller {
    Caller::new(Actor::admin("admin")).with_zone(TrustZone::Local)
}

pub fn full_access(registry: &'static Registry<()>) -> Access {
    let gate = Gate::new(registry, (), open_policy(registry)).expect("a valid policy");
    gate.access(admin()).expect("no configuration to miss")
}
