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
    /// A table of the elements of the JSON array in this parameter, in a column named `value`.
    pub(in crate::store) elements: fn(&str) -> String,
    /// What follows a column to look up each result of this query in the column's index.
    pub(in crate::store) among: fn(&str) -> String,
    /// Whether a `WITH` clause can write, so that a commit can be one statement. If not, a commit's statements
    /// must run in a transaction that keeps all other writers out.
    pub(in crate::store) writes_in_with: bool,
}
