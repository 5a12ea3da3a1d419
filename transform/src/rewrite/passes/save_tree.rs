//! Groups the live locals of all suspend points into a tree of *save blocks*.
//!
//! One block that saves the union of all live sets is the smallest code, but it keeps dead locals
//! alive, which costs registers. One block for each set is exact but large. So each block saves a
//! few locals and falls through to its parent, and a suspend point branches to a block whose path
//! to the root covers its live set. A resumption walks the same path from the root, restoring as it
//! goes. In `save-tree.wat`:
//!
//! ```text
//! live after suspend point 0: [0 1 2 3]
//! live after suspend point 1: [0 4 5 6]
//! save block 0 (root, scope L0): locals [0], suspend points []
//! save block 1 (parent 0, scope L0): locals [4 5 6], suspend points [1]
//! save block 2 (parent 0, scope L0): locals [1 2 3], suspend points [0]
//! ```
//!
//! Each dispatch scope (a loop, a `try`, a handler or a [secondary dispatch
//! point](super::secondary_dispatch)) has its own subtree. In the scope around it, it counts as one
//! *resume target*, like a suspend point that needs the locals live at its start. Locals that live
//! only inside a loop are thus restored inside it, and stay dead around it (`loop-scope.wat`).
//!
//! The tree is built greedily, like a trie: while one block would save more than `max_dead_saves`
//! dead values, the targets that need the most common local get a child of their own.
//!
//! Invariant: the blocks from a suspend point to the root save all of its live locals, and the
//! suspend indices of a subtree are consecutive, so a range test selects a child.
//!
//! Cost: the total size of the live sets for each level of the tree, up to [`SAVE_TREE_BUDGET`].

use std::ops::Range;

use crate::rewrite::heuristics::SAVE_TREE_BUDGET;
use crate::rewrite::ir::body::{Body, LabelKind, List, Reload, ResumeTarget, Spill};
use crate::rewrite::passes::liveness::Liveness;
use crate::rewrite::passes::secondary_dispatch;
use crate::rewrite::passes::secondary_dispatch::Placement;
use crate::util::bit_set;
use crate::util::bit_set::{Set, Sets};
use crate::util::index::{
    IndexVec, LabelId, LocalIndex, OpIndex, SaveBlockId, SuspendPointId, TypeIndex, index_vec,
};

#[derive(Default)]
pub(crate) struct SaveBlock {
    pub parent: SaveBlockId,
    /// A label, or a secondary dispatch point.
    pub scope: LabelId,
    /// Whether it is the root of its scope's subtree, and whether that scope is a handler.
    pub is_root: bool,
    pub in_handler: bool,
    pub saves: List<LocalIndex>,
    /// The suspend points that branch here, sorted by result type.
    pub suspend_points: List<SuspendPointId>,
    /// The one with the most suspend points comes last.
    pub children: List<SaveBlockId>,
    /// The suspend indices of its own suspend points, followed by those of its descendants.
    pub suspend_indices: Range<u32>,
}

#[derive(Default)]
pub(crate) struct SaveTree {
    /// Parents come first; 0 is the function's.
    pub blocks: IndexVec<SaveBlockId, SaveBlock>,
    /// The save block and the suspend index of each suspend point.
    pub suspend_points: IndexVec<SuspendPointId, (SaveBlockId, u32)>,
    /// By scope: its root.
    pub roots: IndexVec<LabelId, SaveBlockId>,
    /// In the order of the code.
    pub secondary_dispatches: Vec<SecondaryDispatch>,
}

#[derive(Clone, Copy)]
pub(crate) struct SecondaryDispatch {
    /// Its id as a scope, the op that it precedes, and the scope of the label around it.
    pub id: LabelId,
    pub op: OpIndex,
    pub outer: LabelId,
}

/// A save block that has yet to be filled.
struct Task {
    block: SaveBlockId,
    resume_targets: Vec<ResumeTarget>,
    /// What its ancestors save.
    saved: Set,
}

