//! What tool-core costs at compile time. Each figure is the least of a few interleaved builds.

use crate::Result;
use crate::cargo::{Cost, Package};
use crate::report::Report;

const TOOL_CORE: &str = concat!("tool-core = { path = '", env!("CARGO_MANIFEST_DIR"), "/../../tool-core' }");
const ALONE: &str = "serde and schemars alone";

/// How often each contender is timed. On two cores both parts together then take about four minutes.
const BUILD_ROUNDS: usize = 2;
const CHECK_ROUNDS: usize = 4;

const FIELDS: &str = "{
    /// The words to look for.
    pub query: String,
    /// The most entries to return.
    pub limit: u32,
    /// Whether to include unpublished entries.
    pub drafts: bool,
}";
const BODY: &str = r#"{ Ok(format!("{} {} {}", self.query, self.limit, self.drafts)) }"#;

const RMCP_SERVER: &str = r#"
use rmcp::handler::server::wrapper::Parameters;

pub struct Server;

#[rmcp::tool_router]
impl Server {
    #[rmcp::tool(description = "Find the entries that match a query.")]
    async fn search(&self, Parameters(arguments): Parameters<Search0>) -> Result<String, String> {
        arguments.call().await
    }
}

#[rmcp::tool_handler]
impl rmcp::ServerHandler for Server {}
"#;

pub fn one_tool(report: &mut Report) -> Result<()> {
    const WORK: &str = "Clean build of a one-tool crate";
    let builds = [
        ("tool-core", Package::new(TOOL_CORE)?, tools(1)),
        (ALONE, Package::new("")?, structs_with_bodies(1)),
        ("rmcp", Package::new("rmcp = '3.17'")?, structs_with_bodies(1) + RMCP_SERVER),
    ];
    let crates = builds.iter().map(|(_, package, _)| package.crates()).collect::<Result<Vec<_>>>()?;
    let costs = least_of(BUILD_ROUNDS, &builds, |(name, package, source)| {
        eprintln!("Building: one tool with {name}");
        package.write(source)?;
        package.clean()?;
        package.time("build")
    })?;
    for (index, (name, ..)) in builds.iter().enumerate() {
        report.add_build(if index == 0 { WORK } else { "" }, name, Some(crates[index]), Some(costs[index]));
    }
    for (name, dependency) in [("rig-core", "rig-core = '0.46'"), ("rig", "rig = '0.46'")] {
        report.add_build("", name, Some(Package::new(dependency)?.crates()?), None);
    }
    report.judge(WORK, "26 crates at most".into(), crates[0].to_string(), crates[0] <= 26);
    report.judge_ratio(WORK, "CPU time", costs[0].cpu / costs[2].cpu, 0.4, "rmcp");
    Ok(())
}

pub fn many_tools(report: &mut Report) -> Result<()> {
    const WORK: &str = "`cargo check` of 500 tools";
    let sources = [
        ("function tools and their registry", functions(500)),
        ("derived tools, their bodies and registry", tools(500)),
        (ALONE, (0..500).map(|number| structure(number, "", "")).collect()),
        ("the same, and the bodies as plain methods", structs_with_bodies(500)),
    ];
    let package = Package::new(TOOL_CORE)?;
    // This first check compiles the dependencies, and is not counted.
    let rounds = if package.time("check")?.instructions.is_some() { 1 } else { CHECK_ROUNDS };
    let costs = least_of(rounds, &sources, |(name, source)| {
        eprintln!("Checking: {name}");
        package.write(source)?;
        package.time("check")
    })?;
    for (index, (name, _)) in sources.iter().enumerate() {
        report.add_build(if index == 0 { WORK } else { "" }, name, None, Some(costs[index]));
    }
    let alone = costs[2];
    for (form, cost) in ["as functions", "derived"].into_iter().zip(costs) {
        let (measure, ratio) = match cost.instructions.zip(alone.instructions) {
            Some((instructions, alone)) => ("instructions", instructions / alone),
            None => ("CPU time", cost.cpu / alone.cpu),
        };
        report.judge_ratio(&format!("{WORK}, {form}"), measure, ratio, 1.25, ALONE);
    }
    Ok(())
}

fn least_of<T>(rounds: usize, builds: &[T], time: impl Fn(&T) -> Result<Cost>) -> Result<Vec<Cost>> {
    let mut least = builds.iter().map(&time).collect::<Result<Vec<_>>>()?;
    for _ in 1..rounds {
        for (build, least) in builds.iter().zip(&mut least) {
            *least = least.least(time(build)?);
        }
    }
    Ok(least)
}

fn structure(number: usize, derives: &str, attributes: &str) -> String {
    format!(
        "/// Find the entries that match a query.
        #[derive({derives} serde::Deserialize, schemars::JsonSchema)] {attributes}
        pub struct Search{number} {FIELDS}\n"
    )
}

fn structs_with_bodies(count: usize) -> String {
    let method = format!("pub async fn call(self) -> Result<String, String> {BODY}");
    (0..count).map(|number| format!("{}impl Search{number} {{ {method} }}\n", structure(number, "", ""))).collect()
}

fn tools(count: usize) -> String {
    let (mut source, mut types) = ("use tool_core::prelude::*;\n".to_owned(), String::new());
    for number in 0..count {
        source += &structure(
            number,
            "Tool,",
            "#[tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)]",
        );
        source += &format!(
            "impl Run for Search{number} {{
                type State = NoState;
                type Output = String;
                async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {BODY}
            }}\n"
        );
        types += &format!("Search{number}, ");
    }
    source + &format!("registry! {{ pub TOOLS for (): [{types}] }}\n")
}

fn functions(count: usize) -> String {
    let (parameters, body) = (FIELDS.trim_matches(['{', '}']).replace("pub ", ""), BODY.replace("self.", ""));
    let (mut source, mut names) = ("use tool_core::prelude::*;\n".to_owned(), String::new());
    for number in 0..count {
        source += &format!(
            "/// Find the entries that match a query.
            #[tool_core::tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)]
            pub async fn search{number}({parameters}) -> Result<String, ToolError> {body}\n"
        );
        names += &format!("search{number}, ");
    }
    source + &format!("registry! {{ pub TOOLS for (): [{names}] }}\n")
}
