//! Generates the code of one version of an instrumented function from its IR.

pub(crate) mod copy;
mod emitter;
mod function;
mod ops;
mod osr;
mod resume;
mod save;

use smallvec::SmallVec;
use wasmparser::ValType;

use crate::object::code::Code;
use crate::rewrite::emit::emitter::{Emitter, LabelLevels};
use crate::rewrite::ir::body::Body;
use crate::rewrite::passes::block_structure::{BlockStructure, Version};
use crate::rewrite::passes::save_tree::SaveTree;
use crate::rewrite::passes::split::OsrEntry;
use crate::runtime::backend::Backend;
use crate::runtime::context::Context;
use crate::runtime::suspender::barrier;
use crate::util::index::{IndexVec, SuspendPointId, index_vec};

pub(crate) fn emit_function(
    cx: &Context,
    backend: Backend,
    body: &Body,
    save_tree: &SaveTree,
    osr_entries: &[OsrEntry],
    version: Version,
) -> Code {
    let locals = body.locals.indices().skip(body.params).map(|local| body.get_declared_type(local));
    let mut locals: SmallVec<[_; 32]> =
        locals.chain(body.restores_barrier.then_some(ValType::I32)).collect();
    let mut exception_locals = IndexVec::new();
    if cx.tracks_exceptions() {
        exception_locals = body.number_exception_locals();
        exception_locals.iter_mut().for_each(|local| *local += (body.params + locals.len()) as u32);
        locals.extend(std::iter::repeat_n(ValType::EXTERNREF, body.count_exception_locals()));
    }
    let (mut code, frames) = backend.start_body(cx, body.function, locals.into_iter());
    if body.restores_barrier {
        barrier::emit_save(cx, &mut code, body.locals.len() as u32);
    }
    code.bytes.reserve(cx.module.get_body_range(body.function).len() * 2);
    code.origin = cx.create_origin(true);
    code.suspend_point_count =
        if version == Version::Ramp { 0 } else { body.suspend_points.len() as u32 };
    let structure =
        BlockStructure::new(body, version, osr_entries, &save_tree.secondary_dispatches);
    let mut emitter = Emitter {
        cx,
        backend,
        frames,
        body,
        save_tree,
        structure: &structure,
        osr_entries,
        code,
        labels: index_vec![LabelLevels::default(); body.labels.len() + save_tree.secondary_dispatches.len()],
        resume_levels: index_vec![0; body.suspend_points.len()],
        save_levels: index_vec![0; save_tree.blocks.len()],
        restore_levels: index_vec![0; save_tree.blocks.len()],
        effective_blocks: save_tree.blocks.indices().collect(),
        frameless: None,
        excluded: None,
        osr_exit: None,
        depth: 0,
        handlers: Vec::new(),
        exception_locals,
        next_suspend_point: SuspendPointId::default(),
        starts: body
            .operand_types
            .iter_instrs()
            .take_while(|_| cx.offsets)
            .map(|step| step.start as u32)
            .collect(),
    };
    emitter.open_function();
    let mut secondary_dispatches = save_tree.secondary_dispatches.iter().peekable();
    for ((index, op), &reached) in body.ops.iter_enumerated().zip(&structure.reached) {
        if let Some(dispatch) = secondary_dispatches.next_if(|dispatch| dispatch.op == index) {
            emitter.emit_secondary_dispatch(dispatch.id);
        }
        emitter.emit_op(op, reached);
    }
    emitter.code.finish()
}
