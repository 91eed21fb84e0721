//! Which of the offered tools a request declares. Deferring is no gate: an offered tool runs whether or not it is
//! declared, and a withheld one is neither listed nor loaded.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::own_tools::{LoadTools, OwnTool};
use crate::call::cap;
use crate::conversation::{CallStatus, RecentTools, ToolCall, ToolResult};
use crate::gate::{Access, Offer};
use crate::schema::{Declarable, Declarations, Dialect, TooManyTools};
use crate::tool::ToolInfo;

/// A tool with its index in the catalogue.
type Indexed = (usize, &'static ToolInfo);

impl Offer {
    /// The offered tools as a request's `tools` array. If it is empty, send no `tools` key.
    ///
    /// The tools of a configuration's `deferred_groups`, and those that the provider's limit leaves no room for, are
    /// only named, in the description of a tool `load_tools`. [`accept`](Self::accept) takes its calls like any
    /// other, and what they load is kept in the conversation's [class](crate::ConversationClass).
    pub fn declarations(&self, dialect: Dialect) -> Result<Declarations, TooManyTools> {
        self.declarations_with(dialect, &[])
    }

    /// `own_tools` come last, so that a provider's cache of the others stays whole when they come and go.
    pub(crate) fn declarations_with(
        &self,
        dialect: Dialect,
        own_tools: &[OwnTool],
    ) -> Result<Declarations, TooManyTools> {
        let (access, gate) = (&self.access, &self.access.gate);
        let plan = Plan::of(access, &self.seen.recent_tools, dialect, own_tools.len());
        let registered = |&(index, _): &Indexed| Declarable::Registered(index);
        let own = |tool: OwnTool, more: &str| Declarable::Own {
            schema: tool.schema(),
            name: tool.name(gate).into(),
            description: (tool.description().to_owned() + more).into(),
        };
        let loader = (!plan.loadable.is_empty()).then(|| own(OwnTool::LoadTools, &by_group(&plan.loadable)));
        let listed = plan.first.iter().map(registered).chain(loader).chain(plan.loaded.iter().map(registered));
        gate.toolbox().declare(dialect, listed.chain(own_tools.iter().map(|&tool| own(tool, ""))).collect())
    }
}

/// The offered tools, by their place in a request.
struct Plan {
    /// Declared without being loaded.
    first: Vec<Indexed>,
    /// Named by `load_tools`. A tool stays here once it is loaded, so that loading changes no earlier byte.
    loadable: Vec<Indexed>,
    loaded: Vec<Indexed>,
}

impl Plan {
    fn of(access: &Access, recent: &RecentTools, dialect: Dialect, own_tools: usize) -> Self {
        // An MCP client has its own way with long lists.
        let (mut loadable, mut first): (Vec<_>, Vec<_>) =
            access.offered_indexed().partition(|(_, tool)| dialect != Dialect::Mcp && access.defers(tool));
        if loadable.is_empty() && first.len() + own_tools <= dialect.most_tools() {
            return Self { first, loadable, loaded: Vec::new() };
        }
        let room = room_in(dialect);
        loadable.extend(first.drain(room.min(first.len())..));
        let by_name: HashMap<_, _> = loadable.iter().map(|&(index, tool)| (tool.name(), (index, tool))).collect();
        let mut loaded: Vec<_> = recent.iter().filter_map(|(name, _)| by_name.get(name).copied()).collect();

        let last_used: HashMap<_, _> = recent.iter().collect();
        let mut declared: Vec<_> = first.iter().chain(&loaded).map(|(_, tool)| tool.name()).collect();
        declared.sort_by_key(|name| std::cmp::Reverse(last_used.get(name)));
        let deferred_again: HashSet<_> = declared.into_iter().skip(room).collect();
        loadable.extend(first.extract_if(.., |(_, tool)| deferred_again.contains(tool.name())));
        loaded.retain(|(_, tool)| !deferred_again.contains(tool.name()));
        Self { first, loadable, loaded }
    }
}

/// How many registered tools a request has room for beside the library's own.
fn room_in(dialect: Dialect) -> usize {
    dialect.most_tools() - OwnTool::ALL.len()
}

fn by_group(tools: &[Indexed]) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    tools.iter().for_each(|(_, tool)| groups.entry(tool.group().name()).or_default().push(tool.name()));
    groups.into_iter().map(|(group, names)| format!("\n{group}: {}", names.join(", "))).collect()
}

impl Access {
    fn offered_indexed(&self) -> impl Iterator<Item = Indexed> {
        self.decisions().enumerate().filter(|(_, (_, it))| it.is_offered()).map(|(index, (tool, _))| (index, tool))
    }

    fn defers(&self, tool: &ToolInfo) -> bool {
        let groups = self.chain().first().map_or(&[][..], |own| &own.configuration.deferred_groups);
        groups.iter().any(|name| name == tool.group().name())
    }

    /// Whether a request in some format would leave an offered tool out.
    pub(crate) fn may_defer(&self) -> bool {
        self.offered().enumerate().any(|(position, tool)| position >= room_in(Dialect::OpenAiChat) || self.defers(tool))
    }

    /// The body of `load_tools`.
    pub(crate) fn load_tools(&self, call: &ToolCall, recent: &mut RecentTools) -> Result<ToolResult, ToolResult> {
        let LoadTools { names } = OwnTool::LoadTools.decode(call, &self.gate)?;
        let (access, wanted) = (self.current(), names.iter().map(String::as_str).collect::<HashSet<_>>());
        let offered: HashSet<_> = access.offered().map(ToolInfo::name).collect();
        // A name that is both a tool's and a group's means the tool.
        let is_wanted = |tool: &&ToolInfo| {
            wanted.contains(tool.name())
                || (wanted.contains(tool.group().name()) && !offered.contains(tool.group().name()))
        };
        let tools: Vec<_> = access.offered().filter(is_wanted).collect();
        let room = access.chain().first().map_or(usize::MAX, |own| room_in(own.dialect()));
        if tools.len() > room {
            let text = format!(
                "Nothing was loaded: those are {} tools, and {room} fit at once. Name the ones you need.",
                tools.len()
            );
            return Err(ToolResult::new(CallStatus::Failed, text));
        }
        recent.note(tools.iter().map(|tool| tool.name()));
        let found: HashSet<_> = tools.iter().flat_map(|tool| [tool.name(), tool.group().name()]).collect();
        let unknown: Vec<_> = names.iter().map(String::as_str).filter(|name| !found.contains(name)).collect();
        let loaded: Vec<_> = tools.iter().map(|tool| tool.name()).collect();
        let mut text = match loaded.as_slice() {
            [] => "Nothing was loaded. Give names from this tool's description.".to_owned(),
            loaded => format!("You can now call: {}.", loaded.join(", ")),
        };
        if !unknown.is_empty() {
            text += &format!(" There is no tool or group named: {}.", unknown.join(", "));
        }
        let status = if loaded.is_empty() { CallStatus::Failed } else { CallStatus::Ok };
        Ok(ToolResult::new(status, cap(text, self.gate.limits().result_bytes)))
    }
}
