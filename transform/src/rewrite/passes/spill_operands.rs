//! Empties the operand stack below every suspend point, and around every scope that contains one.
//!
//! A resumption branches to the resume point with nothing but the call's results, so all other
//! operands must be in locals, where the frame can save them. Such an operand is *spilled* by its
//! producer and *reloaded* by its consumer. In `spill-operand.wat`:
//!
//! ```text
//! 0: local.get $x; local.get $x; i32.mul  [spill to local 1]
//! 1: call $read  [suspend point 0]  [spill to local 2]
//! 2: i32.sub  [reload local 1]  [reload local 2]
//! ```
//!
//! A constant, or a local that is not written in between, is *rematerialized* instead: the consumer
//! evaluates it, and it needs no local (`rematerialize.wat`).
//!
//! Invariant: the spilled operands are the bottom of the simulated stack, and an op that consumes
//! one of them reloads all of its operands. That is why op 1 spills its result too.
//!
//! Cost: one forward pass, linear in the operands. Each spill adds a `local.set` and a `local.get`.

use std::collections::HashMap;

use wasmparser::ValType;

use crate::input::instr::Instr;
use crate::limits;
use crate::rewrite::heuristics::MAX_SHARED_SPILL_LOCALS;
use crate::rewrite::ir::body::{Body, Reload, Spill, UnwindCheck};
use crate::util::index::{IndexVec, LocalIndex, OpIndex, index_vec};

#[derive(Clone, Copy)]
struct Operand {
    op: OpIndex,
    /// Which of the op's results it is.
    result: u16,
    ty: ValType,
}

struct Spiller<'a> {
    body: &'a mut Body,
    stack: Vec<Operand>,
    /// How many operands are spilled.
    spilled: usize,
    /// The last op to write each of the input's locals, plus one.
    written: IndexVec<LocalIndex, OpIndex>,
    /// The first spill locals, each with the op that last read it.
    shared: Vec<(LocalIndex, OpIndex)>,
    by_depth: HashMap<(usize, ValType), LocalIndex>,
}

/// Fails with a lower bound of the function's size in bytes if that exceeds the limit.
pub(crate) fn spill_operands(body: &mut Body) -> Result<(), usize> {
    let written = index_vec![OpIndex::default(); body.locals.len()];
    let result_types = std::mem::take(&mut body.result_types);
    let (stack, shared, by_depth) = Default::default();
    Spiller { body, stack, spilled: 0, written, shared, by_depth }.simulate_stack(&result_types)
}

impl Spiller<'_> {
    fn simulate_stack(&mut self, result_types: &[ValType]) -> Result<(), usize> {
        let mut result_types = result_types.iter().copied();
        // The stack height at the start of each open block.
        let mut floors = vec![0];
        for index in self.body.ops.indices() {
            let op = self.body.ops[index];
            let base = self.stack.len() - usize::from(op.pops);
            let scope = match op.instr {
                Instr::Loop(label)
                | Instr::Try(label)
                | Instr::TryTable(label)
                | Instr::Catch(label) => self.body.label(label).has_suspend_point,
                _ => false,
            };
            if scope && !matches!(op.instr, Instr::Catch(_)) {
                self.spilled = self.stack.len();
            }
            if base < self.spilled {
                self.reload_operands(index, base)?;
            }
            self.stack.truncate(base);
            for access in self.body.accesses(index).iter().filter(|access| access.writes) {
                self.written[access.local] = index + 1;
            }

            match op.instr {
                Instr::Block(_)
                | Instr::Loop(_)
                | Instr::If(_)
                | Instr::Try(_)
                | Instr::TryTable(_) => {
                    floors.push(base);
                }
                Instr::Else(_) | Instr::Catch(_) => self.discard_operands(floors[floors.len() - 1]),
                Instr::End(_) | Instr::Delegate(_) => {
                    self.discard_operands(floors.pop().unwrap_or(0))
                }
                Instr::Call(_) if op.unwind_check == UnwindCheck::SaveFrame => self.spilled = base,
                _ => {}
            }

            match op.pushes {
                0 => {}
                1 => self.stack.push(Operand { op: index, result: 0, ty: op.ty }),
                many => {
                    let results = (0..many).zip(&mut result_types);
                    self.stack.extend(results.map(|(result, ty)| Operand {
                        op: index,
                        result,
                        ty,
                    }));
                }
            }
            // One of several results could not be spilled later without the others.
            if scope || op.pushes > 1 {
                self.spilled = self.stack.len();
            }
        }
        Ok(())
    }

    fn reload_operands(&mut self, consumer: OpIndex, base: usize) -> Result<(), usize> {
        self.body.ops[consumer].reload = self.body.reloads.len() as u32 + 1;
        for depth in base..self.stack.len() {
            let operand = self.stack[depth];
            let reload = self.rematerialize(operand).unwrap_or_else(|| {
                let local = self.allocate_local(operand, depth, consumer);
                self.spill_operand(operand, Spill::Local(local));
                Reload::Local(local)
            });
            self.body.reloads.push(reload);
        }
        self.spilled = base;
        let size = self.body.reloads.len() + self.body.spills.len();
        if size > limits::BODY_BYTES.0 { Err(size) } else { Ok(()) }
    }

    /// Drops the operands above `floor` that an unconditional branch left in a block.
    fn discard_operands(&mut self, floor: usize) {
        for depth in floor..self.spilled {
            if self.rematerialize(self.stack[depth]).is_none() {
                self.spill_operand(self.stack[depth], Spill::Drop);
            }
        }
        self.stack.truncate(floor);
        self.spilled = self.spilled.min(floor);
    }

    fn rematerialize(&mut self, operand: Operand) -> Option<Reload> {
        let producer = &mut self.body.ops[operand.op];
        let reload = match producer.instr {
            Instr::Const | Instr::RefFunc(_) => Reload::Constant(operand.op),
            Instr::LocalGet(local) | Instr::LocalTee(local)
                if self.written[local] <= operand.op + 1 =>
            {
                Reload::Local(local)
            }
            _ => return None,
        };
        producer.rematerialized = true;
        Some(reload)
    }

    fn spill_operand(&mut self, operand: Operand, spill: Spill) {
        let Body { ops, spills, .. } = self.body;
        let producer = &mut ops[operand.op];
        if producer.spill == 0 {
            producer.spill = spills.len() as u32 + 1;
            spills.resize(spills.len() + usize::from(producer.pushes), Spill::Drop);
        }
        spills[producer.spill as usize - 1 + usize::from(operand.result)] = spill;
    }

    /// A local that nothing else needs between the operand's producer and its consumer.
    fn allocate_local(&mut self, operand: Operand, depth: usize, consumer: OpIndex) -> LocalIndex {
        let ty = operand.ty;
        let locals = &mut self.body.locals;
        let free = |(local, read): &&mut (LocalIndex, OpIndex)| {
            *read <= operand.op && locals[*local] == ty
        };
        if let Some((local, read)) = self.shared.iter_mut().find(free) {
            *read = consumer;
            return *local;
        }
        let mut fresh = || locals.push(ty);
        if self.shared.len() < MAX_SHARED_SPILL_LOCALS {
            self.shared.push((fresh(), consumer));
            return self.shared[self.shared.len() - 1].0;
        }
        *self.by_depth.entry((depth, ty)).or_insert_with(fresh)
    }
}
