//! The table policy, as tools meet it through the gate.

use std::panic::catch_unwind;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{
    Actor, CallStatus, Caller, ConversationClass, Enforcement, Gate, Policy, TablePolicy, ToolResult, TrustZone,
};

static TABLES: TablePolicy = TablePolicy::denying(&["payroll", "Vault_*", "ΟΔΟΣ*"]).hiding_columns(&["IBAN", "tax_*"]);

/// The names that the database lists.
struct Database(Vec<String>);

/// List the tables.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Structure, effect = ReadOnly)]
#[data_class(group)]
struct List;

impl Run for List {
    type State = Database;
    type Output = Vec<String>;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Vec<String>, ToolError> {
        Ok(cx.tables(&TABLES).list(&cx.state().0).iter().map(|table| table.name().to_owned()).collect())
    }
}

/// Give a table's quoted name, or with columns the query that reads it.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Structure, effect = ReadOnly)]
#[data_class(group)]
struct Find {
    table: String,
    columns: Option<Vec<String>>,
}

impl Run for Find {
    type State = Database;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        let table = cx.tables(&TABLES).find(&self.table, &cx.state().0)?;
        Ok(match self.columns {
            Some(columns) => table.select(columns).unwrap_or_else(|| "no column".to_owned()),
            None => table.quoted(),
        })
    }
}

/// Print the policy's types as a log line would.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Structure, effect = ReadOnly, needs_approval = Self::needs_approval)]
#[data_class(group)]
struct Print;

impl Run for Print {
    type State = Database;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        let tables = cx.tables(&TABLES);
        Ok(format!("{tables:?} {:?}", tables.list(&cx.state().0)))
    }
}

impl Print {
    fn needs_approval(&self, review: Review<'_, Self>) -> bool {
        review.tables(&TABLES).find("orders", &review.state().0).is_ok()
    }
}

registry! { TOOLS for Database: [List, Find, Print] }

struct Site {
    gate: Gate,
    actor: Actor,
}

impl Site {
    fn with(tables: &[&str]) -> Self {
        let database = Database(tables.iter().map(|&name| name.to_owned()).collect());
        Self { gate: Gate::new(&TOOLS, database, Policy::new()).unwrap(), actor: Actor::admin("admin") }
    }

    fn under(self, policy: Policy) -> Self {
        self.gate.replace_policy(policy).unwrap();
        self
    }

    fn seen_by(self, actor: Actor) -> Self {
        Self { actor, ..self }
    }

    fn call(&self, tool: &str, arguments: serde_json::Value) -> ToolResult {
        let access = self.gate.access(Caller::new(self.actor.clone()).with_zone(TrustZone::Local)).unwrap();
        block_on(access.call(tool, &arguments.to_string(), &mut ConversationClass::new()))
    }

    fn list(&self) -> Vec<String> {
        serde_json::from_str(self.call("list", json!({})).text()).unwrap()
    }

    fn find(&self, table: &str) -> String {
        self.call("find", json!({ "table": table })).text().to_owned()
    }

    fn select(&self, columns: &[&str]) -> String {
        self.call("find", json!({ "table": "pages", "columns": columns })).text().to_owned()
    }
}

const UNKNOWN: &str = "Unknown table.";

fn spellings(name: &str) -> Vec<String> {
    let cases = [name.to_owned(), name.to_uppercase(), name.to_lowercase()];
    let quoted = |name: &String| {
        [("", ""), ("\"", "\""), ("`", "`"), ("'", "'"), ("[", "]"), (" ", "\n"), (" \"", "\" ")]
            .map(|(open, close)| format!("{open}{name}{close}"))
    };
    cases.iter().flat_map(quoted).collect()
}

#[test]
fn denials_in_code_hold_for_admins() {
    let site = Site::with(&["pages", "payroll", "vault_keys", "vault_", "vault", "payroll_dates", "my_vault_x"]);
    assert_eq!(site.list(), ["pages", "vault", "payroll_dates", "my_vault_x"]);
}

#[test]
fn the_run_store_and_the_catalogues_are_always_denied() {
    let always = ["tool_core_runs", "TOOL_CORE_AUDIT", "sqlite_sequence", "pg_authid", "information_schema.tables"];
    let site = Site::with(&[&always[..], &["tool_cores", "pgp"]].concat());
    assert_eq!(site.list(), ["tool_cores", "pgp"]);
    for table in always {
        assert_eq!(site.find(table), UNKNOWN);
    }
}

