//! Emits the save blocks, at the end of the function or of a legacy handler.

use smallvec::SmallVec;
use wasmparser::ValType;

use crate::object::symbol::{Helper, ShimHelper, Tag};
use crate::rewrite::emit::emitter::{Emitter, Level};
use crate::rewrite::ir::body::{LabelKind, List};
use crate::rewrite::passes::save_tree::SaveBlock;
use crate::runtime::frames;
use crate::util::index::{LabelId, LocalIndex, SaveBlockId, TagIndex};

impl Emitter<'_> {
    /// The save blocks that stand at the end of the function or of a handler, outermost first. A
    /// handler keeps its own, since only code inside it can get at the exception.
    pub fn list_save_blocks(&self, host: LabelId) -> List<SaveBlockId> {
        let is_handler = |save_block: &SaveBlock| save_block.in_handler && save_block.is_root;
        let root = self.save_tree.roots[host];
        let mut blocks = self.save_tree.list_preorder(root, is_handler);
        blocks.retain(|&mut save_block| {
            save_block == root || !is_handler(self.save_tree.get_block(save_block))
        });
        blocks
    }

    pub fn open_save_blocks(&mut self, host: LabelId) {
        for (position, index) in self.list_save_blocks(host).into_iter().enumerate() {
            let save_block = self.save_tree.get_block(index);
            self.save_levels[index] = if position > 0 && save_block.saves.is_empty() {
                self.effective_blocks[index] = self.effective_blocks[save_block.parent];
                self.save_levels[save_block.parent]
            } else {
                self.code.block_of_one(ValType::I32);
                self.push_level()
            };
        }
    }

    pub fn close_save_blocks(&mut self, host: LabelId, host_level: Level) {
        for (position, index) in self.list_save_blocks(host).into_iter().enumerate().rev() {
            let save_block = self.save_tree.get_block(index);
            if position > 0 && save_block.saves.is_empty() {
                continue;
            }
            self.close_block();
            if self.cx.has_tail_calls() {
                self.code.call(ShimHelper::JoinUnwinding);
            }
            let saves = self.attach_types(&save_block.saves);
            let ends_frame = index == SaveBlockId::ROOT;
            if !(ends_frame
                && self.only_root_saves()
                && frames::try_save_whole(self.cx, &mut self.code, &saves))
            {
                self.frames.save(self.cx, &mut self.code, &saves, ends_frame);
            }
            if let (0, LabelKind::Handler(tag)) = (position, self.body.label(host).kind) {
                if self.body.label(host).rethrown {
                    self.emit_mark_exception(host);
                }
                self.emit_exception_save(tag, self.body.label(host).rethrown, host_level);
            }
            let offset = self.get_index_base(index) - self.get_index_base(save_block.parent);
            if offset > 0 {
                self.code.i32_const(offset as i32).i32_add();
            }
            let parent = self.save_levels[save_block.parent];
            if index != SaveBlockId::ROOT && self.get_depth(parent) > 0 {
                self.br(parent);
            }
        }
    }

    /// At the start of a legacy handler: moves the `exception` global to the handler's local, so that
    /// it describes only an exception that is in flight.
    pub fn emit_take_exception(&mut self, handler: LabelId) {
        let Some(&local) = self.exception_locals.get(handler) else { return };
        self.code.call(ShimHelper::TakeException);
        if self.body.label(handler).rethrown {
            self.code.local_set(local)
        } else {
            self.code.drop()
        };
    }

    /// Before the exception of `label`, a handler or its `try`, is rethrown or saved.
    pub fn emit_mark_exception(&mut self, label: LabelId) {
        if let Some(&local) = self.exception_locals.get(label) {
            self.code.local_get(local).global_set(self.cx.get_fixed_global("exception"));
        }
    }

    /// Whether every frame of this function is what its root save block writes, under a shim.
    fn only_root_saves(&self) -> bool {
        let mut others = self.save_tree.blocks.iter().skip(1);
        self.cx.conventions.has_shim && others.all(|it| it.saves.is_empty() && !it.in_handler)
    }

    pub fn attach_types(&self, locals: &[LocalIndex]) -> SmallVec<[frames::TypedLocal; 16]> {
        locals.iter().map(|&local| (local, self.body.get_declared_type(local))).collect()
    }

    /// A legacy handler has no value for its exception. Rethrowing it to a `try` that lists the tags
    /// recovers the payload.
    pub fn emit_exception_save(&mut self, tag: Option<TagIndex>, rethrown: bool, handler: Level) {
        if tag.is_none() && !rethrown {
            self.code.call(Helper::SaveException(Tag::Placeholder));
            return;
        }
        self.code.try_();
        self.push_level();
        let depth = self.get_depth(handler);
        self.code.rethrow(depth);
        let tags =
            tag.map_or_else(|| self.cx.list_known_tags().collect(), |tag| vec![Tag::Input(tag)]);
        for tag in tags {
            self.code.catch(tag).call(Helper::SaveException(tag));
        }
        if tag.is_none() {
            self.code.catch_all().call(Helper::SaveUnknownException);
        }
        self.close_block();
    }
}
