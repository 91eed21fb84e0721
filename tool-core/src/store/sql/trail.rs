//! The statements on `tool_core_audit`.

use super::database::Database;
use super::flavour::Flavour;
use super::lanes::Lane;
use super::value::{Row, Statement, escape, number};
use crate::gate::audit::AuditRecord;
use crate::store::{AuditQuery, StoreError, Tenants};
use crate::support::Timestamp;

const COLUMNS: &str = "time, kind, run, actor, configuration, tool, class, zone, detail, tenant, call";

/// The statement that appends `records` on the condition `won`. With a `writer`, a repeat of it stores nothing.
pub(super) fn insert(
    s: &mut Statement,
    flavour: &Flavour,
    records: &[AuditRecord],
    writer: Option<&str>,
    won: &str,
) -> Result<String, StoreError> {
    let rows = records.iter().enumerate().map(|(index, record)| {
        let AuditRecord { time, kind, run, actor, configuration, tool, class, zone, detail, tenant, call } = record;
        let [run, actor, configuration, tool, detail, tenant, call] =
            [run, actor, configuration, tool, detail, tenant, call].map(|text| text.as_deref().map(escape));
        let (kind, class, zone) = (kind.as_str(), class.as_str(), zone.as_str());
        let writer = writer.map(|writer| mark(writer, index));
        (time.unix_millis(), kind, run, actor, configuration, tool, class, zone, detail, tenant, call, writer)
    });
    let rows = (flavour.elements)(&s.bind_json(&rows.collect::<Vec<_>>())?);
    let once = if writer.is_some() { " ON CONFLICT (writer) WHERE writer IS NOT NULL DO NOTHING" } else { "" };
    Ok(format!(
        "INSERT INTO tool_core_audit ({COLUMNS}, writer) SELECT CAST(value ->> 0 AS BIGINT), value ->> 1, value ->> 2, \
         value ->> 3, value ->> 4, value ->> 5, value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10, \
         value ->> 11 FROM {rows} WHERE {won}{once}"
    ))
}

fn mark(writer: &str, index: usize) -> String {
    format!("{writer}.{index}")
}

/// Whether the records that were inserted with `writer` are stored.
pub(super) async fn has_writer(database: &dyn Database, writer: &str) -> Result<bool, StoreError> {
    let first = mark(writer, 0);
    let statement = Statement::build(|s| format!("SELECT 1 FROM tool_core_audit WHERE writer = {}", s.bind(&*first)));
    Ok(!database.fetch(statement).await?.is_empty())
}

pub(super) async fn page(database: &dyn Database, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
    let after = number(query.after);
    let newest = database.fetch(Statement::plain("SELECT max(position) FROM tool_core_audit")).await?.pop();
    let Some(newest) = newest.and_then(|mut row| row.integer::<i64>()).filter(|&newest| newest > after) else {
        return Ok(Vec::new());
    };
    // A record with a lower position may still be on its way, and a reader who had passed it would never come back.
    database.await_records().await?;

    let last = query.before.map_or(newest, |before| newest.min(number(before) - 1));
    let statement = select(database.flavour(), query, after + 1, last);
    database.fetch(statement).await?.into_iter().map(read_numbered).collect()
}

/// Walks the one index that holds the query's records side by side, in the order of their positions.
fn select(flavour: &Flavour, query: &AuditQuery, first: i64, last: i64) -> Statement {
    let mut s = Statement::walking(Lane::of(&query.tenants));
    let kind = query.kind.map(|kind| kind.as_str());
    // The index's last column before `position`, and the other conditions. A run has few records, so an expression
    // keeps the planner off the other indexes.
    let (walked, rest) = match (query.run.as_deref(), kind, &query.tenants) {
        (Some(run), kind, tenants) => {
            let of_kind = kind.map(|kind| format!(" AND kind || '' = {}", s.bind(kind))).unwrap_or_default();
            (Some(("run", run)), of_kind + &s.scope("(tenant || '')", tenants))
        }
        (None, Some(kind), tenants) => (Some(("kind", kind)), s.scope("tenant", tenants)),
        (None, None, Tenants::Only(Some(tenant))) => (Some(("tenant", tenant.as_str())), String::new()),
        (None, None, tenants) => (None, s.scope("tenant", tenants)),
    };
    let (way, onward, back, start, end) = match query.before {
        None => ("ASC", ">=", "<=", s.bind(first), s.bind(last)),
        Some(_) => ("DESC", "<=", ">=", s.bind(last), s.bind(first)),
    };
    let (range, mut order) = match walked.map(|(column, value)| (column, s.bind(value))) {
        Some((column, value)) if !flavour.names_indexes => (
            format!("({column}, position) {onward} ({value}, {start}) AND {column} {back} {value}"),
            format!("{column} {way}, position {way}"),
        ),
        Some((column, value)) => {
            (format!("{column} = {value} AND position {onward} {start}"), format!("position {way}"))
        }
        None => (format!("position {onward} {start}"), format!("position {way}")),
    };
    if query.run.is_none() && query.tenants == Tenants::Only(None) {
        order = format!("tenant {way}, {order}");
    }
    let index = index_for(query).filter(|_| flavour.names_indexes).map(|name| format!(" INDEXED BY {name}"));
    let (index, limit) = (index.unwrap_or_default(), s.bind(i64::from(query.limit)));
    s.sql = format!(
        "SELECT position, {COLUMNS} FROM tool_core_audit{index} WHERE {range} AND position {back} {end}{rest} \
         ORDER BY {order} LIMIT {limit}"
    );
    s
}

fn index_for(query: &AuditQuery) -> Option<&'static str> {
    match (&query.run, &query.tenants, query.kind) {
        (Some(_), ..) => Some("tool_core_audit_by_run"),
        (None, Tenants::Only(_), Some(_)) => Some("tool_core_audit_by_tenant_and_kind"),
        (None, Tenants::Only(_), None) => Some("tool_core_audit_by_tenant"),
        (None, Tenants::All, Some(_)) => Some("tool_core_audit_by_kind"),
        (None, Tenants::All, None) => None,
    }
}

fn read_numbered(mut row: Row) -> Result<(u64, AuditRecord), StoreError> {
    let position = row.integer().ok_or_else(|| StoreError::new("`tool_core_audit` has a corrupt position"))?;
    read(row).map(|record| (position, record)).ok_or_else(|| {
        StoreError::new(format!("audit record {position} is corrupt or from a newer tool-core, and was left as it is"))
    })
}

fn read(mut row: Row) -> Option<AuditRecord> {
    Some(AuditRecord {
        time: Timestamp::from_unix_millis(row.integer()?),
        kind: row.name()?,
        run: row.nullable_text()?,
        actor: row.nullable_text()?,
        configuration: row.nullable_text()?,
        tool: row.nullable_text()?,
        class: row.name()?,
        zone: row.name()?,
        detail: row.nullable_text()?,
        tenant: row.nullable_text()?,
        call: row.nullable_text()?,
    })
}
