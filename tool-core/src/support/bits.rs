//! Sets of indexes, held as words of 64 bits.

/// The set `0..count`.
pub(crate) fn below(count: usize) -> impl Iterator<Item = u64> + Clone {
    (0..count).step_by(64).map(move |start| u64::MAX >> (start + 64).saturating_sub(count))
}

/// The members of a set, in order.
#[inline]
pub(crate) fn members(words: impl Iterator<Item = u64> + Clone) -> impl Iterator<Item = usize> + Clone {
    words.enumerate().flat_map(|(position, mut word)| {
        std::iter::from_fn(move || {
            let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
            word &= word - 1;
            Some(position * 64 + bit)
        })
    })
}
