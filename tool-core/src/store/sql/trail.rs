//! The statements on `tool_core_audit`.

use super::Database;
use super::value::Row;
use crate::gate::audit::AuditRecord;
use crate::store::{AuditQuery, StoreError};
use crate::support::Timestamp;

const RECORD: &str = "INSERT INTO tool_core_audit (time, kind, run, actor, configuration, tool, class, zone, detail) \
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";

macro_rules! page {
    ($filter:literal) => {
        concat!(
            "SELECT position, time, kind, run, actor, configuration, tool, class, zone, detail ",
            "FROM tool_core_audit WHERE position > $1",
            $filter,
            " ORDER BY position LIMIT $2"
        )
    };
}

impl dyn Database {
    pub(in crate::store) async fn record(&self, record: &AuditRecord) -> Result<(), StoreError> {
        let AuditRecord { time, kind, run, actor, configuration, tool, class, zone, detail, .. } = record;
        let columns = vec![
            time.unix_millis().into(),
            kind.as_str().into(),
            run.as_deref().into(),
            actor.as_deref().into(),
            configuration.as_deref().into(),
            tool.as_deref().into(),
            class.as_str().into(),
            zone.as_str().into(),
            detail.as_deref().into(),
        ];
        self.fetch(RECORD, columns).await.map(drop)
    }

    pub(in crate::store) async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        let sql = match (&query.run, query.kind) {
            (None, None) => page!(""),
            (Some(_), None) => page!(" AND run = $3"),
            (None, Some(_)) => page!(" AND kind = $3"),
            (Some(_), Some(_)) => page!(" AND run = $3 AND kind = $4"),
        };
        let mut parameters = vec![i64::try_from(query.after).unwrap_or(i64::MAX).into(), i64::from(query.limit).into()];
        parameters.extend(query.run.as_deref().map(Into::into));
        parameters.extend(query.kind.map(|kind| kind.as_str().into()));
        let numbered = |mut row: Row| {
            let position = row.integer().ok_or_else(|| StoreError::new("`tool_core_audit` has a corrupt position"))?;
            read(row).map(|record| (position, record)).ok_or_else(|| {
                StoreError::new(format!(
                    "audit record {position} is corrupt or from a newer tool-core, and was left as it is"
                ))
            })
        };
        self.fetch(sql, parameters).await?.into_iter().map(numbered).collect()
    }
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
        tenant: None,
    })
}
