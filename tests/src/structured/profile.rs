//! The features and the size of a generated program.

use crate::random::RandomSource;

/// The kind of exception handling in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exceptions {
    /// None at all.
    None,
    /// `try_table` and `throw_ref`.
    Exnref,
    /// `try`, `catch`, `delegate` and `rethrow`.
    Legacy,
}

/// What a program may use.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// `externref` and `funcref` values, and writes to tables.
    pub references: bool,
    /// Structs, arrays and typed references. Needs `references`.
    pub gc: bool,
    /// The three `return_call` instructions.
    pub tail_calls: bool,
    /// The kind of handlers.
    pub exceptions: Exceptions,
    /// Keep to what a JavaScript host can pass and supply.
    pub javascript: bool,
    /// Put in an interpreter's loop or a few.
    pub interpreter: bool,
    /// About how many steps a function has.
    pub steps: usize,
}

impl Profile {
    /// Any profile that wasmtime runs.
    pub fn pick(random: &mut RandomSource, steps: usize) -> Self {
        let references = !random.one_in(3);
        Self {
            references,
            gc: references && random.one_in(2),
            tail_calls: random.one_in(2),
            exceptions: random.pick(&[Exceptions::None, Exceptions::Exnref]),
            javascript: false,
            interpreter: random.one_in(if steps > 10 { 8 } else { 100 }),
            steps,
        }
    }
}