#[test]
fn a_denial_holds_however_the_database_spells_the_table() {
    let mut names = spellings("Payroll");
    names.extend(["hr.payroll", r#""hr"."PAYROLL""#, "[dbo].[vault_keys]", "οδοσα", "οδος"].map(String::from));
    assert_eq!(Site::with(&names.iter().map(String::as_str).collect::<Vec<_>>()).list(), [""; 0]);
}

#[test]
fn the_operator_adds_denials_and_removes_none() {
    let site = Site::with(&["pages", "orders", "shop_items", "payroll"]);
    assert_eq!(site.list(), ["pages", "orders", "shop_items"]);
    let site = site.under(Policy::new().with_denied_table("ORDERS").with_denied_table("shop_*"));
    assert_eq!(site.list(), ["pages"]);
    assert_eq!(site.under(Policy::new().with_denied_table("*")).list(), [""; 0]);
}

#[test]
fn observe_mode_relaxes_no_denial() {
    let policy = Policy::new().with_enforcement(Enforcement::Observe).with_denied_table("orders");
    assert_eq!(Site::with(&["pages", "orders", "payroll"]).under(policy).list(), ["pages"]);
}

#[test]
fn other_actors_need_a_grant_for_each_table() {
    let tables = ["pages", "Pages", "pages_old", "orders", "payroll"];
    assert_eq!(Site::with(&tables).seen_by(Actor::anonymous()).list(), [""; 0]);
    assert_eq!(Site::with(&tables).seen_by(Actor::user("editor")).list(), [""; 0]);

    let editor =
        Actor::user("editor").with_permission("tables.read:pages").with_permission(TablePolicy::permission("payroll"));
    let site = Site::with(&tables).seen_by(editor);
    assert_eq!(site.list(), ["pages"]);
    assert_eq!(site.find("pages"), r#""pages""#);
    assert_eq!(site.find("orders"), UNKNOWN);
    assert_eq!(TablePolicy::permission("Orders"), "tables.read:Orders");
}

#[test]
fn a_denied_table_answers_exactly_as_a_missing_one() {
    let policy = || Policy::new().with_denied_table("orders");
    let present = Site::with(&["pages", "payroll", "vault_keys", "orders", "tool_core_runs"]).under(policy());
    let absent = Site::with(&["pages"]).under(policy());
    for asked in ["payroll", "vault_keys", "orders", "tool_core_runs", "nothing"].into_iter().flat_map(spellings) {
        let [present, absent] = [&present, &absent].map(|site| site.call("find", json!({ "table": asked })));
        assert_eq!((present.status(), present.text()), (CallStatus::Failed, UNKNOWN), "{asked}");
        assert_eq!(format!("{present:?}"), format!("{absent:?}"), "{asked}");
    }
}

#[test]
fn any_spelling_yields_the_real_name() {
    let site = Site::with(&["orders", "Größe Liste"]);
    for asked in spellings("Größe Liste") {
        assert_eq!(site.find(&asked), r#""Größe Liste""#, "{asked}");
    }
}

#[test]
fn text_that_is_no_listed_name_finds_nothing() {
    let site = Site::with(&["pages"]);
    for asked in ["", "\"", "\"\"", "page", "pages*", "\"pages", "pages]", "[pages\"", "main.pages", "pages; --"] {
        assert_eq!(site.find(asked), UNKNOWN, "{asked}");
    }
}

#[test]
fn quotes_inside_a_name_stay_part_of_it() {
    let site = Site::with(&[r#"a"b"#, "c]d", "[e]", "e"]);
    assert_eq!(site.find(r#"a"b"#), r#""a""b""#);
    assert_eq!(site.find(r#""a""b""#), r#""a""b""#);
    assert_eq!(site.find("[c]]d]"), r#""c]d""#);
    assert_eq!(site.find("[e]"), r#""[e]""#);
}

#[test]
fn names_that_differ_in_case_alone_must_be_asked_for_exactly() {
    let site = Site::with(&["Pages", "pages", "orders", "orders"]);
    assert_eq!(site.find("pages"), r#""pages""#);
    assert_eq!(site.find("`Pages`"), r#""Pages""#);
    assert_eq!(site.find("PAGES"), UNKNOWN);
    assert_eq!(site.find("ORDERS"), r#""orders""#);

    let site = site.seen_by(Actor::user("editor").with_permission("tables.read:pages"));
    assert_eq!(site.find("PAGES"), r#""pages""#, "a table without a grant must not show through as an ambiguity");
}

#[test]
fn credential_like_columns_are_dropped() {
    let site = Site::with(&["pages"]);
    let credentials = "password PASSWORD_HASH userPassword pass_word passwd passphrase passcode client_secret \
        refreshtoken APIKEY api-key accesskey privatekey signingkey encryptionKey encryptionkey credentials cookie \
        authorization session_id connection_string database_url backup_codes recovery_code dsn hash jwt mfa otp \
        db_pass pin2 pw userPwd SALT TOTPSeed cardPIN license_key SSHKey ssh_keys userPINCode";
    for column in credentials.split_whitespace() {
        assert_eq!(site.select(&[column]), "no column", "{column}");
    }
}

#[test]
fn ordinary_columns_are_kept() {
    let site = Site::with(&["pages"]);
    for column in "id key Key _key keyword monkey shipping passenger PASSENGER Pinned hashtag basalt größe x".split(' ')
    {
        assert_eq!(site.select(&[column]), format!(r#"SELECT "{column}" FROM "pages""#));
    }
}

#[test]
fn the_code_hides_further_columns() {
    let query = Site::with(&["pages"]).select(&["id", "iban", "Tax_Number", "taxi", r#"odd"name"#, "password"]);
    assert_eq!(query, r#"SELECT "id", "taxi", "odd""name" FROM "pages""#);
}

#[test]
fn debug_output_names_no_denied_table() {
    let printed = Site::with(&["pages", "payroll"]).call("print", json!({}));
    assert_eq!(printed.text(), r#"Tables { .. } [Table("pages")]"#);
}

#[test]
fn a_pattern_that_would_deny_nothing_is_a_policy_error() {
    let faults = [
        ("", "is empty"),
        (" payroll", "with a space"),
        ("payroll ", "with a space"),
        ("*_log", "wildcard"),
        ("a**", "wildcard"),
        ("vault_%", "wildcard"),
        ("log?", "wildcard"),
        ("\"payroll\"", "is quoted"),
        ("'payroll'", "is quoted"),
        ("`payroll`", "is quoted"),
        ("[payroll]", "is quoted"),
        ("hr.payroll", "has a dot"),
        ("a, b", "has a comma"),
        ("a\u{1b}b", "control character"),
    ];
    let sound = Policy::new().with_denied_table("Order Details").with_denied_table("größe_*");
    let policy = faults.iter().fold(sound, |policy, (pattern, _)| policy.with_denied_table(*pattern));
    let error = Site::with(&[]).gate.replace_policy(policy).unwrap_err();

    assert_eq!(error.problems().len(), faults.len(), "{error}");
    for (problem, (pattern, fault)) in error.problems().iter().zip(faults) {
        let problem = problem.to_string();
        assert!(problem.starts_with(&format!("tables.deny: `{}` ", pattern.escape_debug())), "{problem}");
        assert!(problem.contains(fault), "{problem}");
    }
}

#[test]
fn a_mistake_in_code_is_refused_where_it_is_declared() {
    fn refusal(declare: fn() -> TablePolicy) -> String {
        let panic = catch_unwind(declare).unwrap_err();
        panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied()).unwrap().to_owned()
    }
    assert!(refusal(|| TablePolicy::denying(&["fine", "*_log"])).contains("`*_log` has a wildcard"));
    assert!(refusal(|| TablePolicy::denying(&[]).hiding_columns(&["a.b"])).contains("`a.b` has a dot"));
    assert!(refusal(|| TablePolicy::denying(&[]).hiding_columns(&["a"]).hiding_columns(&["b"])).contains("one list"));
}

#[test]
fn listing_and_finding_agree_with_a_naive_model() {
    let mut random = fastrand::Rng::with_seed(6);
    let word = |random: &mut fastrand::Rng| -> String {
        (0..random.usize(1..4)).map(|_| random.choice(['a', 'b', 'A', '_']).unwrap()).collect()
    };
    for _ in 0..200 {
        let existing: Vec<String> = (0..6).map(|_| word(&mut random)).collect();
        let (exact, prefix) = (word(&mut random), word(&mut random));
        let granted: Vec<&String> = existing.iter().filter(|_| random.bool()).collect();
        let actor = granted.iter().fold(Actor::user("u"), |it, name| it.with_permission(TablePolicy::permission(name)));
        let site = Site::with(&existing.iter().map(String::as_str).collect::<Vec<_>>())
            .under(Policy::new().with_denied_table(&exact).with_denied_table(format!("{prefix}*")))
            .seen_by(actor);

        let denied =
            |name: &str| name.eq_ignore_ascii_case(&exact) || name.to_lowercase().starts_with(&prefix.to_lowercase());
        let readable: Vec<&str> =
            existing.iter().filter(|name| granted.contains(name) && !denied(name)).map(String::as_str).collect();
        assert_eq!(site.list(), readable);

        // What may not be read changes no answer.
        let only_readable = Site::with(&readable);
        for asked in &existing {
            assert_eq!(site.find(asked), only_readable.find(asked));
        }
    }
}

#[test]
fn a_review_meets_the_same_policy() {
    let status = |policy| {
        let gate = Gate::new(&TOOLS, Database(vec!["orders".to_owned()]), policy).unwrap();
        let access = gate.access(Caller::new(Actor::admin("admin")).with_zone(TrustZone::Local)).unwrap();
        block_on(access.call("print", "", &mut ConversationClass::new())).status()
    };
    assert_eq!(status(Policy::new()), CallStatus::NotApproved);
    assert_eq!(status(Policy::new().with_denied_table("orders")), CallStatus::Ok);
}
