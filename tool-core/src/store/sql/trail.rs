//! The statements on `tool_core_audit`.

use std::sync::Arc;

use super::fault::retrying;
use super::value::{Row, Statement, escape};
use super::{Database, Flavour};
use crate::gate::audit::AuditRecord;
use crate::store::{AuditQuery, StoreError, Tenants};
use crate::support::{Timestamp, ids};

const COLUMNS: &str = "time, kind, run, actor, configuration, tool, class, zone, detail, tenant";

/// The statement that appends `records` on the condition `won`. A `writer` is stored at most once.
pub(super) fn insert(
    s: &mut Statement,
    flavour: &Flavour,
    records: &[AuditRecord],
    writer: Option<&str>,
    won: &str,
) -> Result<String, StoreError> {
    let rows = records.iter().map(|record| {
        let AuditRecord { time, kind, run, actor, configuration, tool, class, zone, detail, tenant } = record;
        let [run, actor, configuration, tool, detail, tenant] =
            [run, actor, configuration, tool, detail, tenant].map(|text| text.as_deref().map(escape));
        let (kind, class, zone) = (kind.as_str(), class.as_str(), zone.as_str());
        (time.unix_millis(), kind, run, actor, configuration, tool, class, zone, detail, tenant, writer)
    });
    let rows = (flavour.elements)(&s.bind_json(&rows.collect::<Vec<_>>())?);
    Ok(format!(
        "INSERT INTO tool_core_audit ({COLUMNS}, writer) SELECT CAST(value ->> 0 AS BIGINT), value ->> 1, value ->> 2, \
         value ->> 3, value ->> 4, value ->> 5, value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10 \
         FROM {rows} WHERE {won}"
    ))
}

/// A record outside a commit carries a token, so that a repeated attempt cannot double it.
pub(super) async fn record(database: &dyn Database, record: &AuditRecord) -> Result<(), StoreError> {
    let token = ids::ordered().map_err(|error| StoreError::new(error.to_string()))?;
    let mut s = Statement::default();
    let insert = insert(&mut s, database.flavour(), std::slice::from_ref(record), Some(&token), "true")?;
    s.sql = insert + " ON CONFLICT (writer) WHERE writer IS NOT NULL DO NOTHING";
    let write = Arc::new(s);
    retrying(|repeated| database.try_write(write.clone(), repeated)).await.map(drop)
}

pub(super) async fn page(
    database: &dyn Database,
    tenants: &Tenants,
    query: &AuditQuery,
) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
    let after = i64::try_from(query.after).unwrap_or(i64::MAX);
    let newest = database.fetch(Statement::plain("SELECT max(position) FROM tool_core_audit")).await?.pop();
    let Some(newest) = newest.and_then(|mut row| row.integer::<i64>()).filter(|&newest| newest > after) else {
        return Ok(Vec::new());
    };
    // A record with a lower position may still be on its way, and a reader who had passed it would never come back.
    database.await_records().await?;

    let last =
        query.before.and_then(|before| i64::try_from(before).ok()).map_or(newest, |before| newest.min(before - 1));
    let statement = Statement::build(|s| {
        let mut filter = format!("position > {} AND position <= {}", s.bind(after), s.bind(last));
        for (column, value) in [("run", query.run.as_deref()), ("kind", query.kind.map(|kind| kind.as_str()))] {
            filter.extend(value.map(|value| format!(" AND {column} = {}", s.bind(value))));
        }
        // A run has fewer records than a tenant, so an expression keeps the planner off the tenants' index.
        filter += &s.scope(if query.run.is_some() { "(tenant || '')" } else { "tenant" }, tenants);
        let way = if query.before.is_some() { "DESC" } else { "ASC" };
        let by_tenant = query.run.is_none() && *tenants != Tenants::All;
        let order = if by_tenant { format!("tenant {way}, position {way}") } else { format!("position {way}") };
        let limit = s.bind(i64::from(query.limit));
        format!("SELECT position, {COLUMNS} FROM tool_core_audit WHERE {filter} ORDER BY {order} LIMIT {limit}")
    });
    database.fetch(statement).await?.into_iter().map(read_numbered).collect()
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
    })
}
