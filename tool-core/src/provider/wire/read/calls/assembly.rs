//! Files each piece under its call, and notes where that was a guess.

use std::collections::{BTreeSet, HashMap};

use super::arguments::{Arguments, Progress, opens};
use super::{Call, Calls, Piece, is_empty, is_json, same_value};
use crate::provider::wire::json::{List, is_unfinished};
use crate::provider::wire::read::Fault;
use crate::provider::wire::read::budget::Budget;
use crate::provider::wire::read::draft::Draft;

#[derive(Default)]
pub(in super::super) struct Assembly {
    calls: List<Growing>,
    /// Each map gives the position of the latest call with that label.
    by_index: HashMap<Option<u64>, usize>,
    by_id: HashMap<String, usize>,
    by_both: HashMap<(Option<u64>, String), usize>,
    /// The calls that have a name and may get more arguments.
    unfinished: BTreeSet<(Progress, usize)>,
    /// Some piece went to another call than its index says.
    guessed: bool,
    in_doubt: bool,
}

#[derive(Default)]
struct Growing {
    id: String,
    name: String,
    arguments: Arguments,
    rest: Draft,
    trace: Trace,
    /// The id on the last piece that it took although that id was not its own.
    borrowed_id: String,
    /// Its name came again, with this id, after its arguments: the next ones are another statement's.
    named_again: Option<String>,
}

/// How a call came about.
#[derive(Default)]
struct Trace {
    index: Option<u64>,
    /// The call that its first piece would have continued, had it not started this one.
    follows: Option<usize>,
    /// Its first piece held arguments.
    began_with_arguments: bool,
    /// Its later pieces bore new ids, or its name and no id. So this server's labels prove little.
    relabelled: bool,
    /// Such a piece bore its name too, and so looked like a new call's first.
    looked_new: bool,
    /// The finished call whose index its pieces bore.
    diverted_from: Option<usize>,
    /// How many pieces held its arguments.
    pieces: usize,
    /// More came after its arguments were complete.
    overran: bool,
}

enum Place {
    At(usize),
    New { follows: Option<usize> },
}

impl Assembly {
    /// Returns the position of the call that `piece` starts, if it starts one.
    pub(in super::super) fn add(&mut self, mut piece: Piece, budget: &mut Budget) -> Result<Option<usize>, Fault> {
        let place = if piece.is_whole {
            Place::New { follows: None }
        } else if piece.name.is_empty() {
            self.place_unnamed(&mut piece)
        } else {
            self.place_named(&piece)
        };
        match place {
            Place::At(position) => self.extend(position, piece, budget).map(|()| None),
            Place::New { follows } => self.start(follows, piece, budget).map(Some),
        }
    }

