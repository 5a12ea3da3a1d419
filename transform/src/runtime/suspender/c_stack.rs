//! The module's side of C stack protection: it reads and sets the stack pointer, allocates and
//! hashes, as the policy in `companion/c_stack.wat` tells it to.

use wasmparser::ValType::{self, I32, I64};

use crate::abi::{FAIL_STACK_OVERFLOW, START_NESTED};
use crate::analysis::c_stack::{Allocator, CStack, SeparateStacks};
use crate::object::code::{Code, make_memarg};
use crate::object::symbol::{Global, Helper, Service, Shim, ShimHelper};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, make_signature};

/// Room beneath a separate stack for the frame of a leaf function, which LLVM does not record in the
/// pointer, and for aligning the top.
const PADDING_BYTES: u64 = 128 + 16;

/// Odd, so that a step of the hash is a bijection and a change of one word always shows.
const HASH_MULTIPLIER: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;

fn get_stack<'a>(cx: &Context<'a>) -> &'a CStack {
    cx.plan.c_stack.as_ref().expect("these helpers are used only with a C stack")
}

fn get_pointer_type(stack: &CStack) -> ValType {
    if stack.wide { I64 } else { I32 }
}

fn widen<'a>(code: &'a mut Code, stack: &CStack) -> &'a mut Code {
    if stack.wide { code } else { code.i64_extend_i32_u() }
}

fn narrow<'a>(code: &'a mut Code, stack: &CStack) -> &'a mut Code {
    if stack.wide { code } else { code.i32_wrap_i64() }
}

/// Emits a check if `write`, a `global.set` in the input, may lower the stack pointer. The limit is 0
/// on the shared stack.
pub(crate) fn emit_overflow_check<'a>(
    cx: &Context,
    code: &'a mut Code,
    write: &[u8],
) -> &'a mut Code {
    let Some(stack @ CStack { separate: Some(separate), .. }) = &cx.plan.c_stack else {
        return code;
    };
    let offset = cx.module.bytes.element_offset(&write[0]).expect("it is part of the input");
    if separate.checked_writes.binary_search(&(offset as u32)).is_err() {
        return code;
    }
    code.global_get(cx.map_global(stack.pointer)).get(Global::StackLimit(get_pointer_type(stack)));
    code.lt_u(stack.wide).if_().call(ShimHelper::FailStackOverflow).unreachable().end()
}

pub(super) fn define_fail_overflow(cx: &Context) -> Definition {
    let size = get_stack(cx).separate.as_ref().map_or(0, |separate| separate.size);
    let mut code = Code::new([]);
    code.i32_const(FAIL_STACK_OVERFLOW).i32_const(size as i32).call(Shim::Fail);
    Definition::function("fail_stack_overflow", make_signature(&[], &[]), &mut code)
}

pub(super) fn define_enter(cx: &Context) -> Definition {
    let [handle, record, mode, nested, top] = [0, 1, 2, 3, 4];
    let stack = get_stack(cx);
    let pointer = cx.map_global(stack.pointer);
    let mut code = Code::new([I32, I64]);
    code.local_get(mode).i32_const(START_NESTED).i32_eq();
    if let Some(initial) = stack.initial_pointer {
        code.global_get(pointer).constant(stack.wide, initial as i64).lt_u(stack.wide).i32_and();
    }
    code.local_set(nested);
    if let Some(separate) = &stack.separate {
        code.block().local_get(record).br_if(0);
        if !separate.may_move_on_resume {
            code.local_get(mode).i32_eqz().br_if(0);
        }
        code.local_get(handle).local_get(nested).call(Helper::Service(Service::AcquireStack));
        code.local_tee(record).i32_const(-1).i32_ne().br_if(0).i32_const(0).local_set(record);
        widen(code.call(ShimHelper::AllocateStack), stack).local_tee(top).i64_eqz().br_if(0);
        code.local_get(handle).local_get(top).i64_const(separate.size as i64);
        code.call(Helper::Service(Service::AddStack)).local_set(record).end();
    }
    code.local_get(handle).local_get(handle).local_get(record);
    widen(code.global_get(pointer), stack).local_get(nested);
    code.call(Helper::Service(Service::EnterStack)).call(ShimHelper::SwitchStack).i32_xor();
    Definition::function("enter_stack", make_signature(&[I32; 3], &[I32]), &mut code)
}

