//! The compile-time check of `calls(…)`: whoever judges or releases the outer call has seen the worst of the inner ones.

use super::{Effect, ToolInfo};
use crate::support::const_text::CompileError;

/// Adds a line to `error` for each way in which `outer` fails to cover a tool that it calls, and says whether it added any.
pub(super) const fn explain(outer: &ToolInfo, error: &mut CompileError) -> bool {
    let (mut rest, mut is_faulty) = (outer.calls(), false);
    while let [inner, others @ ..] = rest {
        let fixes = [label_fix(outer, inner), effect_fix(outer, inner), sink_fix(outer, inner), release_fix(inner)];
        let mut fixes: &[Fix<'_>] = &fixes;
        while let [fix, later @ ..] = fixes {
            if let Some(words) = fix {
                error.add_line(&["the tool `", outer.name(), "` calls `", inner.name(), "`, "]);
                error.add(words);
                is_faulty = true;
            }
            fixes = later;
        }
        rest = others;
    }
    is_faulty
}

/// The rest of a sentence about the inner tool, if something is wrong.
type Fix<'a> = Option<[&'a str; 3]>;

const fn label_fix<'a>(outer: &ToolInfo, inner: &'a ToolInfo) -> Fix<'a> {
    if inner.class().is_above(outer.class()) {
        Some(["whose class is higher; raise it to `#[data_class(", inner.class().variant(), ")]`"])
    } else if let Some(tag) = inner.label.tags.first_outside(&outer.label.tags) {
        Some(["which holds the tag `", tag, "`; add that tag to its `#[holds(…)]`"])
    } else if inner.label.is_tainted() && !outer.label.is_tainted() {
        Some(["which may return a third party's text; change it to `#[origin(", "ThirdParty", ")]`"])
    } else {
        None
    }
}

const fn effect_fix(outer: &ToolInfo, inner: &ToolInfo) -> Fix<'static> {
    match (outer.effect(), inner.effect()) {
        (Effect::IdempotentWrite, Effect::NonIdempotentWrite) => {
            Some(["which must not run twice; change it to `effect = ", "NonIdempotentWrite", "`"])
        }
        _ => None,
    }
}

/// The outer sink covers the inner one if it lets nothing through that the inner one would refuse.
const fn sink_fix<'a>(outer: &'a ToolInfo, inner: &ToolInfo) -> Fix<'a> {
    let Some(theirs) = &inner.sink else { return None };
    match &outer.sink {
        Some(ours) if ours.zone as u8 <= theirs.zone as u8 => match ours.accepts.first_outside(&theirs.accepts) {
            Some(tag) => Some(["whose recipient may not get the tag `", tag, "`; remove that from its `accepts(…)`"]),
            None => None,
        },
        _ => Some(["which sends its arguments further; say so with `sends_to = ", theirs.zone.variant(), "`"]),
    }
}

const fn release_fix(inner: &ToolInfo) -> Fix<'static> {
    match inner.needs_second_person() {
        true => Some(["which is `", "second_person", "`, so no other call's release covers it; leave it out"]),
        false => None,
    }
}
