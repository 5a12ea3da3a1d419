//! Runs coroutines, as "Running a coroutine" in `docs/interface.md` specifies.

pub mod activation;
pub mod barrier;
pub mod c_stack;
pub mod cleanup;
pub mod driver;
pub mod exceptions;
pub mod functions;
pub mod resume_value;
pub mod unwind;
