//! Selects the loops for which a function is split in two, and the locals to transfer at each.
//!
//! A resume point gives every live local a phi, and engines allocate registers badly in a loop with
//! hundreds of phis, typically that of an interpreter. Such a function becomes a *ramp function*,
//! which has unwind checks but no resume points, and a *resume clone*, which runs only to resume.
//! When the clone reaches the loop header, it stores the live locals in globals and calls the ramp
//! function, which loads them and enters the loop: an *OSR entry*. In `split-interpreter.wat`:
//!
//! ```text
//! function run (split)
//!   OSR entry at L1: locals [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18]
//! ```
//!
//! Invariant: a selected loop, and every label around it, has no parameters and is not a legacy
//! handler, so a branch from the top of the function can enter it. Any such selection is correct.
//!
//! Cost: linear in the function. The clone repeats the code from each resume point to the header.

use crate::input::instr::Instr;
use crate::rewrite::heuristics::{
    MAX_OSR_ENTRIES, MAX_OSR_VALUES, MIN_BR_TABLE_TARGETS_TO_SPLIT, MIN_PHIS_TO_SPLIT,
};
use crate::rewrite::ir::body::{Body, LabelKind};
use crate::rewrite::passes::liveness::Liveness;
use crate::util::bit_set;
use crate::util::index::{IndexVec, LabelId, LocalIndex, index_vec};

/// A loop at whose header the resume clone continues in the ramp function.
pub(crate) struct OsrEntry {
    pub label: LabelId,
    pub live: Vec<LocalIndex>,
}

pub(crate) fn select_osr_entries(body: &Body, live: Option<&Liveness>) -> Vec<OsrEntry> {
    // The usual case: not even all locals at all suspend points would give enough phis.
    let few = (body.suspend_points.len() * (body.locals.len() + 1)) < MIN_PHIS_TO_SPLIT as usize;
    let Some(live) = live.filter(|_| !few) else { return Vec::new() };
    // By label: the innermost loop, and then its phis without those of its inner loops.
    let mut loops: IndexVec<LabelId, _> = index_vec![LabelId::FUNCTION; body.labels.len()];
    for (id, label) in body.labels.iter_enumerated() {
        loops[id] = if label.kind == LabelKind::Loop { id } else { loops[label.parent] };
    }
    let mut phis: IndexVec<LabelId, _> = index_vec![0; body.labels.len()];
    for (index, suspend_point) in body.suspend_points.iter_enumerated() {
        phis[loops[suspend_point.scope]] += 1 + bit_set::len(live.suspend_points.get(index));
    }
    let heavy = |&label: &LabelId| phis[label] >= MIN_PHIS_TO_SPLIT;
    let mut selected: Vec<LabelId> = body.labels.indices().skip(1).filter(heavy).collect();
    selected.sort_by_key(|&label| std::cmp::Reverse(phis[label]));
    selected.truncate(MAX_OSR_ENTRIES);
    selected.retain(|&id| {
        // The path to the header must not need block parameters or a caught exception.
        let plain = |label: LabelId| {
            label == LabelId::FUNCTION
                || body.label(label).params == 0 && !body.label(label).kind.is_handler()
        };
        let ops = &body.ops[body.label(id).start..body.label(id).end];
        let switch = ops.iter().any(
            |op| matches!(op.instr, Instr::BrTable(a, b) if b - a >= MIN_BR_TABLE_TARGETS_TO_SPLIT),
        );
        switch
            && plain(id)
            && body.ancestors(id).all(plain)
            && bit_set::len(live.entry.get(id)) <= MAX_OSR_VALUES
    });
    let osr_entry = |label| OsrEntry {
        label,
        live: bit_set::iter_members(live.entry.get(label).iter().copied()).collect(),
    };
    selected.into_iter().map(osr_entry).collect()
}
