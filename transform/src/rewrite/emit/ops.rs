//! Emits the input's code, with an unwind check and a resume point after each suspend point.

use wasmparser::{BlockType, ValType};

use crate::input::instr::{Immediates, Instr};
use crate::input::opcode;
use crate::object::symbol::Func;
use crate::object::symbol::Type;
use crate::rewrite::emit::copy::translate_instr;
use crate::rewrite::emit::emitter::{Emitter, LabelLevels, Level};
use crate::rewrite::heuristics::ONE_BYTE_SUSPEND_INDICES;
use crate::rewrite::ir::body::{LabelKind, Op, Reload, Spill, UnwindCheck};
use crate::rewrite::passes::block_structure::{Hoisted, Reachability, Version};
use crate::runtime::asyncify::dispatcher::resolve_direct_callee;
use crate::runtime::suspender::barrier;
use crate::util::index::{LabelId, LocalIndex, SaveBlockId, TypeIndex};

impl<'a> Emitter<'a> {
    pub fn emit_op(&mut self, op: &'a Op, reached: Reachability) {
        if !reached.before && !reached.after {
            self.next_suspend_point += usize::from(op.unwind_check == UnwindCheck::SaveFrame);
            return;
        }
        if let Instr::Loop(id) | Instr::Try(id) | Instr::TryTable(id) = op.instr
            && self.structure.label(id).entered
        {
            self.close_block();
        }
        if reached.before {
            self.emit_reloads(op);
            self.emit_prefix(op);
        }
        let mut scope = None;
        match op.instr {
            Instr::Block(id) if self.structure.label(id).has_resume_point => {}
            Instr::If(id) if self.structure.label(id).has_resume_point => {
                self.emit_hoisted_if(op, id)
            }
            Instr::Else(id) if self.structure.label(id).has_resume_point => {
                self.emit_hoisted_else(id, reached.before)
            }
            Instr::Block(id) | Instr::If(id) => self.emit_block_start(op, id),
            Instr::Loop(id) | Instr::Try(id) | Instr::TryTable(id) => {
                self.emit_block_start(op, id);
                if matches!(op.instr, Instr::Loop(_)) {
                    self.emit_barrier_restore(id);
                }
                scope = Some(id);
            }
            Instr::Catch(handler) => {
                self.end_handler(self.body.label(handler).parent, reached.before);
                self.emit_instr(op);
                self.emit_barrier_restore(handler);
                self.emit_take_exception(handler);
                scope = Some(handler);
            }
            Instr::End(LabelId::FUNCTION) => {
                self.code.record_offset(op.start);
                self.close_function(reached.before);
            }
            Instr::End(id) | Instr::Delegate(id) => self.emit_block_end(op, id, reached.before),
            Instr::Call(_) => self.emit_call(op, reached.before),
            Instr::Rethrow(id) => {
                self.emit_mark_exception(id);
                self.emit_instr(op);
            }
            _ => self.emit_instr(op),
        }
        if reached.after {
            self.emit_spills(op);
        }
        if let Some(scope) = scope {
            if self.body.label(scope).kind.is_handler() && self.body.label(scope).has_suspend_point
            {
                self.handlers.push(scope);
                self.open_save_blocks(scope);
            }
            self.open_scope(scope);
        }
    }

    pub fn emit_prefix(&mut self, op: &Op) {
        let mut copied = op.prefix;
        let first = self.starts.partition_point(|&start| start < op.prefix);
        for &start in self.starts[first..].iter().take_while(|&&start| start < op.start) {
            self.code
                .raw(&self.cx.module.bytes[copied as usize..start as usize])
                .record_offset(start);
            copied = start;
        }
        self.code.raw(&self.cx.module.bytes[copied as usize..op.start as usize]);
    }

    /// Writes an instruction that keeps its meaning.
    pub fn emit_instr(&mut self, op: &Op) {
        let bytes = &self.cx.module.bytes[op.start as usize..op.end as usize];
        if op.rematerialized && !matches!(op.instr, Instr::LocalTee(_)) {
            return;
        }
        self.code.record_offset(op.start);
        match op.instr {
            Instr::LocalTee(local) if op.rematerialized => _ = self.code.local_set(local),
            Instr::LocalGet(local) | Instr::LocalTee(local) => {
                self.code.raw(bytes);
                self.emit_non_null_cast(local);
            }
            Instr::Br(id) | Instr::BrIf(id) | Instr::Rethrow(id) => {
                let mut immediates = Immediates::before_label(bytes);
                let depth = self.get_label_depth(id);
                self.code.raw(&bytes[..immediates.position()]).number(depth);
                immediates.read_index();
                self.code.raw(&bytes[immediates.position()..]);
            }
            Instr::BrTable(start, end) => {
                let targets = self.body.targets(start..end).iter();
                let depths: Vec<_> = targets.map(|&id| self.get_label_depth(id)).collect();
                self.code.br_table(&depths);
            }
            Instr::TryTable(id) => {
                let targets = self.body.targets(self.body.label(id).targets.clone()).iter();
                let depths: Vec<_> = targets.map(|&id| self.get_label_depth(id)).collect();
                translate_instr(
                    self.cx,
                    self.backend,
                    self.body.function,
                    bytes,
                    Some(&depths),
                    &mut self.code,
                );
            }
            _ => translate_instr(
                self.cx,
                self.backend,
                self.body.function,
                bytes,
                None,
                &mut self.code,
            ),
        }
    }

