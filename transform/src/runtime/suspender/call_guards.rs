//! Guards each indirect call that can reach a function from outside the instance.
//!
//! Wasm cannot compare function references, so only the shim can classify a callee, and nobody sees
//! every write to a table. An answer therefore holds for one `version`, which moves whenever the host
//! or foreign code has run or a table was written. It is cached at two levels:
//!
//! 1. A run of slots that hold the instance's own functions, which the guard tests inline. It is
//!    found by asking about each slot, once enough calls in one version have paid for that.
//! 2. The companion's cache of single slots.
//!
//! Behind a barrier nothing can suspend, so nothing is checked.

use wasmparser::ValType::{I32, I64};

use crate::abi::barrier;
use crate::input::instr::CallTarget;
use crate::object::code::Code;
use crate::object::symbol::{Global, Helper, Service, Shim, ShimHelper, Type};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Signature, make_signature};
use crate::runtime::indirect_call::{emit_indirect_call, emit_is_trusted};
use crate::runtime::suspender::barrier::emit_restore_after;
use crate::util::index::{CallClassId, TableIndex};

/// Classifying a slot costs about this power of two times as much as a hit in the companion's cache.
const CLASSIFY_COST_BITS: i32 = 2;

/// A stamp is the version, plus the table's index from this bit on.
const TABLE_SHIFT: u32 = 47;

/// Which callees an indirect call may suspend through.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Suspendable {
    Any,
    /// The call has no unwind check, but no function of the instance with that type may unwind.
    Own,
    None,
}

fn classify_call(cx: &Context, target: CallTarget, instrumented: bool) -> Suspendable {
    match instrumented {
        true => Suspendable::Any,
        // The host can put any escaping function in a table, also where the analysis expected none.
        false if cx.unwinding_types[target.ty(cx.module)] => Suspendable::None,
        false => Suspendable::Own,
    }
}

/// The slow path is a function of its own, so that this one keeps no value across a call.
pub(super) fn define_call_guard(
    cx: &Context,
    class: CallClassId,
    ready: bool,
    tail: bool,
) -> Definition {
    let target = cx.plan.indirect.classes[class];
    let callee = cx.module.func_type(target.ty(cx.module)).params().len() as u32;
    let mut code = Code::new([]);
    code.block();
    if let CallTarget::Table { table, .. } = target
        && classify_call(cx, target, ready) != Suspendable::None
    {
        emit_is_trusted(cx, &mut code, table, callee, |code| {
            code.get(Global::OwnSlotCount(table));
        });
        code.get(Global::TableVersion(table)).global_get(cx.get_fixed_global("version"));
        code.eq(true).i32_and().br_if(0);
    }
    code.global_get(cx.get_fixed_global("barrier")).br_if(0).push_arguments(callee as usize + 1);
    code.invoke(Helper::GuardSlowPath { class, ready, tail }, tail).return_().end();
    emit_indirect_call(cx, &mut code, target, tail);
    Definition::function("guard", Signature::Like(Type::Guard(class)), &mut code)
}

/// Runs only while the barrier is 0.
pub(super) fn define_slow_path(
    cx: &Context,
    class: CallClassId,
    ready: bool,
    tail: bool,
) -> Definition {
    let target = cx.plan.indirect.classes[class];
    let callee = cx.module.func_type(target.ty(cx.module)).params().len() as u32;
    let suspendable = classify_call(cx, target, ready);
    let (zero, kind) = (callee + 1, callee + 2);
    let mut code = Code::new([I32; 2]);
    match target {
        CallTarget::Table { table, .. } => {
            code.local_get(callee).call(ShimHelper::LookUpSlot(table))
        }
        _ => code.local_get(callee).call(Shim::ClassifyCallee),
    };
    code.local_tee(kind).i32_const(0).i32_lt_s().if_();
    if suspendable != Suspendable::None {
        emit_indirect_call(cx, &mut code, target, tail);
        code.return_();
    }
    code.end();
    if suspendable == Suspendable::Any {
        if tail {
            emit_indirect_call(cx, code.local_get(kind).i32_eqz().if_(), target, true);
            code.end();
        }
        code.local_get(kind);
    } else {
        code.i32_const(barrier::UNINSTRUMENTED).local_get(kind);
        code.local_get(kind).i32_const(barrier::HOST).i32_lt_s().select();
    }
    code.global_set(cx.get_fixed_global("barrier"));
    emit_restore_after(cx, &mut code, zero, |code| {
        emit_indirect_call(cx, code, target, false);
    });
    Definition::function("guard_slow_path", Signature::Like(Type::Guard(class)), &mut code)
}

