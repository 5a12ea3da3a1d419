//! Computes the block structure of one version of a function, and which of its ops are reachable.
//!
//! WebAssembly can only branch to the end of an enclosing block. So each resume point is the end of
//! a new block that starts at the top of its dispatch scope, and the blocks around it are
//! *hoisted*: they start there too. An `if` around a resume point becomes a `br_if` out of such a
//! block. In `hoisted-if.wat`:
//!
//! ```wat
//! block                ;; was the `if`
//!   block (result i32) ;; ends at the resume point
//!     ...              ;; the dispatch, which branches to that end
//!     (br_if 1 (i32.eq (local.get $x) (i32.const 10)))
//!     call $pause
//!     ...              ;; the unwind check
//!   end
//!   drop
//! end
//! ```
//!
//! Loops, `try`s and legacy handlers cannot be hoisted, so each is a scope with its own dispatch. A
//! resume clone starts with nothing reachable but its resume points, and omits the rest.
//!
//! Invariant: the hoisted blocks of a scope nest in the order in which they end.
//!
//! Cost: one forward pass, and a sort of the hoisted blocks.

use crate::input::instr::Instr;
use crate::rewrite::ir::body::{Body, UnwindCheck};
use crate::rewrite::passes::save_tree::SecondaryDispatch;
use crate::rewrite::passes::split::OsrEntry;
use crate::util::index::{IndexVec, LabelId, OpIndex, SuspendPointId, index_vec};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    /// The only version, with unwind checks and resume points.
    Unsplit,
    /// Has unwind checks, and resumes only at OSR entries.
    Ramp,
    /// Runs only to resume, from a resume point up to an OSR entry or the function's end.
    ResumeClone,
}

/// A block that starts at the top of a scope.
#[derive(Clone, Copy)]
pub(crate) enum Hoisted {
    Label(LabelId),
    /// Ends where the second arm of this `if` starts.
    Else(LabelId),
    /// Ends after this suspend point.
    ResumePoint(SuspendPointId),
    /// Ends before this scope or secondary dispatch point.
    ScopeEntry(LabelId),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct LabelStructure {
    /// If so, a dispatch scope gets a dispatch, and any other label is hoisted.
    pub has_resume_point: bool,
    /// A resumption can branch to its start.
    pub entered: bool,
    /// Something branches to it. A hoisted label that nothing branches to is omitted.
    pub targeted: bool,
    /// A hoisted `if` that is reached and has a block for its first arm.
    pub splits: bool,
    /// Its index among the function's OSR entries.
    pub osr_entry: Option<u8>,
}

/// Whether control can get to just before an op, and to just after it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reachability {
    pub before: bool,
    pub after: bool,
}

pub(crate) struct BlockStructure {
    pub version: Version,
    pub labels: IndexVec<LabelId, LabelStructure>,
    pub reached: IndexVec<OpIndex, Reachability>,
    /// With their scopes. Sorted by scope, and within one by where they end.
    hoisted: Vec<(LabelId, Hoisted)>,
}

impl BlockStructure {
    pub fn new(
        body: &Body,
        version: Version,
        osr_entries: &[OsrEntry],
        secondary_dispatches: &[SecondaryDispatch],
    ) -> Self {
        let mut labels = index_vec![LabelStructure::default(); body.labels.len()];
        for (position, osr_entry) in (0..).zip(osr_entries) {
            labels[osr_entry.label].osr_entry = Some(position);
            if version == Version::Ramp {
                body.ancestors(osr_entry.label)
                    .for_each(|label| labels[label].has_resume_point = true);
            }
        }
        for (structure, label) in labels.iter_mut().zip(&body.labels) {
            structure.has_resume_point |= version != Version::Ramp && label.has_suspend_point;
            structure.entered = label.kind.is_dispatch_scope()
                && (structure.has_resume_point || structure.osr_entry.is_some());
        }
        let reached = index_vec![Reachability::default(); body.ops.len()];
        let mut structure = Self { version, labels, reached, hoisted: Vec::new() };
        structure.compute_reachability(body, secondary_dispatches);
        structure.hoisted.sort_by_key(|&(scope, _)| scope);
        structure
    }

    pub fn label(&self, label: LabelId) -> LabelStructure {
        self.labels[label]
    }