struct Planner<'a> {
    body: &'a Body,
    live: Option<&'a Liveness>,
    /// By scope: the locals to restore before entering it, and its resume targets.
    required: Sets<LabelId>,
    resume_targets: IndexVec<LabelId, Vec<ResumeTarget>>,
    /// How many dead values a save block may save, summed over its resume targets, before it is
    /// split.
    max_dead_saves: u32,
    /// By local: how many of the resume targets last counted need it. Zero outside of `counted`.
    counts: IndexVec<LocalIndex, u32>,
    counted: List<LocalIndex>,
    budget: usize,
    tasks: Vec<Task>,
    out: SaveTree,
}

pub(crate) fn build_save_tree(
    body: &Body,
    live: Option<&Liveness>,
    max_dead_saves: u32,
    allows_secondary_dispatch: bool,
) -> SaveTree {
    if body.suspend_points.is_empty() {
        return SaveTree::default();
    }
    let words = live.map_or(0, |live| live.words);
    let mut planner = Planner {
        body,
        live,
        required: Sets::new(body.labels.len(), words),
        resume_targets: index_vec![Vec::new(); body.labels.len()],
        max_dead_saves,
        counts: index_vec![0; words * 64],
        counted: List::new(),
        budget: SAVE_TREE_BUDGET,
        tasks: Vec::new(),
        out: SaveTree {
            blocks: IndexVec::new(),
            suspend_points: index_vec![(SaveBlockId::ROOT, 0); body.suspend_points.len()],
            roots: index_vec![SaveBlockId::ROOT; body.labels.len()],
            secondary_dispatches: Vec::new(),
        },
    };
    planner.collect_resume_targets();
    if allows_secondary_dispatch && live.is_some() {
        planner.add_secondary_dispatches(words);
    }
    planner.start_scope(SaveBlockId::ROOT, LabelId::FUNCTION, Set::from_elem(0, words));
    if live.is_none() {
        planner.out.blocks[SaveBlockId::ROOT].saves = body.locals.indices().collect();
    }
    while let Some(task) = planner.tasks.pop() {
        planner.fill_block(task);
    }
    planner.assign_suspend_indices();
    planner.out
}

