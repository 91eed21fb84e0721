//! What the gate does, on one screen. Every decision, declaration and result shown comes from the gate.

use std::io::Write;

use anyhow::Context;
use ops_assistant::{App, TOOLS};
use tool_core::testing::ScriptedModel;
use tool_core::{Actor, Agent, Caller, Dialect, Event, Gate, PolicyFile, TrustZone};

const ZONES: [TrustZone; 4] =
    [TrustZone::ExternalGlobal, TrustZone::ExternalEu, TrustZone::PrivateHosted, TrustZone::Local];

pub async fn give(out: &mut impl Write) -> anyhow::Result<()> {
    // A fresh sample site, so that the tour is the same every time and leaves nothing behind.
    let folder = tempfile::tempdir()?;
    let policy = PolicyFile::parse(include_str!("../policy.toml"))?.policy(&TOOLS)?;
    let gate = Gate::new(&TOOLS, App::open(folder.path()).await?, policy)?;

    show_zones(&gate, out)?;
    show_declaration(&gate, out)?;
    show_run(gate, out).await?;
    Ok(writeln!(out, "\nNext: cargo run -p ops-assistant -- --help")?)
}

fn admin() -> Caller {
    Caller::new(Actor::admin("admin"))
}

fn show_zones(gate: &Gate, out: &mut impl Write) -> anyhow::Result<()> {
    writeln!(out, "1. A zone is offered the tools whose class is within its ceiling (* needs approval)\n")?;
    writeln!(out, "   {:16}{:23}{}", "tool", "class", ZONES.map(TrustZone::as_str).join("  "))?;
    for tool in gate.tools() {
        let name = format!("{}{}", tool.name(), if tool.needs_approval() { " *" } else { "" });
        let mut row = format!("   {name:16}{:23}", tool.class().as_str());
        for zone in ZONES {
            let offered = gate.access(admin().with_zone(zone))?.decide(tool.name()).is_offered();
            row += &format!("{:1$}  ", if offered { "yes" } else { "-" }, zone.as_str().len());
        }
        writeln!(out, "{}", row.trim_end())?;
    }
    Ok(())
}

fn show_declaration(gate: &Gate, out: &mut impl Write) -> anyhow::Result<()> {
    writeln!(out, "\n2. The JSON that a model gets for read_page, in OpenAI Chat's dialect\n")?;
    let declarations = gate.access(admin().with_tools(["read_page"]))?.declarations(Dialect::OpenAiChat)?;
    Ok(writeln!(out, "   {}", wrapped(declarations.json(), 3))?)
}

async fn show_run(gate: Gate, out: &mut impl Write) -> anyhow::Result<()> {
    let caller = admin().with_configuration("cloud");
    let zone = gate.access(caller.clone())?.zone();
    writeln!(out, "\n3. A run in {zone}. The model is scripted; the gate, tools and database are real\n")?;

    let prompt = "What does page 7 say, and are there errors in the log?";
    let model = ScriptedModel::new()
        .then_call("read_page", r#"{"id":7}"#)
        .then_call("search_log", r#"{"text":"error"}"#)
        .then_say("Page 7 is a draft about the spring sale. I cannot read the log.");

    writeln!(out, "   user     {prompt}")?;
    let mut events = Agent::new(gate, model).run(caller, prompt).events();
    while let Some(event) = events.next().await {
        match event {
            Event::CallEnded { call, result, .. } => {
                writeln!(out, "   model    {} {}", call.name(), call.arguments())?;
                if let Some(cause) = result.cause() {
                    writeln!(out, "   refused  {cause}")?;
                }
                writeln!(out, "   result   {}", wrapped(result.text(), 12))?;
            }
            Event::Ended(outcome) => writeln!(out, "   model    {}", outcome?.answer().context("no answer")?)?,
            _ => {}
        }
    }
    Ok(())
}

/// Breaks text that starts at column `indent` after commas, to fit 100 columns.
fn wrapped(text: &str, indent: usize) -> String {
    let comma = text.get(..100 - indent).and_then(|line| line.rfind(",\"").or_else(|| line.rfind(',')));
    let Some(comma) = comma else { return text.to_owned() };
    let (line, rest) = text.split_at(comma + 1);
    format!("{line}\n{:indent$}{}", "", wrapped(rest.trim_start(), indent))
}
