//! Finds out how one function uses a global that may be the C stack pointer.
//!
//! It evaluates the code symbolically in one linear pass, ignoring branches, and follows each value
//! that derives from the global through the operand stack and the locals. A frame is
//!
//! ```wat
//! (global.set $g (local.tee $frame (i32.sub (global.get $g) (i32.const 16))))   ;; prologue
//! (i32.store (local.get $frame) ...)                                            ;; a use as an address
//! (global.set $g (i32.add (local.get $frame) (i32.const 16)))                   ;; epilogue
//! ```
//!
//! in any spelling. An allocator lacks the epilogue, and a counter the use as an address.

use crate::input::instr::{self, Immediates, Instr};
use crate::input::module::Module;
use crate::input::opcode;
use crate::scan::operand_types::OperandTypeTable;
use crate::util::hash::HashMap;
use crate::util::index::{GlobalIndex, LocalIndex};

/// A global that the module compares its stack pointer with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StackLimit {
    pub global: GlobalIndex,
    pub is_upper: bool,
}

#[derive(Default)]
pub(super) struct PointerUses {
    pub has_prologue: bool,
    pub has_epilogue: bool,
    pub is_address: bool,
    /// It sets the global to a value that depends on something else.
    pub sets_arbitrary_value: bool,
    /// It makes a call while it holds the global's value and has not lowered it.
    pub holds_pointer_across_call: bool,
    /// It compares the global's value with a constant.
    pub has_fixed_limit: bool,
    pub limits: Vec<StackLimit>,
    /// The offsets of the writes that may lower it.
    pub lowering_writes: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
enum Value {
    #[default]
    Unknown,
    Constant(i64),
    Global(GlobalIndex),
    /// The global's value on entry plus this offset, if the offset is known.
    Pointer(Option<i64>),
}

pub(super) fn find_pointer_uses(
    module: &Module,
    code: &OperandTypeTable,
    pointer: GlobalIndex,
) -> PointerUses {
    use Value::{Constant, Global, Pointer, Unknown};
    let mut uses = PointerUses::default();
    let (mut stack, mut locals) = (Vec::<Value>::new(), HashMap::<LocalIndex, Value>::default());
    let (mut current, mut has_read, mut has_written) = (Some(0), false, false);
    let mut is_past_prologue = false;
    for step in code.iter_instrs() {
        let bytes = &module.bytes[step.start..];
        let mut pop = || stack.pop().unwrap_or_default();
        let result = match (instr::read(bytes), bytes[0]) {
            (_, opcode::I32_CONST | opcode::I64_CONST) => {
                Constant(Immediates::of(bytes).read_signed())
            }
            (Instr::GlobalGet(global), _) if global == pointer => {
                has_read = true;
                Pointer(current)
            }
            (Instr::GlobalGet(global), _) => Global(global),
            (Instr::GlobalSet(global), _) if global == pointer => {
                current = if let Pointer(offset) = pop() { offset } else { None };
                has_written = true;
                uses.record_write(current, step.start as u32);
                continue;
            }
            (Instr::LocalGet(local), _) => locals.get(&local).copied().unwrap_or_default(),
            (Instr::LocalSet(local) | Instr::LocalTee(local), op) => {
                let value = pop();
                match value {
                    Pointer(_) | Constant(_) => locals.insert(local, value),
                    _ => locals.remove(&local),
                };
                if op == opcode::LOCAL_SET {
                    continue;
                }
                value
            }
            (_, op @ (opcode::I32_ADD | opcode::I64_ADD | opcode::I32_SUB | opcode::I64_SUB)) => {
                let sign = if matches!(op, opcode::I32_ADD | opcode::I64_ADD) { 1 } else { -1 };
                match (pop(), pop()) {
                    (Constant(right), Pointer(offset)) => {
                        Pointer(offset.map(|offset| offset.wrapping_add(right.wrapping_mul(sign))))
                    }
                    (Pointer(_), Pointer(_)) => Unknown,
                    (_, Pointer(_)) => Pointer(None),
                    _ => Unknown,
                }
            }
            (_, opcode::I32_AND | opcode::I64_AND) => match (pop(), pop()) {
                (Constant(..0), Pointer(_)) => Pointer(None),
                _ => Unknown,
            },
            (
                _,
                op @ (opcode::I32_LT_S..=opcode::I32_GE_U | opcode::I64_LT_S..=opcode::I64_GE_U),
            ) => {
                // lt, gt, le and ge come in that order, each signed and unsigned.
                let first = if op < opcode::I64_LT_S { opcode::I32_LT_S } else { opcode::I64_LT_S };
                let is_greater = (op - first) & 2 != 0;
                match (pop(), pop()) {
                    // A stack check is part of the prologue. Later tests are about buffers.
                    _ if is_past_prologue || uses.is_address => {}
                    (other, Pointer(_)) => uses.record_comparison(module, other, is_greater),
                    (Pointer(_), other) => uses.record_comparison(module, other, !is_greater),
                    _ => {}
                }
                Unknown
            }
            (instr, op) => {
                uses.holds_pointer_across_call |=
                    matches!(instr, Instr::Call(_)) && has_read && !has_written;
                is_past_prologue |=
                    matches!(op, opcode::LOOP | opcode::I32_LOAD..=opcode::I64_STORE32)
                        || has_written && matches!(instr, Instr::Call(_));
                let Some((pop_count, push_count)) = instr::get_plain_arity(op) else {
                    // `memory.fill` and `memory.copy` take their destination first.
                    uses.is_address |= op == opcode::MISC_PREFIX
                        && matches!(stack[..], [.., Pointer(_), _, _])
                        && step.arity == (3, 0);
                    stack.clear();
                    continue;
                };
                let first_operand = (0..pop_count).map(|_| pop()).last();
                uses.is_address |= matches!(op, opcode::I32_LOAD..=opcode::I64_STORE32)
                    && matches!(first_operand, Some(Pointer(_)));
                if push_count == 0 {
                    continue;
                }
                Unknown
            }
        };
        stack.push(result);
    }
    uses
}

impl PointerUses {
    fn record_write(&mut self, offset: Option<i64>, position: u32) {
        match offset {
            Some(0..) => return self.has_epilogue |= self.has_prologue && offset == Some(0),
            Some(offset) => self.has_prologue |= offset % 4 == 0,
            // A frame of variable size or alignment.
            None => (self.has_prologue, self.sets_arbitrary_value) = (true, true),
        }
        self.lowering_writes.push(position);
    }

    /// The pointer is tested for being above `other` if `is_upper`, else for being below it.
    fn record_comparison(&mut self, module: &Module, other: Value, is_upper: bool) {
        match other {
            Value::Global(global) if module.globals[global].mutable => {
                self.limits.push(StackLimit { global, is_upper });
            }
            Value::Global(_) | Value::Constant(_) => self.has_fixed_limit = true,
            _ => {}
        }
    }
}
