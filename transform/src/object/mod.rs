//! Function bodies before linking: code with relocations against symbols.

pub(crate) mod code;
pub(crate) mod companion;
pub(crate) mod offset_map;
pub(crate) mod packed;
pub(crate) mod relocations;
pub(crate) mod symbol;