/// `[slot] -> [kind]`: what `classify_callee` gives for the function in a slot of `table`.
pub(super) fn define_look_up_slot(cx: &Context, table: TableIndex) -> Definition {
    let [slot, kind, version] = [0, 1, 2];
    let ty = cx.module.tables[table];
    let (wide, current) = (ty.table64, cx.get_fixed_global("version"));
    let (known, count) = (Global::TableVersion(table), Global::LookupCount(table));
    let push_key = |code: &mut Code| {
        code.local_get(version);
        if table.raw() > 0 {
            code.i64_const(i64::from(table.raw()) << TABLE_SHIFT).add(true);
        }
        narrow(code.get(Global::Id).local_get(slot), wide);
    };

    let mut code = Code::new([I32, I64]);
    // A call past the table's end traps. No engine allows a table that fills a 32-bit slot index.
    code.local_get(slot).sink().table_size(table.raw());
    code.lt_u(wide).i32_eqz().if_().i32_const(barrier::HOST).return_().end();
    code.loop_().global_get(current).local_tee(version).get(known).eq(true).i32_eqz().if_();
    code.local_get(version).set(known).i32_const(0).set(Global::OwnSlotCount(table));
    code.i32_const(0).set(count).end();

    push_key(&mut code);
    code.call(Helper::Service(Service::FindCallee)).local_tee(kind).i32_const(1).i32_eq().if_();
    push_key(&mut code);
    code.local_get(slot).sink().table_get(table.raw());
    code.call(Shim::ClassifyCallee)
        .call(Helper::Service(Service::CacheCallee))
        .local_set(kind)
        .end();

    code.get(count).i32_const(1).i32_add().set(count);
    code.get(count).i32_const(CLASSIFY_COST_BITS).i32_shr_u().sink().table_size(table.raw());
    narrow(&mut code, wide).i32_gt_u().if_().call(ShimHelper::FindOwnSlots(table)).end();
    // The shim may have run the guest's allocator, and so the host.
    code.global_get(current).local_get(version).eq(true).i32_eqz().br_if(0).end().local_get(kind);
    Definition::function("look_up_slot", make_signature(&[ty.index_type()], &[I32]), &mut code)
}

/// Extends the run of slots that are null or the instance's own, up to the first that is neither.
pub(super) fn define_find_own_slots(cx: &Context, table: TableIndex) -> Definition {
    let ty = cx.module.tables[table];
    let (slot, wide, count) = (0, ty.table64, Global::OwnSlotCount(table));
    let mut code = Code::new([ty.index_type()]);
    code.i32_const(0).set(Global::LookupCount(table)).loop_().get(count);
    if wide {
        code.i64_extend_i32_u();
    }
    if let Some(base) = cx.plan.indirect.tables[table].trusted.base {
        code.global_get(cx.map_global(base)).add(wide);
    }
    code.local_tee(slot).sink().table_size(table.raw());
    code.lt_u(wide).i32_eqz().br_if(1).local_get(slot).sink().table_get(table.raw());
    code.ref_is_null().i32_eqz().if_().local_get(slot).sink().table_get(table.raw());
    code.call(Shim::ClassifyCallee).i32_const(0).i32_lt_s().i32_eqz().br_if(2).end();
    code.get(count).i32_const(1).i32_add().set(count).br(0).end();
    Definition::function("find_own_slots", make_signature(&[], &[]), &mut code)
}

fn narrow(code: &mut Code, wide: bool) -> &mut Code {
    if wide { code.i32_wrap_i64() } else { code }
}
