//! One type for each index space, so that an index cannot be used in the wrong one.
//!
//! The wasm indices here refer to the *input* module. An index of the output exists only on its way
//! to the encoder, and is a plain `u32`.

pub(crate) use index_vec::{Idx, IndexVec, index_vec};

macro_rules! define_indices {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub(crate) struct $name = u32;
            MAX_INDEX = u32::MAX as usize;
            // A module is at most 1 GiB long, which bounds every count.
            DISABLE_MAX_INDEX_CHECK = cfg!(not(debug_assertions));
            DEFAULT = $name::from_raw_unchecked(0);
            DISPLAY_FORMAT = "{}";
        }
    )*};
}

define_indices! {
    TypeIndex,
    FuncIndex,
    TableIndex,
    GlobalIndex,
    TagIndex,
    /// A local of one function. Added locals follow those of the input.
    LocalIndex,
    /// A set of indirect calls with the same table and type.
    CallClassId,
    /// An op in the IR of one function.
    OpIndex,
    /// A block, loop or handler in the IR of one function. Secondary dispatch points, which are
    /// dispatch scopes too, are numbered after the labels.
    LabelId,
    /// A suspend point of one function, in code order. Its suspend index is a different number.
    SuspendPointId,
    /// A node of one function's save tree.
    SaveBlockId,
}

impl LabelId {
    /// The label of the function body.
    pub const FUNCTION: Self = Self::from_raw_unchecked(0);
}

impl SaveBlockId {
    /// The save block that writes the frame header.
    pub const ROOT: Self = Self::from_raw_unchecked(0);
}

/// The indices in `range`, ascending.
pub(crate) fn index_range<I: Idx>(
    range: std::ops::Range<usize>,
) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone {
    range.map(I::from_usize)
}
