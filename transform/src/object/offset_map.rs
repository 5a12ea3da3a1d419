//! Where the input's code went.

use std::ops::Range;

/// The old-to-new offset map. All offsets count from the start of their file.
#[derive(Debug, Default)]
pub(crate) struct OffsetMap {
    /// Where the code section's contents (its count) start in the input.
    #[cfg_attr(not(feature = "dwarf"), expect(dead_code))]
    pub old_code_start: u32,
    /// The same in the output.
    pub new_code_start: u32,
    /// Every output body that holds input code, in output order. A resume clone follows its
    /// original. Empty unless names, offsets or a report need it.
    pub bodies: Vec<BodyMap>,
}

/// One output body.
#[derive(Debug)]
pub(crate) struct BodyMap {
    /// The function's index in the input.
    pub old_index: u32,
    /// This body's function index in the output.
    pub new_index: u32,
    pub resume_clone: bool,
    /// The bodies, locals included and size prefix excluded.
    pub old: Range<u32>,
    pub new: Range<u32>,
    /// `(old, new)` for each input instruction that is still there, ascending in both. Empty unless
    /// a custom section needs it.
    pub instructions: Vec<(u32, u32)>,
    /// Old offsets, ascending, of each `if` that became a `br_if` on the opposite condition.
    pub inverted: Vec<u32>,
    /// `(old, new)` label numbers, as the name section counts them, or `None` if unchanged. Only
    /// filled in if the input has a name section.
    pub labels: Option<Vec<(u32, u32)>>,
}
