//! Rewrites each function according to the plan: decodes it into the [`ir`], runs the [`passes`],
//! and [`emit`]s the result. A function that needs no instrumentation is only copied.

mod emit;
mod heuristics;
mod ir;
pub(crate) mod passes;

use crate::analysis::plan::FunctionKind;
use crate::error::Result;
use crate::object::code::Code;
use crate::object::packed::PackedCode;
use crate::rewrite::emit::copy::copy_function;
use crate::rewrite::emit::emit_function;
use crate::rewrite::ir::body::Body;
use crate::rewrite::ir::decode::decode_function;
use crate::rewrite::passes::block_structure::Version;
use crate::rewrite::passes::pipeline::run_passes;
use crate::runtime::backend::Backend;
use crate::runtime::context::Context;
use crate::scan::summary::FunctionSummary;
use crate::util::index::{FuncIndex, IndexVec};
use crate::util::parallel::Workers;

/// The output's code for one function of the input.
pub(crate) struct Rewritten {
    pub code: PackedCode,
    pub resume_clone: Option<Box<PackedCode>>,
}

/// Consumes `summaries`, so that their memory can hold the output.
pub(crate) fn rewrite_functions(
    cx: &Context,
    backend: Backend,
    summaries: IndexVec<FuncIndex, FunctionSummary>,
    workers: &Workers,
) -> Result<Vec<Rewritten>> {
    workers.map(0.2..0.9, |body, function| {
        rewrite_function(cx, backend, function, &summaries[function], body)
    })
}

/// `body` is scratch space.
fn rewrite_function(
    cx: &Context,
    backend: Backend,
    function: FuncIndex,
    summary: &FunctionSummary,
    body: &mut Body,
) -> Result<Rewritten> {
    let pack = |code: Code| cx.symbols.pack(code);
    let copy = |operand_types: &_| {
        let code = pack(copy_function(cx, backend, function, operand_types));
        Ok(Rewritten { code, resume_clone: None })
    };
    if !may_need_instrumentation(cx, function, summary) {
        return copy(&summary.take_operand_types());
    }
    decode_function(cx.module, function, summary.take_operand_types(), body);
    let Some(plan) = run_passes(cx, body)? else { return copy(&body.operand_types) };
    let emit = |version| {
        pack(emit_function(cx, backend, body, &plan.save_tree, &plan.osr_entries, version))
    };
    Ok(Rewritten {
        code: emit(if plan.is_split { Version::Ramp } else { Version::Unsplit }),
        resume_clone: plan.is_split.then(|| Box::new(emit(Version::ResumeClone))),
    })
}

fn may_need_instrumentation(cx: &Context, function: FuncIndex, summary: &FunctionSummary) -> bool {
    matches!(cx.plan.function_kinds[function], FunctionKind::Instrumented | FunctionKind::Excluded)
        || cx.tracks_exceptions() && summary.uses.legacy_try
        || cx.handlers_restore_barrier() && summary.uses.has_handlers()
}

/// The IR of each instrumented function after the passes, as text.
#[cfg(feature = "print-ir")]
pub(crate) fn print_functions(
    cx: &Context,
    summaries: &IndexVec<FuncIndex, FunctionSummary>,
) -> Result<String> {
    let disassembly = ir::print::Disassembly::new(cx.module.bytes);
    let names = crate::input::names::name_functions(cx.module);
    let (mut text, mut body) = (String::new(), Body::default());
    for function in cx.module.defined_functions() {
        if !may_need_instrumentation(cx, function, &summaries[function]) {
            continue;
        }
        decode_function(cx.module, function, summaries[function].take_operand_types(), &mut body);
        if let Some(plan) = run_passes(cx, &mut body)? {
            let suffix = if plan.is_split { " (split)" } else { "" };
            text += &format!("function {}{suffix}\n", names[function]);
            ir::print::print_body(&mut text, &body, &disassembly)
                .and_then(|()| passes::print::print_frame_plan(&mut text, &body, &plan))
                .expect("writing to a string cannot fail");
        }
    }
    Ok(text)
}
