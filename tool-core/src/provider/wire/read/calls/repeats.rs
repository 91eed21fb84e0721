//! Finds the calls that a server stated more than once.

use std::collections::HashMap;

use super::StreamedCalls;
use crate::provider::wire::unicode;
use crate::support::json;

/// Arguments are compared as trees, which take many times their size, and each with every other of its id.
/// A reply that needs more than this is in doubt.
const MAX_COMPARED_BYTES: usize = 4 << 20;
const MAX_COMPARED_CALLS: usize = 64;
const MAX_COMPARED_DEPTH: usize = 128;

/// Whether a tool would get no argument from `text`.
pub(in super::super) fn is_empty(text: &str) -> bool {
    let inside = text.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    inside.unwrap_or(text).trim().is_empty() || text.trim() == "null"
}

/// Whether two texts are the same arguments, whatever their spacing, order of keys, escapes and spelling of numbers.
pub(in super::super) fn same_value(a: &str, b: &str) -> bool {
    if a == b || a.len() + b.len() > MAX_COMPARED_BYTES {
        return a == b;
    }
    let (a, b) = (as_decoded(a), as_decoded(b));
    match (json::parse(&a, MAX_COMPARED_DEPTH), json::parse(&b, MAX_COMPARED_DEPTH)) {
        (Ok(a), Ok(b)) => a.same(&b),
        _ => a == b,
    }
}

/// The decoder reads arguments that were encoded twice, and no arguments as `{}`.
fn as_decoded(arguments: &str) -> String {
    let mut text = arguments.to_owned();
    unicode::mend(&mut text);
    let text = serde_json::from_str(&text).unwrap_or(text);
    if is_empty(&text) { "{}".to_owned() } else { text }
}

impl StreamedCalls {
    /// Keeps the first of the calls that have one id, one name and equal arguments.
    pub(super) fn merge_repeats(&mut self, streamed: bool) {
        let mut by_label: HashMap<(String, String), Vec<usize>> = HashMap::new();
        for (position, call) in self.by_position.iter().enumerate() {
            if let Some(call) = call.as_ref().filter(|call| !call.id.is_empty()) {
                by_label.entry((call.id.clone(), call.name.clone())).or_default().push(position);
            }
        }
        for positions in by_label.into_values().filter(|positions| positions.len() > 1) {
            let bytes: usize = positions.iter().map(|&position| self.arguments_at(position).len()).sum();
            if positions.len() > MAX_COMPARED_CALLS || bytes > MAX_COMPARED_BYTES {
                self.in_doubt = true;
            } else {
                self.merge_statements(&positions, streamed);
            }
        }
    }

    /// Merges the calls of one id and name. A stream may announce a call, or recall it, without its arguments.
    fn merge_statements(&mut self, positions: &[usize], streamed: bool) {
        let mut kept = Vec::new();
        for &position in positions {
            let arguments = self.arguments_at(position);
            let is_restated = |&first: &usize| {
                let earlier = self.arguments_at(first);
                (streamed && (is_empty(earlier) || is_empty(arguments))) || same_value(earlier, arguments)
            };
            let Some(first) = kept.iter().copied().find(is_restated) else {
                kept.push(position);
                continue;
            };
            // After real arguments, `{}` may as well be a second call as a reminder of the first.
            self.in_doubt |= is_empty(arguments) && !arguments.trim().is_empty() && !is_empty(self.arguments_at(first));
            self.merge(position, first);
        }
    }

    pub(super) fn arguments_at(&self, position: usize) -> &str {
        self.by_position[position].as_ref().map_or("", |call| &call.arguments)
    }

    /// Makes the call at `repeat` part of the one at `first`, which takes from it only what it lacks.
    fn merge(&mut self, repeat: usize, first: usize) {
        let Ok([repeat, Some(first)]) = self.by_position.get_disjoint_mut([repeat, first]) else { return };
        let Some(repeat) = repeat.take() else { return };
        if is_empty(&first.arguments) && !repeat.arguments.trim().is_empty() {
            first.arguments = repeat.arguments;
        }
        for (key, value) in repeat.rest.into_entries() {
            if !first.rest.has(&key) {
                first.rest.set(&key, value);
            }
        }
    }
}