impl Planner<'_> {
    fn collect_resume_targets(&mut self) {
        let body = self.body;
        for (index, suspend_point) in body.suspend_points.iter_enumerated() {
            self.resume_targets[suspend_point.scope].push(ResumeTarget::SuspendPoint(index));
            if let Some(live) = self.live {
                bit_set::union_with(
                    self.required.get_mut(suspend_point.scope),
                    live.suspend_points.get(index),
                );
            }
        }
        for id in body.labels.indices().skip(1).rev() {
            let label = body.label(id);
            if !label.has_suspend_point || !label.kind.is_dispatch_scope() {
                continue;
            }
            let outer = body.get_outer_scope(id);
            self.resume_targets[outer].push(ResumeTarget::Scope(id));
            let Some(live) = self.live else { continue };
            let mut inside = Set::from_slice(self.required.get(id));
            let required = self.required.get_mut(id);
            bit_set::intersect_with(required, live.entry.get(id));
            // A resumption passes the scope's parameters too, and they may be non-nullable.
            let reloads = body.reloads(&body.ops[label.start]);
            for reload in reloads.iter().filter(|_| !label.kind.is_handler()) {
                if let Reload::Local(local) = *reload {
                    bit_set::insert(required, local);
                    bit_set::insert(&mut inside, local);
                }
            }
            bit_set::union_with(self.required.get_mut(outer), &inside);
        }
    }

    /// Moves resume targets into secondary dispatch points, each of which becomes a target of the
    /// scope around it.
    fn add_secondary_dispatches(&mut self, words: usize) {
        let placements =
            secondary_dispatch::place_secondary_dispatches(self.body, words, |target| {
                self.get_required_locals(target)
            });
        if placements.is_empty() {
            return;
        }
        let suspend_points = self.body.suspend_points.len();
        let position = |target: &ResumeTarget| match *target {
            ResumeTarget::SuspendPoint(suspend_point) => suspend_point.index(),
            ResumeTarget::Scope(scope) => suspend_points + scope.index(),
        };
        let mut served = vec![false; suspend_points + self.body.labels.len()];
        placements
            .iter()
            .flat_map(|dispatch| &dispatch.targets)
            .for_each(|it| served[position(it)] = true);
        self.resume_targets.iter_mut().for_each(|own| own.retain(|it| !served[position(it)]));
        for Placement { op, scope, required, targets } in placements {
            let id = self.resume_targets.next_idx();
            self.resume_targets[scope].push(ResumeTarget::Scope(id));
            self.resume_targets.push(targets);
            self.required.push(&required);
            self.out.roots.push(SaveBlockId::ROOT);
            self.out.secondary_dispatches.push(SecondaryDispatch { id, op, outer: scope });
        }
        self.out.secondary_dispatches.sort_by_key(|dispatch| dispatch.op);
    }

    fn get_required_locals(&self, target: ResumeTarget) -> &[u64] {
        match (target, self.live) {
            (_, None) => &[],
            (ResumeTarget::SuspendPoint(suspend_point), Some(live)) => {
                live.suspend_points.get(suspend_point)
            }
            (ResumeTarget::Scope(scope), _) => self.required.get(scope),
        }
    }

    fn add_block(&mut self, parent: SaveBlockId, scope: LabelId) -> SaveBlockId {
        let block = self.out.blocks.next_idx();
        let in_handler = self.body.labels.get(scope).is_some_and(|label| label.kind.is_handler());
        self.out.blocks.push(SaveBlock { parent, scope, in_handler, ..SaveBlock::default() });
        if block != SaveBlockId::ROOT {
            self.out.blocks[parent].children.push(block);
        }
        block
    }

    fn start_scope(&mut self, parent: SaveBlockId, scope: LabelId, mut saved: Set) {
        let block = self.add_block(parent, scope);
        self.out.roots[scope] = block;
        self.out.blocks[block].is_root = true;
        let resume_targets = std::mem::take(&mut self.resume_targets[scope]);
        let Some(label) = self.body.labels.get(scope) else {
            return self.tasks.push(Task { block, resume_targets, saved });
        };
        if label.kind == LabelKind::Loop {
            bit_set::intersect_with(&mut saved, self.required.get(scope));
        }
        // A resumption passes the start of the scope, which overwrites these spill locals.
        let top = &self.body.ops[label.start];
        for spill in self.body.spills(top).iter().filter(|_| scope != LabelId::FUNCTION) {
            match *spill {
                Spill::Local(local) if self.live.is_some() => bit_set::remove(&mut saved, local),
                Spill::Local(local) => self.out.blocks[block].saves.push(local),
                Spill::Drop => {}
            }
        }
        self.tasks.push(Task { block, resume_targets, saved });
    }

    /// Fills `counts` with the locals that `resume_targets` need beyond `saved`. Returns how many
    /// dead values one block for all of them would save.
    fn count_dead_saves(&mut self, resume_targets: &[ResumeTarget], saved: &[u64]) -> u32 {
        let (mut counts, mut counted) =
            (std::mem::take(&mut self.counts), std::mem::take(&mut self.counted));
        counted.drain(..).for_each(|local| counts[local] = 0);
        let mut needed = 0;
        for &target in resume_targets {
            for local in bit_set::iter_members(
                self.get_required_locals(target).iter().zip(saved).map(|(n, s)| n & !s),
            ) {
                if counts[local] == 0 {
                    counted.push(local);
                }
                counts[local] += 1;
                needed += 1;
            }
        }
        self.budget = self.budget.saturating_sub(needed + resume_targets.len() * saved.len());
        let dead_save_count = counted.len() * resume_targets.len() - needed;
        (self.counts, self.counted) = (counts, counted);
        if self.budget == 0 { 0 } else { dead_save_count.try_into().unwrap_or(u32::MAX) }
    }

    fn fill_block(&mut self, Task { block, mut resume_targets, mut saved }: Task) {
        let split = self.count_dead_saves(&resume_targets, &saved) > self.max_dead_saves;
        // A save block that is split keeps what most of its resume targets need.
        let threshold = match (split, self.max_dead_saves) {
            (false, _) => 0,
            (true, 0) => resume_targets.len() as u32,
            (true, _) => (resume_targets.len() as u32 * 3).div_ceil(4),
        };
        for &local in self.counted.iter().filter(|&&local| self.counts[local] >= threshold) {
            bit_set::insert(&mut saved, local);
            self.out.blocks[block].saves.push(local);
        }

        resume_targets.retain(|&target| {
            let covered = bit_set::is_subset(self.get_required_locals(target), &saved);
            match target {
                _ if !covered => {}
                ResumeTarget::SuspendPoint(suspend_point) => {
                    self.out.blocks[block].suspend_points.push(suspend_point)
                }
                ResumeTarget::Scope(scope) => {
                    self.start_scope(block, scope, Set::from_slice(&saved))
                }
            }
            !covered
        });
        while !resume_targets.is_empty() {
            let split = self.count_dead_saves(&resume_targets, &saved) > self.max_dead_saves;
            let most = self.counted.iter().copied().max_by_key(|&local| self.counts[local]);
            let needs_most = |target: &mut ResumeTarget| {
                most.is_none_or(|local| {
                    !split || bit_set::contains(self.get_required_locals(*target), local)
                })
            };
            let group = resume_targets.extract_if(.., needs_most).collect();
            let child = self.add_block(block, self.out.blocks[block].scope);
            self.tasks.push(Task {
                block: child,
                resume_targets: group,
                saved: Set::from_slice(&saved),
            });
        }
    }

    /// Assigns suspend indices in preorder. With the largest child last, as the default of a
    /// `br_table`, each index appears in a logarithmic number of tables.
    fn assign_suspend_indices(&mut self) {
        let SaveTree { blocks, suspend_points, .. } = &mut self.out;
        let mut sizes: IndexVec<SaveBlockId, u32> =
            blocks.iter().map(|block| block.suspend_points.len() as u32).collect();
        for (index, block) in blocks.iter_enumerated().skip(1).rev() {
            sizes[block.parent] += sizes[index];
        }
        blocks[SaveBlockId::ROOT].suspend_indices = 0..sizes[SaveBlockId::ROOT];
        for index in blocks.indices() {
            let block = &mut blocks[index];
            // The common results come last, where they need no test.
            block.suspend_points.sort_by_key(|&suspend_point| {
                self.body.suspend_points[suspend_point].results.map_or(u32::MAX, TypeIndex::raw)
            });
            block.children.sort_by_key(|&child| sizes[child]);
            let mut next = block.suspend_indices.start;
            for &suspend_point in &block.suspend_points {
                suspend_points[suspend_point] = (index, next);
                next += 1;
            }
            for position in 0..block.children.len() {
                let child = blocks[index].children[position];
                blocks[child].suspend_indices = next..next + sizes[child];
                next += sizes[child];
            }
        }
    }
}

impl SaveTree {
    pub fn get_block(&self, block: SaveBlockId) -> &SaveBlock {
        &self.blocks[block]
    }

    /// The save blocks of a subtree in preorder, without the descendants of those where `stop`
    /// holds.
    pub fn list_preorder(
        &self,
        root: SaveBlockId,
        stop: impl Fn(&SaveBlock) -> bool,
    ) -> List<SaveBlockId> {
        let (mut order, mut stack) = (List::new(), List::from_slice(&[root]));
        while let Some(block) = stack.pop() {
            order.push(block);
            if block == root || !stop(self.get_block(block)) {
                stack.extend_from_slice(&self.get_block(block).children);
            }
        }
        order
    }
}
