//! Data structures and helpers that know nothing about suspension.

pub(crate) mod bit_set;
pub(crate) mod glob;
pub(crate) mod index;
pub(crate) mod parallel;

pub(crate) mod encode;
pub(crate) mod hash;
