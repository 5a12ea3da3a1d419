//! The state of the emitter, and the stack of blocks that are open in the output.

use crate::object::code::Code;
use crate::rewrite::ir::body::Body;
use crate::rewrite::passes::block_structure::BlockStructure;
use crate::rewrite::passes::save_tree::SaveTree;
use crate::rewrite::passes::split::OsrEntry;
use crate::runtime::backend::Backend;
use crate::runtime::context::Context;
use crate::runtime::frame_writer::FrameWriter;
use crate::util::index::{IndexVec, LabelId, SaveBlockId, SuspendPointId};

/// How deep an open block is in the output; the function is 0.
pub(crate) type Level = u32;

#[derive(Clone, Copy, Default)]
pub(crate) struct LabelLevels {
    pub own: Level,
    pub first_arm: Level,
    pub entry: Level,
}

pub(crate) struct Emitter<'a> {
    pub cx: &'a Context<'a>,
    pub backend: Backend,
    pub frames: FrameWriter,
    pub body: &'a Body,
    pub save_tree: &'a SaveTree,
    pub structure: &'a BlockStructure,
    pub osr_entries: &'a [OsrEntry],
    pub code: Code,
    /// By label, and then by secondary dispatch point.
    pub labels: IndexVec<LabelId, LabelLevels>,
    /// By suspend point.
    pub resume_levels: IndexVec<SuspendPointId, Level>,
    /// By save block: the blocks that end before its code for saving and its code for restoring.
    pub save_levels: IndexVec<SaveBlockId, Level>,
    pub restore_levels: IndexVec<SaveBlockId, Level>,
    /// By save block: the one that its unwind checks branch to, since an empty block is omitted.
    pub effective_blocks: IndexVec<SaveBlockId, SaveBlockId>,
    pub frameless: Option<Level>,
    pub excluded: Option<Level>,
    pub osr_exit: Option<Level>,
    pub depth: Level,
    /// The handlers whose save blocks are open.
    pub handlers: Vec<LabelId>,
    /// For a legacy handler or its `try`: the local that holds the exception if the host threw it.
    pub exception_locals: IndexVec<LabelId, u32>,
    pub next_suspend_point: SuspendPointId,
    /// Where each instruction starts, if the offset map needs that.
    pub starts: Vec<u32>,
}

impl Emitter<'_> {
    /// Notes that a block has just started.
    pub fn push_level(&mut self) -> Level {
        self.depth += 1;
        self.depth
    }

    pub fn push_label_level(&mut self, id: LabelId) -> Level {
        let number = self.code.blocks - 1;
        if let Some(labels) = self.code.origin.as_mut().and_then(|origin| origin.labels.as_mut()) {
            labels.push((self.body.label(id).number, number));
        }
        self.push_level()
    }

    pub fn open_block(&mut self) -> Level {
        self.code.block();
        self.push_level()
    }

    pub fn open_if(&mut self) {
        self.code.if_();
        self.push_level();
    }

    pub fn close_block(&mut self) {
        self.code.end();
        self.depth -= 1;
    }

    pub fn get_depth(&self, level: Level) -> u32 {
        self.depth - level
    }

    pub fn get_label_depth(&self, id: LabelId) -> u32 {
        self.get_depth(self.labels[id].own)
    }

    pub fn br(&mut self, level: Level) {
        self.code.br(self.depth - level);
    }

    pub fn br_if(&mut self, level: Level) {
        self.code.br_if(self.depth - level);
    }
}
