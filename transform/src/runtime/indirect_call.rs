//! The parts of a call guard that are the same under both ABIs.

use crate::input::instr::CallTarget;
use crate::object::code::Code;
use crate::runtime::context::Context;
use crate::util::index::TableIndex;

/// Makes the call that a guard stands for, with the guard's parameters.
pub(crate) fn emit_indirect_call(cx: &Context, code: &mut Code, target: CallTarget, tail: bool) {
    code.push_arguments(cx.module.func_type(target.ty(cx.module)).params().len() + 1);
    match (target, tail) {
        (CallTarget::Table { table, ty }, false) => {
            _ = code.sink().call_indirect(table.raw(), ty.raw())
        }
        (CallTarget::Table { table, ty }, true) => {
            _ = code.sink().return_call_indirect(table.raw(), ty.raw())
        }
        (_, false) => _ = code.sink().call_ref(target.ty(cx.module).raw()),
        (_, true) => _ = code.sink().return_call_ref(target.ty(cx.module).raw()),
    }
}

/// Pushes whether the slot in a local is among a table's trusted ones, of which `count` pushes the number.
pub(crate) fn emit_is_trusted(
    cx: &Context,
    code: &mut Code,
    table: TableIndex,
    slot: u32,
    count: impl FnOnce(&mut Code),
) {
    let wide = cx.module.tables[table].table64;
    code.local_get(slot);
    if let Some(base) = cx.plan.indirect.tables[table].trusted.base {
        code.global_get(cx.map_global(base)).sub(wide);
    }
    count(code);
    if wide {
        code.i64_extend_i32_u();
    }
    code.lt_u(wide);
}
