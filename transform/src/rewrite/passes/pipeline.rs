//! Runs the passes over one function, in order. The emitter runs the last one,
//! [`block_structure`](super::block_structure), once for each version of the function.

use crate::error::Result;
use crate::input::names;
use crate::limits::{self, Limit};
use crate::options::Optimize;
use crate::rewrite::heuristics::{
    MAX_DEAD_SAVES, MAX_DEAD_SAVES_IF_SMALL, MAX_DEAD_SAVES_IF_SPLIT, SMALL_FUNCTION_BYTES,
};
use crate::rewrite::ir::body::Body;
use crate::rewrite::passes::liveness::{Liveness, compute_liveness};
use crate::rewrite::passes::save_tree::{SaveTree, build_save_tree};
use crate::rewrite::passes::spill_operands::spill_operands;
use crate::rewrite::passes::split::{OsrEntry, select_osr_entries};
use crate::rewrite::passes::unwind_checks::assign_unwind_checks;
use crate::runtime::context::Context;
use crate::util::index::FuncIndex;

/// How a function saves and restores its frame. Empty for a function without suspend points.
#[derive(Default)]
pub(crate) struct FramePlan {
    #[cfg_attr(not(feature = "print-ir"), expect(dead_code))]
    pub liveness: Option<Liveness>,
    /// Whether it becomes a ramp function and a resume clone.
    pub is_split: bool,
    pub osr_entries: Vec<OsrEntry>,
    pub save_tree: SaveTree,
}

/// Annotates `body`. Returns `None` if the function needs no instrumentation.
pub(crate) fn run_passes(cx: &Context, body: &mut Body) -> Result<Option<FramePlan>> {
    let function = body.function;
    assign_unwind_checks(cx.plan, body);
    body.restores_barrier =
        cx.handlers_restore_barrier() && body.labels.iter().any(|label| label.restores_barrier);
    let has_handlers = body.labels.iter().any(|label| label.kind.is_handler());
    let tracks_exceptions = cx.tracks_exceptions() && has_handlers;
    if !body.restores_barrier
        && !tracks_exceptions
        && body.unwind_checks.is_empty()
        && !cx.forwards_reentry(function)
    {
        return Ok(None);
    }
    if !body.suspend_points.is_empty()
        && let Err(size) = spill_operands(body)
    {
        check_function_limit(cx, function, size, limits::BODY_BYTES)?;
    }
    let local_count = body.locals.len()
        + usize::from(body.restores_barrier)
        + if tracks_exceptions { body.count_exception_locals() } else { 0 };
    check_function_limit(cx, function, local_count, limits::LOCALS)?;
    if body.suspend_points.is_empty() {
        return Ok(Some(FramePlan::default()));
    }

    let liveness = compute_liveness(body);
    let osr_entries = select_osr_entries(body, liveness.as_ref());
    let is_split = !osr_entries.is_empty() || cx.plan.options.optimize == Optimize::Speed;
    // Dead values cost the most in a hot loop, where each is one more phi for the engine.
    let max_dead_saves = if !osr_entries.is_empty() {
        0
    } else if is_split {
        MAX_DEAD_SAVES_IF_SPLIT
    } else if cx.module.get_body_range(function).len() < SMALL_FUNCTION_BYTES {
        MAX_DEAD_SAVES_IF_SMALL
    } else {
        MAX_DEAD_SAVES
    };
    // Split functions get no secondary dispatch points: both versions share one save tree, so
    // locals restored there would stay live in the ramp function.
    let save_tree = build_save_tree(body, liveness.as_ref(), max_dead_saves, !is_split);
    Ok(Some(FramePlan { liveness, is_split, osr_entries, save_tree }))
}

/// Fails if `count`, a measure of the rewritten `function`, exceeds `limit`.
pub(crate) fn check_function_limit(
    cx: &Context,
    function: FuncIndex,
    count: usize,
    limit: Limit,
) -> Result<()> {
    if count <= limit.0 {
        return Ok(());
    }
    let subject = format!("once transformed, {}", names::describe_function(cx.module, function));
    limits::check(&subject, count, limit).map_err(|error| {
        error.with_help("split the function, or name fewer imports so that less of it may suspend")
    })
}
