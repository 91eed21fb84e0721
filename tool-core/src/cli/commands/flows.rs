//! The part of `explain` that shows which sources reach which providers and sinks.

use serde::Serialize;

use crate::cli::terminal::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Terminal, TextTable};
use crate::gate::Access;
use crate::gate::flows::{Flows, Passage};
use crate::label::{Label, TrustZone};
use crate::tool::ToolInfo;

/// Every source reaches every provider, since the gate offers no other.
#[derive(Serialize)]
pub(super) struct FlowMap<'a> {
    #[serde(skip)]
    title: &'a str,
    providers: Vec<FlowParty<'a>>,
    sinks: Vec<FlowParty<'a>>,
    sources: Vec<FlowSource>,
}

#[derive(Serialize)]
struct FlowParty<'a> {
    name: &'a str,
    zone: TrustZone,
}

#[derive(Serialize)]
struct FlowSource {
    name: &'static str,
    label: &'static Label,
    /// In the order of the map's sinks.
    sinks: Vec<Flow>,
}

#[derive(Serialize)]
struct Flow {
    name: &'static str,
    passage: Passage,
}

impl<'a> FlowMap<'a> {
    pub(super) fn of(title: &'a str, access: &'a Access) -> Self {
        let flows = Flows::of(access);
        let sinks: Vec<_> = flows.sinks().collect();
        let source = |&tool: &&'static ToolInfo| {
            let flow = |sink: &&ToolInfo| Flow { name: sink.name(), passage: flows.passage(tool.label(), sink) };
            FlowSource { name: tool.name(), label: tool.label(), sinks: sinks.iter().map(flow).collect() }
        };
        let mut providers: Vec<FlowParty<'_>> = Vec::new();
        for route in access.chain() {
            let (name, zone) = (route.configuration.provider(), route.zone());
            if !providers.iter().any(|known| (known.name, known.zone) == (name, zone)) {
                providers.push(FlowParty { name, zone });
            }
        }
        if providers.is_empty() {
            providers.push(FlowParty { name: "the caller's provider", zone: access.zone() });
        }
        let party = |sink: &&ToolInfo| Some(FlowParty { name: sink.name(), zone: flows.zone_of(sink)? });
        let sources = flows.sources.iter().map(source).collect();
        Self { title, providers, sinks: sinks.iter().filter_map(party).collect(), sources }
    }

    pub(super) fn show(&self, terminal: &Terminal) {
        let providers: Vec<_> = self.providers.iter().map(FlowParty::describe).collect();
        let sinks = if self.sinks.is_empty() { "and no sink." } else { "and these sinks:" };
        terminal.line(format!(
            "In `{}`, the offered tools' outputs reach {}, {sinks}",
            self.title,
            providers.join(", ")
        ));
        if self.sinks.is_empty() {
            return;
        }
        let sinks: Vec<_> = self.sinks.iter().map(FlowParty::describe).collect();
        let mut table =
            TextTable::with_headings(["SOURCE", "LABEL"].into_iter().chain(sinks.iter().map(String::as_str)));
        for source in &self.sources {
            let cells = source.sinks.iter().map(|flow| match flow.passage {
                Passage::Refused => Cell::styled(FAINT, "refused"),
                Passage::Reviewed => Cell::styled(GOOD, "after review"),
                Passage::Person => Cell::styled(GOOD, "by a person"),
                Passage::Rule if source.label.is_tainted() => Cell::styled(BAD, "by a rule"),
                Passage::Rule => Cell::styled(DOUBTFUL, "by a rule"),
                Passage::Free => Cell::styled(DOUBTFUL, "freely"),
            });
            table.row([Cell::new(source.name), Cell::new(source.label)].into_iter().chain(cells));
        }
        terminal.table(&table);
        terminal.line("");
    }

    /// One Mermaid subgraph. Its nodes' ids begin with `id`, and no name is ever part of one.
    fn draw(&self, id: &str, terminal: &Terminal) {
        terminal.line(format!("  subgraph {id}[{}]", quoted(self.title)));
        for (index, provider) in self.providers.iter().enumerate() {
            terminal.line(format!("    {id}p{index}([{}])", quoted(&provider.describe())));
        }
        for (index, sink) in self.sinks.iter().enumerate() {
            terminal.line(format!("    {id}k{index}[/{}/]", quoted(&sink.describe())));
        }
        for (index, source) in self.sources.iter().enumerate() {
            let node = format!("{id}s{index}");
            terminal.line(format!("    {node}[{}]", quoted(&format!("{} ({})", source.name, source.label))));
            (0..self.providers.len()).for_each(|provider| terminal.line(format!("    {node} --> {id}p{provider}")));
            for (sink, flow) in source.sinks.iter().enumerate() {
                let arrow = match flow.passage {
                    Passage::Refused => continue,
                    Passage::Reviewed => "-.->|after review|",
                    Passage::Person => "-.->|by a person|",
                    Passage::Rule => "==>|by a rule|",
                    Passage::Free => "==>|freely|",
                };
                terminal.line(format!("    {node} {arrow} {id}k{sink}"));
            }
        }
        terminal.line("  end");
    }
}

impl FlowParty<'_> {
    fn describe(&self) -> String {
        format!("{} ({})", self.name, self.zone)
    }
}

pub(super) fn draw(maps: &[FlowMap<'_>], terminal: &Terminal) {
    terminal.line("flowchart LR");
    maps.iter().enumerate().for_each(|(index, map)| map.draw(&format!("c{index}"), terminal));
}

/// A Mermaid string. Whatever could be read as Mermaid, Markdown or HTML becomes an entity code.
fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _-.,()".contains(c);
    let coded = text.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) });
    format!("\"{}\"", coded.collect::<String>())
}
