//! Sets of tools, with one bit per tool in the catalogue's order.

use std::sync::Arc;

use crate::registry::Catalogue;
use crate::support::bits;

pub(super) struct Mask(Vec<u64>);

impl Mask {
    pub(super) fn empty(catalogue: &Catalogue) -> Self {
        Self(vec![0; catalogue.tools().len().div_ceil(64)])
    }

    pub(super) fn full(catalogue: &Catalogue) -> Self {
        Self(bits::below(catalogue.tools().len()).collect())
    }

    /// The tools with these names. An unknown name adds nothing.
    pub(super) fn named<'a>(catalogue: &Catalogue, names: impl IntoIterator<Item = &'a String>) -> Self {
        let mut mask = Self::empty(catalogue);
        for (index, _) in names.into_iter().filter_map(|name| catalogue.find(name)) {
            mask.set(index, true);
        }
        mask
    }

    pub(super) fn set(&mut self, index: usize, member: bool) {
        let (word, bit) = (&mut self.0[index / 64], 1 << (index % 64));
        *word = if member { *word | bit } else { *word & !bit };
    }

    pub(super) fn add(&mut self, other: &[u64]) {
        self.0.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
    }

    pub(super) fn remove(&mut self, other: &[u64]) {
        self.0.iter_mut().zip(other).for_each(|(word, other)| *word &= !other);
    }

    pub(super) fn keep(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().copied()
    }

    pub(super) fn freeze(self) -> Arc<[u64]> {
        self.0.into()
    }
}
