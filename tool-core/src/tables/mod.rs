//! Which tables and columns a tool may show, decided in one place for every tool.

mod columns;

use std::fmt;

use crate::gate::{Access, Current};
use crate::policy::table_pattern;
use crate::support::sql_name;
use crate::tool::ToolError;

/// The run store, and the catalogues that would name every denied table.
const ALWAYS_DENIED: &[&str] = &["tool_core_*", "sqlite_*", "pg_*", "information_schema"];

/// The tables and columns that the code keeps from every tool and every actor, admins included.
///
/// Declare one, and share it among all tools that list, describe or read tables. Only
/// [`Cx::tables`](crate::Cx::tables) can query it, so the operator's denials and the actor's grants always count too.
///
/// ```
/// use tool_core::prelude::*;
/// use tool_core::{TablePolicy, testing};
///
/// static TABLES: TablePolicy = TablePolicy::denying(&["payroll", "vault_*"]);
///
/// /// Write the query that counts a table's rows.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::Structure, effect = ReadOnly)]
/// #[data_class(group)]
/// struct CountQuery { table: String }
///
/// impl Run for CountQuery {
///     type State = NoState;
///     type Output = String;
///     async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
///         let existing = ["pages", "payroll"]; // ask your database
///         let table = cx.tables(&TABLES).find(&self.table, existing)?;
///         Ok(format!("SELECT count(*) FROM {}", table.quoted()))
///     }
/// }
///
/// let ask = |arguments| testing::block_on(testing::call::<CountQuery>((), arguments));
/// assert_eq!(ask(r#"{"table": "[PAGES]"}"#).text(), r#"SELECT count(*) FROM "pages""#);
/// assert_eq!(ask(r#"{"table": "payroll"}"#).text(), ask(r#"{"table": "nothing"}"#).text());
/// ```
///
#[doc = include_str!("columns.md")]
#[derive(Debug)]
#[must_use]
pub struct TablePolicy {
    denied: &'static [&'static str],
    hidden_columns: &'static [&'static str],
}

impl TablePolicy {
    /// Denies these tables, in any letter case and any schema. A trailing `*` makes a prefix.
    ///
    /// A pattern matches any dot-separated part of a listed name. One that could match nothing, such as `*_log`,
    /// `vault_%`, `hr.payroll` or a quoted name, is malformed, and in a policy an error when it loads.
    ///
    /// # Panics
    ///
    /// On a malformed pattern. In a `static` or `const` that is a compile error.
    #[track_caller]
    pub const fn denying(tables: &'static [&'static str]) -> Self {
        table_pattern::assert_valid(tables);
        Self { denied: tables, hidden_columns: &[] }
    }

    /// Hides these columns of every table, besides those whose names look like credentials.
    ///
    /// # Panics
    ///
    /// On a malformed pattern or a second call. In a `static` or `const` that is a compile error.
    #[track_caller]
    pub const fn hiding_columns(self, columns: &'static [&'static str]) -> Self {
        assert!(self.hidden_columns.is_empty(), "a second `hiding_columns` would replace the first; give one list");
        table_pattern::assert_valid(columns);
        Self { hidden_columns: columns, ..self }
    }

    /// The permission that grants a table, by its exact name: `tables.read:pages` for `pages`.
    /// Give it to [`Actor::with_permission`](crate::Actor::with_permission).
    pub fn permission(table: &str) -> String {
        format!("tables.read:{table}")
    }
}

/// A [`TablePolicy`] joined with the operator's denials and the actor's grants. [`Cx::tables`](crate::Cx::tables) makes one.
///
/// Both methods take `existing`, the names of the tables as the database lists them, and give
/// back only names from that list.
pub struct Tables<'a> {
    code: &'static TablePolicy,
    access: Current<'a>,
}

impl<'a> Tables<'a> {
    pub(crate) fn new(code: &'static TablePolicy, access: &'a Access) -> Self {
        Self { code, access: access.current() }
    }

    /// The readable ones among `existing`, in their order.
    pub fn list(&self, existing: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Table> {
        let readable = existing.into_iter().filter(|name| self.may_read(name.as_ref()));
        readable.map(|name| Table { name: name.as_ref().to_owned(), policy: self.code }).collect()
    }

    /// The readable table that a model means by `asked`, in any letter case or SQL quoting.
    ///
    /// The error is written for the model, and is the same for a table that is denied, one that is
    /// not granted and one that does not exist.
    ///
    /// The quotes may be `"…"`, `'…'`, `[…]` or backticks. Of two readable tables that differ only in case, it needs
    /// the exact name.
    pub fn find(&self, asked: &str, existing: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Table, ToolError> {
        // Denied tables go first, so that they cannot even make a name ambiguous.
        let readable = self.list(existing);
        let unquoted = sql_name::unquote(asked);
        let exactly = |wanted: &str| readable.iter().find(|table| table.name == wanted);
        let in_any_case = || {
            let folded = sql_name::fold(&unquoted);
            let mut alike = readable.iter().filter(|table| sql_name::fold(&table.name) == folded);
            alike.next().filter(|first| alike.all(|other| other.name == first.name))
        };
        let found = exactly(asked).or_else(|| exactly(&unquoted)).or_else(in_any_case);
        found.cloned().ok_or_else(|| ToolError::for_model("Unknown table."))
    }

    fn may_read(&self, table: &str) -> bool {
        let operator = self.access.policy().denied_tables.iter().map(String::as_str);
        let denied = ALWAYS_DENIED.iter().chain(self.code.denied).copied().chain(operator);
        !table_pattern::any_matches(denied, table)
            && self.access.actor().has_permission(&TablePolicy::permission(table))
    }
}

impl fmt::Debug for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tables").finish_non_exhaustive()
    }
}

/// A table that exists and may be shown. Its name is the database's, never the model's text.
#[derive(Clone)]
pub struct Table {
    name: String,
    policy: &'static TablePolicy,
}

impl Table {
    /// Its name, as the database listed it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name as one identifier of standard SQL, in double quotes.
    pub fn quoted(&self) -> String {
        sql_name::quote(&self.name)
    }

    /// Whether a column may be shown: it neither looks like a credential nor is hidden by the policy.
    pub fn shows_column(&self, column: &str) -> bool {
        !columns::looks_like_credential(column)
            && !table_pattern::any_matches(self.policy.hidden_columns.iter().copied(), column)
    }

    /// The query for all rows and those of `columns` that may be shown, or `None` if none may.
    /// Pass the columns as the database lists them.
    pub fn select(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
        let shown = columns.into_iter().filter(|column| self.shows_column(column.as_ref()));
        let quoted: Vec<String> = shown.map(|column| sql_name::quote(column.as_ref())).collect();
        (!quoted.is_empty()).then(|| format!("SELECT {} FROM {}", quoted.join(", "), self.quoted()))
    }
}

// The policy is left out, because it names the denied tables.
impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(&self.name).finish()
    }
}
