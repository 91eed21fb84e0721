//! The lock file: its format, and what it says of each change.

#![expect(dead_code, reason = "these outputs are only asked for their shape")]

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs, panic};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::lock::{self, Lock};
use tool_core::prelude::*;
use tool_core::{Registry, flow, tags};

const FIXTURE: &str = include_str!("../fixtures/tools-v1.lock");
const LABELLED_FIXTURE: &str = include_str!("../fixtures/tools-v2.lock");

macro_rules! tool {
    ($(#[$attribute:meta])* $tool:ident -> $output:ty) => {
        /// A tool that is never called.
        #[derive(Tool, Deserialize, JsonSchema)]
        $(#[$attribute])*
        struct $tool;

        impl Run for $tool {
            type State = NoState;
            type Output = $output;

            async fn call(self, _: Cx<'_, Self>) -> Result<$output, ToolError> {
                Err(ToolError::for_model("Never called."))
            }
        }
    };
}

#[derive(Serialize, JsonSchema)]
struct Page {
    title: String,
    author: Option<Author>,
    status: Status,
    children: Vec<Page>,
    events: Vec<Event>,
    ratings: BTreeMap<String, (f32, bool)>,
    #[serde(rename = "odd.name")]
    extra: Value,
    #[serde(skip)]
    cache: String,
}

#[derive(Serialize, JsonSchema)]
struct Author {
    name: String,
    email: String,
}

#[derive(Serialize, JsonSchema)]
enum Status {
    /// A doc comment changes the schema, and must not change the lock.
    Published,
    Draft,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Event {
    Edit { by: String },
    View { count: u32 },
}

tool! { #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)] GetPage -> Page }
tool! {
    #[tool(group = groups::System, effect = IdempotentWrite, admin, permission = "cache.clear", disabled)]
    #[data_class(SystemDiagnostics)]
    ClearCache -> String
}

registry! { TOOLS for (): [GetPage, ClearCache] }

struct ApiToken;

/// Send a mail.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalEu, accepts(tags::Personal))]
#[tool(unattended_if = flow::only_public, even_if_tainted)]
#[data_class(EditorContent)]
#[origin(Own)]
#[holds(tags::Personal)]
#[serde(rename_all = "camelCase")]
#[expect(unused_variables)]
fn send_mail(
    #[context] token: &ApiToken,
    to: String,
    #[tool(open)]
    #[serde(default, rename(deserialize = "re"))]
    subject: String,
    #[tool(open)] plain_body: String,
) {
}

tool! { #[tool(group = groups::Editing, effect = IdempotentWrite, second_person)] #[data_class(group)] CloseAccount -> () }

registry! { LABELLED for (): [send_mail, CloseAccount] }

/// What is said if the file had `value` at `pointer`, under `tools`. A `+` marks a widening.
fn changes(edits: &[(&str, Option<Value>)]) -> Vec<String> {
    changes_of(&TOOLS, FIXTURE, edits)
}

fn changes_of(tools: &Registry<()>, file: &str, edits: &[(&str, Option<Value>)]) -> Vec<String> {
    let mut file: Value = serde_json::from_str(file).unwrap();
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = file["tools"].pointer_mut(parent).unwrap().as_object_mut().unwrap();
        match value {
            Some(value) => parent.insert(key.to_owned(), value.clone()),
            None => Some(parent.remove(key).unwrap()),
        };
    }
    let changes = Lock::of(tools).differences_from(&file.to_string().parse().unwrap());
    changes.iter().map(|change| format!("{} {change}", if change.widens() { '+' } else { '-' })).collect()
}

#[test]
fn the_newest_version_is_written_the_same_in_any_order_of_tools() {
    registry! { REVERSED for (): [ClearCache, GetPage] }
    let newest = FIXTURE.replace("\r\n", "\n").replace(r#""version": 1"#, r#""version": 3"#);
    assert_eq!(Lock::of(&TOOLS).to_string(), newest);
    assert_eq!(Lock::of(&REVERSED).to_string(), newest);
}

#[test]
fn an_older_file_still_matches_tools_that_state_their_defaults() {
    assert_eq!(LABELLED_FIXTURE.parse::<Lock>().unwrap(), Lock::of(&LABELLED));

    tool! {
        #[tool(group = groups::Content, effect = ReadOnly, sends_to = Nobody)]
        #[data_class(EditorContent)]
        #[origin(ThirdParty)]
        GetPage -> Page
    }
    registry! { STATED for (): [GetPage, ClearCache] }
    assert_eq!(FIXTURE.parse::<Lock>().unwrap(), Lock::of(&STATED));
}

#[test]
fn dropping_needs_approval_widens() {
    async fn is_large(_: &Export, _: Review<'_, Export>) -> bool {
        true
    }
    tool! { #[tool(group = groups::Content, effect = ReadOnly, needs_approval = is_large)] #[data_class(group)] Export -> () }
    tool! { #[tool(group = groups::Content, effect = ReadOnly, name = "export")] #[data_class(group)] Unasked -> () }
    registry! { ASKING for (): [Export] }
    registry! { UNASKED for (): [Unasked] }
    let [asking, unasked] = [&ASKING, &UNASKED].map(|tools| Lock::of(tools).to_string());
    assert_eq!(changes_of(&UNASKED, &asking, &[]), ["+ export no longer needs approval if `is_large`"]);
    assert_eq!(changes_of(&ASKING, &unasked, &[]), ["- export now needs approval if `is_large`"]);
}

#[test]
fn dropping_or_changing_second_person_if_widens() {
    fn is_large(_: &Pay, _: Review<'_, Pay>) -> bool {
        true
    }
    tool! { #[tool(group = groups::Content, effect = ReadOnly, second_person_if = is_large)] #[data_class(group)] Pay -> () }
    registry! { PAYING for (): [Pay] }
    let file = Lock::of(&PAYING).to_string();
    assert!(file.contains(r#""secondPersonIf": "is_large""#), "{file}");

    let added = "- pay now needs a second person if `is_large`";
    assert_eq!(changes_of(&PAYING, &file, &[("/pay/secondPersonIf", None)]), [added]);
    assert_eq!(
        changes_of(&PAYING, &file, &[("/pay/secondPersonIf", Some(json!("is_odd")))]),
        ["+ pay no longer needs a second person if `is_odd`", added]
    );
}

#[test]
fn each_loosening_of_a_label_a_sink_or_a_release_widens() {
    let sink = |zone: &str, accepts: &[&str]| json!({"zone": zone, "accepts": accepts});
    for (pointer, was, said) in [
        (
            "send_mail/origin",
            json!("thirdParty"),
            "+ is now Own, so its output does not taint; can no third party write any of it?",
        ),
        ("close_account/origin", json!("own"), "- now counts as a third party's text"),
        ("send_mail/holds", json!([]), "- now holds the tag `personal`"),
        ("close_account/holds", json!(["eu"]), "+ no longer holds the tag `eu`"),
        ("send_mail/secondPerson", json!(true), "+ no longer needs a second person"),
        ("close_account/secondPerson", json!(false), "- now needs a second person"),
        (
            "send_mail/unattendedIf",
            json!(null),
            "+ may now be released by the rule `flow::only_public`, with no person",
        ),
        (
            "send_mail/unattendedIf",
            json!("small"),
            "+ may now be released by the rule `flow::only_public` instead of `small`",
        ),
        ("close_account/unattendedIf", json!("small"), "- is no longer released by the rule `small`"),
        ("send_mail/evenIfTainted", json!(false), "+ now asks its rule even after a third party's text"),
        ("close_account/evenIfTainted", json!(true), "- no longer asks a rule after a third party's text"),
        ("send_mail/open", json!(["re"]), "+ now lets a grant leave open the argument `plainBody`"),
        ("close_account/open", json!(["why"]), "- no longer lets a grant leave open the argument `why`"),
        ("send_mail/needs", json!([]), "- now needs the context `ApiToken`"),
        ("close_account/needs", json!(["Session"]), "+ no longer needs the context `Session`"),
        ("send_mail/sendsTo", json!(null), "- is now checked as sending to ExternalEu"),
        ("close_account/sendsTo", sink("local", &[]), "+ is no longer checked as sending to Local"),
        ("send_mail/sendsTo/zone", json!("externalGlobal"), "+ now sends to ExternalEu instead of ExternalGlobal"),
        ("send_mail/sendsTo/zone", json!("local"), "- now sends to ExternalEu instead of Local"),
        ("send_mail/sendsTo/accepts", json!([]), "+ may now send data with the tag `personal`"),
        ("send_mail/sendsTo/accepts", json!(["eu", "personal"]), "- may no longer send data with the tag `eu`"),
    ] {
        let ((tool, _), (sign, predicate)) = (pointer.split_once('/').unwrap(), said.split_at(1));
        let changes = changes_of(&LABELLED, LABELLED_FIXTURE, &[(&format!("/{pointer}"), Some(was))]);
        assert_eq!(changes, [format!("{sign} {tool}{predicate}")]);
    }
}

#[test]
fn a_new_tool_is_said_with_its_origin_and_its_rule() {
    let changes = changes_of(&LABELLED, LABELLED_FIXTURE, &[("/send_mail", None)]);
    assert!(
        matches!(&changes[..], [_, own, rule] if own.contains("Own") && rule.contains("only_public")),
        "{changes:?}"
    );
}

#[test]
fn crlf_and_a_byte_order_mark_are_no_difference() {
    let text = format!("\u{feff}{}", FIXTURE.replace('\n', "\r\n"));
    assert_eq!(text.parse::<Lock>().unwrap(), Lock::of(&TOOLS));
    assert_eq!(changes(&[]), [""; 0]);
}

#[test]
fn each_change_of_a_declaration_is_said() {
    for (pointer, was, said) in [
        ("/get_page/class", json!("sourceCode"), "+ get_page was lowered from SourceCode to EditorContent"),
        ("/get_page/class", json!("publicContent"), "- get_page was raised from PublicContent to EditorContent"),
        (
            "/get_page/group",
            json!("code"),
            "+ get_page moved from the group `code` to `content`, so other grants apply",
        ),
        ("/get_page/effect", json!("idempotentWrite"), "+ get_page is now ReadOnly, and was IdempotentWrite"),
        ("/get_page/approval", json!(true), "+ get_page no longer needs approval"),
        ("/get_page/admin", json!(true), "+ get_page is no longer for admins only"),
        ("/get_page/permission", json!("read"), "+ get_page no longer needs the permission `read`"),
        ("/get_page/enabled", json!(false), "+ get_page is now on by default"),
        ("/get_page/egress", json!("ownSite"), "- get_page now has the egress scope None, and had OwnSite"),
        ("/clear_cache/effect", json!("readOnly"), "+ clear_cache is now IdempotentWrite, and was ReadOnly"),
        ("/clear_cache/approval", json!(false), "- clear_cache now needs approval"),
        ("/clear_cache/admin", json!(false), "- clear_cache is now for admins only"),
        ("/clear_cache/permission", json!(null), "- clear_cache now needs the permission `cache.clear`"),
        ("/clear_cache/permission", json!("x"), "+ clear_cache now needs the permission `cache.clear` instead of `x`"),
        ("/clear_cache/enabled", json!(true), "- clear_cache is now off by default"),
        ("/clear_cache/egress", json!("none"), "+ clear_cache now has the egress scope OwnSite, and had None"),
    ] {
        assert_eq!(changes(&[(pointer, Some(was))]), [said]);
    }
}

#[test]
fn each_change_of_an_output_is_said() {
    let asks = |change: &str| format!("+ get_page now returns {change}; is EditorContent still right?");
    for (path, was, said) in [
        ("author.email", None, asks("`author.email`")),
        ("events[](Edit).by", None, asks("`events[](Edit).by`")),
        ("title", Some("integer"), asks("`title` as string instead of integer")),
        ("status", Some("'Draft'"), asks("`status` as 'Draft' | 'Published' instead of 'Draft'")),
        (".", Some("string"), asks("object instead of string")),
        ("author", Some("object"), "- get_page now returns `author` as object | null instead of object".into()),
        ("secret", Some("string"), "- get_page no longer returns `secret`".into()),
    ] {
        assert_eq!(changes(&[(&format!("/get_page/output/{path}"), was.map(Value::from))]), [said]);
    }
    let whole = ["/get_page/output/author", "/get_page/output/author.email", "/get_page/output/author.name"];
    assert_eq!(changes(&whole.map(|path| (path, None))), [asks("`author.email`"), asks("`author.name`")]);
}

#[test]
fn no_missing_path_goes_unsaid() {
    let file: Value = serde_json::from_str(FIXTURE).unwrap();
    for path in file["tools"]["get_page"]["output"].as_object().unwrap().keys() {
        assert_eq!(changes(&[(&format!("/get_page/output/{path}"), None)]).len(), 1, "{path}");
    }
}

#[test]
fn widening_comes_first_and_text_from_the_file_is_escaped() {
    let entry = serde_json::from_str::<Value>(FIXTURE).unwrap()["tools"]["get_page"].take();
    assert_eq!(
        changes(&[("/a\u{1b}[2J\n", Some(entry)), ("/get_page", None)]),
        ["+ get_page is new, in the group `content`; is EditorContent right?", r"- a\u{1b}[2J\n is gone"]
    );
}

#[test]
fn a_class_changed_by_cfg_attr_is_caught() {
    tool! {
        #[tool(group = groups::Content, effect = ReadOnly)]
        #[cfg_attr(test, data_class(PublicContent))]
        #[cfg_attr(not(test), data_class(EditorContent))]
        GetPage -> Page
    }
    registry! { CHANGED for (): [GetPage, ClearCache] }
    let changes = Lock::of(&CHANGED).differences_from(&FIXTURE.parse().unwrap());
    let message = "get_page was lowered from EditorContent to PublicContent";
    assert_eq!(json!(changes), json!([{"tool": "get_page", "widens": true, "message": message}]));
}

#[test]
fn types_that_all_hold_each_other_stay_small() {
    macro_rules! clique {
        ($($name:ident)*) => {$(
            #[derive(Serialize, JsonSchema)]
            struct $name { a: Vec<A>, b: Vec<B>, c: Vec<C>, d: Vec<D>, e: Vec<E>, f: Vec<F>, g: Vec<G>, h: Vec<H> }
        )*};
    }
    clique!(A B C D E F G H);
    tool! { #[tool(group = groups::Code, effect = ReadOnly)] #[data_class(group)] Parse -> A }
    registry! { PARSER for (): [Parse] }
    let text = Lock::of(&PARSER).to_string();
    assert_eq!(text.matches("\"object\"").count(), 8, "{text}");
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    for (text, cause) in [
        (String::new(), "EOF"),
        (r#"{"new": 1, "version": 4}"#.into(), "format version 4"),
        (r#"{"tools": {}}"#.into(), "missing field `version`"),
        (FIXTURE.replace("\"admin\"", "\"root\""), "unknown field `root`"),
        (FIXTURE.replace("editorContent", "editorContnet"), "did you mean `editorContent`?"),
        (FIXTURE.replacen("  \"tools\"", "<<<<<<< HEAD\n  \"tools\"", 1), "line 3"),
    ] {
        let error = text.parse::<Lock>().unwrap_err().to_string();
        assert!(error.starts_with("the lock file is invalid") && error.contains(cause), "{error}");
    }
}

#[test]
fn the_helper_fails_until_the_file_is_current() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.lock");
    let failure = || {
        let failure = panic::catch_unwind(|| lock::assert_current(&TOOLS, &path)).unwrap_err();
        *failure.downcast::<String>().unwrap()
    };
    assert!(Lock::read(&path).unwrap_err().is_not_found());
    assert!(failure().contains("TOOL_CORE_LOCK=overwrite"));
    assert!(!path.exists());

    fs::write(&path, "{").unwrap();
    assert!(failure().contains("tools.lock is invalid"));

    fs::write(&path, FIXTURE.replace("author.email", "author.mail")).unwrap();
    assert!(failure().contains("\n  get_page now returns `author.email`; is EditorContent still right?\n"));

    Lock::of(&TOOLS).write(&path).unwrap();
    lock::assert_current(&TOOLS, &path);
}

#[cfg(unix)]
#[test]
fn a_reader_of_the_old_file_never_sees_a_part_of_the_new() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("tools.lock"), folder.path().join("link.lock"));
    fs::write(&path, "old").unwrap();
    std::os::unix::fs::symlink(&path, &link).unwrap();
    let reader = fs::File::open(&path).unwrap();

    Lock::of(&TOOLS).write(&link).unwrap();

    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(Lock::read(&path).unwrap(), Lock::of(&TOOLS));
    assert!(link.is_symlink() && fs::read_dir(&folder).unwrap().count() == 2);
}

#[test]
fn the_helper_writes_the_file_when_told_to() {
    if env::var_os("LOCK_TEST_CHILD").is_some() {
        return lock::assert_current(&TOOLS, "tools.lock");
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child.arg("the_helper_writes_the_file").envs([("LOCK_TEST_CHILD", "1"), ("TOOL_CORE_LOCK", "overwrite")]);
    assert!(child.current_dir(&folder).output().unwrap().status.success());
    assert_eq!(Lock::read(folder.path().join("tools.lock")).unwrap(), Lock::of(&TOOLS));
}

#[test]
fn a_reviewed_send_a_compound_write_a_path_and_a_longer_result_each_widen() {
    /// Send a file's summary.
    #[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalGlobal)]
    #[tool(reviewed_up_to(SourceCode, tags::Personal), calls(send_mail, ClearCache), result_bytes = 4 * 1024)]
    #[data_class(SystemDiagnostics)]
    #[holds(tags::Personal)]
    fn report(#[tool(path)] _file: String) {}

    registry! { REPORTING for (): [report] }
    let file = Lock::of(&REPORTING).to_string();
    for (key, was, said) in [
        ("reviewedUpTo/class", json!("editorContent"), "+ now lets a person send up to SourceCode"),
        ("reviewedUpTo/class", json!("secretAdjacent"), "- now lets a person send up to SourceCode"),
        ("reviewedUpTo/tags", json!([]), "+ now lets a person send data with the tag `personal`"),
        ("calls", json!(["send_mail"]), "+ now has its release cover calls of `clear_cache`"),
        ("calls", json!(["send_mail", "clear_cache", "x"]), "- no longer has its release cover calls of `x`"),
        ("paths", json!([]), "+ now lets an approver grant the whole folder of the argument `_file`"),
        ("resultBytes", json!(null), "+ now shows 4096 bytes of a result instead of the usual amount"),
        ("resultBytes", json!(5000), "- now shows 4096 bytes of a result instead of 5000 bytes"),
    ] {
        let changes = changes_of(&REPORTING, &file, &[(&format!("/report/{key}"), Some(was))]);
        assert_eq!(changes, [said.replacen(' ', " report ", 1)]);
    }
    let unreviewed = changes_of(&REPORTING, &file, &[("/report/reviewedUpTo", None)]);
    assert_eq!(unreviewed[0], "+ report now lets a person send up to SourceCode");
}
