//! The `resume` export, which runs a segment's frames one at a time from the innermost, and the
//! helper with which each frame takes its callee's results.

use wasmparser::ValType::{I32, I64};
use wasmparser::{RefType, ValType};

use crate::object::code::Code;
use crate::object::symbol::{Global, Helper, Results, Service, Shim, ShimHelper};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, make_signature};
use crate::runtime::dispatcher::{self, ResumeEntry};
use crate::runtime::shared;
use crate::runtime::suspender::barrier::emit_increase_version;

pub(super) fn define_resume(cx: &Context, resume_entries: &[ResumeEntry]) -> Definition {
    let [handle, from_host, value, old, cursor, end, selector, header, seen, high] =
        std::array::from_fn(|index| index as u32);
    let (barrier, version) = (cx.get_fixed_global("barrier"), cx.get_fixed_global("version"));
    let stack = cx.plan.c_stack.as_ref().map(|stack| (cx.map_global(stack.pointer), stack.wide));
    let pointer_type = stack.map(|(_, wide)| if wide { I64 } else { I32 });
    let mut code = Code::new([I32, I32, I32, I32, I64, I64].into_iter().chain(pointer_type));
    code.global_get(barrier).local_set(old).i32_const(0).global_set(barrier);
    emit_increase_version(cx, &mut code);
    if let Some(ty) = pointer_type {
        code.get(Global::HighestStackPointer(ty)).local_set(high);
    }

    // If the host has run, another coroutine may have moved the segment or opened its own.
    code.block().loop_().local_get(handle).call(Helper::Service(Service::Open));
    code.local_set(header).local_set(end).local_set(cursor).global_get(version).local_set(seen);
    code.loop_().local_get(from_host).set(Global::FromHost).local_get(value).set(Global::Value);
    code.local_get(cursor).local_get(end).i32_eq().br_if(2);
    code.local_get(cursor).local_get(header).i32_wrap_i64().i32_add();
    code.local_tee(cursor).global_set(cx.state);
    code.local_get(header).i64_const(32).i64_shr_u().i32_wrap_i64().local_set(selector);
    dispatcher::emit_dispatch(cx, &mut code, resume_entries, selector, |code, has_value| {
        if has_value {
            code.local_set(value);
        }
    });
    if let Some((pointer, wide)) = stack {
        code.global_get(pointer).local_get(high).global_get(pointer).local_get(high);
        code.gt_u(wide).select().local_set(high);
    }
    if cx.has_tail_calls() {
        code.i32_const(0).call(ShimHelper::LeaveCallee);
    }
    code.global_get(cx.state).br_if(2).i32_const(0).local_set(from_host);
    code.get(Global::NextHeader).local_set(header);
    code.global_get(version).local_get(seen).eq(true).br_if(0).br(1).end().end().end();

    if let Some(ty) = pointer_type {
        code.local_get(high).set(Global::HighestStackPointer(ty));
    }
    code.global_get(cx.state).local_tee(cursor).if_().i32_const(0).global_set(cx.state);
    code.local_get(handle).local_get(cursor).call(Helper::Service(Service::Commit)).drop().end();
    code.local_get(old).global_set(barrier).local_get(cursor).i32_const(0).i32_ne();
    Definition::function("resume", make_signature(&[I32; 3], &[I32]), &mut code)
}

pub(super) fn define_finish_resume(cx: &Context, results: Results) -> Definition {
    let types = cx.results(results);
    let mut code = Code::new([]);
    let emit_suspend_index = |code: &mut Code| {
        code.get(Global::SuspendIndex).i32_const(1).i32_sub();
    };
    code.i32_const(0).global_set(cx.state);
    if results.is_some() || cx.plan.module_summary.uses.has_handlers() {
        code.get(Global::FromHost).if_();
        // JavaScript cannot be called with these types, not even to throw.
        if types.iter().any(|&ty| is_hidden_from_javascript(cx, ty)) {
            code.call(Shim::ThrowIfFailed);
        }
        emit_suspend_index(code.call(Shim::ResumeValue(results)));
        code.return_().end();
    }
    match results {
        None => _ = code.get(Global::Value),
        Some(_) => shared::emit_load_results(&mut code, types),
    }
    emit_suspend_index(&mut code);
    let signature = make_signature(&[], &[types, &[I32]].concat());
    Definition::function("finish_resume", signature, &mut code)
}

fn is_hidden_from_javascript(cx: &Context, ty: ValType) -> bool {
    match ty {
        ValType::Ref(ty) => cx.module.get_top_type(ty) == RefType::EXNREF,
        ty => ty == ValType::V128,
    }
}
