//! What engines accept, from the limits in the WebAssembly JavaScript interface.

use crate::error::{Error, ErrorKind, Result};

/// A limit, and what it counts.
#[derive(Clone, Copy)]
pub(crate) struct Limit(pub usize, &'static str);

pub(crate) const MODULE_BYTES: Limit = Limit(1 << 30, "bytes");
pub(crate) const BODY_BYTES: Limit = Limit(7_654_321, "bytes of code");
pub(crate) const LOCALS: Limit = Limit(50_000, "locals");
pub(crate) const PARAMS: Limit = Limit(1_000, "parameters");
pub(crate) const RESULTS: Limit = Limit(1_000, "results");
pub(crate) const TYPES: Limit = Limit(1_000_000, "types");
pub(crate) const FUNCTIONS: Limit = Limit(1_000_000, "functions");
pub(crate) const GLOBALS: Limit = Limit(1_000_000, "globals");
pub(crate) const TAGS: Limit = Limit(1_000_000, "tags");
pub(crate) const TABLES: Limit = Limit(100_000, "tables");
pub(crate) const MEMORIES: Limit = Limit(100, "memories");
pub(crate) const ELEMENTS: Limit = Limit(100_000, "element segments");
/// Engines with JSPI accept a million of each; older ones accept this many.
pub(crate) const IMPORTS: Limit = Limit(100_000, "imports");
pub(crate) const EXPORTS: Limit = Limit(100_000, "exports");

/// A frame's header has room for this many.
pub(crate) const RESUME_IDS: Limit = Limit(1 << 21, "resumable functions");

/// The longest generated `br_table`. V8 accepts 65,520 targets.
pub(crate) const BR_TABLE: u32 = 50_000;

pub(crate) fn check(subject: &str, count: usize, Limit(maximum, what): Limit) -> Result<()> {
    if count <= maximum {
        return Ok(());
    }
    let message = format!("{subject} needs {count} {what}, and engines take at most {maximum}");
    Err(Error::new(ErrorKind::Limit, message))
}
