//! The start of a function that can be called while rewinding by something other than the
//! dispatcher: by the host, by an uninstrumented function, or by a caller with inline frame code.
//!
//! Such a function always saves a frame, so it can check that the next frame is its own. A call of
//! any other function at that time traps, and does not resume a computation that is not its own.

use wasmparser::ValType::I32;

use crate::abi::{RESUMING, SUSPEND_INDEX_BITS};
use crate::object::code::{Code, make_memarg};
use crate::object::symbol::{AsyncifyHelper, Func, Global, Trap};
use crate::runtime::asyncify::buffer::{Buffer, HEADER_BYTES};
use crate::runtime::asyncify::frames::BufferFrames;
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, make_signature};
use crate::runtime::frames::push_dummies;
use crate::util::index::FuncIndex;

/// Emits the entry check of an instrumented function, inside its test of the state. Falls through
/// with the suspend index set.
pub(crate) fn emit_entry(
    cx: &Context,
    code: &mut Code,
    frames: BufferFrames,
    function: FuncIndex,
    suspend_point_count: usize,
    is_ramp: bool,
) {
    let page_count = suspend_point_count.div_ceil(1 << SUSPEND_INDEX_BITS) as u32;
    if cx.plan.has_tail_call[function] {
        // A tail call saves no frame, so the next frame may be any function's.
        let ty = cx.module.same_results[cx.module.functions[function]];
        code.get(Global::SuspendIndex).i32_eqz().if_();
        code.call(AsyncifyHelper::DispatchWithResults(ty)).return_().end();
    } else if is_ramp {
        code.get(Global::SuspendIndex).i32_eqz().if_();
        emit_frame_check(cx, code, frames, page_count);
        push_dummies(code, cx.module.signature(function).params());
        code.call(Func::ResumeClone(function)).return_().end();
    } else {
        emit_frame_check(cx, code, frames, page_count);
    }
}

/// Pops the header of this function's frame, unless the dispatcher has done so.
pub(super) fn emit_frame_check(
    cx: &Context,
    code: &mut Code,
    frames: BufferFrames,
    page_count: u32,
) {
    let Some(scratch) = frames.scratch else {
        code.resume_id().call(AsyncifyHelper::Enter { page_count });
        return;
    };
    let locals = [scratch.start, scratch.header];
    emit_header_pop(cx, code, frames.buffer, page_count, locals, Code::resume_id);
}

pub(super) fn define_enter(cx: &Context, buffer: Buffer, page_count: u32) -> Definition {
    let [resume_id, address, suspend_index] = [0, 1, 2];
    let mut code = Code::new([buffer.pointer(), I32]);
    emit_header_pop(cx, &mut code, buffer, page_count, [address, suspend_index], |code| {
        code.local_get(resume_id)
    });
    Definition::function("enter", make_signature(&[I32], &[]), &mut code)
}

/// The buffer is unchanged if this traps.
fn emit_header_pop(
    cx: &Context,
    code: &mut Code,
    buffer: Buffer,
    page_count: u32,
    [address, suspend_index]: [u32; 2],
    push_resume_id: impl FnOnce(&mut Code) -> &mut Code,
) {
    code.get(Global::SuspendIndex).i32_eqz().if_();
    buffer.load_position(cx, code);
    code.constant(buffer.wide, HEADER_BYTES.into()).sub(buffer.wide).local_tee(address);
    code.i32_load(make_memarg(buffer.memory, 0));
    buffer.emit_header_base(push_resume_id(code)).i32_sub().local_tee(suspend_index);
    code.i32_const((page_count << SUSPEND_INDEX_BITS) as i32).i32_ge_u();
    code.global_get(cx.state).i32_const(RESUMING).i32_xor().i32_or();
    code.if_().call(Trap::WrongEntry).unreachable().end();
    buffer.store_position(cx, code, address);
    buffer.clear_last_frame(cx, code);
    code.local_get(suspend_index).i32_const(1).i32_add().set(Global::SuspendIndex).end();
}