    pub fn emit_block_start(&mut self, op: &Op, id: LabelId) {
        self.emit_instr(op);
        self.code.blocks += 1;
        self.labels[id].own = self.push_label_level(id);
    }

    pub fn emit_block_end(&mut self, op: &Op, id: LabelId, reached: bool) {
        let (label, structure) = (self.body.label(id), self.structure.label(id));
        if structure.has_resume_point && !label.kind.is_dispatch_scope() {
            if structure.splits && !label.has_else {
                self.emit_hoisted_else(id, reached);
            }
            if !structure.targeted {
                return;
            }
        }
        self.end_handler(id, reached);
        self.code.record_offset(op.start);
        self.depth -= 1;
        match (op.instr, self.body.targets(label.targets.clone())) {
            (Instr::Delegate(_), &[target]) => {
                let depth = self.get_label_depth(target);
                self.code.sink().delegate(depth);
            }
            _ => _ = self.code.end(),
        }
        if label.kind != LabelKind::Loop {
            self.emit_barrier_restore(id);
        }
    }

    /// Restores the barrier at label `id`, if an exception can arrive there while it is set.
    pub fn emit_barrier_restore(&mut self, id: LabelId) {
        if self.body.restores_barrier && self.body.label(id).restores_barrier {
            barrier::emit_restore(&mut self.code, self.body.locals.len() as u32);
        }
    }

    pub fn emit_hoisted_if(&mut self, op: &Op, id: LabelId) {
        self.negate_condition(op);
        self.code.record_offset(op.start);
        if let Some(origin) = &mut self.code.origin {
            origin.inverted.push(op.start);
        }
        let LabelLevels { own, first_arm, .. } = self.labels[id];
        self.br_if(if self.structure.label(id).splits { first_arm } else { own });
    }

    /// Negates the condition of an `if`, by changing the op that computes it where that is possible.
    pub fn negate_condition(&mut self, op: &Op) {
        let last = self.code.bytes.len() - 1;
        match op.previous {
            opcode::I32_EQZ => {
                self.code.bytes.pop();
                self.code.origin.iter_mut().for_each(|origin| _ = origin.instructions.pop());
            }
            // eq, ne, lt_s, lt_u, gt_s, gt_u, le_s, le_u, ge_s, ge_u, for i32 and then for i64
            comparison
            @ (opcode::I32_EQ..=opcode::I32_GE_U | opcode::I64_EQ..=opcode::I64_GE_U) => {
                let first =
                    if comparison < opcode::I64_EQ { opcode::I32_EQ } else { opcode::I64_EQ };
                let opposite = [1, 0, 8, 9, 6, 7, 4, 5, 2, 3][usize::from(comparison - first)];
                self.code.bytes[last] = first + opposite;
            }
            _ => _ = self.code.i32_eqz(),
        }
    }

    pub fn emit_hoisted_else(&mut self, id: LabelId, falls_through: bool) {
        if falls_through {
            self.br(self.labels[id].own);
        }
        if self.structure.label(id).splits {
            self.close_block();
        }
    }

    /// Closes the save blocks of the handler that ends here, if it has any.
    pub fn end_handler(&mut self, id: LabelId, falls_through: bool) {
        let body = self.body;
        if let Some(handler) = self.handlers.pop_if(|handler| body.label(*handler).parent == id) {
            if falls_through {
                self.br(self.labels[id].own);
            }
            self.close_save_blocks(handler, self.labels[id].own);
        }
    }

    fn find_direct_callee(&self, op: &Op) -> Option<Func> {
        if !self.frames.is_inline() || op.unwind_check != UnwindCheck::SaveFrame {
            return None;
        }
        let callee = self.body.suspend_points[self.next_suspend_point].direct?;
        Some(resolve_direct_callee(self.cx, callee))
    }

    pub fn emit_call(&mut self, op: &Op, reached: bool) {
        if reached {
            match self.find_direct_callee(op) {
                Some(callee) => {
                    self.code.record_offset(op.start);
                    self.code.call(callee);
                }
                None => self.emit_instr(op),
            }
        }
        match op.unwind_check {
            UnwindCheck::None => {}
            UnwindCheck::Frameless => self.emit_unwind_check(self.frameless.unwrap_or_default()),
            UnwindCheck::Excluded => self.emit_unwind_check(self.excluded.unwrap_or_default()),
            UnwindCheck::SaveFrame => self.emit_suspend_point(op.pushes == 0, reached),
        }
    }

