//! Every tool's declaration as ready text, so that a request's list is only a matter of copying.

use super::budget::{Cost, Limit};
use super::declarations::Changed;
use super::{Declarations, Dialect, Subject, TooManyTools, ToolSchema};
use crate::bits;

/// The declarations of one dialect. Indexes are the catalogue's.
pub(crate) struct Sheet {
    dialect: Dialect,
    /// Each declaration and a comma.
    pieces: Vec<Box<str>>,
    /// The bytes of the longest piece, and of all together.
    longest: usize,
    total: usize,
    tools: Vec<(Subject, Cost)>,
    /// The set of tools whose declaration differs from their type.
    changed: Vec<u64>,
}

impl Sheet {
    pub(crate) fn new<'a>(dialect: Dialect, schemas: impl ExactSizeIterator<Item = &'a ToolSchema>) -> Self {
        let (mut pieces, mut tools, mut changed) = (Vec::new(), Vec::new(), vec![0; schemas.len().div_ceil(64)]);
        for (index, schema) in schemas.enumerate() {
            let declaration = schema.declare(dialect);
            pieces.push(format!("{},", declaration.json).into_boxed_str());
            tools.push((schema.subject, declaration.cost));
            changed[index / 64] += u64::from(declaration.changed) << (index % 64);
        }
        let lengths = pieces.iter().map(|piece| piece.len());
        Self { dialect, longest: lengths.clone().max().unwrap_or(0), total: lengths.sum(), pieces, tools, changed }
    }

    /// The list of the tools in the set `offered`.
    #[inline]
    pub(crate) fn list(&self, offered: impl Iterator<Item = u64> + Clone) -> Result<Declarations, TooManyTools> {
        let count = offered.clone().map(|word| word.count_ones() as usize).sum();
        let mut changed = Vec::new();
        bits::members(offered.clone().zip(&self.changed).map(|(offered, changed)| offered & changed))
            .for_each(|index| changed.push(self.changed(index, None)));
        // A bound is quicker to find than the exact size, and room that stays unused is never touched.
        let (pieces, room) = (&self.pieces[..], self.total.min(count * self.longest));
        Declarations::join(self.dialect, bits::members(offered).map(move |index| &*pieces[index]), room, count, changed)
    }

    /// The same for a strict dialect that has a budget. A tool that no longer fits is taken from `plain`.
    pub(crate) fn list_within_budget(
        &self,
        plain: &Self,
        offered: impl Iterator<Item = u64> + Clone,
    ) -> Result<Declarations, TooManyTools> {
        let (mut spent, mut pieces, mut changed) = (Cost::default(), Vec::new(), Vec::new());
        for index in bits::members(offered) {
            let passed = spent.spend(self.tools[index].1).err();
            pieces.push(&*if passed.is_some() { plain } else { self }.pieces[index]);
            if passed.is_some() || self.changed[index / 64] >> (index % 64) & 1 == 1 {
                changed.push(self.changed(index, passed));
            }
        }
        let room = pieces.iter().map(|piece| piece.len()).sum();
        Declarations::join(self.dialect, pieces.iter().copied(), room, pieces.len(), changed)
    }

    fn changed(&self, index: usize, passed: Option<&'static Limit>) -> Changed {
        let (tool, _) = &self.tools[index];
        Changed { name: tool.name, input: tool.source.input, passed }
    }
}
