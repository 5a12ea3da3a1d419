//! Resumes the next frame of the buffer on behalf of its caller.
//!
//! The dispatcher pops a header and calls that function with dummy arguments. It returns the result
//! if that is one `i32`, and else the caller's suspend index, which the caller's unwind check needs.
//! Other results are left in [`Global::Transfer`], and the suspend index in [`Global::CallerIndex`].

use wasmparser::ValType::{self, I32};

use crate::abi::SUSPEND_INDEX_BITS;
use crate::input::types::make_nullable;
use crate::object::code::{Code, make_memarg};
use crate::object::symbol::{AsyncifyHelper, Func, Global, Helper, Results};
use crate::runtime::asyncify::buffer::{Buffer, HEADER_BYTES};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, make_signature};
use crate::runtime::dispatcher::ResumeEntry;
use crate::runtime::frames::push_dummies;
use crate::util::index::{FuncIndex, TypeIndex};

/// With this many resume ids in one function, each branch depth takes one byte.
const CHUNK_BITS: u32 = 7;
const CHUNK_SIZE: usize = 1 << CHUNK_BITS;

/// Emits the call that stands for a suspended call with these results. Leaves the results on the
/// stack, and then the suspend index if `pushes_index`.
pub(crate) fn emit_resume_call(
    cx: &Context,
    code: &mut Code,
    results: Results,
    pushes_index: bool,
) {
    match results.map(|ty| (ty, cx.module.func_type(ty).results())) {
        None => code.call(Helper::Dispatcher),
        Some((_, &[ty])) if !ty.is_reference_type() => {
            code.call(Helper::Dispatcher).drop().get(Global::Transfer(ty, 0))
        }
        Some((ty, _)) => code.call(AsyncifyHelper::DispatchWithResults(ty)),
    };
    if pushes_index {
        code.get(Global::CallerIndex);
    }
}

/// Emits a call of `callee` that bypasses the dispatcher. The callee pops its own header.
pub(crate) fn emit_direct_resume_call(cx: &Context, code: &mut Code, callee: FuncIndex) {
    code.i32_const(0).set(Global::SuspendIndex);
    push_dummies(code, cx.module.signature(callee).params());
    code.call(resolve_direct_callee(cx, callee));
}

/// What a suspend point calls, both at first and to rewind, if it bypasses the dispatcher.
pub(crate) fn resolve_direct_callee(cx: &Context, callee: FuncIndex) -> Func {
    if cx.has_thunk(callee) && !cx.module.signature(callee).params().is_empty() {
        AsyncifyHelper::DirectThunk(callee).into()
    } else {
        Func::Input(callee)
    }
}

pub(super) fn define_dispatcher(
    cx: &Context,
    buffer: Buffer,
    entries: &[ResumeEntry],
) -> Definition {
    let [resume_id, caller_index, address] = [0, 1, 2];
    let mut code = Code::new([I32, I32, buffer.pointer()]);
    code.get(Global::SuspendIndex).i32_const(1).i32_sub().local_set(caller_index);
    buffer.pop(cx, &mut code, HEADER_BYTES, address);
    buffer.clear_last_frame(cx, &mut code);
    code.local_get(address).i32_load(make_memarg(buffer.memory, 0));
    buffer.emit_salt_removal(&mut code).local_tee(resume_id);
    code.i32_const((1 << SUSPEND_INDEX_BITS) - 1).i32_and().i32_const(1).i32_add();
    code.set(Global::SuspendIndex);
    code.local_get(resume_id).i32_const(SUSPEND_INDEX_BITS as i32).i32_shr_u().local_set(resume_id);

    if entries.len() <= CHUNK_SIZE {
        emit_arms(cx, &mut code, entries);
    } else {
        let chunk_count = entries.len().div_ceil(CHUNK_SIZE) as u32;
        code.block_of_one(I32);
        emit_switch(&mut code, chunk_count, |code| {
            code.local_get(resume_id).i32_const(CHUNK_BITS as i32).i32_shr_u()
        });
        for chunk in 0..chunk_count {
            code.end().local_get(resume_id).i32_const(CHUNK_SIZE as i32 - 1).i32_and();
            code.local_get(caller_index).call(AsyncifyHelper::DispatchChunk(chunk));
            code.br(chunk_count - 1 - chunk);
        }
        code.end();
    }
    // If frames were omitted, the callee's result type need not be the one that the caller expects.
    // Such a callee returns only to unwind again.
    code.local_get(caller_index).set(Global::CallerIndex);
    code.local_get(caller_index).global_get(cx.state).i32_eqz().select();
    Definition::function("rewind", make_signature(&[], &[I32]), &mut code)
}

pub(super) fn define_chunk(cx: &Context, entries: &[ResumeEntry], chunk: u32) -> Definition {
    let entries = entries.chunks(CHUNK_SIZE).nth(chunk as usize).unwrap_or_default();
    let mut code = Code::new([]);
    emit_arms(cx, &mut code, entries);
    Definition::function("rewind_chunk", make_signature(&[I32, I32], &[I32]), &mut code)
}

/// Calls the entry whose position is in local 0. Leaves its `i32` result, or else local 1.
fn emit_arms(cx: &Context, code: &mut Code, entries: &[ResumeEntry]) {
    let [position, caller_index] = [0, 1];
    if entries.is_empty() {
        code.unreachable();
        return;
    }
    emit_switch(code.block_of_one(I32).block(), entries.len() as u32, |code| {
        code.local_get(position)
    });
    for (depth, entry) in (0..entries.len() as u32).rev().zip(entries) {
        code.end();
        if entry.page > 0 {
            code.get(Global::SuspendIndex).i32_const((entry.page << SUSPEND_INDEX_BITS) as i32);
            code.i32_add().set(Global::SuspendIndex);
        }
        let signature = cx.func_type(entry.ty);
        push_dummies(code, signature.params());
        code.call(entry.function);
        if signature.results() == [I32] {
            code.br(depth + 1);
        } else {
            list_result_globals(signature.results()).rev().for_each(|global| _ = code.set(global));
            code.br(depth);
        }
    }
    code.end().local_get(caller_index).end();
}

/// Opens `arm_count` blocks and branches to the end of the one that `push_index` selects.
fn emit_switch(code: &mut Code, arm_count: u32, push_index: impl FnOnce(&mut Code) -> &mut Code) {
    (0..arm_count).for_each(|_| _ = code.block());
    push_index(code).br_table(&Vec::from_iter(0..arm_count));
}

fn list_result_globals(results: &[ValType]) -> impl DoubleEndedIterator<Item = Global> {
    let globals = results.iter().enumerate();
    globals.map(|(position, &ty)| Global::Transfer(make_nullable(ty), position as u16))
}

/// Calls the dispatcher, and returns the results of `ty`, or dummies if the callee unwinds again.
pub(super) fn define_dispatch_with_results(cx: &Context, ty: TypeIndex) -> Definition {
    let results = cx.module.func_type(ty).results();
    let mut code = Code::new([]);
    code.call(Helper::Dispatcher).global_get(cx.state).if_();
    push_dummies(&mut code, results);
    code.return_().end();
    if results != [I32] {
        code.drop();
        for (global, &ty) in list_result_globals(results).zip(results) {
            code.get(global);
            if let ValType::Ref(ty) = ty {
                // The global must not keep the object alive.
                code.ref_null(ty.heap_type()).set(global);
                if !ty.is_nullable() {
                    code.ref_as_non_null();
                }
            }
        }
    }
    Definition::function("rewind_with_results", make_signature(&[], results), &mut code)
}
