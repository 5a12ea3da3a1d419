//! Why a function may suspend.

/// Why a function may suspend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is a suspending import.
    Import,
    /// It calls `asyncify.start_unwind` or `asyncify.stop_rewind`.
    Intrinsic,
    /// It is on the add list or the only list.
    Listed,
    /// It calls the function with this index.
    Calls(u32),
    /// One of its indirect calls can reach the function with this index.
    CallsIndirectly(u32),
    /// One of its indirect calls can reach a function from outside the module.
    CallsForeign,
}

impl Reason {
    /// The index of the next function on the chain.
    pub(crate) fn callee(self) -> Option<usize> {
        match self {
            Self::Calls(index) | Self::CallsIndirectly(index) => Some(index as usize),
            _ => None,
        }
    }
}
