//! The IR of one function: a flat list of ops over a tree of labels, which the passes annotate.
//!
//! An op is one instruction with its *prefix*, the straight-line code before it that the emitter
//! can copy unchanged. `wasm-suspend case.wat --print-ir` prints it.

use std::ops::Range;

use wasmparser::{BlockType, ValType};

use crate::input::instr::Instr;
use crate::object::symbol::Results;
use crate::scan::operand_types::OperandTypeTable;
use crate::util::index::{
    FuncIndex, IndexVec, LabelId, LocalIndex, OpIndex, SuspendPointId, TagIndex,
};

/// A list of indices. There are many such lists, and nearly all are short.
pub(crate) type List<T> = smallvec::SmallVec<[T; 8]>;

#[derive(Default)]
pub(crate) struct Body {
    pub function: FuncIndex,
    pub operand_types: OperandTypeTable,
    /// Without those that follow an unconditional branch.
    pub ops: IndexVec<OpIndex, Op>,
    pub accesses: Vec<Access>,
    /// Parents come first; 0 is the function.
    pub labels: IndexVec<LabelId, Label>,
    /// The labels that `br_table`, `try_table` and `delegate` name.
    pub targets: Vec<LabelId>,
    /// The result types of the ops that have several, in order.
    pub result_types: Vec<ValType>,
    /// The op and the innermost label of each call that may return unwinding.
    pub candidates: Vec<(OpIndex, LabelId)>,
    pub suspend_points: IndexVec<SuspendPointId, SuspendPoint>,
    /// The kinds of unwind check that occur in it.
    pub unwind_checks: Vec<UnwindCheck>,
    /// Whether its handlers restore the barrier. That takes one more local.
    pub restores_barrier: bool,
    /// The parameters, the declared locals, and then the spill locals.
    pub locals: IndexVec<LocalIndex, ValType>,
    pub params: usize,
    pub spills: Vec<Spill>,
    pub reloads: Vec<Reload>,
}

#[derive(Clone, Copy)]
pub(crate) struct Op {
    /// Offsets in the input: the start of its prefix, and the start and end of its instruction.
    pub prefix: u32,
    pub start: u32,
    pub end: u32,
    /// How many accesses there are up to its end.
    pub accessed: u32,
    /// The opcode that its prefix ends with, or 0.
    pub previous: u8,
    pub instr: Instr<LabelId>,
    pub pops: u16,
    pub pushes: u16,
    /// The type of its last result.
    pub ty: ValType,
    pub unwind_check: UnwindCheck,
    /// Its instruction runs where the result is consumed, not here. A `local.tee` still sets its
    /// local.
    pub rematerialized: bool,

    /// Where its `pops` reloads and its `pushes` spills start in the body's lists, plus one.
    pub reload: u32,
    pub spill: u32,
}

/// A read or a write of one of the input's locals.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub local: LocalIndex,
    pub writes: bool,
}

/// What follows a call, in case the callee is unwinding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnwindCheck {
    /// No check: the call cannot unwind, or the function returns anyway.
    None,
    /// It saves a frame.
    SaveFrame,
    /// The callee never returns once it has suspended, so nothing needs saving.
    Frameless,
    /// It traps.
    Excluded,
}

/// A call at which the function saves a frame, and after which it can resume.
pub(crate) struct SuspendPoint {
    pub scope: LabelId,
    pub results: Results,
    /// The callee, if it is known and takes its own frame when it is rewound into.
    pub direct: Option<FuncIndex>,
}

/// What becomes of a result that may not stay on the operand stack.
#[derive(Clone, Copy)]
pub(crate) enum Spill {
    Local(LocalIndex),
    Drop,
}

/// How an operand gets back on the stack.
#[derive(Clone, Copy)]
pub(crate) enum Reload {
    Local(LocalIndex),
    /// By running this op.
    Constant(OpIndex),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LabelKind {
    Function,
    Block,
    If,
    Loop,
    Try,
    TryTable,
    /// A legacy `catch` with its tag, or a `catch_all`. Its parent is the `try`.
    Handler(Option<TagIndex>),
}

pub(crate) struct Label {
    pub kind: LabelKind,
    pub ty: BlockType,
    pub params: u16,
    pub results: u16,
    pub parent: LabelId,
    /// The nearest label, this one included, that is a scope.
    pub scope: LabelId,
    /// The nearest `try` or `try_table`, this one included, that catches what is thrown here.
    pub catcher: Option<LabelId>,
    /// Its first and last op.
    pub start: OpIndex,
    pub end: OpIndex,
    /// Its number in the name section.
    pub number: u32,
    /// Part of the body's `targets`.
    pub targets: Range<u32>,
    pub first_handler: Option<LabelId>,
    pub has_else: bool,
    pub has_suspend_point: bool,
    pub rethrown: bool,
    /// Whether an exception can arrive here while the barrier is set.
    pub restores_barrier: bool,
}

impl LabelKind {
    /// A dispatch scope can only be entered at its start, so a resumption has to dispatch there.
    pub fn is_dispatch_scope(self) -> bool {
        !matches!(self, Self::Block | Self::If)
    }

