//! Marking each argument of a waiting call by where its value appears in the conversation.

use std::cell::LazyCell;
use std::ops::Range;

use super::state::State;
use super::wording::{Sought, Wording, parsed};
use crate::conversation::{CallStatus, Conversation, Kept, Message, ToolCall};
use crate::gate::Access;
use crate::support::json::Json;
use crate::turn::{Appears, Mark, OwnTool, Proposal};

/// How many strings and numbers of one reply are looked for. Each costs a pass over the conversation.
pub(super) const MOST_VALUES: usize = 256;

/// How many arguments of one call get a mark, and how much of a name it keeps.
const MOST_MARKS: usize = 64;
const NAME_BYTES: usize = 256;

/// What the model was sent, without its own replies and the loop's notices. The most telling texts come first: the
/// user's, a third party's and then the application's, and of each the latest.
pub(super) struct Texts(Vec<(Appears, Wording)>);

impl Texts {
    /// A conversation that is not tainted holds no third party's text, even where a tool with hidden fields has returned.
    pub(super) fn of(conversation: &Conversation, is_tainted: bool, access: &Access) -> Self {
        let brought_by = |source: &str, taints: bool| match is_tainted && taints {
            true => Appears::InThirdPartyText(source.to_owned()),
            false => Appears::InOwnData(source.to_owned()),
        };
        // What the loop's own tools show is put down to the tools that brought it.
        let [reveal, read_more] = [OwnTool::RevealHidden, OwnTool::ReadMore].map(|tool| tool.name(&access.gate));
        let (mut texts, mut is_revealed) = (Vec::new(), false);
        for message in conversation.messages().iter().rev() {
            match message {
                Message::User(turn) if turn.is_notice() => {}
                Message::User(turn) => {
                    let appears = turn.source().map(|source| brought_by(&source.name, source.label.is_tainted()));
                    texts.push((appears.unwrap_or(Appears::InUserWords), Wording::of(turn.text())));
                }
                Message::Model(turn) => {
                    let ran = turn.calls().filter(|(_, it)| matches!(it.status(), CallStatus::Ok | CallStatus::Failed));
                    for (call, result) in ran {
                        if call.name() == reveal {
                            is_revealed = true;
                            continue;
                        }
                        let continued = (call.name() == read_more).then(|| continued_by(call, conversation));
                        let tool = continued.flatten().unwrap_or(call).name();
                        let taints = access.find(tool).is_none_or(|(_, tool)| tool.label().is_tainted());
                        texts.push((brought_by(tool, taints), Wording::of(result.text())));
                    }
                }
            }
        }
        let revealed = conversation.aside().items().iter().rev().filter(|_| is_revealed);
        texts.extend(revealed.filter_map(|kept| match kept {
            Kept::Hidden(value) => Some((brought_by(&value.source, true), Wording::of(&value.text))),
            _ => None,
        }));
        texts.sort_by_key(|(appears, _)| (*appears != Appears::InUserWords, matches!(appears, Appears::InOwnData(_))));
        Self(texts)
    }

    pub(super) fn find(&self, sought: &Sought) -> Option<(&Appears, &Wording, Range<usize>)> {
        self.0.iter().find_map(|(appears, wording)| Some((appears, wording, wording.find(sought)?)))
    }

    /// Where an argument's value appears. Each string or number looked for costs one of `budget`.
    /// A value with no string or number in it has no mark.
    fn place_of(&self, name: &str, value: &Json<'_>, budget: &mut usize) -> Option<Appears> {
        let sought = Sought::in_argument(name, value, *budget);
        let Some(left) = budget.checked_sub(sought.len()) else { return Some(Appears::Unsearched) };
        *budget = left;
        let places = sought.iter().map(|it| self.find(it).map_or(&Appears::Nowhere, |(appears, ..)| appears));
        places.max_by_key(|appears| doubt(appears)).cloned()
    }
}

/// The call of whose result `read_more` asks for more.
fn continued_by<'a>(read_more: &ToolCall, conversation: &'a Conversation) -> Option<&'a ToolCall> {
    let arguments = parsed(read_more.arguments());
    let id = arguments.get("call")?.as_str()?;
    conversation.messages().iter().rev().find_map(|message| match message {
        Message::Model(turn) => turn.reply().calls().iter().find(|call| call.id() == id),
        Message::User(_) => None,
    })
}

/// An argument with several values gets the mark of the one that an approver should doubt most.
fn doubt(appears: &Appears) -> u8 {
    match appears {
        Appears::InUserWords | Appears::InEdit => 0,
        Appears::InOwnData(_) => 1,
        Appears::Nowhere | Appears::Unsearched => 2,
        Appears::InThirdPartyText(_) => 3,
    }
}

impl State {
    /// Gives their marks to the waiting calls that have none. They are stored, so no list needs the conversation.
    pub(super) fn mark_waiting(&mut self, access: &Access) {
        let is_tainted = self.turn.as_ref().is_some_and(|turn| turn.seen.label().is_tainted());
        let (texts, mut budget) = (LazyCell::new(|| Texts::of(&self.conversation, is_tainted, access)), MOST_VALUES);
        for slot in self.turn.iter_mut().flat_map(|turn| &mut turn.slots).filter(|slot| slot.waits()) {
            let Some((proposal, earlier)) = slot.proposals.split_last_mut().filter(|(it, _)| it.marks.is_empty())
            else {
                continue;
            };
            proposal.marks = match earlier.last() {
                Some(before) => marks_after_edit(before, proposal),
                None => marks_of(proposal, |name, value| {
                    hidden_in(proposal, name).or_else(|| texts.place_of(name, value, &mut budget))
                }),
            };
            proposal.is_stored &= proposal.marks.is_empty();
        }
    }
}

/// The model has not seen a hidden part, so it is in none of the texts.
fn hidden_in(proposal: &Proposal, name: &str) -> Option<Appears> {
    let is_within = |path: &str| path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let part = proposal.hidden_parts.iter().find(|part| is_within(&part.argument))?;
    Some(Appears::InThirdPartyText(part.source.clone()))
}

fn marks_after_edit(before: &Proposal, after: &Proposal) -> Vec<Mark> {
    let old = parsed(&before.arguments);
    marks_of(after, |name, value| match old.get(name).is_some_and(|old| old.same(value)) {
        true => before.marks.iter().find(|mark| mark.argument == name).map(|mark| mark.appears.clone()),
        false => Some(Appears::InEdit),
    })
}

fn marks_of(proposal: &Proposal, mut place_of: impl FnMut(&str, &Json<'_>) -> Option<Appears>) -> Vec<Mark> {
    let arguments = parsed(&proposal.arguments);
    let members = arguments.members().iter().take(MOST_MARKS + 1).enumerate();
    let marks = members.filter_map(|(index, (name, value))| {
        // The one past the limit stands for all the rest.
        let appears = if index < MOST_MARKS { place_of(name, value)? } else { Appears::Unsearched };
        Some(Mark { argument: name[..name.floor_char_boundary(NAME_BYTES)].to_owned(), appears })
    });
    marks.collect()
}
