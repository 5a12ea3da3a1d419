//! Sets of locals, as bits.

use std::marker::PhantomData;

use smallvec::SmallVec;

use crate::util::index::{Idx, LocalIndex};

/// One set on its own.
pub(crate) type Set = SmallVec<[u64; 2]>;

/// Many sets of one size, in one allocation.
pub(crate) struct Sets<I> {
    words: usize,
    bits: Vec<u64>,
    index: PhantomData<I>,
}

impl<I: Idx> Sets<I> {
    pub fn new(count: usize, words: usize) -> Self {
        Self { words, bits: vec![0; count * words], index: PhantomData }
    }

    pub fn push(&mut self, set: &[u64]) {
        self.bits.extend_from_slice(set);
    }

    pub fn get(&self, index: I) -> &[u64] {
        &self.bits[index.index() * self.words..][..self.words]
    }

    pub fn get_mut(&mut self, index: I) -> &mut [u64] {
        &mut self.bits[index.index() * self.words..][..self.words]
    }
}

/// Sets are mostly one word long, for which this beats a call of `memcpy`.
pub(crate) fn assign(set: &mut [u64], other: &[u64]) {
    match (set, other) {
        ([word], [value]) => *word = *value,
        (set, _) => set.copy_from_slice(other),
    }
}

pub(crate) fn union_with(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

pub(crate) fn intersect_with(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

pub(crate) fn insert(set: &mut [u64], local: LocalIndex) {
    set[local.index() / 64] |= 1 << (local.index() % 64);
}

pub(crate) fn remove(set: &mut [u64], local: LocalIndex) {
    set[local.index() / 64] &= !(1 << (local.index() % 64));
}

pub(crate) fn contains(set: &[u64], local: LocalIndex) -> bool {
    set[local.index() / 64] & 1 << (local.index() % 64) != 0
}

pub(crate) fn is_subset(set: &[u64], other: &[u64]) -> bool {
    set.iter().zip(other).all(|(word, other)| word & !other == 0)
}

pub(crate) fn len(set: &[u64]) -> u32 {
    set.iter().map(|word| word.count_ones()).sum()
}

/// The members of a set given by its words, ascending.
pub(crate) fn iter_members(
    words: impl IntoIterator<Item = u64>,
) -> impl Iterator<Item = LocalIndex> {
    (0..).zip(words).flat_map(|(index, mut word): (u32, u64)| {
        std::iter::from_fn(move || {
            let bit = (word != 0).then(|| word.trailing_zeros())?;
            word &= word - 1;
            Some(LocalIndex::from_raw(index * 64 + bit))
        })
    })
}
