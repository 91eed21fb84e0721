//! The parts of a conversation that explain a waiting call: what was asked, and where a third party's value stands.

use std::ops::Range;

use crate::agent::log::Replay;
use crate::agent::marks::{MOST_VALUES, Texts};
use crate::agent::open::Found;
use crate::agent::setup::Agent;
use crate::agent::state::State;
use crate::agent::wording::Sought;
use crate::conversation::{Conversation, Message};
use crate::gate::Access;
use crate::store::StoreError;
use crate::support::json::{self, Json};
use crate::turn::{Appears, Proposal, Slot};

const REQUEST_BYTES: usize = 600;
/// How much of a passage is kept of its value, and on each side of it.
const PASSAGE_BYTES: usize = 160;
const PASSAGES_PER_CALL: usize = 3;

pub(crate) struct Excerpts {
    /// The start of the user's latest message.
    pub(crate) request: Option<String>,
    /// For each waiting call.
    pub(crate) passages: Vec<Vec<Quotation>>,
}

/// A stretch of a third party's text, in pieces. Those that are an argument's value are flagged.
pub(crate) struct Quotation {
    pub(crate) source: String,
    pub(crate) pieces: Vec<(bool, String)>,
}

impl Agent {
    /// The messages before a run's open turn, without their label. There are none if its thread has moved on.
    pub(super) async fn messages_of(&self, found: &Found) -> Result<Option<Conversation>, StoreError> {
        let replay = match (&found.legacy, found.state.thread_key()) {
            (Some(_), _) => return Ok(Some(found.state.conversation.clone())),
            (None, None) => Replay::of(found.stored.entries.iter().filter(|it| it.transcript).map(|it| &*it.body)),
            (None, Some(key)) => {
                let thread = self.store.load_thread(&key, 0).await?.filter(|it| it.row.run == found.row().id);
                thread.and_then(|thread| Replay::of(thread.entries.iter().map(String::as_str)))
            }
        };
        Ok(replay.map(|replay| replay.conversation))
    }
}

impl Excerpts {
    pub(super) fn of(conversation: &Conversation, state: &State, access: &Access) -> Self {
        let request = conversation.messages().iter().rev().find_map(|message| match message {
            Message::User(turn) if !turn.is_notice() && turn.source().is_none() => Some(turn.text()),
            _ => None,
        });
        let is_tainted = state.turn.as_ref().is_some_and(|turn| turn.seen.label().is_tainted());
        let texts = Texts::of(conversation, is_tainted, access);
        let waiting = state.open_slots().filter(|slot| slot.waits()).filter_map(Slot::proposal);
        Self {
            request: request.map(|text| start_of(text, REQUEST_BYTES)),
            passages: waiting.map(|proposal| passages_of(proposal, &texts)).collect(),
        }
    }
}

/// A value that was found in a third party's text.
struct Hit<'a> {
    source: &'a str,
    text: &'a str,
    place: Range<usize>,
}

/// Only arguments that are marked as a third party's are looked for, so an edit brings up no other passage.
fn passages_of(proposal: &Proposal, texts: &Texts) -> Vec<Quotation> {
    let arguments = json::parse(&proposal.arguments, 128).unwrap_or(Json::Null);
    let marked = proposal.marks.iter().filter(|mark| matches!(mark.appears, Appears::InThirdPartyText(_)));
    let hits = marked.filter_map(|mark| {
        let sought = Sought::in_argument(&mark.argument, arguments.get(&mark.argument)?, MOST_VALUES);
        sought.iter().find_map(|sought| match texts.find(sought)? {
            (Appears::InThirdPartyText(source), wording, place) => Some(Hit { source, text: wording.text(), place }),
            _ => None,
        })
    });
    let mut hits: Vec<_> = hits.collect();
    hits.sort_by_key(|hit| (hit.source, hit.text.as_ptr(), hit.place.start));
    let are_close =
        |a: &Hit<'_>, b: &Hit<'_>| std::ptr::eq(a.text, b.text) && b.place.start <= a.place.end + PASSAGE_BYTES;
    hits.chunk_by(are_close).take(PASSAGES_PER_CALL).filter_map(Quotation::around).collect()
}

impl Quotation {
    /// The hits are in one text, in their order.
    fn around(hits: &[Hit<'_>]) -> Option<Self> {
        let Hit { source, text, place } = hits.first()?;
        let mut shown = text.ceil_char_boundary(place.start.saturating_sub(PASSAGE_BYTES));
        let mut pieces = Vec::from_iter((shown > 0).then(|| (false, "…".to_owned())));
        for Hit { place, .. } in hits {
            if place.start >= shown {
                pieces.push((false, text[shown..place.start].to_owned()));
                pieces.push((true, start_of(&text[place.clone()], PASSAGE_BYTES)));
                shown = place.end;
            }
        }
        pieces.push((false, start_of(text[shown..].trim_end_matches([' ', '·']), PASSAGE_BYTES)));
        Some(Self { source: (*source).to_owned(), pieces })
    }
}

fn start_of(text: &str, bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(bytes)];
    if start.len() < text.len() { format!("{start}…") } else { start.to_owned() }
}
