//! Selects the functions that save and restore their frames without calling helpers.
//!
//! A guest's own coroutine switch involves no host and takes nanoseconds, so calls to helpers would
//! be most of its cost. Inline code is several times as large, so it goes to the callers that are
//! nearest to the intrinsics, breadth first, until a budget is spent.

use std::collections::VecDeque;

use crate::analysis::reason::Reason;
use crate::input::instr::CallTarget;
use crate::input::module::Module;
use crate::scan::summary::FunctionSummary;
use crate::util::index::{FuncIndex, IndexVec, index_vec};

/// The budget in bytes of the input's code is this, or a fraction of the code if that is more.
const MIN_BUDGET_BYTES: usize = 8 << 10;
const BUDGET_DIVISOR: usize = 64;

pub(crate) fn select_functions(
    module: &Module,
    summaries: &IndexVec<FuncIndex, FunctionSummary>,
    reasons: &IndexVec<FuncIndex, Option<Reason>>,
) -> IndexVec<FuncIndex, bool> {
    let mut selected: IndexVec<FuncIndex, bool> =
        reasons.iter().map(|reason| *reason == Some(Reason::Intrinsic)).collect();
    let mut queue: VecDeque<_> = selected.indices().filter(|&root| selected[root]).collect();
    if queue.is_empty() {
        return selected;
    }

    let get_size = |function| module.get_body_range(function).len();
    let code_bytes: usize = module.defined_functions().map(get_size).sum();
    let mut budget = MIN_BUDGET_BYTES.max(code_bytes / BUDGET_DIVISOR);
    let callers = list_callers(summaries, reasons);
    let mut visited = selected.clone();
    while let Some(callee) = queue.pop_front() {
        for &caller in &callers[callee] {
            if std::mem::replace(&mut visited[caller], true) {
                continue;
            }
            queue.push_back(caller);
            if let Some(remaining) = budget.checked_sub(get_size(caller)) {
                (selected[caller], budget) = (true, remaining);
            }
        }
    }
    selected
}

/// The callers of each function that may suspend. Of the indirect ones, only those in `reasons`.
fn list_callers(
    summaries: &IndexVec<FuncIndex, FunctionSummary>,
    reasons: &IndexVec<FuncIndex, Option<Reason>>,
) -> IndexVec<FuncIndex, Vec<FuncIndex>> {
    let mut callers: IndexVec<FuncIndex, Vec<_>> = index_vec![Vec::new(); reasons.len()];
    for (caller, summary) in summaries.iter_enumerated().filter(|&(f, _)| reasons[f].is_some()) {
        for target in &summary.calls {
            if let CallTarget::Function(callee) = *target {
                callers[callee].push(caller);
            }
        }
        if let Some(Reason::CallsIndirectly(callee)) = reasons[caller] {
            callers[FuncIndex::from_raw(callee)].push(caller);
        }
    }
    callers
}
