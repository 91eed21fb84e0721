//! Sets of tools, with one bit per tool in the catalogue's order.

use std::sync::Arc;

use crate::registry::Catalogue;

#[derive(Clone)]
pub(super) struct Mask(Vec<u64>);

impl Mask {
    pub(super) fn empty(catalogue: &Catalogue) -> Self {
        Self(vec![0; catalogue.tools().len().div_ceil(64)])
    }

    /// The bits past the last tool are set too; the mask of enabled tools clears them.
    pub(super) fn full(catalogue: &Catalogue) -> Self {
        Self(vec![u64::MAX; catalogue.tools().len().div_ceil(64)])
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

/// The indexes of the set bits in `words`, in order.
#[derive(Clone)]
pub(super) struct Members<Words> {
    words: Words,
    word: u64,
    /// The index just past `word`'s last bit.
    end: usize,
}

impl<Words> Members<Words> {
    pub(super) fn of(words: Words) -> Self {
        Self { words, word: 0, end: 0 }
    }
}

impl<Words: Iterator<Item = u64>> Iterator for Members<Words> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.word == 0 {
            self.word = self.words.next()?;
            self.end += 64;
        }
        let bit = self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        Some(self.end - 64 + bit)
    }
}
