//! Files each piece under its call by rules 1 to 3, and applies rule 6 where that may have gone wrong.

use std::collections::{BTreeSet, HashMap};

use super::arguments::{Arguments, Completeness, opens};
use super::{CallPiece, StreamedCall, StreamedCalls, is_empty, is_json, same_value};
use crate::provider::wire::json::{WireList, is_unfinished};
use crate::provider::wire::read::ReadFault;
use crate::provider::wire::read::draft::Draft;

#[derive(Default)]
pub(in super::super) struct Assembly {
    calls: WireList<Growing>,
    /// Each map gives the position of the latest call with that index, id or both.
    by_index: HashMap<Option<u64>, usize>,
    by_id: HashMap<String, usize>,
    by_both: HashMap<(Option<u64>, String), usize>,
    /// The calls that have a name and may get more arguments.
    unfinished: BTreeSet<(Completeness, usize)>,
    /// The last id that came with arguments for a call that has another. This server's ids then prove little.
    stray_id: Option<String>,
    /// Some piece went to another call than its index says.
    guessed: bool,
    in_doubt: bool,
}

#[derive(Default)]
struct Growing {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: Arguments,
    rest: Draft,
    /// It began as the bare name of a complete call, and so is none unless arguments follow.
    may_be_echo: bool,
    /// The complete call that these arguments may only restate. If they equal that call's, the reply is in doubt.
    may_restate: Option<usize>,
}

impl Assembly {
    /// Returns the position of the call that `piece` starts, if it starts one.
    pub(in super::super) fn add(&mut self, piece: CallPiece) -> Result<Option<usize>, ReadFault> {
        let continued = match piece.name.is_empty() {
            _ if piece.is_whole => None,
            true => self.continued_by_unnamed(&piece),
            false => self.continued_by_named(&piece),
        };
        match continued {
            Some(position) => self.extend(position, piece).map(|()| None),
            None => self.start(piece).map(Some),
        }
    }

