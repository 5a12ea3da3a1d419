//! Parses and validates the input module.

pub(crate) mod instr;
pub(crate) mod module;
pub(crate) mod names;
pub(crate) mod opcode;
pub(crate) mod types;
pub(crate) mod unsupported;
pub(crate) mod validation;

#[cfg(test)]
mod decoder_tests;
