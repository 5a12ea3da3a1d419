//! Propagates "may suspend" from callees to callers.
//!
//! The graph has a node for each function and for each class of indirect calls. In
//! `indirect-call.wat`, `$suspends` marks the class of its type, which marks `$run`; the call of
//! another type in `$run` stays plain.
//!
//! Invariant: the search is breadth-first, so each function's reason lies on a shortest chain.
//!
//! Cost: linear in the calls, plus the classes of each type for each function.

use std::collections::VecDeque;

use crate::analysis::indirect::IndirectCalls;
use crate::analysis::reason::Reason;
use crate::input::instr::CallTarget;
use crate::input::module::Module;
use crate::scan::return_paths::ReturnPath;
use crate::scan::summary::FunctionSummary;
use crate::util::index::{CallClassId, FuncIndex, IndexVec, TypeIndex, index_vec};

pub(crate) struct CallGraph<'a> {
    module: &'a Module<'a>,
    indirect: &'a IndirectCalls,
    /// The calls of each function, then of each class.
    callers: Vec<Vec<Edge>>,
    classes_by_type: IndexVec<TypeIndex, Vec<CallClassId>>,
}

/// One function's calls of one function or class.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub caller: FuncIndex,
    pub indirect: bool,
    pub return_path: ReturnPath,
}

/// Which functions and which classes of indirect calls may suspend.
#[derive(Clone)]
pub(crate) struct MaySuspendSet {
    pub functions: IndexVec<FuncIndex, Option<Reason>>,
    pub classes: IndexVec<CallClassId, bool>,
}

impl<'a> CallGraph<'a> {
    pub fn new(
        module: &'a Module,
        summaries: &IndexVec<FuncIndex, FunctionSummary>,
        indirect: &'a IndirectCalls,
    ) -> Self {
        let functions = module.functions.len();
        let mut callers = vec![Vec::new(); functions + indirect.classes.len()];
        for (caller, summary) in summaries.iter_enumerated() {
            for (target, return_path) in summary.iter_calls() {
                let node = match (target, indirect.get_class(module, target)) {
                    (CallTarget::Function(callee), _) => callee.index(),
                    (_, class) => functions + class.unwrap_or_default().index(),
                };
                callers[node].push(Edge { caller, indirect: node >= functions, return_path });
            }
        }
        let mut classes_by_type = index_vec![Vec::new(); module.types.len()];
        for (class, &target) in indirect.classes.iter_enumerated() {
            if let CallTarget::Table { ty, .. } | CallTarget::Ref { ty } = target {
                classes_by_type[ty].push(class);
            }
        }
        Self { module, indirect, callers, classes_by_type }
    }

    /// Propagates from the `roots` that have a reason, along each edge that `admits` accepts.
    pub fn propagate(
        &self,
        roots: IndexVec<FuncIndex, Option<Reason>>,
        admits: impl Fn(Edge) -> bool,
    ) -> MaySuspendSet {
        self.search(roots, &|class| self.indirect.is_open(self.indirect.classes[class]), &admits)
    }

    /// `is_open` says whether a foreign function may suspend in a class.
    fn search(
        &self,
        roots: IndexVec<FuncIndex, Option<Reason>>,
        is_open: &dyn Fn(CallClassId) -> bool,
        admits: &dyn Fn(Edge) -> bool,
    ) -> MaySuspendSet {
        let mut queue: VecDeque<FuncIndex> =
            roots.iter_enumerated().filter_map(|(f, r)| r.map(|_| f)).collect();
        let (mut functions, mut classes) = (roots, index_vec![false; self.indirect.classes.len()]);
        let first_class = functions.len();
        let mut visit_callers = |node: usize, reason: Reason, queue: &mut VecDeque<FuncIndex>| {
            for &edge @ Edge { caller, .. } in &self.callers[node] {
                if functions[caller].is_none() && admits(edge) {
                    functions[caller] = Some(reason);
                    queue.push_back(caller);
                }
            }
        };
        // Foreign functions come last: a chain to an import explains more.
        for foreign in [false, true] {
            for (class, reached) in classes.iter_mut_enumerated() {
                if foreign && is_open(class) && !std::mem::replace(reached, true) {
                    visit_callers(first_class + class.index(), Reason::CallsForeign, &mut queue);
                }
            }
            while let Some(callee) = queue.pop_front() {
                visit_callers(callee.index(), Reason::Calls(callee.raw()), &mut queue);
                let types = self.module.supertypes(self.module.functions[callee]);
                for &class in types.flat_map(|ty| &self.classes_by_type[ty]) {
                    if !classes[class]
                        && self.indirect.may_contain(self.indirect.classes[class], callee)
                    {
                        classes[class] = true;
                        let reason = Reason::CallsIndirectly(callee.raw());
                        visit_callers(first_class + class.index(), reason, &mut queue);
                    }
                }
            }
        }
        MaySuspendSet { functions, classes }
    }

    /// The functions of `reach` that may return after they have suspended, given that `sources` do.
    pub fn find_returning(
        &self,
        reach: &MaySuspendSet,
        mut sources: IndexVec<FuncIndex, Option<Reason>>,
    ) -> MaySuspendSet {
        // What does not return may still throw.
        let unwinds =
            reach.functions.iter().map(Option::is_some).chain(reach.classes.iter().copied());
        let edges = self.callers.iter().zip(unwinds).filter(|it| it.1).flat_map(|it| it.0);
        for Edge { caller, .. } in edges.filter(|edge| edge.return_path == ReturnPath::ViaHandler) {
            sources[*caller] = reach.functions[*caller];
        }
        // Where the call is instrumented, a guard admits any suspendable function.
        let IndirectCalls { classes, .. } = self.indirect;
        let is_open =
            |class: CallClassId| reach.classes[class] && self.indirect.is_guarded(classes[class]);
        self.search(sources, &is_open, &|edge| edge.return_path != ReturnPath::NoReturn)
    }
}
