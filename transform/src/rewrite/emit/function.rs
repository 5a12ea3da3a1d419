//! Emits the blocks around the whole function body: the targets of its unwind checks.

use crate::abi::RESUMING;
use crate::object::symbol::{Func, Helper, Type};
use crate::rewrite::emit::emitter::Emitter;
use crate::rewrite::ir::body::UnwindCheck;
use crate::rewrite::passes::block_structure::Version;
use crate::runtime::frames;
use crate::util::index::LabelId;

impl Emitter<'_> {
    pub fn open_function(&mut self) {
        let has = |unwind_check| self.body.unwind_checks.contains(&unwind_check);
        let (frameless, excluded) = (has(UnwindCheck::Frameless), has(UnwindCheck::Excluded));
        let has_osr_exit =
            self.structure.version == Version::ResumeClone && !self.osr_entries.is_empty();
        self.osr_exit = has_osr_exit.then(|| self.open_block());
        self.excluded = excluded.then(|| self.open_block());
        let void = self.body.label(LabelId::FUNCTION).results == 0;
        self.frameless = frameless.then(|| if void { 0 } else { self.open_block() });
        if !self.body.suspend_points.is_empty() {
            self.open_save_blocks(LabelId::FUNCTION);
        }
        if self.restores_barrier_at_end() {
            let ty = self.cx.module.functions[self.body.function];
            self.code.block_of(self.cx.module.func_type(ty).results(), Type::Results(ty));
            self.labels[LabelId::FUNCTION].own = self.push_level();
        }
        self.open_scope(LabelId::FUNCTION);
    }

    /// Whether branches out of the function need an added block, after which the barrier is
    /// restored.
    pub fn restores_barrier_at_end(&self) -> bool {
        self.body.restores_barrier && self.body.label(LabelId::FUNCTION).restores_barrier
    }

    pub fn close_function(&mut self, mut falls_through: bool) {
        if self.restores_barrier_at_end() {
            self.close_block();
            self.emit_barrier_restore(LabelId::FUNCTION);
            falls_through = true;
        }
        let (cx, function) = (self.cx, self.body.function);
        let signature = cx.module.signature(function);
        let mut leave = |this: &mut Self| {
            if std::mem::replace(&mut falls_through, true) {
                this.code.return_();
            }
        };
        let frameless = self.frameless.is_some_and(|level| level > 0);
        if !self.body.suspend_points.is_empty() {
            leave(self);
            self.close_save_blocks(LabelId::FUNCTION, 0);
            frames::push_dummies(&mut self.code, if frameless { &[] } else { signature.results() });
        } else if frameless {
            leave(self);
        }
        if frameless {
            self.close_block();
            frames::push_dummies(&mut self.code, signature.results());
        }
        if self.excluded.is_some() {
            leave(self);
            self.close_block();
            self.code.i32_const(function.raw() as i32).call(Helper::Excluded).unreachable();
        }
        if self.osr_exit.is_some() {
            leave(self);
            self.close_block();
            self.code.i32_const(RESUMING).global_set(cx.state);
            frames::push_dummies(&mut self.code, signature.params());
            self.code.invoke(Func::Input(function), cx.plan.module_summary.uses.tail_call);
        }
    }
}
