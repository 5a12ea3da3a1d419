//! The passes over the IR. [`pipeline`] runs them in order.
//!
//! The `.wat` files that they name are in `cli/tests/codegen`, each with its printed output.

pub(crate) mod block_structure;
pub(crate) mod liveness;
pub(crate) mod pipeline;
#[cfg(feature = "print-ir")]
pub(crate) mod print;
mod reference_liveness;
pub(crate) mod save_tree;
pub(crate) mod secondary_dispatch;
pub(crate) mod spill_operands;
pub(crate) mod split;
pub(crate) mod unwind_checks;
