//! Maintains the barrier around each call that leaves the instance.
//!
//! The barrier is set here in wasm, so that it also covers the conversion of an import's results.
//! An import thunk is
//!
//! ```wat
//! (local.set $old (call $enter_import (global.get $kind)))
//! (call $import (local.get 0) ...)
//! (call $leave_callee (local.get $old))
//! ```
//!
//! Invariant: whenever the barrier returns to 0 after other code has run, `version` has moved. And
//! when a callee returns unwinding, `state` is non-zero before the caller's unwind check.

use wasmparser::ValType::I32;

use crate::abi::barrier;
use crate::input::names;
use crate::object::code::Code;
use crate::object::symbol::{Func, Global, Shim, ShimHelper, Type};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Signature, make_signature};
use crate::util::index::FuncIndex;

/// Keeps the barrier in the local `old`, for [`emit_restore`].
pub(crate) fn emit_save(cx: &Context, code: &mut Code, old: u32) {
    code.global_get(cx.get_fixed_global("barrier")).local_set(old);
}

pub(crate) fn emit_restore(code: &mut Code, old: u32) {
    code.local_get(old).call(ShimHelper::LeaveCallee);
}

pub(crate) fn emit_increase_version<'a>(cx: &Context, code: &'a mut Code) -> &'a mut Code {
    let version = cx.get_fixed_global("version");
    code.global_get(version).i64_const(1).add(true).global_set(version)
}

/// Emits `call` and then [`emit_restore`], and returns the call's results. Without handlers in this
/// module an exception needs no restore: whoever catches it puts their own old barrier back.
pub(super) fn emit_restore_after(
    cx: &Context,
    code: &mut Code,
    old: u32,
    call: impl FnOnce(&mut Code),
) {
    let uses = cx.plan.module_summary.uses;
    let emit_normal_path = |code: &mut Code| {
        call(code);
        emit_restore(code, old);
    };
    if !uses.has_handlers() || cx.handlers_restore_barrier() {
        emit_normal_path(code);
    } else if uses.try_table {
        code.catch_all_ref(|code| {
            emit_normal_path(code);
            code.return_();
        });
        emit_restore(code, old);
        code.throw_ref();
    } else {
        emit_normal_path(code.try_());
        emit_restore(code.return_().catch_all(), old);
        code.rethrow(0).end().unreachable();
    }
}

pub(super) fn define_import_thunk(cx: &Context, import: FuncIndex) -> Definition {
    let ty = cx.module.functions[import];
    let param_count = cx.module.func_type(ty).params().len();
    let (old, callee) = (param_count as u32, Func::Input(import));
    let mut code = Code::new([I32]);
    if cx.has_tail_calls() {
        // Tail calls between instances must run in constant stack.
        code.global_get(cx.get_fixed_global("barrier")).i32_const(barrier::IDLE).i32_gt_u();
        code.get(Global::ImportKind(import)).i32_eqz().i32_or().if_();
        code.push_arguments(param_count).invoke(callee, true).end();
    }
    code.get(Global::ImportKind(import)).call(ShimHelper::EnterImport).local_set(old);
    emit_restore_after(cx, &mut code, old, |code| {
        code.push_arguments(param_count).call(callee);
    });
    let name = format!("call:{}", names::name_import(cx.module, import));
    Definition::function(name, Signature::Like(Type::Input(ty)), &mut code)
}

/// `[kind] -> [old]`. The barrier keeps the outermost id, which is what an error should name.
pub(super) fn define_enter_import(cx: &Context) -> Definition {
    let [kind, old] = [0, 1];
    let global = cx.get_fixed_global("barrier");
    let mut code = Code::new([I32]);
    code.global_get(global).local_tee(old).i32_const(barrier::IDLE + 1).i32_lt_u().if_();
    code.i32_const(barrier::HOST).local_get(kind).local_get(old).select().global_set(global).end();
    Definition::function("enter_import", make_signature(&[I32], &[I32]), code.local_get(old))
}

/// `[old] -> []`.
pub(super) fn define_leave_callee(cx: &Context) -> Definition {
    let global = cx.get_fixed_global("barrier");
    let mut code = Code::new([]);
    // Another instance that returns normally has moved the version itself, if its host ran.
    code.global_get(global).i32_eqz().br_if(0);
    code.global_get(global).i32_const(0).i32_lt_s().if_();
    code.call(ShimHelper::JoinUnwinding).return_().end();
    emit_increase_version(cx, &mut code).local_get(0).global_set(global);
    Definition::function("leave_callee", make_signature(&[I32], &[]), &mut code)
}

/// Makes this the instance that is unwinding. Calling it again changes nothing.
pub(super) fn define_join_unwinding(cx: &Context) -> Definition {
    let global = cx.get_fixed_global("barrier");
    let mut code = Code::new([]);
    code.global_get(global).get(Global::Id).i32_add().if_().call(Shim::SwitchInstance);
    code.i32_const(0).get(Global::Id).i32_sub().global_set(global).end();
    code.global_get(cx.state).br_if(0).call(ShimHelper::BeginUnwinding).global_set(cx.state);
    Definition::function("join_unwinding", make_signature(&[], &[]), &mut code)
}
