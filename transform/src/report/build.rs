//! Builds the [`Report`] from the decisions that the rewriter used.

use std::collections::HashMap;

use crate::analysis::plan::{FunctionKind, Plan};
use crate::analysis::reason::Reason;
use crate::input::names;
use crate::object::offset_map::OffsetMap;
use crate::report::types::{Cause, FunctionReport, Report};
use crate::rewrite::Rewritten;
use crate::util::index::FuncIndex;

const MAX_CAUSES: usize = 10;

/// All but the sizes of the output.
pub(crate) fn start_report(plan: &Plan, functions: &[Rewritten]) -> Report {
    let module = plan.module;
    let selected = module
        .imported_functions()
        .filter(|&import| plan.function_kinds[import] == FunctionKind::SuspendRoot);
    let mut report = Report {
        input_bytes: module.bytes.len(),
        imports: selected.map(|import| names::name_import(module, import)).collect(),
        c_stack: plan.c_stack.as_ref().map(|stack| stack.report.clone()),
        defined: functions.len(),
        instrumented: plan
            .function_kinds
            .iter()
            .filter(|&&kind| kind == FunctionKind::Instrumented)
            .count(),
        twins: functions.iter().filter(|rewritten| rewritten.resume_clone.is_some()).count(),
        ..Report::default()
    };
    if plan.options.explain {
        let describe = |(function, name): (FuncIndex, String)| {
            let rewritten = function
                .index()
                .checked_sub(module.function_imports.len())
                .map(|at| &functions[at]);
            let resume_clone = rewritten.and_then(|rewritten| rewritten.resume_clone.as_deref());
            let sites = resume_clone
                .or(rewritten.map(|rewritten| &rewritten.code))
                .map_or(0, |code| code.suspend_point_count as usize);
            FunctionReport {
                name,
                reason: plan.get_reason(function),
                sites,
                twin: resume_clone.is_some(),
                added_bytes: 0,
            }
        };
        report.functions =
            names::name_functions(module).into_iter_enumerated().map(describe).collect();
    }
    report
}

/// Adds what each function cost, and what that is put down to.
pub(crate) fn add_costs(plan: &Plan, offsets: &OffsetMap, report: &mut Report) {
    if !plan.options.explain {
        return;
    }
    for body in &offsets.bodies {
        let old = if body.resume_clone { 0 } else { body.old.len() };
        report.functions[body.old_index as usize].added_bytes +=
            body.new.len() as isize - old as isize;
    }

    // Imports and indirect calls are where users can cut: each function counts for the nearest one.
    let mut causes: Vec<Cause> = Vec::new();
    let (mut by_name, mut cause_of) = (HashMap::new(), vec![None; report.functions.len()]);
    for start in 0..report.functions.len() {
        let (mut chain, mut function) = (Vec::new(), start);
        while let (None, Some(Reason::Calls(callee))) =
            (cause_of[function], report.functions[function].reason)
        {
            chain.push(function);
            function = callee as usize;
        }
        let Some(reason) = report.functions[function].reason else { continue };
        let cause = *cause_of[function].get_or_insert_with(|| {
            *by_name
                .entry(name_cause(plan, &report.functions[function].name, reason))
                .or_insert_with_key(|name| {
                    causes.push(Cause { name: name.clone(), functions: 0, added_bytes: 0 });
                    causes.len() - 1
                })
        });
        chain.into_iter().for_each(|function| cause_of[function] = Some(cause));
        causes[cause].functions +=
            usize::from(plan.function_kinds[start] == FunctionKind::Instrumented);
        causes[cause].added_bytes += report.functions[start].added_bytes;
    }
    let mut largest: Vec<_> = causes.iter().filter(|cause| cause.functions > 0).collect();
    largest.sort_by_key(|cause| std::cmp::Reverse(cause.added_bytes.max(0)));
    report.causes = largest.into_iter().take(MAX_CAUSES).cloned().collect();
}

fn name_cause(plan: &Plan, name: &str, reason: Reason) -> String {
    match reason {
        Reason::Import => format!("import {name}"),
        Reason::Intrinsic | Reason::Listed | Reason::Calls(_) => format!("function {name}"),
        Reason::CallsForeign => "indirect calls that may leave the module".into(),
        Reason::CallsIndirectly(callee) => {
            let ty = plan.module.signature(FuncIndex::from_raw(callee));
            let list =
                |types: &[_]| types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            format!("indirect calls of type ({}) -> ({})", list(ty.params()), list(ty.results()))
        }
    }
}