    pub fn is_handler(self) -> bool {
        matches!(self, Self::Handler(_))
    }
}

impl Label {
    /// How many values a branch to it carries.
    pub fn arity(&self) -> u16 {
        if self.kind == LabelKind::Loop { self.params } else { self.results }
    }
}

impl Body {
    /// Empties it for another function, keeping the memory.
    pub fn reset(&mut self, function: FuncIndex, params: &[ValType]) {
        (self.function, self.params) = (function, params.len());
        params.clone_into(&mut self.locals.raw);
        self.ops.clear();
        self.accesses.clear();
        self.labels.clear();
        self.targets.clear();
        self.result_types.clear();
        self.candidates.clear();
        self.suspend_points.clear();
        self.unwind_checks.clear();
        self.spills.clear();
        self.reloads.clear();
    }

    pub fn accesses(&self, op: OpIndex) -> &[Access] {
        let start = op.index().checked_sub(1).map_or(0, |previous| self.ops[previous].accessed);
        &self.accesses[start as usize..self.ops[op].accessed as usize]
    }

    /// Whether a local is non-nullable in the input only.
    pub fn is_widened(&self, local: LocalIndex) -> bool {
        !self.locals[local].is_defaultable() && local >= self.params
    }

    pub fn label(&self, label: LabelId) -> &Label {
        &self.labels[label]
    }

    /// The scope around a label.
    pub fn get_outer_scope(&self, label: LabelId) -> LabelId {
        self.label(self.label(label).parent).scope
    }

    /// The labels around a label, from the inside out.
    pub fn ancestors(&self, label: LabelId) -> impl Iterator<Item = LabelId> {
        let parent =
            |&label: &LabelId| (label != LabelId::FUNCTION).then(|| self.label(label).parent);
        std::iter::successors(parent(&label), parent)
    }

    /// For each label, how many handlers around it, itself excluded, may rethrow. A handler keeps the
    /// host's exception in the added local with that number, and so do the others of its `try`.
    pub fn number_exception_locals(&self) -> IndexVec<LabelId, u32> {
        let mut depths = IndexVec::<LabelId, u32>::with_capacity(self.labels.len());
        for label in &self.labels {
            let outer = depths.get(label.parent).copied().unwrap_or(0);
            depths.push(outer + u32::from(self.label(label.parent).rethrown));
        }
        depths
    }

    pub fn count_exception_locals(&self) -> usize {
        let depths = self.number_exception_locals().into_iter().zip(&self.labels);
        depths.filter(|(_, label)| label.rethrown).map(|(it, _)| it as usize + 1).max().unwrap_or(0)
    }

    pub fn targets(&self, range: Range<u32>) -> &[LabelId] {
        &self.targets[range.start as usize..range.end as usize]
    }

    /// Where an op branches to, unless that is with an exception.
    pub fn branch_targets<'a>(&'a self, op: &'a Op) -> &'a [LabelId] {
        match &op.instr {
            Instr::Br(label) | Instr::BrIf(label) => std::slice::from_ref(label),
            &Instr::BrTable(start, end) => self.targets(start..end),
            _ => &[],
        }
    }

    pub fn spills(&self, op: &Op) -> &[Spill] {
        get_slice(&self.spills, op.spill, op.pushes)
    }

    pub fn reloads(&self, op: &Op) -> &[Reload] {
        get_slice(&self.reloads, op.reload, op.pops)
    }

    /// The type of `local` in the output. Only parameters can be non-nullable, because a resumption
    /// would skip the initialisation of any other local.
    pub fn get_declared_type(&self, local: LocalIndex) -> ValType {
        let ty = self.locals[local];
        if local < self.params { ty } else { crate::input::types::make_nullable(ty) }
    }
}

fn get_slice<T>(list: &[T], start: u32, count: u16) -> &[T] {
    match start {
        0 => &[],
        _ => &list[start as usize - 1..][..count.into()],
    }
}

/// Where a dispatch can send a resumption.
#[derive(Clone, Copy)]
pub(crate) enum ResumeTarget {
    SuspendPoint(SuspendPointId),
    Scope(LabelId),
}
