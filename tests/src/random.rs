//! The choices of a generator, drawn from bytes so that a fuzzer can steer them.

use anyhow::{Context, Result};
use arbitrary::Unstructured;

/// A source of choices. Once its bytes run out, every choice is the first and every chance fails.
pub struct RandomSource<'a>(pub Unstructured<'a>);

/// Enough bytes for any generator here, the same for the same seed.
pub fn generate_bytes(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; 1 << 14];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl<'a> RandomSource<'a> {
    /// Draws from `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    /// A number from `low` to `high`, both included.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        self.0.int_in_range(low..=high).unwrap_or(low)
    }

    /// A number less than `count`.
    pub fn below(&mut self, count: usize) -> usize {
        self.between(0, count - 1)
    }

    /// True one time in `count`.
    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    /// One of `items`, which may not be empty.
    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// One of `items`, if there are any.
    pub fn any<T: Clone>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| self.pick(&items))
    }

    /// Up to `max_count` of `items`, with repeats.
    pub fn several<T: Clone>(&mut self, max_count: usize, items: &[T]) -> Vec<T> {
        (0..self.between(0, max_count)).map(|_| self.pick(items)).collect()
    }

    /// Any 32 bits.
    pub fn bits(&mut self) -> u32 {
        self.0.arbitrary().unwrap_or(0)
    }
}

/// Calls `check` with the random source of each seed below `count`.
pub fn map_seeds<T>(
    count: u64,
    mut check: impl FnMut(&mut RandomSource) -> Result<T>,
) -> Result<Vec<T>> {
    let with_seed = |seed| {
        check(&mut RandomSource::new(&generate_bytes(seed))).with_context(|| format!("seed {seed}"))
    };
    (0..count).map(with_seed).collect()
}
