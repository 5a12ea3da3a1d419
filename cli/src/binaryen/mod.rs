//! Binaryen's conventions, as far as both commands follow them.

pub mod function_names;
pub mod pass_arguments;
pub mod spellings;
