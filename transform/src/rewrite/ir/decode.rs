//! Decodes a function into a [`Body`], without its unreachable code.
//!
//! Straight-line code that only computes operands of an instruction, or that leaves the stack as it
//! was, joins that instruction's op as its *prefix*. That leaves the passes about a quarter as many
//! ops. In `liveness.wat`, nine instructions give two ops:
//!
//! ```text
//! 0: i32.const 0; local.get $dead; i32.store; call $pause
//! 1: i32.const 3; local.set $late; local.get $live; local.get $late; i32.add
//! ```
//!
//! Invariant: a prefix has no control flow and no index that the output renumbers, so it can be
//! copied as bytes.
//!
//! Cost: linear in the instructions.

use wasmparser::{BlockType, ValType};

use crate::input::instr::{CallTarget, Immediates, Instr};
use crate::input::module::Module;
use crate::input::{instr, opcode};
use crate::rewrite::ir::body::{Access, Body, Label, LabelKind, List, Op, UnwindCheck};
use crate::scan::operand_types::{OperandTypeTable, TypedInstr};
use crate::util::index::{FuncIndex, LabelId, OpIndex, TypeIndex};

/// The start of an [`Op`], which has these fields too.
#[derive(Clone, Copy)]
struct PartialOp {
    prefix: u32,
    /// Where the instruction before it starts.
    previous: u32,
    start: u32,
    end: u32,
    accessed: u32,
    pops: u16,
    pushes: u16,
    ty: ValType,
}

struct Decoder<'a> {
    module: &'a Module<'a>,
    body: &'a mut Body,
    /// The open labels. A handler stands in place of its `try`.
    open: List<LabelId>,
    /// How many blocks have started, those in dead code included.
    blocks: u32,
    /// In dead code, how many blocks that started there are open.
    dead: Option<u32>,
    /// Straight code that may yet become part of a prefix.
    pending: Vec<PartialOp>,
}

pub(crate) fn decode_function(
    module: &Module,
    function: FuncIndex,
    operand_types: OperandTypeTable,
    body: &mut Body,
) {
    body.reset(function, module.signature(function).params());
    let declarations = module.body(function).get_locals_reader().into_iter().flatten();
    for (count, ty) in declarations.flatten() {
        body.locals.resize(body.locals.len() + count as usize, ty);
    }
    let mut decoder = Decoder {
        module,
        body,
        open: List::new(),
        blocks: 0,
        dead: None,
        pending: Vec::with_capacity(16),
    };
    decoder.open_label(LabelKind::Function, BlockType::FuncType(module.functions[function].raw()));
    operand_types.iter_instrs().for_each(|step| decoder.decode_instr(step));
    body.operand_types = operand_types;
}

