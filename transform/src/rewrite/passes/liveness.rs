//! Computes which locals are live after each suspend point and at the start of each dispatch scope.
//! A frame needs to hold only those.
//!
//! In `liveness-loop.wat`, local 0 (`$step`) is live only through the back edge:
//!
//! ```text
//! 0: loop $next  [L1]
//! 1: local.get $sum; local.get $step; i32.add; local.set $sum; call $pause  [suspend point 0]
//! 2: local.get $i; i32.const 1; i32.add; local.tee $i; i32.const 3; i32.lt_u; br_if $next
//! live after suspend point 0: [0 1 2]
//! ```
//!
//! This is backward dataflow directly on the structured code, with one bit set for each label,
//! repeated until no loop header changes. Every call may throw, so it also makes live what the
//! enclosing handlers read. If the headers still change after [`MAX_LIVENESS_ITERATIONS`], each one
//! receives the set of the loop around it. That is safe, because a path that visits no label twice
//! can only branch back to enclosing loops.
//!
//! Invariant: each set contains every local that some path reads before writing it. It is exact
//! unless the headers were widened.
//!
//! Cost: ops × locals / 64 for each iteration; a function without loops takes one.

use crate::input::instr::Instr;
use crate::rewrite::heuristics::{
    LIVENESS_MEMORY_BUDGET, LIVENESS_TIME_BUDGET, MAX_LIVENESS_ITERATIONS,
};
use crate::rewrite::ir::body::{Body, LabelKind, Reload, Spill, UnwindCheck};
use crate::rewrite::passes::reference_liveness::list_live_locals;
use crate::util::bit_set::iter_members;
use crate::util::bit_set::{Set, Sets, assign, insert, is_subset, remove, union_with};
use crate::util::index::{IndexVec, LabelId, SuspendPointId, index_vec};

pub(crate) struct Liveness {
    pub words: usize,
    /// By suspend point.
    pub suspend_points: Sets<SuspendPointId>,
    /// By label: just before a dispatch scope starts. For an `if`, at the start of its second arm.
    pub entry: Sets<LabelId>,
    /// By label: where a branch to it goes.
    branch: Sets<LabelId>,
    /// By label: in the handlers of a `try` or `try_table`, and in those around it.
    thrown: Sets<LabelId>,
}

/// Returns `None` for a function with so many locals and blocks that the sets would be quadratic in
/// its size. All of its locals then count as live.
pub(crate) fn compute_liveness(body: &Body) -> Option<Liveness> {
    let (words, labels) = (body.locals.len().div_ceil(64), body.labels.len());
    if words * (labels * 3 + body.suspend_points.len()) > LIVENESS_MEMORY_BUDGET
        || words * (body.ops.len() + body.targets.len()) > LIVENESS_TIME_BUDGET
    {
        return None;
    }
    let mut live = Liveness {
        words,
        suspend_points: Sets::new(body.suspend_points.len(), words),
        entry: Sets::new(labels, words),
        branch: Sets::new(labels, words),
        thrown: Sets::new(labels, words),
    };
    let is_exact = (0..MAX_LIVENESS_ITERATIONS).any(|_| live.iterate(body));
    if !is_exact {
        live.widen_loop_headers(body);
        live.iterate(body);
    }
    if cfg!(debug_assertions) && body.ops.len() * (body.locals.len() + body.labels.len()) < 1 << 18
    {
        assert_matches_reference(body, &live, is_exact);
    }
    Some(live)
}

fn assert_matches_reference(body: &Body, live: &Liveness, is_exact: bool) {
    for (id, expected) in list_live_locals(body).iter_enumerated() {
        let actual: Vec<_> = iter_members(live.suspend_points.get(id).iter().copied()).collect();
        let is_superset = expected.iter().all(|local| actual.contains(local));
        assert!(
            is_superset && (!is_exact || actual == *expected),
            "function {}, suspend point {id}: {actual:?} are live, expected {expected:?}",
            body.function
        );
    }
}

impl Liveness {
    /// Returns whether every loop header stayed as it was.
    fn iterate(&mut self, body: &Body) -> bool {
        // Nearly all functions need one word, and a constant length removes the inner loops.
        match self.words {
            1 => self.iterate_with(body, &mut [0]),
            words => self.iterate_with(body, &mut vec![0; words]),
        }
    }

