//! Generates structured programs: they end, seldom trap, and keep much state live across many calls.
//!
//! wasm-smith covers every instruction, but its programs trap early and hold little. These use
//! few instructions in every shape of control flow, and fold all they compute into their results.

mod body;
mod calls;
mod control;
mod handlers;
mod profile;
mod program;
mod types;

use crate::random::RandomSource;
pub use profile::{Exceptions, Profile};
use program::{Program, Role};

/// Generates a program in the text format.
pub fn generate(random: &mut RandomSource, profile: Profile) -> String {
    let program = Program::declare(random, profile);
    let mut bodies = String::new();
    for (index, function) in program.functions.iter().enumerate() {
        if function.role != Role::Import {
            bodies += &body::generate(random, &program, index);
        }
    }
    program.text(random, &bodies)
}
