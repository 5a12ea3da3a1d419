//! A deliberately simple liveness analysis, with which debug builds check [`super::liveness`].
//!
//! It builds an explicit control flow graph, and then searches it backwards from the reads of one
//! local at a time. It shares no code with the fast analysis, and takes ops × locals steps.

use crate::input::instr::Instr;
use crate::rewrite::ir::body::{Body, LabelKind, Reload, Spill, UnwindCheck};
use crate::util::index::{IndexVec, LabelId, LocalIndex, OpIndex, SuspendPointId};

/// Each op has three nodes, in this order.
#[derive(Clone, Copy)]
enum Phase {
    /// Its reloads and its accesses of locals.
    Operands,
    /// The transfer of control. A frame is saved here.
    Transfer,
    /// Its spills. Branches to a label arrive here.
    Results,
}

fn get_node(op: OpIndex, phase: Phase) -> usize {
    op.index() * 3 + phase as usize
}

/// The locals that are live after each suspend point, ascending.
pub(crate) fn list_live_locals(body: &Body) -> IndexVec<SuspendPointId, Vec<LocalIndex>> {
    let predecessors = list_predecessors(body);
    let suspending_ops: Vec<_> = (body.ops.indices())
        .filter(|&op| body.ops[op].unwind_check == UnwindCheck::SaveFrame)
        .collect();
    let mut result: IndexVec<_, _> = suspending_ops.iter().map(|_| Vec::new()).collect();
    for local in body.locals.indices() {
        // By node: whether its first access of the local, if it has one, is a write.
        let mut writes_first = vec![None; predecessors.len()];
        for (index, op) in body.ops.iter_enumerated() {
            let reloads =
                body.reloads(op).iter().any(|it| matches!(it, Reload::Local(l) if *l == local));
            let spills =
                body.spills(op).iter().any(|it| matches!(it, Spill::Local(l) if *l == local));
            let access = body.accesses(index).iter().find(|access| access.local == local);
            writes_first[get_node(index, Phase::Operands)] =
                if reloads { Some(false) } else { access.map(|access| access.writes) };
            writes_first[get_node(index, Phase::Results)] = spills.then_some(true);
        }
        let mut is_live = vec![false; predecessors.len()];
        let mut worklist: Vec<_> =
            (0..is_live.len()).filter(|&node| writes_first[node] == Some(false)).collect();
        while let Some(node) = worklist.pop() {
            if !is_live[node] && writes_first[node] != Some(true) {
                is_live[node] = true;
                worklist.extend(&predecessors[node]);
            }
        }
        for (live_locals, &op) in result.iter_mut().zip(&suspending_ops) {
            if is_live[get_node(op, Phase::Transfer)] {
                live_locals.push(local);
            }
        }
    }
    result
}

fn list_predecessors(body: &Body) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); body.ops.len() * 3];
    // The `try`s and `try_table`s whose handlers are active, innermost last.
    let mut active: Vec<LabelId> = Vec::new();
    for (index, op) in body.ops.iter_enumerated() {
        match op.instr {
            Instr::Try(label) | Instr::TryTable(label) => active.push(label),
            Instr::Catch(handler) => active.retain(|&label| label != body.label(handler).parent),
            Instr::End(ended) | Instr::Delegate(ended) => active.retain(|&label| label != ended),
            _ => {}
        }
        let mut successors: Vec<_> =
            body.branch_targets(op).iter().map(|&label| get_branch_target(body, label)).collect();
        match op.instr {
            Instr::If(label) => {
                let second_arm = body.ops.position(|op| op.instr == Instr::Else(label));
                successors.extend([index, second_arm.unwrap_or(body.label(label).end)]);
            }
            Instr::Else(label) => successors.push(body.label(label).end),
            Instr::Catch(handler) => successors.push(body.label(body.label(handler).parent).end),
            Instr::Br(_) | Instr::BrTable(..) | Instr::Return | Instr::TailCall(_) => {}
            Instr::Unreachable | Instr::Throw(_) | Instr::ThrowRef | Instr::Rethrow(_) => {}
            _ => successors.push(index),
        }
        if let Instr::Call(_) | Instr::Throw(_) | Instr::ThrowRef | Instr::Rethrow(_) = op.instr {
            successors.extend(active.iter().flat_map(|&label| list_handlers(body, label)));
        }
        let transfer = get_node(index, Phase::Transfer);
        predecessors[transfer].push(get_node(index, Phase::Operands));
        for successor in successors {
            predecessors[get_node(successor, Phase::Results)].push(transfer);
        }
        if index < body.ops.last_idx() {
            predecessors[get_node(index + 1, Phase::Operands)]
                .push(get_node(index, Phase::Results));
        }
    }
    predecessors
}

fn get_branch_target(body: &Body, label: LabelId) -> OpIndex {
    let label = body.label(label);
    if label.kind == LabelKind::Loop { label.start } else { label.end }
}

/// Where `label` may send an exception. The label of a `delegate` counts as a branch target.
fn list_handlers(body: &Body, label: LabelId) -> impl Iterator<Item = OpIndex> {
    let clauses = body.targets(body.label(label).targets.clone()).iter();
    let handlers = body.labels.iter().filter(move |it| it.kind.is_handler() && it.parent == label);
    clauses.map(|&target| get_branch_target(body, target)).chain(handlers.map(|it| it.start))
}
