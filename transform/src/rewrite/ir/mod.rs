//! The intermediate representation of one function.

pub(crate) mod body;
pub(crate) mod decode;
#[cfg(feature = "print-ir")]
pub(crate) mod print;
