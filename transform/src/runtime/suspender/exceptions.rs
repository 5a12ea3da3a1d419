//! Saves exceptions through the shim, so that the object that was thrown is the one that comes back.

use wasmparser::ValType::I32;
use wasmparser::{RefType, ValType};

use crate::object::code::Code;
use crate::object::symbol::{Global, Shim};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, make_signature};

/// An `exnref` cannot be passed to JavaScript, but it can be thrown there and back.
pub(super) fn define_save_exnref() -> Definition {
    let mut code = Code::new([]);
    code.local_get(0).ref_is_null().if_().i32_const(-1).return_().end();
    code.local_get(0).set(Global::Thrown).call(Shim::SaveThrown);
    Definition::function("save_exnref", make_signature(&[ValType::EXNREF], &[I32]), &mut code)
}

pub(super) fn define_throw() -> Definition {
    let mut code = Code::new([]);
    code.get(Global::Thrown).push_zero(RefType::EXNREF.into()).set(Global::Thrown).throw_ref();
    Definition::function("throw", make_signature(&[], &[]), &mut code)
}

pub(super) fn define_restore_exnref() -> Definition {
    let mut code = Code::new([]);
    code.local_get(0).i32_const(0).i32_lt_s().if_().push_zero(ValType::EXNREF).return_().end();
    code.catch_all_ref(|code| _ = code.local_get(0).call(Shim::ThrowSaved));
    Definition::function("restore_exnref", make_signature(&[I32], &[ValType::EXNREF]), &mut code)
}

/// `[] -> [externref]`: what stands for the host's exception that a legacy handler has just caught,
/// or null if wasm threw it.
pub(super) fn define_take_exception(cx: &Context) -> Definition {
    let global = cx.get_fixed_global("exception");
    let mut code = Code::new([]);
    code.global_get(global).push_zero(ValType::EXTERNREF).global_set(global);
    Definition::function("take_exception", make_signature(&[], &[ValType::EXTERNREF]), &mut code)
}
