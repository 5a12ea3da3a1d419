//! Carries code over with nothing changed but its indices.

use crate::analysis::plan::CallKind;
use crate::input::instr::{CallTarget, Instr};
use crate::input::{instr, opcode};
use crate::object::code::Code;
use crate::object::symbol::{Func, Helper, Tag};
use crate::runtime::backend::Backend;
use crate::runtime::context::Context;
use crate::runtime::suspender::{barrier, c_stack};
use crate::scan::operand_types::{OperandTypeTable, TypedInstr};
use crate::util::index::FuncIndex;

/// Copies a function that needs no instrumentation.
pub(crate) fn copy_function(
    cx: &Context,
    backend: Backend,
    function: FuncIndex,
    operand_types: &OperandTypeTable,
) -> Code {
    let (input, body) = (cx.module.bytes, cx.module.get_body_range(function));
    let mut code = Code::default();
    // An overflow check adds a block, which renumbers the labels in the name section.
    let checks_overflow = cx.plan.c_stack.as_ref().is_some_and(|stack| stack.separate.is_some());
    code.origin = cx.create_origin(checks_overflow);
    let mut label_count = 0;
    code.bytes.reserve_exact(body.len());
    let mut copied = body.start;
    for TypedInstr { start, end, .. } in operand_types.iter_instrs() {
        if checks_overflow
            && let opcode::BLOCK..=opcode::IF | opcode::TRY | opcode::TRY_TABLE = input[start]
            && let Some(labels) = code.origin.as_mut().and_then(|origin| origin.labels.as_mut())
        {
            labels.push((label_count, label_count + code.blocks));
            label_count += 1;
        }
        // The instructions that `translate` may change.
        if cx.offsets
            || matches!(
                input[start],
                opcode::CATCH | opcode::THROW | opcode::CALL
                    ..=opcode::RETURN_CALL_REF
                        | opcode::TRY_TABLE
                        | opcode::GLOBAL_GET
                        | opcode::GLOBAL_SET
                        | opcode::REF_FUNC
                        | opcode::TABLE_SET
                        | opcode::MISC_PREFIX
            )
        {
            code.raw(&input[copied..start]).record_offset(start as u32);
            translate_instr(cx, backend, function, &input[start..end], None, &mut code);
            copied = end;
        }
    }
    code.raw(&input[copied..body.end]);
    code
}

/// Writes the instruction in `bytes`. `depths` replace those of a `try_table`.
pub(crate) fn translate_instr(
    cx: &Context,
    backend: Backend,
    caller: FuncIndex,
    bytes: &[u8],
    depths: Option<&[u32]>,
    code: &mut Code,
) {
    match instr::read(bytes) {
        Instr::Call(target) => translate_call(cx, backend, caller, target, false, bytes, code),
        Instr::TailCall(target) => translate_call(cx, backend, caller, target, true, bytes, code),
        Instr::RefFunc(function) => code.ref_func(cx.resolve_reference(function)),
        Instr::GlobalGet(global) => code.raw(&bytes[..1]).number(cx.map_global(global)),
        Instr::GlobalSet(global) => {
            code.raw(&bytes[..1]).number(cx.map_global(global));
            c_stack::emit_overflow_check(cx, code, bytes)
        }
        Instr::TableWrite(table) if cx.has_barrier() && cx.plan.indirect.tables[table].foreign => {
            barrier::emit_increase_version(cx, code.raw(bytes))
        }
        Instr::Throw(tag) => code.throw(Tag::Input(tag)),
        Instr::Catch(_) if bytes[0] == opcode::CATCH => {
            code.catch(Tag::Input(instr::read_first_index(bytes)))
        }
        Instr::TryTable(_) => {
            let (position, clauses) = instr::read_clauses(bytes);
            code.raw(&bytes[..position]).number(clauses.len() as u32);
            for (index, clause) in clauses.enumerate() {
                code.raw(&[clause.kind]);
                if let Some(tag) = clause.tag {
                    code.number(cx.map_tag(tag));
                }
                code.number(depths.map_or(clause.depth, |depths| depths[index]));
            }
            code
        }
        _ => code.raw(bytes),
    };
}

fn translate_call<'a>(
    cx: &Context,
    backend: Backend,
    caller: FuncIndex,
    target: CallTarget,
    tail: bool,
    bytes: &[u8],
    code: &'a mut Code,
) -> &'a mut Code {
    let ready = || cx.plan.classify_call(caller, target) == CallKind::MaySuspend;
    // Binaryen's ABI has no barriers, so only calls that may unwind need anything in between.
    let mediated = || cx.has_barrier() || ready();
    match target {
        CallTarget::Function(callee) => match cx.resolve_callee(callee, mediated) {
            Func::Helper(Helper::Intrinsic(intrinsic)) if !tail => {
                backend.emit_intrinsic(cx, intrinsic, code)
            }
            callee => code.invoke(callee, tail),
        },
        _ if cx.plan.indirect.is_guarded(target) && mediated() => {
            let class = cx.plan.indirect.get_class(cx.module, target).unwrap_or_default();
            code.invoke(Helper::CallGuard { class, ready: ready(), tail }, tail)
        }
        _ => code.raw(bytes),
    }
}
