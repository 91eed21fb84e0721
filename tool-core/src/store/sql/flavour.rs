/// The words that differ between databases.
pub(in crate::store) struct Flavour {
    /// Gives a row if `tool_core_migrations` exists.
    pub(in crate::store) find_migrations: &'static str,
    /// Begins a transaction that waits up to ten minutes for every other process's migration.
    pub(in crate::store) begin_alone: &'static str,
    /// The type of a 64-bit number.
    pub(in crate::store) integer: &'static str,
    /// The type of text that is ordered by its bytes.
    pub(in crate::store) key: &'static str,
    /// The type of a primary key that counts up from 1.
    pub(in crate::store) counter: &'static str,
    /// What follows a table's columns.
    pub(in crate::store) table_options: &'static str,
    /// What follows the columns of a table that holds nothing but its primary key.
    pub(in crate::store) key_table_options: &'static str,
    /// What version 1 needs besides the shared statements.
    pub(in crate::store) after_version_1: &'static str,
    /// The same for version 2. It must make a run's pieces and terms go when the run is deleted.
    pub(in crate::store) after_version_2: &'static str,
    /// The same for version 3, and a thread's entries.
    pub(in crate::store) after_version_3: &'static str,
    /// A table of the elements of the JSON array in this parameter, in a column named `value`.
    pub(in crate::store) elements: fn(&str) -> String,
    /// What follows a column to look up each result of this query in the column's index.
    pub(in crate::store) among: fn(&str) -> String,
    /// A table of the [texts](super::Statement::bind_texts) in this parameter: `value`, and its index from 0 as `key`.
    pub(in crate::store) texts: fn(&str) -> String,
    /// The function that gives the place of its second argument in its first, or 0.
    pub(in crate::store) find_text: &'static str,
    /// Whether a statement can name the index to use. If not, `a = $1 AND b > $2 ORDER BY b` has to compare pairs, lest
    /// the planner walk an index of `b` alone.
    pub(in crate::store) names_indexes: bool,
    /// If a `WITH` clause can write, a commit is one statement, and selects this expression to make itself durable.
    /// If not, its statements must run in a transaction that keeps all other writers out.
    pub(in crate::store) durably: Option<&'static str>,
}