    /// The unwind check passes the suspend index to the save block. For a call without results,
    /// that index also serves as the `i32` of the resume point, so that one `br_table` reaches
    /// calls with and without a result.
    pub fn emit_suspend_point(&mut self, void: bool, reached: bool) {
        let (save_block, number) = self.save_tree.suspend_points[self.next_suspend_point];
        self.next_suspend_point += 1;
        let has_resume_point = self.structure.version != Version::Ramp;
        // Under Binaryen's ABI the rest of the stack runs before the resume point, and may unwind
        // again.
        let resumes_before_check = has_resume_point && self.cx.conventions.rewinds_from_outermost;
        if resumes_before_check && !void {
            self.close_block();
        }
        if reached || resumes_before_check {
            self.code.i32_const((number - self.get_index_base(save_block)) as i32);
            if resumes_before_check && void {
                self.close_block();
            }
            self.emit_unwind_check(self.save_levels[save_block]);
        }
        let resumes_after_check = has_resume_point && !resumes_before_check;
        if resumes_after_check && void {
            self.close_block();
        }
        if reached || resumes_before_check || void {
            self.code.drop();
        }
        if resumes_after_check && !void {
            self.close_block();
        }
    }

    /// The offset that `save_block` adds to the suspend indices it receives. In a large ramp
    /// function they are relative, so that the engine keeps a few small constants and not one for
    /// each suspend point.
    pub fn get_index_base(&self, save_block: SaveBlockId) -> u32 {
        let relative = self.structure.version == Version::Ramp
            && self.body.suspend_points.len() > ONE_BYTE_SUSPEND_INDICES;
        if relative {
            self.save_tree.get_block(self.effective_blocks[save_block]).suspend_indices.start
        } else {
            0
        }
    }

    pub fn emit_unwind_check(&mut self, level: Level) {
        if self.cx.has_tail_calls() {
            self.code.global_get(self.cx.get_fixed_global("barrier")).i32_const(0).i32_lt_s();
        } else {
            self.code.global_get(self.cx.state);
        }
        self.br_if(level);
    }

    /// Starts the hoisted blocks of a scope, and dispatches among them.
    pub fn open_scope(&mut self, scope: LabelId) {
        let (module, structure) = (self.cx.module, self.structure);
        for block in structure.list_hoisted_blocks(scope) {
            match block {
                Hoisted::Label(id) => {
                    match self.body.label(id).ty {
                        BlockType::Empty => self.code.block(),
                        BlockType::Type(ty) => self.code.block_of_one(ty),
                        BlockType::FuncType(ty) => {
                            let ty = TypeIndex::from_raw(ty);
                            self.code.block_of(module.func_type(ty).results(), Type::Results(ty))
                        }
                    };
                    self.labels[id].own = self.push_label_level(id);
                }
                Hoisted::Else(id) => {
                    match self.body.label(id).ty {
                        BlockType::FuncType(ty) => {
                            let ty = TypeIndex::from_raw(ty);
                            self.code.block_of(module.func_type(ty).params(), Type::Params(ty))
                        }
                        _ => self.code.block(),
                    };
                    self.labels[id].first_arm = self.push_level();
                }
                Hoisted::ResumePoint(suspend_point) => {
                    match self.body.suspend_points[suspend_point].results {
                        None => self.code.block_of_one(ValType::I32),
                        Some(ty) => {
                            self.code.block_of(module.func_type(ty).results(), Type::Results(ty))
                        }
                    };
                    self.resume_levels[suspend_point] = self.push_level();
                }
                Hoisted::ScopeEntry(id) => self.labels[id].entry = self.open_block(),
            }
        }
        self.emit_dispatch(scope);
    }

    pub fn emit_reloads(&mut self, op: &Op) {
        for reload in self.body.reloads(op) {
            match *reload {
                Reload::Local(local) => {
                    self.code.local_get(local);
                    self.emit_non_null_cast(local);
                }
                Reload::Constant(producer) => {
                    let Op { start, end, .. } = self.body.ops[producer];
                    let bytes = &self.cx.module.bytes[start as usize..end as usize];
                    translate_instr(
                        self.cx,
                        self.backend,
                        self.body.function,
                        bytes,
                        None,
                        &mut self.code,
                    );
                }
            }
        }
    }

    pub fn emit_spills(&mut self, op: &Op) {
        for spill in self.body.spills(op).iter().rev() {
            match *spill {
                Spill::Local(local) => self.code.local_set(local),
                Spill::Drop => self.code.drop(),
            };
        }
    }

    /// Gives a value read from a local the type that it had in the input.
    pub fn emit_non_null_cast(&mut self, local: LocalIndex) {
        if self.body.is_widened(local) {
            self.code.ref_as_non_null();
        }
    }
}
