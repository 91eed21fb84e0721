//! Joins the pieces of streamed Chat calls, which servers number and label in many ways.

use std::collections::HashMap;

use super::draft::Draft;
use crate::provider::wire::json::{List, Object, check_entries};

#[derive(Default)]
pub(super) struct CallDeltas {
    calls: List<Call>,
    /// The position of the call that each index last stood for.
    by_index: HashMap<Option<u64>, usize>,
    by_id: HashMap<(Option<u64>, String), usize>,
}

#[derive(Default)]
struct Call {
    id: String,
    name: String,
    arguments: String,
    nesting: Nesting,
    /// Its name came again after its arguments were complete, so more arguments are another call's.
    named_again: bool,
    /// Whatever else the server put on the call, such as a signature.
    rest: Draft,
}

impl CallDeltas {
    pub(super) fn add(&mut self, mut delta: Object) -> serde_json::Result<()> {
        let function: Object = delta.read("function")?;
        let (index, id) = (delta.get("index"), delta.text("id"));
        let (mut name, arguments) = (function.text("name"), function.arguments("arguments")?);

        let known = self.by_id.get(&(index, id.clone())).or_else(|| self.by_index.get(&index)).copied();
        let position = match known.and_then(|position| Some((position, self.calls.get(position)?))) {
            // A summary of what was streamed, which must not become a second run of the tool.
            Some((_, call)) if !id.is_empty() && call.nesting.is_closed() && call.is(&id, &name, &arguments) => {
                return Ok(());
            }
            Some((position, call)) if call.is_continued_by(&id, &name, &arguments) => position,
            earlier => {
                if let Some((_, call)) = earlier.filter(|(_, call)| call.named_again && name.is_empty()) {
                    name.clone_from(&call.name);
                }
                self.calls.push(Call::default())?
            }
        };
        check_entries(self.by_index.len().max(self.by_id.len()))?;
        self.by_index.insert(index, position);
        if !id.is_empty() {
            self.by_id.insert((index, id.clone()), position);
        }

        let Some(call) = self.calls.get_mut(position) else { return Ok(()) };
        if call.id.is_empty() {
            call.id = id;
        }
        if name == call.name {
            call.named_again |= call.nesting.is_closed();
        } else {
            call.name.push_str(&name);
        }
        call.nesting.read(&arguments);
        call.arguments.push_str(&arguments);
        for key in ["index", "id", "function"] {
            delta.remove(key);
        }
        call.rest.merge(delta, |_| false)
    }

    pub(super) fn finish(self) -> Vec<Object> {
        let finish = |call: Call| {
            let function = Object::new().with("name", call.name).with("arguments", call.arguments);
            call.rest.finish().with("id", call.id).with("function", function)
        };
        self.calls.into_iter().map(finish).collect()
    }
}

impl Call {
    fn is(&self, id: &str, name: &str, arguments: &str) -> bool {
        id == self.id && name == self.name && arguments == self.arguments
    }

    fn is_continued_by(&self, id: &str, name: &str, arguments: &str) -> bool {
        if !id.is_empty() && !self.id.is_empty() && id != self.id {
            return false;
        }
        if !name.is_empty() && !self.name.is_empty() && name != self.name {
            // The rest of a name, which comes without an id and ahead of the arguments.
            return id.is_empty() && !self.id.is_empty() && self.arguments.is_empty();
        }
        let announced = self.named_again || (!name.is_empty() && !self.name.is_empty());
        !(self.nesting.is_closed() && announced && !arguments.trim().is_empty())
    }
}

/// Follows JSON text far enough to know when its outermost bracket has closed, without reading any of it twice.
#[derive(Default)]
struct Nesting {
    depth: usize,
    opened: bool,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn read(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => (self.depth, self.opened) = (self.depth + 1, true),
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn is_closed(&self) -> bool {
        self.opened && self.depth == 0
    }
}
