//! Makes an indirect call that can reach a function outside the module.
//!
//! A callee of this module has saved a frame that the dispatcher resumes, so its table slot may
//! change before the rewinding. Any other callee is called again with the same arguments.

use wasmparser::ValType;

use crate::abi::RESUMING;
use crate::input::instr::CallTarget;
use crate::input::opcode;
use crate::object::code::Code;
use crate::object::symbol::{AsyncifyHelper, Global, Table, Trap, Type};
use crate::runtime::asyncify::buffer::Buffer;
use crate::runtime::asyncify::frames::BufferFrames;
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Signature};
use crate::runtime::frames::{enumerate_locals, push_dummies};
use crate::runtime::indirect_call::{emit_indirect_call, emit_is_trusted};
use crate::util::index::{CallClassId, TableIndex};

/// When the guard reads the callee from its slot, in order to save it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CalleeCapture {
    /// The module itself writes the table, so the slot may change during the call.
    BeforeCall,
    /// A replayed or copied buffer has lost the callee, and falls back to the slot.
    WhenUnwinding,
}

/// Returns `None` if the callee is an argument anyway, or if the input lacks `table.get`.
fn choose_capture(cx: &Context, target: CallTarget) -> Option<(TableIndex, CalleeCapture)> {
    let CallTarget::Table { table, .. } = target else { return None };
    let summary = cx.plan.module_summary;
    let is_written = summary.written[table] && cx.plan.indirect.tables[table].trusted.count == 0;
    let capture = if is_written { CalleeCapture::BeforeCall } else { CalleeCapture::WhenUnwinding };
    summary.uses.reference_types.then_some((table, capture))
}

pub(super) fn define_guard(
    cx: &Context,
    buffer: Buffer,
    class: CallClassId,
    tail: bool,
) -> Definition {
    let (target, signature) = (cx.plan.indirect.classes[class], cx.func_type(Type::Guard(class)));
    let arguments = enumerate_locals(signature.params());
    let [slot, callee] = [arguments.len() as u32 - 1, arguments.len() as u32];
    let (frames, capture) = (BufferFrames::with_helpers(buffer), choose_capture(cx, target));
    let emit_capture = |code: &mut Code, table: TableIndex| {
        code.local_get(slot).sink().table_get(table.raw()).local_set(callee);
    };
    let emit_is_own_slot = |code: &mut Code| match target {
        CallTarget::Table { table, .. } => {
            let count = cx.plan.indirect.tables[table].trusted.count as i32;
            emit_is_trusted(cx, code, table, slot, |code| _ = code.i32_const(count));
        }
        _ => _ = code.i32_const(0),
    };
    let funcref = wasmparser::RefType::FUNCREF;

    let mut code = Code::new(capture.map(|_| ValType::FUNCREF));
    code.suspend_point_count = 1;
    frames.restore(cx, code.global_get(cx.state).if_(), &arguments);
    code.i32_const(0).set(Global::SuspendIndex);
    if let Some((table, capture)) = capture {
        let is_optional = capture == CalleeCapture::WhenUnwinding;
        code.call(AsyncifyHelper::RestoreRef { ty: funcref, is_optional }).local_set(callee);
        if capture == CalleeCapture::BeforeCall {
            emit_capture(code.else_(), table);
        }
    }
    code.end();

    let ty = target.ty(cx.module);
    code.block_of(signature.results(), Type::Results(ty));
    if capture.is_some() {
        code.local_get(callee).ref_is_null().i32_eqz().if_();
        code.i32_const(0).local_get(callee).on_table(&[opcode::TABLE_SET], Table::Callee);
        code.push_arguments(slot as usize).i32_const(0);
        code.call_through(Table::Callee, Type::Input(ty)).br(1).end();
    }
    if tail {
        emit_is_own_slot(&mut code);
        emit_indirect_call(cx, code.if_(), target, true);
        code.end();
    }
    emit_indirect_call(cx, &mut code, target, false);
    code.end().global_get(cx.state).if_();

    code.global_get(cx.state).i32_const(RESUMING).i32_and().if_().call(Trap::ReplacedCallee).end();
    // The host may have put a foreign function into one of the module's own slots.
    emit_is_own_slot(&mut code);
    buffer.load_position(cx, &mut code);
    code.get(Global::LastFrame(buffer.pointer())).eq(buffer.wide).i32_and().i32_eqz().if_();
    if let Some((table, _)) = capture {
        emit_capture(code.local_get(callee).ref_is_null().if_(), table);
        code.end().local_get(callee).call(AsyncifyHelper::SaveRef(funcref));
    }
    frames.save(cx, code.i32_const(0), &arguments, true);
    push_dummies(code.end(), signature.results());
    Definition::function("guard", Signature::Like(Type::Guard(class)), code.return_().end())
}
