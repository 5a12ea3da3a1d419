//! Hash tables with a fast hasher that needs no source of randomness.

use foldhash::fast::FixedState;

pub(crate) type HashMap<K, V> = std::collections::HashMap<K, V, FixedState>;
/// Iterates in insertion order, as does [`IndexSet`].
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, FixedState>;
pub(crate) type IndexSet<T> = indexmap::IndexSet<T, FixedState>;
