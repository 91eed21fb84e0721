//! tool-core beside its peers. No race is timed until its contenders agree on the result.

mod by_hand;
#[cfg(feature = "cedar")]
mod cedar;
pub mod rig;
mod rmcp;
pub mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::hint::black_box;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tool_core::{Access, ConversationClass, Declarations, Dialect, ToolInfo};

use self::by_hand::Table;
use self::rig::Rig;
use self::rmcp::Rmcp;
use self::tools::{ARGUMENTS, Bounded, CALLED, Found, SearchPages, TOOLS, WITH_BOUNDED, editor, full_access};
use crate::race::{Contender, Race, Target, now};

const OURS: &str = "tool-core";
const RMCP: &str = "rmcp";
const FLOOR: &str = "the floor";

pub fn decisions() -> Vec<Race> {
    let races = [decide_one(), decide_all()];
    #[cfg(feature = "cedar")]
    let races = cedar::join(races, &editor_access());
    races.into()
}

pub fn lists() -> Vec<Race> {
    vec![whole_list(), list("The list of a caller whom the gate restricts", editor_access())]
}

pub fn calls() -> Vec<Race> {
    let wrong_type = r#"{"query":"a","limit":[],"drafts":true}"#;
    let too_many = r#"{"query":"a","limit":51,"drafts":true}"#;
    let too_short = r#"{"query":"","limit":1,"drafts":true}"#;
    let plain = Callees { name: CALLED, access: full_access(&TOOLS), rmcp: Rmcp::new(), rig: Rig::new() };
    let bounded = Callees {
        name: "bounded",
        access: full_access(&WITH_BOUNDED),
        rmcp: Rmcp::with_bounded(),
        rig: Rig::with_bounded(),
    };
    vec![
        Race {
            work: "One call".to_owned(),
            contenders: plain.contenders(|tool: SearchPages| Some(tool.body()), &[wrong_type]),
            targets: vec![Target::TimeWithin(1.0, RMCP)],
        },
        Race {
            work: "One call with range and length checks".to_owned(),
            contenders: bounded.contenders(|tool: Bounded| tool.checked_body().ok(), &[too_many, too_short]),
            targets: vec![Target::TimeWithin(1.0, RMCP)],
        },
    ]
}

fn editor_access() -> Access {
    tools::strict_gate().access(editor()).expect("a known configuration")
}

fn decide_one() -> Race {
    let (access, table) = (editor_access(), Table::new());
    let names: Vec<String> = TOOLS.tools().iter().map(|tool| tool.name().to_owned()).collect();

    let mut reasons = BTreeSet::new();
    for name in names.iter().map(String::as_str).chain(["no_such_tool"]) {
        let decision = access.decide(name);
        assert_eq!(table.allows(name), decision.is_offered(), "{name}");
        reasons.insert(decision.denial().map(|denial| denial.as_str()));
    }
    assert_eq!(reasons.len(), 6, "some tools are offered, and each of the five conditions withholds one");

    let contenders = vec![
        Contender::over(OURS, names.clone(), move |name| black_box(&access).decide(name)),
        Contender::over("a `HashMap` and four tests", names, move |name| black_box(&table).allows(name)),
    ];
    Race { work: "Decide one tool by name".to_owned(), contenders, targets: vec![Target::NoAllocation] }
}

fn decide_all() -> Race {
    let (access, reasons, table) = (editor_access(), editor_access(), Table::new());
    let gate = tools::strict_gate();

    let offered: BTreeSet<&str> = access.offered().map(ToolInfo::name).collect();
    assert_eq!(offered, table.allowed().collect());

    let contenders = vec![
        Contender::new(OURS, move || consume(black_box(&access).offered())),
        Contender::new("tool-core, with each reason", move || consume(black_box(&reasons).decisions())),
        Contender::new("tool-core, with a new `Caller` and `Gate::access`", move || {
            consume(black_box(&gate).access(black_box(editor())).expect("a known configuration").offered());
        }),
        Contender::new("a loop and four tests", move || consume(black_box(&table).allowed())),
    ];
    Race { work: "Decide all 48".to_owned(), contenders, targets: vec![Target::NoAllocation] }
}

