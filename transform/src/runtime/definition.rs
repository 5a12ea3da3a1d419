//! The definition of a generated function or export, as a backend hands it to the linker.

use wasmparser::{FuncType, ValType};

use crate::object::code::Code;
use crate::object::symbol::{Func, Global, Table, Type};
use crate::util::index::{FuncIndex, IndexVec};

/// A helper, as its ABI provides it.
pub(crate) struct Definition<C = Code> {
    pub name: String,
    pub signature: Signature,
    /// `None` for an import by that name.
    pub code: Option<C>,
}

pub(crate) enum Signature {
    Like(Type),
    New(FuncType),
}

#[derive(Clone, Copy)]
pub(crate) enum Export {
    Func(Func),
    Global(Global),
    GlobalAt(u32),
    Table(Table),
    Memory(u32),
}

/// What the linker has decided, as far as a backend's custom sections describe it.
pub(crate) struct Numbering<'a> {
    /// The output's index of each function of the input.
    pub functions: &'a IndexVec<FuncIndex, Option<u32>>,
    /// The output's index of the function behind each resume function id.
    pub resume_functions: Vec<u32>,
    pub added_export_count: usize,
}

impl Definition {
    pub fn import(name: impl Into<String>, signature: Signature) -> Self {
        Self { name: name.into(), signature, code: None }
    }

    pub fn function(name: impl Into<String>, signature: Signature, code: &mut Code) -> Self {
        Self { name: name.into(), signature, code: Some(code.finish()) }
    }
}

pub(crate) fn make_signature(params: &[ValType], results: &[ValType]) -> Signature {
    Signature::New(FuncType::new(params.iter().copied(), results.iter().copied()))
}
