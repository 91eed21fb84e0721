use std::error::Error;
use std::sync::{Arc, Mutex};

use tool_core::testing::block_on;
use tool_core::{
    Actor, AuditKind, AuditLog, AuditRecord, CallStatus, ConversationClass, DataClass, Enforcement, Gate, Timestamp,
};
use tool_core_tests::desk::{self, SECRET};

use crate::turns::{pending, statuses};
use crate::{accept, call};

#[derive(Default)]
struct Log {
    records: Mutex<Vec<AuditRecord>>,
    refuses: Option<AuditKind>,
}

impl AuditLog for Log {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        if self.refuses == Some(record.kind) {
            return Err("disk full".into());
        }
        self.records.lock().unwrap().push(record.clone());
        Ok(())
    }
}

impl Log {
    fn lines(&self) -> Vec<String> {
        let line = |record: &AuditRecord| {
            let [actor, configuration, tool, detail] =
                [&record.actor, &record.configuration, &record.tool, &record.detail]
                    .map(|text| text.as_deref().unwrap_or("-"));
            format!("{} {actor} {configuration} {tool} {} {} {detail}", record.kind, record.class, record.zone)
        };
        self.records.lock().unwrap().iter().map(line).collect()
    }
}

#[test]
fn the_trail_has_every_decision_and_no_content() {
    let (log, start) = (Arc::new(Log::default()), Timestamp::now());
    let gate = desk::gate(desk::policy()).0.with_audit(log.clone());
    let access = gate.access(desk::caller("cloud")).unwrap();
    let mut secret = ConversationClass::new();
    secret.join("vault", DataClass::SecretAdjacent);

    call(&access, SECRET, "{}");
    call(&access, "read_secret", "{}");
    call(&access, "send_mail", r#"{"number":1}"#);
    block_on(access.offer(&secret)).unwrap_err();
    let mail = [("send_mail", r#"{"number":1,"ending":"fail"}"#)];
    statuses(pending(accept(&access, &mail)).approve(&Actor::admin("boss")).unwrap());
    statuses(block_on(pending(accept(&access, &mail)).deny(&Actor::admin("boss"), SECRET)).unwrap());
    gate.replace_policy(desk::policy().with_enforcement(Enforcement::Observe)).unwrap();
    call(&access, "read_secret", "{}");
    block_on(access.offer(&secret)).unwrap();

    let expected = [
        "denied owner cloud - secretAdjacent externalGlobal notRegistered",
        "denied owner cloud read_secret secretAdjacent externalGlobal aboveCeiling",
        "denied owner cloud send_mail editorContent externalGlobal needsApproval",
        "sendBlocked owner cloud vault secretAdjacent externalGlobal -",
        "approvalRequested owner cloud send_mail editorContent externalGlobal -",
        "approved boss cloud send_mail editorContent externalGlobal -",
        "called owner cloud send_mail editorContent externalGlobal -",
        "writeEnded owner cloud send_mail editorContent externalGlobal failed",
        "approvalRequested owner cloud send_mail editorContent externalGlobal -",
        "approvalDenied boss cloud send_mail editorContent externalGlobal -",
        "callObserved owner cloud read_secret secretAdjacent externalGlobal -",
        "called owner cloud read_secret secretAdjacent externalGlobal -",
        "sendObserved owner cloud vault secretAdjacent externalGlobal -",
    ];
    assert_eq!(log.lines(), expected);
    let records = log.records.lock().unwrap();
    assert!(!serde_json::to_string(&*records).unwrap().contains(SECRET));
    assert!(records.iter().all(|record| record.time >= start));
}

#[test]
fn without_its_record_a_read_runs_and_a_write_does_not() {
    for kind in [AuditKind::Called, AuditKind::Approved] {
        let (gate, journal) = desk::gate(desk::policy());
        let access =
            gate.with_audit(Log { refuses: Some(kind), ..Log::default() }).access(desk::caller("local")).unwrap();
        let turn = pending(accept(&access, &[("send_mail", r#"{"number":1}"#), ("read_page", r#"{"id":666}"#)]));
        assert_eq!(statuses(turn.approve(&desk::owner()).unwrap()), [CallStatus::NotRun, CallStatus::Ok]);
        assert_eq!(journal.entries(), ["read 666"]);
    }
}

/// Stands for a slow log, during whose write the operator starts to enforce.
struct Overtaken(Gate);

impl AuditLog for Overtaken {
    async fn record(&self, _: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(self.0.replace_policy(desk::policy())?)
    }
}

#[test]
fn a_policy_that_changes_while_a_record_is_written_counts() {
    let observing = || {
        let (gate, journal) = desk::gate(desk::policy().with_enforcement(Enforcement::Observe));
        (gate.clone().with_audit(Overtaken(gate)).access(desk::caller("cloud")).unwrap(), journal)
    };
    let (access, journal) = observing();
    assert_eq!((call(&access, "read_secret", "").status(), journal.entries().len()), (CallStatus::Unavailable, 0));
    let mut secret = ConversationClass::new();
    secret.join("vault", DataClass::SecretAdjacent);
    assert!(block_on(observing().0.offer(&secret)).is_err());
}
