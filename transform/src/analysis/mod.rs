//! Decides which functions and which calls may suspend. It changes nothing.

use crate::util::index::{FuncIndex, IndexVec, index_vec};
pub(crate) mod c_stack;
mod call_graph;
mod imports;
pub(crate) mod indirect;
mod inline_frames;
mod lists;
pub(crate) mod plan;
pub(crate) mod reason;

use crate::abi::{Conventions, Intrinsic};
use crate::analysis::call_graph::{CallGraph, MaySuspendSet};
use crate::analysis::imports::classify_imports;
use crate::analysis::indirect::IndirectCalls;
use crate::analysis::lists::apply_lists;
use crate::analysis::plan::{FunctionKind, Plan};
use crate::analysis::reason::Reason;
use crate::error::Result;
use crate::input::instr::CallTarget;
use crate::input::module::Module;
use crate::options::Options;
use crate::scan::summary::{FunctionSummary, ModuleSummary};

pub(crate) fn analyze_module<'a>(
    module: &'a Module<'a>,
    module_summary: &'a ModuleSummary,
    summaries: &IndexVec<FuncIndex, FunctionSummary>,
    options: &'a Options,
    conventions: Conventions,
    warnings: &mut Vec<String>,
) -> Result<Plan<'a>> {
    let indirect = IndirectCalls::new(module, module_summary, summaries, options, conventions);
    let mut function_kinds = classify_imports(module, options, conventions, warnings)?;
    let ends_unwinding = find_intrinsic_users(summaries, &mut function_kinds);
    let root_reason = |(function, kind): (FuncIndex, &FunctionKind)| match kind {
        FunctionKind::SuspendRoot if module.is_import(function) => Some(Reason::Import),
        FunctionKind::SuspendRoot => Some(Reason::Intrinsic),
        _ => None,
    };
    let roots: IndexVec<FuncIndex, _> = function_kinds.iter_enumerated().map(root_reason).collect();

    let graph = CallGraph::new(module, summaries, &indirect);
    let free = |function: FuncIndex| !ends_unwinding[function];
    let mut actual = graph.propagate(roots.clone(), |edge| free(edge.caller));
    let (assumed, listed) =
        apply_lists(module, options, conventions, &graph, roots, &free, warnings)?
            .unwrap_or_else(|| (actual.clone(), index_vec![false; function_kinds.len()]));
    if listed.contains(&true) {
        actual = graph.propagate(assumed.functions.clone(), |edge| free(edge.caller));
    }
    for function in module.defined_functions() {
        function_kinds[function] = match (function_kinds[function], assumed.functions[function]) {
            (FunctionKind::SuspendRoot, _) => FunctionKind::SuspendRoot,
            (_, Some(_)) => FunctionKind::Instrumented,
            _ if actual.functions[function].is_some() && !options.lists.unchecked => {
                FunctionKind::Excluded
            }
            _ => FunctionKind::Plain,
        };
    }

    let returning = if !conventions.saves_every_frame {
        let is_source = |function: FuncIndex| {
            listed[function] || function_kinds[function] == FunctionKind::SuspendRoot
        };
        let source =
            |function: FuncIndex| actual.functions[function].filter(|_| is_source(function));
        graph.find_returning(&actual, function_kinds.indices().map(source).collect())
    } else {
        // Hosts of Binaryen's ABI scan their buffers for pointers, so every live local must be there.
        let functions = actual.functions.iter().zip(summaries);
        let functions = functions.map(|(reason, summary)| reason.filter(|_| summary.returns));
        MaySuspendSet { functions: functions.collect(), classes: actual.classes.clone() }
    };
    let inlined = inline_frames::select_functions(module, summaries, &assumed.functions);
    let reentered =
        find_reentered(summaries, conventions, &indirect, &function_kinds, inlined.clone());
    let may_suspend = function_kinds.contains(&FunctionKind::Instrumented);
    let c_stack = match conventions.has_shim && may_suspend {
        true => c_stack::find_c_stack(module, module_summary, summaries, &options.c_stack)?,
        false => None,
    };
    Ok(Plan {
        module,
        module_summary,
        options,
        conventions,
        indirect,
        function_kinds,
        reentered,
        inlined,
        has_tail_call: summaries.iter().map(|summary| summary.uses.tail_call).collect(),
        listed,
        assumed,
        actual,
        returning,
        c_stack,
    })
}

/// Marks each function that starts unwinding as a root. Returns, by function, whether it stops
/// unwinding.
fn find_intrinsic_users(
    summaries: &IndexVec<FuncIndex, FunctionSummary>,
    function_kinds: &mut IndexVec<FuncIndex, FunctionKind>,
) -> IndexVec<FuncIndex, bool> {
    let mut ends = index_vec![false; function_kinds.len()];
    for (function, summary) in summaries.iter_enumerated() {
        let calls = |expected: [Intrinsic; 2]| {
            summary.calls.iter().any(|target| match *target {
                CallTarget::Function(f) => {
                    matches!(function_kinds[f], FunctionKind::Intrinsic(c) if expected.contains(&c))
                }
                _ => false,
            })
        };
        ends[function] = calls([Intrinsic::StopUnwind, Intrinsic::StartRewind]);
        if !ends[function] && calls([Intrinsic::StartUnwind, Intrinsic::StopRewind]) {
            function_kinds[function] = FunctionKind::SuspendRoot;
        }
    }
    ends
}

fn find_reentered(
    summaries: &IndexVec<FuncIndex, FunctionSummary>,
    conventions: Conventions,
    indirect: &IndirectCalls,
    function_kinds: &IndexVec<FuncIndex, FunctionKind>,
    mut reentered: IndexVec<FuncIndex, bool>,
) -> IndexVec<FuncIndex, bool> {
    if conventions.rewinds_from_outermost {
        for (function, summary) in summaries.iter_enumerated() {
            reentered[function] |= indirect.exported[function] || indirect.address_taken[function];
            for target in summary
                .calls
                .iter()
                .filter(|_| function_kinds[function] != FunctionKind::Instrumented)
            {
                if let CallTarget::Function(callee) = *target {
                    reentered[callee] = true;
                }
            }
        }
    }
    reentered
}