    pub(in super::super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// The call that has the piece's id, and the latest at its index.
    fn labelled(&self, piece: &Piece) -> (Option<usize>, Option<usize>) {
        let by_id = self.by_both.get(&(piece.index, piece.id.clone())).or_else(|| self.by_id.get(&piece.id));
        (by_id.copied(), self.by_index.get(&piece.index).copied())
    }

    fn latest(&self) -> Option<usize> {
        self.calls.len().checked_sub(1)
    }

    fn place_named(&mut self, piece: &Piece) -> Place {
        let (by_id, by_index) = self.labelled(piece);
        let Some(position) = by_id.or(by_index).or(self.latest()) else { return Place::New { follows: None } };
        let call = &mut self.calls[position];
        let progress = call.arguments.progress();
        let is_foreign = call.trace.index != piece.index || call.has_other_id(piece);
        let has_id = !call.id.is_empty() || !piece.id.is_empty();
        let continues = if call.name.is_empty() {
            !is_foreign || by_id.is_some()
        } else if call.name != piece.name {
            // The rest of a name, which comes ahead of the arguments.
            let extends = piece.id.is_empty() || piece.name.starts_with(&call.name);
            !is_foreign && !call.id.is_empty() && progress == Progress::Blank && extends
        } else if is_foreign {
            let continues = progress == Progress::Open && !piece.arguments.is_empty() && !opens(&piece.arguments);
            self.guessed |= continues && by_id.or(by_index).is_none();
            continues
        } else if progress == Progress::Closed || (progress == Progress::Placeholder && !has_id) {
            call.named_again = Some(piece.id.clone()).filter(|_| piece.arguments.trim().is_empty());
            !opens(&piece.arguments)
        } else {
            true
        };
        if continues {
            return Place::At(position);
        }
        // The name of a call whose arguments came first, and went to another.
        self.in_doubt |= !piece.id.is_empty() && call.borrowed_id == piece.id;
        Place::New { follows: Some(position) }
    }

    fn place_unnamed(&mut self, piece: &mut Piece) -> Place {
        let (by_id, by_index) = self.labelled(piece);
        let Some(position) = by_id.or(by_index) else { return self.place_unlabelled(piece) };
        let call = &self.calls[position];
        self.guessed |= call.trace.index != piece.index && by_index.is_some();
        let progress = call.arguments.progress();
        if progress == Progress::Closed
            && by_id.is_none()
            && call.named_again.is_none()
            && let Some(latest) = self.latest().filter(|&latest| self.calls[latest].awaits(piece))
        {
            self.guessed = true;
            self.calls[latest].trace.diverted_from = Some(position);
            return Place::At(latest);
        }
        if let Some(id) = call.named_again.as_ref().filter(|_| opens(&piece.arguments)) {
            piece.name.clone_from(&call.name);
            piece.id.clone_from(id);
            return Place::New { follows: Some(position) };
        }
        // The name of a new call may be yet to come.
        let may_start = piece.arguments.is_empty() || opens(&piece.arguments);
        if progress == Progress::Closed && call.has_other_id(piece) && may_start {
            return Place::New { follows: Some(position) };
        }
        Place::At(position)
    }

    /// A piece with no name, whose index and id are both new.
    fn place_unlabelled(&mut self, piece: &Piece) -> Place {
        let new = Place::New { follows: self.latest() };
        if piece.arguments.is_empty() {
            return new;
        }
        let mut candidates = self.unfinished.iter();
        let position = match (candidates.next(), candidates.next()) {
            (Some((best, _)), Some((second, _))) if best == second => {
                self.in_doubt = true;
                self.latest()
            }
            (Some(&(_, position)), _) => Some(position),
            (None, _) => self.latest().filter(|_| !opens(&piece.arguments)),
        };
        self.guessed |= position.is_some();
        position.map_or(new, Place::At)
    }

    fn start(&mut self, follows: Option<usize>, mut piece: Piece, budget: &mut Budget) -> Result<usize, Fault> {
        let began_with_arguments = !piece.arguments.trim().is_empty();
        let trace = Trace { index: piece.index, follows, began_with_arguments, ..Trace::default() };
        let rest = Draft::new(std::mem::take(&mut piece.rest), budget)?;
        let position = self.calls.push(Growing { rest, trace, ..Growing::default() })?;
        self.extend(position, piece, budget).map(|()| position)
    }

    fn extend(&mut self, position: usize, piece: Piece, budget: &mut Budget) -> Result<(), Fault> {
        let call = &mut self.calls[position];
        let is_named_again = call.name == piece.name && !piece.name.is_empty();
        let is_unproven = call.has_other_id(&piece) || (is_named_again && call.id.is_empty() && piece.id.is_empty());
        if is_unproven && !piece.arguments.trim().is_empty() {
            (call.trace.relabelled, call.trace.looked_new) = (true, call.trace.looked_new || is_named_again);
            call.borrowed_id.clone_from(&piece.id);
        }
        if call.trace.index == piece.index {
            self.by_index.insert(piece.index, position);
        }
        if call.id.is_empty() && !piece.id.is_empty() {
            budget.spend(piece.id.len(), 0)?;
            self.by_id.insert(piece.id.clone(), position);
            self.by_both.insert((call.trace.index, piece.id.clone()), position);
            call.id = piece.id;
        }
        if !is_named_again {
            let more = piece.name.strip_prefix(&call.name).unwrap_or(&piece.name);
            budget.spend(more.len(), 0)?;
            call.name.push_str(more);
        }
        self.unfinished.remove(&(call.arguments.progress(), position));
        call.arguments.push(&piece.arguments, budget)?;
        if call.arguments.progress() != Progress::Closed && !call.name.is_empty() {
            self.unfinished.insert((call.arguments.progress(), position));
        }
        call.rest.merge(piece.rest, |_| false, budget)
    }

    /// The calls. Only in a reply that was `streamed` can one have been spread over several.
    pub(in super::super) fn finish(self, streamed: bool) -> Calls {
        let with_ids = self.calls.iter().filter(|call| !call.id.is_empty()).count();
        let shares_labels = self.by_index.len() < self.calls.len() || self.by_id.len() < with_ids;
        let (traces, by_position): (Vec<Trace>, _) = self.calls.into_iter().map(Growing::settle).unzip();
        let mut calls = Calls { by_position, in_doubt: self.in_doubt };
        if streamed {
            traces
                .iter()
                .enumerate()
                .for_each(|(position, trace)| calls.compare_with_earlier(position, trace, &traces));
        }
        calls.merge_repeats(streamed);
        if streamed && calls.iter().count() > 1 {
            // What is missing from one call, or too much in it, may be another's.
            let has_ends_apart = calls.iter().any(|call| is_unfinished(&call.arguments))
                && calls.iter().any(|call| !is_empty(&call.arguments) && !opens(&call.arguments));
            let is_irregular =
                self.guessed || shares_labels || has_ends_apart || traces.iter().any(|trace| trace.overran);
            let is_suspect = |call: &Call| match call.arguments.trim() {
                _ if call.name.is_empty() => true,
                "" => self.guessed,
                arguments => is_irregular && !is_json(arguments),
            };
            let has_suspect = calls.iter().any(is_suspect);
            calls.in_doubt |= has_suspect;
        }
        calls
    }
}

impl Growing {
    fn has_other_id(&self, piece: &Piece) -> bool {
        !self.id.is_empty() && !piece.id.is_empty() && self.id != piece.id
    }

