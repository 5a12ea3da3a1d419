//! Emits the dispatch at the top of each scope: it restores locals and branches to a resume point.

use crate::limits::BR_TABLE;
use crate::object::symbol::{Global, Helper};
use crate::rewrite::emit::emitter::{Emitter, Level};
use crate::rewrite::heuristics::{COMPARE_AND_BRANCH_BYTES, MAX_SUSPEND_POINTS_TO_INLINE_RESUME};
use crate::rewrite::ir::body::List;
use crate::rewrite::passes::block_structure::Version;
use crate::rewrite::passes::save_tree::SaveBlock;
use crate::runtime::asyncify::dispatcher::{emit_direct_resume_call, emit_resume_call};
use crate::runtime::asyncify::entry::emit_entry;
use crate::util::index::{LabelId, SaveBlockId, SuspendPointId};

impl Emitter<'_> {
    /// Emits the dispatch at the start of `scope`.
    pub fn emit_dispatch(&mut self, scope: LabelId) {
        let (structure, function) = (self.structure.label(scope), self.body.function);
        let is_resume_clone = self.structure.version == Version::ResumeClone;
        let point_count = self.body.suspend_points.len();
        let reentered = scope == LabelId::FUNCTION
            && !is_resume_clone
            && self.cx.plan.is_reentered(function)
            && (point_count > 0 || self.cx.forwards_reentry(function));
        if scope == LabelId::FUNCTION && is_resume_clone {
            self.emit_restore_tree(scope);
        } else if structure.has_resume_point || reentered {
            self.code.global_get(self.cx.state);
            self.open_if();
            if reentered && let Some(frames) = self.frames.as_buffer() {
                let is_ramp = self.structure.version == Version::Ramp;
                emit_entry(self.cx, &mut self.code, frames, function, point_count, is_ramp);
            }
            match self.structure.version {
                _ if !structure.has_resume_point => {}
                Version::Ramp => self.emit_osr_dispatch(scope),
                _ => self.emit_restore_tree(scope),
            }
            self.close_block();
        }
        if let (true, Some(position)) = (is_resume_clone, structure.osr_entry) {
            self.emit_osr_exit(position);
        }
    }

    /// Emits the secondary dispatch point `scope`.
    pub fn emit_secondary_dispatch(&mut self, scope: LabelId) {
        self.close_block();
        self.code.global_get(self.cx.state);
        self.open_if();
        self.emit_restore_tree(scope);
        self.close_block();
    }

    pub fn emit_restore_tree(&mut self, scope: LabelId) {
        let save_tree = self.save_tree;
        let mut order =
            save_tree.list_preorder(save_tree.roots[scope], |save_block| save_block.is_root);
        order.retain(|&mut save_block| {
            save_tree.get_block(save_block).scope == scope
                || save_tree.get_block(save_block).in_handler
        });
        for &save_block in order[1..].iter().rev() {
            self.restore_levels[save_block] = self.open_block();
        }
        for (position, &index) in order.iter().enumerate() {
            let save_block = save_tree.get_block(index);
            if position > 0 {
                self.close_block();
            }
            if save_block.scope != scope {
                self.code.call(Helper::ThrowSaved).unreachable();
                continue;
            }
            let saves = self.attach_types(&save_block.saves);
            self.frames.restore(self.cx, &mut self.code, &saves, index == SaveBlockId::ROOT);
            self.emit_resume_branches(save_block);
            self.emit_child_branches(save_block);
        }
    }

    /// Branches to the resume point, if the suspend index is one of the block's own.
    pub fn emit_resume_branches(&mut self, save_block: &SaveBlock) {
        let body = self.body;
        let results = |suspend_point: SuspendPointId| body.suspend_points[suspend_point].results;
        let inlined = self.frames.is_inline();
        let direct = |suspend_point: SuspendPointId| {
            body.suspend_points[suspend_point].direct.filter(|_| inlined)
        };
        let alike = save_block
            .suspend_points
            .chunk_by(|&a, &b| results(a) == results(b) && direct(a).or(direct(b)).is_none());
        let groups = alike.flat_map(|suspend_points| suspend_points.chunks(BR_TABLE as usize));
        let mut first = save_block.suspend_indices.start;
        for suspend_points in groups {
            let end = first + suspend_points.len() as u32;
            if end < save_block.suspend_indices.end {
                self.emit_index_below(end);
                self.open_if();
            }
            if let Some(callee) = direct(suspend_points[0]) {
                emit_direct_resume_call(self.cx, &mut self.code, callee);
                if self.cx.module.signature(callee).results().is_empty() {
                    self.code.i32_const(first as i32);
                }
                self.br(self.resume_levels[suspend_points[0]]);
            } else if let ([only], None) = (suspend_points, results(suspend_points[0]))
                && self.finishes_resume_inline()
            {
                self.code.i32_const(0).global_set(self.cx.state).get(Global::Value);
                self.br(self.resume_levels[*only]);
            } else {
                let (results, needs_index) = (results(suspend_points[0]), suspend_points.len() > 1);
                if self.cx.conventions.rewinds_from_outermost {
                    emit_resume_call(self.cx, &mut self.code, results, needs_index);
                } else if needs_index {
                    self.code.call(Helper::FinishResume(results));
                } else {
                    self.code.call(Helper::FinishResume(results)).drop();
                }
                if first > 0 && suspend_points.len() > 1 {
                    self.code.i32_const(first as i32).i32_sub();
                }
                let depths: List<u32> =
                    suspend_points.iter().map(|&s| self.get_depth(self.resume_levels[s])).collect();
                match depths[..] {
                    [only] => self.code.br(only),
                    _ => self.code.br_table(&depths),
                };
            }
            if end < save_block.suspend_indices.end {
                self.close_block();
            }
            first = end;
        }
    }

    /// Branches to the child whose subtree has the suspend index.
    pub fn emit_child_branches(&mut self, save_block: &SaveBlock) {
        let Some((&last, others)) = save_block.children.split_last() else { return };
        let suspend_indices =
            |child: SaveBlockId| self.save_tree.get_block(child).suspend_indices.clone();
        let (first, end) =
            (suspend_indices(save_block.children[0]).start, suspend_indices(last).start);
        if end - first + COMPARE_AND_BRANCH_BYTES < COMPARE_AND_BRANCH_BYTES * others.len() as u32
            && end - first <= BR_TABLE
        {
            let targets = others
                .iter()
                .flat_map(|&child| suspend_indices(child).map(move |_| child))
                .chain([last]);
            let depths: List<u32> =
                targets.map(|child| self.get_depth(self.get_restore_level(child))).collect();
            self.code
                .get(Global::SuspendIndex)
                .i32_const(first as i32 + 1)
                .i32_sub()
                .br_table(&depths);
            return;
        }
        for &child in others {
            self.emit_index_below(self.save_tree.get_block(child).suspend_indices.end);
            self.br_if(self.get_restore_level(child));
        }
        // The last child's restoring code comes next, unless it is inside a scope.
        if self.get_depth(self.get_restore_level(last)) > 0 || self.is_inner_scope_root(last) {
            self.br(self.get_restore_level(last));
        }
    }

    /// A call would be a large part of the time that resuming a function with few suspend points
    /// takes. Only the helper can throw the host's exception, which matters only with handlers.
    fn finishes_resume_inline(&self) -> bool {
        self.cx.conventions.has_shim
            && !self.cx.plan.module_summary.uses.has_handlers()
            && self.body.suspend_points.len() <= MAX_SUSPEND_POINTS_TO_INLINE_RESUME
    }

    pub fn is_inner_scope_root(&self, save_block: SaveBlockId) -> bool {
        let save_block = self.save_tree.get_block(save_block);
        save_block.is_root && !save_block.in_handler
    }

    pub fn get_restore_level(&self, save_block: SaveBlockId) -> Level {
        if self.is_inner_scope_root(save_block) {
            self.labels[self.save_tree.get_block(save_block).scope].entry
        } else {
            self.restore_levels[save_block]
        }
    }

    pub fn emit_index_below(&mut self, number: u32) {
        self.code.get(Global::SuspendIndex).i32_const(number as i32 + 1).i32_lt_u();
    }
}
