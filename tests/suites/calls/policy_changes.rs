//! A policy that changes between a call's release and its start.

use std::error::Error;

use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{Access, AuditLog, AuditRecord, CallStatus, Gate, Policy, tool};
use tool_core_tests::desk::{self, Desk, Journal, ReadPage, SendMail};

use crate::turns::{pending, statuses};
use crate::{accept, call};

/// Read a page for the caller.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
async fn forward(#[cx] cx: Cx<'_>) -> Result<(), ToolError> {
    cx.call(ReadPage::default()).await.map(drop)
}

/// Tidy up.
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = tool_core::flow::untainted)]
#[data_class(PublicContent)]
fn tidy(#[state] journal: &Journal) {
    journal.note("tidy");
}

registry! { TOOLS for Desk: [forward, tidy, ReadPage, SendMail] }

/// Stands for a slow log: the operator replaces the policy while a record about `tool` is written.
struct Overtaken {
    gate: Gate,
    tool: &'static str,
    policy: Policy,
}

impl AuditLog for Overtaken {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        if record.tool.as_deref() == Some(self.tool) {
            self.gate.replace_policy(self.policy.clone())?;
        }
        Ok(())
    }
}

fn overtaken(before: Policy, tool: &'static str, policy: Policy) -> (Access, Journal) {
    let journal = Journal::default();
    let gate = Gate::new(&TOOLS, Desk { journal: journal.clone() }, before).unwrap();
    (gate.clone().with_audit(Overtaken { gate, tool, policy }).access(desk::caller("local")).unwrap(), journal)
}

#[test]
fn a_rules_release_does_not_stand_in_for_a_person_whom_the_policy_now_demands() {
    for (policy, status, runs) in
        [(desk::policy(), CallStatus::Ok, 1), (desk::policy().with_approval_always("tidy"), CallStatus::NotApproved, 0)]
    {
        let (access, journal) = overtaken(desk::policy(), "tidy", policy);
        assert_eq!((call(&access, "tidy", "{}").status(), journal.entries().len()), (status, runs));
    }
}

#[test]
fn an_inner_call_is_checked_again_and_cannot_use_the_outer_calls_approval() {
    let asking = || desk::policy().with_approval_always("forward");
    for (policy, status, runs) in [
        (asking(), CallStatus::Ok, 1),
        (asking().with_tool_switch("read_page", false), CallStatus::Failed, 0),
        (asking().with_approval_always("read_page"), CallStatus::Failed, 0),
    ] {
        let (access, journal) = overtaken(asking(), "read_page", policy);
        let approved = pending(accept(&access, &[("forward", "{}")])).approve(&desk::owner()).unwrap();
        assert_eq!((statuses(approved), journal.entries().len()), (vec![status], runs));
    }
}

#[test]
fn an_owners_approval_lapses_once_a_second_person_is_demanded() {
    let (gate, journal) = desk::gate(desk::policy());
    let access = gate.access(desk::caller("local")).unwrap();
    let approved = pending(accept(&access, &[("send_mail", r#"{"number":1}"#)])).approve(&desk::owner()).unwrap();
    gate.replace_policy(desk::policy().with_second_person("send_mail")).unwrap();
    let results = block_on(approved.run(&mut Default::default()));
    assert_eq!((results[0].status(), journal.entries().len()), (CallStatus::NotApproved, 0));
}