    /// The blocks that start at the top of a scope, outermost first.
    pub fn list_hoisted_blocks(&self, scope: LabelId) -> impl Iterator<Item = Hoisted> {
        let before = |scope: LabelId| self.hoisted.partition_point(|&(other, _)| other < scope);
        self.hoisted[before(scope)..before(scope + 1)].iter().rev().map(|&(_, block)| block)
    }

    /// Propagates reachability from the function's start and from each resume point.
    fn compute_reachability(&mut self, body: &Body, secondary_dispatches: &[SecondaryDispatch]) {
        let mut secondary_dispatches = secondary_dispatches.iter().peekable();
        let mut reached = self.version != Version::ResumeClone;
        let (mut index, mut suspend_point) = (OpIndex::default(), SuspendPointId::default());
        while let Some(op) = body.ops.get(index) {
            if let Some(dispatch) = secondary_dispatches.next_if(|dispatch| dispatch.op == index) {
                self.hoisted.push((dispatch.outer, Hoisted::ScopeEntry(dispatch.id)));
                reached = true;
            }
            let mut before = reached;
            match op.instr {
                Instr::Block(id)
                | Instr::If(id)
                | Instr::Loop(id)
                | Instr::Try(id)
                | Instr::TryTable(id) => {
                    let (label, structure) = (body.label(id), self.label(id));
                    if structure.entered {
                        self.hoisted.push((body.get_outer_scope(id), Hoisted::ScopeEntry(id)));
                        before = true;
                        reached =
                            self.version != Version::ResumeClone || structure.osr_entry.is_none();
                    } else if !reached && !structure.has_resume_point {
                        suspend_point += body.ops[index..label.end]
                            .iter()
                            .filter(|op| op.unwind_check == UnwindCheck::SaveFrame)
                            .count();
                        index = label.end + 1;
                        continue;
                    } else if reached
                        && structure.has_resume_point
                        && matches!(op.instr, Instr::If(_))
                    {
                        let splits = label.has_else || label.params > 0;
                        self.labels[id].splits = splits;
                        self.labels[id].targeted = !splits;
                    }
                    self.mark_targeted(body.targets(label.targets.clone()));
                }
                Instr::Else(id) => {
                    reached = !self.label(id).has_resume_point || self.start_else(body, id, reached)
                }
                Instr::Catch(_) => reached = true,
                Instr::End(id) | Instr::Delegate(id) => {
                    let label = body.label(id);
                    if label.kind.is_dispatch_scope() || !self.label(id).has_resume_point {
                        reached = true;
                    } else {
                        if !label.has_else && self.label(id).splits {
                            reached = self.start_else(body, id, reached);
                        }
                        if self.label(id).targeted {
                            self.hoisted.push((label.scope, Hoisted::Label(id)));
                            reached = true;
                        }
                    }
                }
                Instr::Call(_) if op.unwind_check == UnwindCheck::SaveFrame => {
                    if self.version != Version::Ramp {
                        self.hoisted.push((
                            body.suspend_points[suspend_point].scope,
                            Hoisted::ResumePoint(suspend_point),
                        ));
                        reached = true;
                    }
                    suspend_point += 1;
                }
                _ if !reached => {}
                Instr::BrIf(id) => self.mark_targeted(&[id]),
                Instr::Br(id) => {
                    self.mark_targeted(&[id]);
                    reached = false;
                }
                Instr::BrTable(start, end) => {
                    self.mark_targeted(body.targets(start..end));
                    reached = false;
                }
                Instr::Return | Instr::TailCall(_) | Instr::Unreachable => reached = false,
                Instr::Throw(_) | Instr::ThrowRef | Instr::Rethrow(_) => reached = false,
                _ => {}
            }
            self.reached[index] = Reachability { before, after: reached };
            index += 1;
        }
    }

    fn mark_targeted(&mut self, labels: &[LabelId]) {
        labels.iter().for_each(|&label| self.labels[label].targeted = true);
    }

    /// Ends the first arm of a hoisted `if`, and returns whether the second is reached.
    fn start_else(&mut self, body: &Body, id: LabelId, falls_through: bool) -> bool {
        let structure = &mut self.labels[id];
        structure.targeted |= falls_through;
        if structure.splits {
            self.hoisted.push((body.label(id).scope, Hoisted::Else(id)));
        }
        structure.splits
    }
}