    /// Whether `piece`, which bears a finished call's index, can only be this call's.
    fn awaits(&self, piece: &Piece) -> bool {
        !self.name.is_empty()
            && match self.arguments.progress() {
                Progress::Blank | Progress::Placeholder => !piece.arguments.trim().is_empty(),
                Progress::Open => self.trace.diverted_from.is_some(),
                Progress::Closed => false,
            }
    }

    fn settle(self) -> (Trace, Option<Call>) {
        let Self { id, name, arguments, rest, trace, .. } = self;
        let trace = Trace { pieces: arguments.pieces, overran: arguments.overran(), ..trace };
        (trace, Some(Call { id, name, arguments: arguments.settle(), rest: rest.finish() }))
    }
}

impl Calls {
    /// Decides, now that both are complete, whether a call is more of the one that it followed.
    fn compare_with_earlier(&mut self, position: usize, trace: &Trace, traces: &[Trace]) {
        let at = |position: usize| self.by_position.get(position)?.as_ref();
        let Some(call) = at(position) else { return };
        if call.name.is_empty() && call.arguments.trim().is_empty() {
            self.by_position[position] = None;
            return;
        }
        let repeats = |earlier: &Call| !is_empty(&call.arguments) && same_value(&earlier.arguments, &call.arguments);
        let may_be_misfiled = trace.diverted_from.and_then(at).is_some_and(repeats);
        let verdict = trace.follows.and_then(|first| Some((first, kinship(at(first)?, &traces[first], call, trace))));
        self.in_doubt |= may_be_misfiled;
        match verdict {
            Some((first, Kinship::Same)) => self.merge(position, first),
            Some((_, Kinship::Unknown)) => self.in_doubt = true,
            Some((_, Kinship::Separate)) | None => {}
        }
    }
}

enum Kinship {
    Same,
    Separate,
    Unknown,
}

/// What a call is to the one before it, where their ids do not say.
fn kinship(first: &Call, of_first: &Trace, second: &Call, of_second: &Trace) -> Kinship {
    let same_index = of_first.index == of_second.index;
    let same_id = !first.id.is_empty() && first.id == second.id;
    let is_equal = || same_value(&first.arguments, &second.arguments);
    let is_blank = first.arguments.trim().is_empty();
    let (same, unknown) = if second.name.is_empty() {
        (is_equal(), true)
    } else if first.name != second.name {
        // These may be the two halves of one name.
        (false, same_id && same_index && is_blank)
    } else if same_id {
        (false, false)
    } else if is_empty(&first.arguments) && !is_empty(&second.arguments) {
        let took_its_arguments = is_blank && same_index && of_second.began_with_arguments;
        (is_blank && of_second.looked_new, took_its_arguments || of_second.looked_new)
    } else {
        // A summary that lacks the id or brings it late; or one from a server whose ids are always new.
        let one_has_id = first.id.is_empty() != second.id.is_empty();
        let may_be_summary = of_first.relabelled && of_second.began_with_arguments && of_second.pieces == 1;
        (one_has_id && same_index && is_equal(), may_be_summary && is_equal())
    };
    match (same, unknown) {
        (true, _) => Kinship::Same,
        (false, true) => Kinship::Unknown,
        (false, false) => Kinship::Separate,
    }
}