    pub(in super::super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Rule 1: the call that has the piece's id, else the latest at its index.
    fn addressed_by(&self, piece: &CallPiece) -> Option<usize> {
        let by_id = self.by_both.get(&(piece.index, piece.id.clone())).or_else(|| self.by_id.get(&piece.id));
        by_id.or_else(|| self.by_index.get(&piece.index)).copied()
    }

    fn latest(&self) -> Option<usize> {
        self.calls.len().checked_sub(1)
    }

    /// Rule 2.
    fn continued_by_named(&mut self, piece: &CallPiece) -> Option<usize> {
        let position = self.addressed_by(piece).or(self.latest())?;
        let call = &self.calls[position];
        let is_new = call.index != piece.index || call.has_other_id(piece);
        let is_middle = !piece.arguments.is_empty() && !opens(&piece.arguments);
        let continues = match call.arguments.progress() {
            _ if call.name.is_empty() => !is_new || (!call.id.is_empty() && call.id == piece.id),
            // A name may come in pieces too, ahead of the arguments.
            Completeness::Blank if call.name != piece.name => {
                !is_new && !call.id.is_empty() && (piece.id.is_empty() || piece.name.starts_with(&call.name))
            }
            _ if call.name != piece.name => false,
            Completeness::Open => !is_new || is_middle,
            _ if is_new => false,
            // Without ids, a second `{}` is a second call.
            Completeness::Placeholder => !call.id.is_empty() || !piece.id.is_empty(),
            Completeness::Blank => true,
            Completeness::Closed => is_middle && !piece.arguments.trim().is_empty(),
        };
        if continues && is_new && call.id != piece.id {
            self.guessed = true;
            // So the piece that began this call may have been more of the one before it, too.
            let before = position.checked_sub(1).map(|before| &self.calls[before]);
            self.in_doubt |= before.is_some_and(|before| before.name == piece.name && before.has_no_arguments());
        }
        continues.then_some(position)
    }

    /// Rule 3.
    fn continued_by_unnamed(&mut self, piece: &CallPiece) -> Option<usize> {
        let Some(position) = self.addressed_by(piece) else { return self.only_candidate_for(piece) };
        let (call, latest) = (&self.calls[position], self.latest()?);
        self.guessed |= call.index != piece.index && self.by_index.contains_key(&piece.index);
        let has_its_id = !piece.id.is_empty() && call.id == piece.id;
        if call.arguments.progress() == Completeness::Closed && !has_its_id && self.calls[latest].awaits(piece) {
            self.guessed = true;
            self.calls[latest].may_restate = Some(position);
            return Some(latest);
        }
        Some(position)
    }

    /// The call for a piece without a name whose index and id are both new, unless its own name may yet follow.
    fn only_candidate_for(&mut self, piece: &CallPiece) -> Option<usize> {
        if piece.arguments.is_empty() {
            return None;
        }
        let mut candidates = self.unfinished.iter();
        let (best, second) = (candidates.next(), candidates.next());
        self.in_doubt |= best.zip(second).is_some_and(|(best, second)| best.0 == second.0);
        let may_be_new = !piece.id.is_empty() && opens(&piece.arguments);
        let position = best.map(|&(_, position)| position).or(self.latest().filter(|_| !may_be_new))?;
        self.guessed = true;
        Some(position)
    }

    fn start(&mut self, mut piece: CallPiece) -> Result<usize, ReadFault> {
        let rest = Draft::new(std::mem::take(&mut piece.rest));
        let mut call = Growing { index: piece.index, rest, ..Growing::default() };
        if let Some(position) = self.addressed_by(&piece).or(self.latest()).filter(|_| !piece.is_whole) {
            self.relate(position, &mut call, &mut piece);
        }
        let position = self.calls.push(call)?;
        self.extend(position, piece).map(|()| position)
    }

    /// Notes what a new `call`, which `piece` begins, may have to do with the earlier one at `position`.
    fn relate(&mut self, position: usize, call: &mut Growing, piece: &mut CallPiece) {
        let earlier = &mut self.calls[position];
        let (same_index, same_name) = (earlier.index == piece.index, earlier.name == piece.name);
        let (has_other_id, has_arguments) = (earlier.has_other_id(piece), !piece.arguments.trim().is_empty());
        let is_whole_value = !is_empty(&piece.arguments) && is_json(&piece.arguments);
        // The arguments of the call that is named here came first, and went to another.
        self.in_doubt |= self.stray_id.as_ref() == Some(&piece.id);
        if same_index && earlier.arguments.progress() == Completeness::Blank {
            // The piece may hold the earlier call's arguments, or the rest of its name.
            let has_id = !earlier.id.is_empty();
            self.in_doubt |= if same_name { has_arguments } else { has_id && !has_other_id };
        }
        if same_name && same_index && !has_other_id {
            // Where one of the two has an id, both get it, so that rule 5 tells a repeat from a second call.
            let id = if piece.id.is_empty() { earlier.id.clone() } else { piece.id.clone() };
            (earlier.id, piece.id) = (id.clone(), id);
            call.may_be_echo = !has_arguments;
        } else if same_name && has_other_id && self.stray_id.is_some() && is_whole_value {
            call.may_restate = Some(position);
        }
    }

    fn extend(&mut self, position: usize, piece: CallPiece) -> Result<(), ReadFault> {
        let call = &mut self.calls[position];
        if call.index == piece.index {
            self.by_index.insert(piece.index, position);
        }
        if call.has_other_id(&piece) && !piece.arguments.trim().is_empty() {
            self.stray_id = Some(piece.id);
        } else if call.id.is_empty() && !piece.id.is_empty() {
            self.by_id.insert(piece.id.clone(), position);
            self.by_both.insert((call.index, piece.id.clone()), position);
            call.id = piece.id;
        }
        let more_of_name = piece.name.strip_prefix(&call.name).unwrap_or(&piece.name);
        call.name.push_str(more_of_name);
        self.unfinished.remove(&(call.arguments.progress(), position));
        call.arguments.push(&piece.arguments)?;
        if call.arguments.progress() != Completeness::Closed && !call.name.is_empty() {
            self.unfinished.insert((call.arguments.progress(), position));
        }
        call.rest.merge(piece.rest, |_| false)
    }

    /// The calls. Only in a reply that was `streamed` can one have been spread over several.
    pub(in super::super) fn finish(self, streamed: bool) -> StreamedCalls {
        let with_ids = self.calls.iter().filter(|call| !call.id.is_empty()).count();
        let is_irregular = self.guessed
            || self.by_index.len() < self.calls.len()
            || self.by_id.len() < with_ids
            || self.calls.iter().any(|call| call.arguments.overran());
        let restatements: Vec<_> =
            self.calls.iter().enumerate().filter_map(|(position, call)| Some((call.may_restate?, position))).collect();
        let by_position = self.calls.into_iter().map(|call| call.settle(streamed)).collect();
        let mut calls = StreamedCalls { by_position, in_doubt: self.in_doubt };
        calls.in_doubt |= restatements.into_iter().any(|(first, second)| {
            let arguments = calls.arguments_at(second);
            !is_empty(arguments) && same_value(calls.arguments_at(first), arguments)
        });
        calls.merge_repeats(streamed);
        if streamed && calls.iter().count() > 1 {
            // What is missing from one call, or too much in it, may be another's.
            let has_ends_apart = calls.iter().any(|call| is_unfinished(&call.arguments))
                && calls.iter().any(|call| !is_empty(&call.arguments) && !opens(&call.arguments));
            let is_suspect = |call: &StreamedCall| match call.arguments.trim() {
                _ if call.name.is_empty() => true,
                "" => self.guessed,
                arguments => (is_irregular || has_ends_apart) && !is_json(arguments),
            };
            let has_suspect = calls.iter().any(is_suspect);
            calls.in_doubt |= has_suspect;
        }
        calls
    }
}

impl Growing {
    fn has_other_id(&self, piece: &CallPiece) -> bool {
        !self.id.is_empty() && !piece.id.is_empty() && self.id != piece.id
    }

    fn has_no_arguments(&self) -> bool {
        matches!(self.arguments.progress(), Completeness::Blank | Completeness::Placeholder)
    }

    /// Whether `piece`, which bears a complete call's index, can only be this call's.
    fn awaits(&self, piece: &CallPiece) -> bool {
        match self.arguments.progress() {
            _ if self.name.is_empty() => false,
            Completeness::Blank | Completeness::Placeholder => !piece.arguments.trim().is_empty(),
            Completeness::Open => self.may_restate.is_some(),
            Completeness::Closed => false,
        }
    }

    fn settle(self, streamed: bool) -> Option<StreamedCall> {
        let is_blank = self.arguments.progress() == Completeness::Blank;
        let is_nothing = streamed && is_blank && (self.name.is_empty() || (self.may_be_echo && self.id.is_empty()));
        let Self { id, name, arguments, rest, .. } = self;
        (!is_nothing).then(|| StreamedCall { id, name, arguments: arguments.settle(), rest: rest.finish() })
    }
}
