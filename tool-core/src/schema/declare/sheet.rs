//! Each tool's declaration as ready text, so that a request's list is only a matter of copying.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use super::budget::{Cost, Limit};
use super::declarations::Changed;
use super::{Declaration, Declarations, Dialect, TooManyTools};
use crate::schema::ToolSchema;
use crate::support::bits;

/// A [`Sheet`] that gains a tool when it is first offered, so that no code of a withheld tool runs.
pub(crate) struct LazySheet(RwLock<Sheet>);

impl LazySheet {
    pub(crate) fn new(dialect: Dialect, tools: usize) -> Self {
        let (pieces, costs) = (vec![Box::default(); tools], vec![Cost::default(); tools]);
        let [written, changed, left_out] = [(); 3].map(|()| vec![0; tools.div_ceil(64)]);
        Self(RwLock::new(Sheet { dialect, pieces, longest: 0, total: 0, costs, written, changed, left_out }))
    }

    /// The sheet, with every tool of the set `offered` in it.
    #[inline]
    pub(crate) fn covering<'a>(
        &self,
        offered: impl Iterator<Item = u64> + Clone,
        schema: impl Fn(usize) -> &'a ToolSchema,
    ) -> RwLockReadGuard<'_, Sheet> {
        let read = || self.0.read().unwrap_or_else(PoisonError::into_inner);
        let sheet = read();
        let missing = offered.zip(&sheet.written).map(|(offered, written)| offered & !written);
        if missing.clone().all(|word| word == 0) {
            return sheet;
        }
        let (missing, dialect) = (Vec::from_iter(bits::members(missing)), sheet.dialect);
        drop(sheet);
        for index in missing {
            // Making a schema runs the tool author's code, so no lock is held for it.
            let declaration = schema(index).declare_if_sound(dialect);
            self.0.write().unwrap_or_else(PoisonError::into_inner).write(index, declaration);
        }
        read()
    }
}

/// The declarations of one dialect. Indexes are the catalogue's.
pub(crate) struct Sheet {
    dialect: Dialect,
    /// Each declaration and a comma.
    pieces: Vec<Box<str>>,
    /// The bytes of the longest piece, and of all together.
    longest: usize,
    total: usize,
    costs: Vec<Cost>,
    /// The set of tools that have a piece.
    written: Vec<u64>,
    /// The set of tools whose declaration differs from their type.
    changed: Vec<u64>,
    /// The set of tools that have a fault. Their pieces are empty.
    left_out: Vec<u64>,
}

impl Sheet {
    fn write(&mut self, index: usize, declaration: Option<Declaration>) {
        let (word, bit) = (index / 64, 1 << (index % 64));
        self.written[word] |= bit;
        if declaration.as_ref().is_none_or(|declaration| declaration.changed) {
            self.changed[word] |= bit;
        }
        let Some(declaration) = declaration else {
            self.left_out[word] |= bit;
            return;
        };
        let piece = format!("{},", declaration.json).into_boxed_str();
        self.longest = self.longest.max(piece.len());
        // Another thread may have written it meanwhile.
        self.total = self.total + piece.len() - self.pieces[index].len();
        (self.pieces[index], self.costs[index]) = (piece, declaration.cost);
    }

    fn count(&self, offered: impl Iterator<Item = u64>) -> usize {
        offered.zip(&self.left_out).map(|(offered, left_out)| (offered & !left_out).count_ones() as usize).sum()
    }

    /// The list of the tools in the set `offered`.
    #[inline]
    pub(crate) fn list<'a>(
        &self,
        offered: impl Iterator<Item = u64> + Clone,
        schema: impl Fn(usize) -> &'a ToolSchema,
    ) -> Result<Declarations, TooManyTools> {
        let count = self.count(offered.clone());
        let mut changed = Vec::new();
        bits::members(offered.clone().zip(&self.changed).map(|(offered, changed)| offered & changed))
            .for_each(|index| changed.push(change(schema(index), None)));
        // A bound is quicker to find than the exact size, and room that stays unused is never touched.
        let (pieces, room) = (&self.pieces[..], self.total.min(count * self.longest));
        Declarations::join(self.dialect, bits::members(offered).map(move |index| &*pieces[index]), room, count, changed)
    }

    /// The same for a strict dialect that has a budget. A tool that no longer fits is taken from `plain`.
    pub(crate) fn list_within_budget<'a>(
        &self,
        plain: &Self,
        offered: impl Iterator<Item = u64> + Clone,
        schema: impl Fn(usize) -> &'a ToolSchema,
    ) -> Result<Declarations, TooManyTools> {
        let (mut spent, mut pieces, mut changed) = (Cost::default(), Vec::new(), Vec::new());
        for index in bits::members(offered.clone()) {
            let passed = spent.spend(self.costs[index]).err();
            pieces.push(&*if passed.is_some() { plain } else { self }.pieces[index]);
            if passed.is_some() || self.changed[index / 64] >> (index % 64) & 1 == 1 {
                changed.push(change(schema(index), passed));
            }
        }
        let room = pieces.iter().map(|piece| piece.len()).sum();
        Declarations::join(self.dialect, pieces.iter().copied(), room, self.count(offered), changed)
    }
}

fn change(tool: &ToolSchema, passed: Option<&'static Limit>) -> Changed {
    Changed { name: tool.subject.name, input: tool.subject.source.input, passed }
}