pub(crate) fn consume(items: impl Iterator) {
    items.for_each(|item| drop(black_box(item)));
}

/// Like rmcp's and rig's, this format has a name, a description and a schema, and nothing else.
pub(crate) fn declarations(access: &Access) -> Declarations {
    black_box(access).declarations(black_box(Dialect::Anthropic)).expect("few enough tools")
}

fn whole_list() -> Race {
    let (access, rmcp, rig) = (full_access(&TOOLS), Rmcp::new(), Rig::new());
    let ours = declarations(&access);
    assert_eq!(ours.len(), 48);
    assert_eq!(outline(&rmcp.list(), "inputSchema"), outline(ours.json(), "input_schema"));
    assert_eq!(outline(&rig.list(), "parameters"), outline(ours.json(), "input_schema"));

    let mut race = list("The request's tool list", access);
    race.contenders.push(Contender::new(RMCP, move || black_box(&rmcp).list()));
    race.contenders.push(Contender::new("rig", move || black_box(&rig).list()));
    race
}

/// The floor is spared the gate: it is handed the very declarations to join.
fn list(work: &str, access: Access) -> Race {
    let ready = by_hand::split(declarations(&access).json());
    assert_eq!(ready.len(), access.offered().count());
    assert_eq!(by_hand::join(&ready), declarations(&access).json());

    let contenders = vec![
        Contender::new(OURS, move || declarations(&access)),
        Contender::new(FLOOR, move || by_hand::join(black_box(&ready))),
    ];
    Race { work: work.to_owned(), contenders, targets: Vec::new() }
}

/// Each tool's description and required arguments, and each argument's type and description.
pub(crate) fn outline(list: &str, schema_key: &str) -> BTreeMap<String, Vec<Value>> {
    let tools: Vec<Value> = serde_json::from_str(list).expect("an array");
    let outline = |tool: &Value| {
        let schema = &tool[schema_key];
        let arguments = ["query", "limit", "drafts"].map(|name| &schema["properties"][name]);
        let arguments = arguments.into_iter().flat_map(|argument| [&argument["type"], &argument["description"]]);
        (tool["name"].to_string(), arguments.chain([&tool["description"], &schema["required"]]).cloned().collect())
    };
    tools.iter().map(outline).collect()
}

/// One tool in each framework.
struct Callees {
    name: &'static str,
    access: Access,
    rmcp: Rmcp,
    rig: Rig,
}

impl Callees {
    fn contenders<T: DeserializeOwned>(
        self,
        body: impl Fn(T) -> Option<Found> + Copy + 'static,
        invalid: &[&str],
    ) -> Vec<Contender> {
        let Self { name, access, rmcp, mut rig } = self;
        let mut class = ConversationClass::new();

        for &arguments in invalid.iter().chain(&[ARGUMENTS]) {
            let result = now(access.call(name, arguments, &mut class));
            let ours = (!result.is_error()).then(|| result.text().to_owned());
            assert_eq!(ours.is_some(), arguments == ARGUMENTS, "{arguments}");
            assert_eq!(ours, by_hand::call(arguments, body));
            assert_eq!(ours, Rmcp::text(rmcp.call(name, arguments)));
            assert_eq!(ours, Rig::text(rig.call(name, arguments)));
        }

        vec![
            Contender::new(OURS, move || now(access.call(black_box(name), black_box(ARGUMENTS), &mut class))),
            Contender::new(FLOOR, move || by_hand::call(black_box(ARGUMENTS), body)),
            Contender::new(RMCP, move || rmcp.call(black_box(name), black_box(ARGUMENTS))),
            Contender::new("rig", move || rig.call(black_box(name), black_box(ARGUMENTS))),
        ]
    }
}
