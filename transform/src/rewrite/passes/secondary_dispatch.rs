//! Places *secondary dispatch points*: positions inside a dispatch scope where a resumption stops,
//! restores more locals, and dispatches again.
//!
//! A resume point gives each live local a phi with its restored value, and engines compile phis
//! slowly. A local that is restored before a secondary dispatch point gets one phi there instead,
//! which serves all following resume points until the local is written. In
//! `secondary-dispatch.wat`, eight locals are live across a run of calls:
//!
//! ```text
//! secondary dispatch point L1 before op 1
//! save block 0 (root, scope L0): locals [0 1 2 3 4 5 6 7], suspend points [0]
//! save block 1 (parent 0, scope L1): locals [], suspend points [1 2 3 4 5 6]
//! ```
//!
//! The pass lists the *candidates* of each scope, the ops before which a point could stand, and
//! picks by dynamic programming the disjoint runs of candidates that eliminate the most phis.
//!
//! Invariant: the operand stack is empty at a point. Any such placement is correct; one that a
//! branch bypasses would merely eliminate no phis.
//!
//! Cost: candidates × [`MAX_DISPATCH_CANDIDATES`]. Each point tests the state global at run time.

use std::mem;

use crate::input::instr::Instr;
use crate::rewrite::heuristics::{
    MAX_DISPATCH_CANDIDATES, MAX_DISPATCH_SET_WORDS, MIN_SUSPEND_POINTS_FOR_SECONDARY_DISPATCH,
    SECONDARY_DISPATCH_COST,
};
use crate::rewrite::ir::body::{Body, LabelKind, ResumeTarget, Spill, UnwindCheck};
use crate::util::bit_set;
use crate::util::bit_set::Set;
use crate::util::index::{IndexVec, LabelId, OpIndex, SuspendPointId, index_vec};

/// Greater than every op.
const NO_BRANCH: OpIndex = OpIndex::from_raw_unchecked(u32::MAX);

pub(crate) struct Placement {
    /// It stands before this op.
    pub op: OpIndex,
    pub scope: LabelId,
    /// What to restore before it.
    pub required: Set,
    pub targets: Vec<ResumeTarget>,
}

/// A resume target, or the start of a hoisted label.
struct Candidate {
    op: OpIndex,
    target: Option<ResumeTarget>,
    /// A dispatch point can precede it only if this holds.
    has_empty_stack: bool,
    /// The locals that get a phi at its resume point, unless a dispatch point precedes it.
    phis: Set,
    /// Since the previous candidate: the locals written, and the first op that branches into that
    /// range.
    written: Set,
    joined_from: OpIndex,
}

/// The state of the forward pass in one scope.
struct ScopeScan {
    scope: LabelId,
    candidates: Vec<Candidate>,
    /// The locals restored before the scope. They get no phi in it until they are written.
    restored: Set,
    /// Collected for the next candidate.
    written: Set,
    joined_from: OpIndex,
    /// The locals written up to the last candidate.
    all_written: Set,
}

pub(crate) fn place_secondary_dispatches<'a>(
    body: &Body,
    words: usize,
    required: impl Fn(ResumeTarget) -> &'a [u64],
) -> Vec<Placement> {
    let mut placements = Vec::new();
    if body.suspend_points.len() < MIN_SUSPEND_POINTS_FOR_SECONDARY_DISPATCH
        || !(1..MAX_DISPATCH_SET_WORDS / MIN_SUSPEND_POINTS_FOR_SECONDARY_DISPATCH).contains(&words)
    {
        return placements;
    }
    let inside =
        |scope| ScopeScan::new(scope, Set::from_slice(required(ResumeTarget::Scope(scope))));
    let (mut scan, mut outer) =
        (ScopeScan::new(LabelId::FUNCTION, Set::from_elem(0, words)), Vec::new());
    // By label.
    let mut first_branch: IndexVec<LabelId, _> = index_vec![NO_BRANCH; body.labels.len()];
    let mut suspend_point = SuspendPointId::default();
    for (index, op) in body.ops.iter_enumerated() {
        let skips = if let Instr::If(id) = op.instr { Some(id) } else { None };
        for id in body.branch_targets(op).iter().copied().chain(skips) {
            first_branch[id] = first_branch[id].min(index);
        }

        let has_empty_stack = op.pops == 0 || op.reload != 0;
        let has_suspend_point = |id| body.label(id).has_suspend_point;
        match op.instr {
            Instr::Call(_) if op.unwind_check == UnwindCheck::SaveFrame => {
                scan.add_candidate(
                    index,
                    has_empty_stack,
                    Some(ResumeTarget::SuspendPoint(suspend_point)),
                    &required,
                );
                suspend_point += 1;
            }
            Instr::Block(id) | Instr::If(id) if has_suspend_point(id) => {
                scan.add_candidate(index, has_empty_stack, None, &required);
            }
            Instr::Loop(id) | Instr::Try(id) | Instr::TryTable(id) if has_suspend_point(id) => {
                scan.add_candidate(
                    index,
                    has_empty_stack,
                    Some(ResumeTarget::Scope(id)),
                    &required,
                );
                outer.push(mem::replace(&mut scan, inside(id)));
            }
            Instr::Catch(id) if has_suspend_point(body.label(id).parent) => {
                scan.all_written = mem::replace(&mut scan, inside(id)).finish(&mut placements);
            }
            Instr::End(id) | Instr::Delegate(id)
                if body.label(id).scope == id && has_suspend_point(id) =>
            {
                let Some(around) = outer.pop() else { break };
                scan.written = mem::replace(&mut scan, around).finish(&mut placements);
            }
            Instr::End(id) | Instr::Else(id) if body.label(id).kind != LabelKind::Loop => {
                scan.joined_from = scan.joined_from.min(first_branch[id]);
            }
            _ => {}
        }

        for access in body.accesses(index).iter().filter(|access| access.writes) {
            bit_set::insert(&mut scan.written, access.local);
        }
        for spill in body.spills(op) {
            if let Spill::Local(local) = *spill {
                bit_set::insert(&mut scan.written, local);
            }
        }
    }
    scan.finish(&mut placements);
    placements
}