pub(super) fn define_leave(cx: &Context) -> Definition {
    let [handle, record, finished] = [0, 1, 2];
    let stack = get_stack(cx);
    let (ty, mut code) = (get_pointer_type(stack), Code::new([]));
    code.local_get(handle).local_get(handle).local_get(record);
    widen(code.global_get(cx.map_global(stack.pointer)), stack);
    widen(code.get(Global::HighestStackPointer(ty)), stack).local_get(finished);
    code.push_zero(ty).set(Global::HighestStackPointer(ty));
    code.call(Helper::Service(Service::LeaveStack)).call(ShimHelper::SwitchStack).drop();
    Definition::function("leave_stack", make_signature(&[I32; 3], &[I32]), &mut code)
}

/// `[handle, record, due, top, pointer] -> [record, damaged]`: acts on what the policy returned.
/// `damaged` is 0 or -1.
pub(super) fn define_switch(cx: &Context) -> Definition {
    let [handle, record, due, top, pointer, range, hash, start, end] =
        std::array::from_fn(|index| index as u32);
    let stack = get_stack(cx);
    let mut code = Code::new([I32, I64, I64, I64]);
    narrow(code.local_get(pointer), stack).global_set(cx.map_global(stack.pointer));
    if let Some(separate) = &stack.separate {
        emit_switch_limits(cx, &mut code, separate, top);
    }
    code.local_get(due).if_().loop_();
    code.local_get(handle).local_get(record).local_get(range).local_get(hash);
    code.call(Helper::Service(Service::NextRange)).local_set(end).local_set(start);
    code.local_tee(range).i32_eqz().br_if(1).i64_const(0).local_set(hash).loop_();
    narrow(code.local_get(hash).local_get(start), stack).sink().i64_load32_u(make_memarg(0, 0));
    code.sink().i64_xor().i64_const(HASH_MULTIPLIER).i64_mul().i64_const(29).i64_rotl();
    code.local_set(hash).local_get(start).i64_const(4).add(true).local_tee(start);
    code.local_get(end).lt_u(true).br_if(0).end().br(0).end().end();
    code.local_get(record).local_get(start).i64_eqz().i32_const(1).i32_sub();
    let signature = make_signature(&[I32, I32, I32, I64, I64], &[I32, I32]);
    Definition::function("switch_stack", signature, &mut code)
}

/// Sets the generated limit, and the module's own, for the stack whose top is in the local `top`.
fn emit_switch_limits(cx: &Context, code: &mut Code, separate: &SeparateStacks, top: u32) {
    let stack = get_stack(cx);
    let ty = get_pointer_type(stack);
    let limit = Global::StackLimit(ty);
    let checked = || separate.limits.iter().map(|it| (it, cx.map_global(it.global)));
    for (checked, global) in checked() {
        let shared = Global::SharedStackBound(checked.global, ty);
        widen(code.get(limit), stack).i64_eqz().if_().global_get(global).set(shared).end();
    }
    code.i64_const(0).local_get(top).i64_const(separate.size as i64).sub(true);
    narrow(code.local_get(top).i64_eqz().select(), stack).set(limit);
    for (checked, global) in checked() {
        code.get(Global::SharedStackBound(checked.global, ty));
        if checked.is_upper {
            narrow(code.local_get(top), stack)
        } else {
            code.get(limit)
        };
        code.local_get(top).i64_eqz().select().global_set(global);
    }
}

/// `[] -> [top]`, or 0 if the guest has no more room.
pub(super) fn define_allocate(cx: &Context) -> Definition {
    let stack = get_stack(cx);
    let separate = stack.separate.as_ref().expect("it is called only with an allocator");
    let (ty, wide, address) = (get_pointer_type(stack), stack.wide, 0);
    let bytes = (separate.size + PADDING_BYTES) as i64;
    let mut code = Code::new([ty]);
    code.block().get(Global::StackCount).i32_const(separate.max_count as i32).i32_ge_u().br_if(0);
    match separate.allocator {
        Allocator::Function(function) => {
            code.constant(wide, bytes);
            if cx.module.signature(function).params().len() > 1 {
                code.constant(wide, 16);
            }
            code.call(cx.resolve_callee(function, || true));
            code.local_tee(address).constant(wide, 0).eq(wide).br_if(0).local_get(address);
        }
        Allocator::MemoryGrow => {
            let page_bits = cx.module.memories[0].page_size_log2.unwrap_or(16);
            code.constant(wide, (bytes as u64).div_ceil(1 << page_bits) as i64).memory_grow(0);
            code.local_tee(address).constant(wide, -1).eq(wide).br_if(0);
            code.local_get(address).constant(wide, page_bits.into()).shl(wide);
        }
    }
    code.get(Global::StackCount).i32_const(1).i32_add().set(Global::StackCount);
    code.constant(wide, bytes).add(wide).constant(wide, -16).and(wide).return_().end();
    Definition::function("allocate_stack", make_signature(&[], &[ty]), code.push_zero(ty))
}
