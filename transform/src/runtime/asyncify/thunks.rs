//! The functions through which imports are called.

use wasmparser::ValType::I32;

use crate::abi::UNWINDING;
use crate::object::code::Code;
use crate::object::symbol::{Func, Global, Trap, Type};
use crate::runtime::asyncify::buffer::Buffer;
use crate::runtime::asyncify::entry::emit_frame_check;
use crate::runtime::asyncify::frames::BufferFrames;
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Signature};
use crate::runtime::frames::{enumerate_locals, push_dummies};
use crate::util::index::FuncIndex;

/// Calls a function that saves no frame of its own. Saves the arguments when it unwinds, and calls
/// it with them again to rewind. Without `has_header`, only a direct call can resume the thunk.
pub(super) fn define_suspending_thunk(
    cx: &Context,
    buffer: Buffer,
    function: FuncIndex,
    has_header: bool,
) -> Definition {
    let signature = cx.module.signature(function);
    let arguments = enumerate_locals(signature.params());
    let (mut code, frames) = BufferFrames::start_body(cx, buffer, function, std::iter::empty());
    code.suspend_point_count = has_header.into();
    code.global_get(cx.state).if_();
    if has_header && cx.plan.reentered[function] {
        emit_frame_check(cx, &mut code, frames, 1);
    }
    frames.restore(cx, &mut code, &arguments);
    if has_header {
        code.i32_const(0).set(Global::SuspendIndex);
    }
    code.end();

    code.push_arguments(arguments.len()).call(Func::Input(function)).global_get(cx.state).if_();
    if has_header {
        code.i32_const(0);
    }
    frames.save(cx, &mut code, &arguments, has_header);
    push_dummies(&mut code, signature.results());
    finish_thunk(cx, function, code.return_().end())
}

/// Calls an import that is not listed as suspending, and traps if it starts an unwinding.
pub(super) fn define_checking_thunk(cx: &Context, import: FuncIndex) -> Definition {
    let param_count = cx.module.signature(import).params().len();
    let old_state = param_count as u32;
    let mut code = Code::new([I32]);
    code.global_get(cx.state).local_set(old_state);
    code.push_arguments(param_count).call(Func::Input(import));
    // Not `i32.eq`, which Binaryen's `--mod-asyncify-*` passes fold after any call of an import.
    code.global_get(cx.state).local_get(old_state).i32_const(-1).i32_xor().i32_and();
    code.i32_const(UNWINDING).i32_and().if_().call(Trap::UnlistedImport).end();
    finish_thunk(cx, import, &mut code)
}

fn finish_thunk(cx: &Context, function: FuncIndex, code: &mut Code) -> Definition {
    let name = match cx.module.function_imports.get(function) {
        Some((module, field)) => format!("call:{module}.{field}"),
        None => format!("call:{function}"),
    };
    Definition::function(name, Signature::Like(Type::Input(cx.module.functions[function])), code)
}