    #[inline(always)]
    fn iterate_with(&mut self, body: &Body, live: &mut [u64]) -> bool {
        let (mut settled, mut suspend_point) = (true, body.suspend_points.len_idx());
        let mut catcher = None;
        for (index, op) in body.ops.iter_enumerated().rev() {
            for spill in body.spills(op) {
                if let Spill::Local(local) = *spill {
                    remove(live, local);
                }
            }
            match op.instr {
                Instr::Call(_) => {
                    self.add_handler_liveness(live, catcher);
                    if op.unwind_check == UnwindCheck::SaveFrame {
                        suspend_point -= 1;
                        assign(self.suspend_points.get_mut(suspend_point), live);
                    }
                }
                Instr::Throw(_) | Instr::ThrowRef | Instr::Rethrow(_) => {
                    live.fill(0);
                    self.add_handler_liveness(live, catcher);
                }
                Instr::Return | Instr::TailCall(_) | Instr::Unreachable => live.fill(0),
                Instr::Br(label) => assign(live, self.branch.get(label)),
                Instr::BrIf(label) => union_with(live, self.branch.get(label)),
                Instr::BrTable(start, end) => {
                    live.fill(0);
                    body.targets(start..end)
                        .iter()
                        .for_each(|&to| union_with(live, self.branch.get(to)));
                }
                Instr::End(id) | Instr::Delegate(id) => {
                    let label = body.label(id);
                    let outer = body.label(label.parent).catcher;
                    match label.kind {
                        LabelKind::Loop => {}
                        _ => assign(self.branch.get_mut(id), live),
                    }
                    match label.kind {
                        LabelKind::If => assign(self.entry.get_mut(id), live),
                        LabelKind::Try | LabelKind::TryTable => {
                            let mut thrown = Set::from_elem(0, self.words);
                            self.add_handler_liveness(&mut thrown, outer);
                            for &to in body.targets(label.targets.clone()) {
                                union_with(&mut thrown, self.branch.get(to));
                            }
                            union_with(self.thrown.get_mut(id), &thrown);
                        }
                        _ => {}
                    }
                    catcher = if label.first_handler.is_some() { outer } else { label.catcher };
                }
                Instr::Else(id) => {
                    assign(self.entry.get_mut(id), live);
                    assign(live, self.branch.get(id));
                }
                Instr::Catch(handler) => {
                    let id = body.label(handler).parent;
                    assign(self.entry.get_mut(handler), live);
                    union_with(self.thrown.get_mut(id), live);
                    assign(live, self.branch.get(id));
                    if body.label(id).first_handler == Some(handler) {
                        catcher = Some(id);
                    }
                }
                Instr::If(id) => union_with(live, self.entry.get(id)),
                Instr::Loop(id) => {
                    settled &= is_subset(live, self.branch.get(id));
                    union_with(self.branch.get_mut(id), live);
                    assign(self.entry.get_mut(id), live);
                }
                Instr::Try(id) | Instr::TryTable(id) => {
                    assign(self.entry.get_mut(id), live);
                    catcher = body.label(body.label(id).parent).catcher;
                }
                _ => {}
            }
            for access in body.accesses(index).iter().rev() {
                if access.writes { remove(live, access.local) } else { insert(live, access.local) }
            }
            for reload in body.reloads(op) {
                if let Reload::Local(local) = *reload {
                    insert(live, local);
                }
            }
        }
        settled
    }

    fn add_handler_liveness(&self, live: &mut [u64], catcher: Option<LabelId>) {
        if let Some(catcher) = catcher {
            union_with(live, self.thrown.get(catcher));
        }
    }

    fn widen_loop_headers(&mut self, body: &Body) {
        // By label: the nearest loop, itself included.
        let mut loops: IndexVec<LabelId, _> = index_vec![None; body.labels.len()];
        for (id, label) in body.labels.iter_enumerated() {
            let outer: Option<LabelId> = loops[label.parent];
            loops[id] = if label.kind == LabelKind::Loop { Some(id) } else { outer };
            if let (LabelKind::Loop, Some(outer)) = (label.kind, outer) {
                let outer = self.branch.get(outer).to_vec();
                union_with(self.branch.get_mut(id), &outer);
            }
        }
    }
}