impl ScopeScan {
    fn new(scope: LabelId, restored: Set) -> Self {
        let written = Set::from_elem(0, restored.len());
        let all_written = written.clone();
        Self {
            scope,
            candidates: Vec::new(),
            restored,
            written,
            joined_from: NO_BRANCH,
            all_written,
        }
    }

    fn add_candidate<'a>(
        &mut self,
        op: OpIndex,
        has_empty_stack: bool,
        target: Option<ResumeTarget>,
        required: impl Fn(ResumeTarget) -> &'a [u64],
    ) {
        let mut phis = Set::from_elem(0, self.written.len());
        let written = mem::replace(&mut self.written, phis.clone());
        bit_set::union_with(&mut self.all_written, &written);
        for (word, required) in target.map_or(&[][..], required).iter().enumerate() {
            phis[word] = required & (self.all_written[word] | !self.restored[word]);
        }
        let joined_from = mem::replace(&mut self.joined_from, NO_BRANCH);
        self.candidates.push(Candidate { op, target, has_empty_stack, phis, written, joined_from });
    }

    /// Appends the dispatch points that together eliminate the most phis to `placements`. Returns
    /// the locals that the scope writes.
    fn finish(mut self, placements: &mut Vec<Placement>) -> Set {
        let Self { scope, ref candidates, .. } = self;
        let window = MAX_DISPATCH_CANDIDATES.min(MAX_DISPATCH_SET_WORDS / self.written.len());
        // By candidate: the most phis that can be eliminated from there on, and how many candidates
        // a point there covers to achieve that.
        let mut best = vec![(0, 0); candidates.len() + 1];
        for first in (0..candidates.len()).rev() {
            best[first] = (best[first + 1].0, 0);
            if candidates[first].has_empty_stack {
                count_eliminated_phis(
                    &candidates[first..candidates.len().min(first + window)],
                    |count, saved| {
                        let total =
                            (saved + best[first + count].0).saturating_sub(SECONDARY_DISPATCH_COST);
                        if total > best[first].0 {
                            best[first] = (total, count);
                        }
                    },
                );
            }
        }
        let mut first = 0;
        while first < candidates.len() {
            let covered = &candidates[first..first + best[first].1];
            if let Some(&Candidate { op, .. }) = covered.first() {
                let targets = covered.iter().filter_map(|candidate| candidate.target).collect();
                placements.push(Placement {
                    op,
                    scope,
                    required: count_eliminated_phis(covered, |_, _| {}),
                    targets,
                });
            }
            first += covered.len().max(1);
        }
        bit_set::union_with(&mut self.all_written, &self.written);
        self.all_written
    }
}

/// Evaluates a dispatch point before `candidates[0]`. Calls `on_prefix(length, phi_count)` for each
/// prefix that it dominates. Returns the locals whose phis it eliminates.
fn count_eliminated_phis(candidates: &[Candidate], mut on_prefix: impl FnMut(usize, u32)) -> Set {
    let mut once = candidates[0].phis.clone();
    let mut twice = Set::from_elem(0, once.len());
    let mut written = twice.clone();
    let mut saved = 0;
    let reached =
        candidates[1..].iter().take_while(|candidate| candidate.joined_from >= candidates[0].op);
    for (count, candidate) in (2..).zip(reached) {
        let sets = written.iter_mut().zip(&mut once).zip(&mut twice);
        for (((written, once), twice), (wrote, phis)) in
            sets.zip(candidate.written.iter().zip(&candidate.phis))
        {
            *written |= wrote;
            let kept = phis & !*written;
            saved += (kept & *once).count_ones();
            *twice |= kept & *once;
            *once |= kept;
        }
        on_prefix(count, saved);
    }
    twice
}