impl Decoder<'_> {
    #[inline(always)]
    fn decode_instr(&mut self, step: TypedInstr) {
        let bytes = &self.module.bytes[step.start..];
        match instr::get_plain_arity(bytes[0]) {
            Some(_) if self.dead.is_some() => {}
            Some((pops, pushes)) => {
                let stays = match bytes[0] {
                    opcode::LOCAL_GET..=opcode::LOCAL_TEE => {
                        let local = instr::read_first_index(bytes);
                        self.body
                            .accesses
                            .push(Access { local, writes: bytes[0] != opcode::LOCAL_GET });
                        !self.body.is_widened(local)
                    }
                    other => {
                        !matches!(other, opcode::GLOBAL_GET | opcode::GLOBAL_SET | opcode::REF_FUNC)
                    }
                };
                let partial = self.make_partial_op(&step, pops.into(), pushes.into(), true);
                if stays {
                    self.pending.push(partial)
                } else {
                    self.add_op(partial, without_label(instr::read(bytes)))
                }
            }
            None => self.decode_control(step, bytes),
        }
    }

    /// The instructions that [`instr::get_plain_arity`] does not know.
    fn decode_control(&mut self, step: TypedInstr, bytes: &[u8]) {
        let instr = instr::read(bytes);
        if self.dead.is_some() && self.skip_dead_instr(instr) {
            return;
        }
        let (instr, (pops, pushes)) = self.resolve_labels(instr, bytes, step.arity);
        if pushes > 1 {
            self.record_results(instr, step.results);
        }
        let takes_prefix = match instr {
            // A resumption may branch to just before these, or the emitter may omit them.
            Instr::Block(_) | Instr::Loop(_) | Instr::Try(_) | Instr::TryTable(_) => false,
            Instr::Else(_) | Instr::Catch(_) | Instr::End(_) | Instr::Delegate(_) => false,
            _ => true,
        };
        let partial = self.make_partial_op(&step, pops, pushes, takes_prefix);
        if instr == Instr::Plain && pushes <= 1 {
            return self.pending.push(partial);
        }
        self.add_op(partial, instr);
        let index = self.body.ops.last_idx();
        match instr {
            Instr::Call(_) => self.body.candidates.push((index, self.get_open_label(0))),
            Instr::Block(label) | Instr::If(label) | Instr::Loop(label) => {
                self.label_mut(label).start = index
            }
            Instr::Try(label) | Instr::TryTable(label) | Instr::Catch(label) => {
                self.label_mut(label).start = index
            }
            Instr::End(label) | Instr::Delegate(label) => self.label_mut(label).end = index,
            _ => {}
        }
    }

    /// An instruction with as much of the pending code as can be its prefix.
    #[inline(always)]
    fn make_partial_op(
        &mut self,
        step: &TypedInstr,
        mut pops: u16,
        pushes: u16,
        takes_prefix: bool,
    ) -> PartialOp {
        let (start, end) = (step.start as u32, step.end as u32);
        let previous = self.pending.last().map_or(start, |last| last.start);
        let mut prefix = start;
        while let Some(last) = self.pending.last().filter(|_| takes_prefix) {
            let Some(all) =
                pops.checked_sub(last.pushes).and_then(|left| left.checked_add(last.pops))
            else {
                break;
            };
            (pops, prefix) = (all, last.prefix);
            self.pending.pop();
        }
        PartialOp {
            prefix,
            previous,
            start,
            end,
            accessed: self.body.accesses.len() as u32,
            pops,
            pushes,
            ty: step.top,
        }
    }

    /// Adds an op, after what is still pending.
    fn add_op(&mut self, partial: PartialOp, instr: Instr<LabelId>) {
        let bytes = self.module.bytes;
        let op = |PartialOp { prefix, previous, start, end, accessed, pops, pushes, ty }, instr| {
            let previous = if prefix < start { bytes[previous as usize] } else { 0 };
            let (unwind_check, rematerialized, reload, spill) = (UnwindCheck::None, false, 0, 0);
            Op {
                prefix,
                start,
                end,
                accessed,
                previous,
                instr,
                pops,
                pushes,
                ty,
                unwind_check,
                rematerialized,

                reload,
                spill,
            }
        };
        for partial in self.pending.drain(..) {
            self.body
                .ops
                .push(op(partial, without_label(instr::read(&bytes[partial.start as usize..]))));
        }
        self.body.ops.push(op(partial, instr));
    }

    /// `recorded` are the results that the scan had to ask the validator for.
    fn record_results(&mut self, instr: Instr<LabelId>, recorded: &[ValType]) {
        let module = self.module;
        let of_label = |label: LabelId, params: bool| match self.body.label(label).ty {
            BlockType::FuncType(ty) if params => module.func_type(TypeIndex::from_raw(ty)).params(),
            BlockType::FuncType(ty) => module.func_type(TypeIndex::from_raw(ty)).results(),
            _ => &[],
        };
        let types = match instr {
            _ if !recorded.is_empty() => recorded,
            Instr::Call(target) => module.func_type(target.ty(module)).results(),
            Instr::End(label) | Instr::Delegate(label) => of_label(label, false),
            Instr::BrIf(label) => of_label(label, self.body.label(label).kind == LabelKind::Loop),
            Instr::Block(label) | Instr::Loop(label) | Instr::If(label) | Instr::Else(label) => {
                of_label(label, true)
            }
            Instr::Try(label) | Instr::TryTable(label) => of_label(label, true),
            Instr::Catch(handler) => match self.body.label(handler).kind {
                LabelKind::Handler(Some(tag)) => module.get_payload(tag),
                _ => &[],
            },
            _ => &[],
        };
        self.body.result_types.extend_from_slice(types);
    }

    /// Whether this instruction is still part of the dead code.
    fn skip_dead_instr(&mut self, instr: Instr) -> bool {
        let Some(depth) = &mut self.dead else { return false };
        match instr {
            Instr::Block(_)
            | Instr::Loop(_)
            | Instr::If(_)
            | Instr::Try(_)
            | Instr::TryTable(_) => {
                *depth += 1;
                self.blocks += 1;
            }
            Instr::End(_) | Instr::Delegate(_) | Instr::Else(_) | Instr::Catch(_)
                if *depth == 0 =>
            {
                return false;
            }
            Instr::End(_) | Instr::Delegate(_) => *depth -= 1,
            _ => {}
        }
        true
    }

    /// Tracks blocks and turns depths into labels. Also returns the arity, which is
    /// `recorded` where only the validator knows it.
    fn resolve_labels(
        &mut self,
        instr: Instr,
        bytes: &[u8],
        recorded: (u16, u16),
    ) -> (Instr<LabelId>, (u16, u16)) {
        let module = self.module;
        let block_type = || Immediates::of(bytes).read_block_type();
        match instr {
            Instr::Block(_) => self.start_block(Instr::Block, LabelKind::Block, block_type()),
            Instr::Loop(_) => self.start_block(Instr::Loop, LabelKind::Loop, block_type()),
            Instr::Try(_) => self.start_block(Instr::Try, LabelKind::Try, block_type()),
            Instr::If(_) => {
                let (decoded, (params, _)) =
                    self.start_block(Instr::If, LabelKind::If, block_type());
                (decoded, (params + 1, params))
            }
            Instr::TryTable(_) => {
                let targets =
                    self.add_targets(instr::read_clauses(bytes).1.map(|clause| clause.depth));
                for target in targets.clone() {
                    self.label_mut(self.body.targets[target as usize]).restores_barrier = true;
                }
                let started = self.start_block(Instr::TryTable, LabelKind::TryTable, block_type());
                self.label_mut(self.get_open_label(0)).targets = targets;
                started
            }
            Instr::Else(_) => {
                let (label, pops) = self.close_label();
                self.open.push(label);
                self.label_mut(label).has_else = true;
                (Instr::Else(label), (pops, self.body.label(label).params))
            }
            Instr::Catch(_) => {
                let tag = (bytes[0] == opcode::CATCH).then(|| instr::read_first_index(bytes));
                let (label, pops) = self.close_label();
                self.open.push(label);
                let handler = self.open_label(LabelKind::Handler(tag), self.body.label(label).ty);
                self.open.swap_remove(self.open.len() - 2);
                self.label_mut(label).first_handler.get_or_insert(handler);
                (
                    Instr::Catch(handler),
                    (pops, tag.map_or(0, |tag| module.get_payload(tag).len() as u16)),
                )
            }
            Instr::End(_) => {
                let (label, pops) = self.close_label();
                (
                    Instr::End(label),
                    (
                        pops,
                        if label == LabelId::FUNCTION { 0 } else { self.body.label(label).results },
                    ),
                )
            }
            Instr::Delegate(_) => {
                let (label, pops) = self.close_label();
                self.label_mut(label).targets =
                    self.add_targets([instr::read_first_immediate(bytes)].into_iter());
                (Instr::Delegate(label), (pops, self.body.label(label).results))
            }
            Instr::BrIf(depth) => {
                let label = self.get_branch_target(depth);

                let arity = self.body.label(label).arity();
                (
                    Instr::BrIf(label),
                    if bytes[0] == opcode::BR_IF { (arity + 1, arity) } else { recorded },
                )
            }
            Instr::Call(target) => (Instr::Call(target), get_call_arity(module, target)),
            Instr::Br(depth) => {
                let label = self.get_branch_target(depth);
                self.end_reachable_code(Instr::Br(label), self.body.label(label).arity())
            }
            Instr::BrTable(..) => {
                let targets = self.add_targets(instr::read_br_table(bytes));
                let arity = self.body.label(self.body.targets[targets.start as usize]).arity();
                self.end_reachable_code(Instr::BrTable(targets.start, targets.end), arity + 1)
            }
            Instr::Rethrow(depth) => {
                self.label_mut(self.get_open_label(depth)).rethrown = true;
                self.end_reachable_code(Instr::Rethrow(self.get_branch_target(depth)), 0)
            }
            Instr::TailCall(target) => {
                self.end_reachable_code(Instr::TailCall(target), get_call_arity(module, target).0)
            }
            Instr::Return => {
                self.end_reachable_code(Instr::Return, self.body.label(LabelId::FUNCTION).results)
            }
            Instr::Throw(tag) => {
                self.end_reachable_code(Instr::Throw(tag), module.get_payload(tag).len() as u16)
            }
            Instr::ThrowRef => self.end_reachable_code(Instr::ThrowRef, 1),
            Instr::Unreachable => self.end_reachable_code(Instr::Unreachable, 0),
            _ => (without_label(instr), recorded),
        }
    }

    fn start_block(
        &mut self,
        instr: fn(LabelId) -> Instr<LabelId>,
        kind: LabelKind,
        ty: BlockType,
    ) -> (Instr<LabelId>, (u16, u16)) {
        let label = self.open_label(kind, ty);
        self.blocks += 1;
        let params = self.body.label(label).params;
        (instr(label), (params, params))
    }

    fn open_label(&mut self, kind: LabelKind, ty: BlockType) -> LabelId {
        let (params, results) = match ty {
            BlockType::Empty => (0, 0),
            BlockType::Type(_) => (0, 1),
            BlockType::FuncType(ty) => {
                let ty = self.module.func_type(TypeIndex::from_raw(ty));
                (ty.params().len() as u16, ty.results().len() as u16)
            }
        };
        let id = self.body.labels.next_idx();
        let parent = self.open.last().copied().unwrap_or(LabelId::FUNCTION);
        let catcher = match kind {
            LabelKind::Function => None,
            LabelKind::Try | LabelKind::TryTable => Some(id),
            LabelKind::Handler(_) => self.body.label(self.body.label(parent).parent).catcher,
            _ => self.body.label(parent).catcher,
        };
        self.body.labels.push(Label {
            kind,
            ty,
            params,
            results,
            parent,
            scope: if kind.is_dispatch_scope() { id } else { self.body.label(parent).scope },
            catcher,
            start: OpIndex::default(),
            end: OpIndex::default(),
            number: self.blocks,
            targets: 0..0,
            first_handler: None,
            has_else: false,
            has_suspend_point: false,
            rethrown: false,
            restores_barrier: kind.is_handler(),
        });
        self.open.push(id);
        id
    }

    /// Ends the innermost block or arm. Gives its label and how many values fall through.
    fn close_label(&mut self) -> (LabelId, u16) {
        let label = self.get_branch_target(0);
        self.open.pop();
        (label, if self.dead.take().is_some() { 0 } else { self.body.label(label).results })
    }

    fn end_reachable_code(
        &mut self,
        instr: Instr<LabelId>,
        pops: u16,
    ) -> (Instr<LabelId>, (u16, u16)) {
        self.dead = Some(0);
        (instr, (pops, 0))
    }

    fn get_open_label(&self, depth: u32) -> LabelId {
        self.open[self.open.len() - 1 - depth as usize]
    }

    /// The label that a branch of this depth goes to.
    fn get_branch_target(&self, depth: u32) -> LabelId {
        let innermost = self.get_open_label(depth);
        let label = self.body.label(innermost);
        if label.kind.is_handler() { label.parent } else { innermost }
    }

    fn add_targets(&mut self, depths: impl Iterator<Item = u32>) -> std::ops::Range<u32> {
        let start = self.body.targets.len() as u32;
        for depth in depths {
            self.body.targets.push(self.get_branch_target(depth));
        }
        start..self.body.targets.len() as u32
    }

    fn label_mut(&mut self, label: LabelId) -> &mut Label {
        &mut self.body.labels[label]
    }
}

fn get_call_arity(module: &Module, target: CallTarget) -> (u16, u16) {
    let ty = module.func_type(target.ty(module));
    let callee = !matches!(target, CallTarget::Function(_));
    (ty.params().len() as u16 + u16::from(callee), ty.results().len() as u16)
}

/// Converts an instruction that does not affect control flow.
fn without_label(instr: Instr) -> Instr<LabelId> {
    match instr {
        Instr::Plain => Instr::Plain,
        Instr::Const => Instr::Const,
        Instr::LocalGet(local) => Instr::LocalGet(local),
        Instr::LocalSet(local) => Instr::LocalSet(local),
        Instr::LocalTee(local) => Instr::LocalTee(local),
        Instr::GlobalGet(global) => Instr::GlobalGet(global),
        Instr::GlobalSet(global) => Instr::GlobalSet(global),
        Instr::RefFunc(function) => Instr::RefFunc(function),
        Instr::TableWrite(table) => Instr::TableWrite(table),
        _ => unreachable!("control instructions are converted with their labels"),
    }
}
