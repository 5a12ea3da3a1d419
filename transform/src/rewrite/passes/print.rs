//! Prints the results of the passes that do not annotate the IR.

use std::fmt::{self, Display, Write};

use crate::rewrite::ir::body::Body;
use crate::rewrite::passes::pipeline::FramePlan;
use crate::util::bit_set;

pub(crate) fn print_frame_plan(out: &mut String, body: &Body, plan: &FramePlan) -> fmt::Result {
    if let Some(liveness) = &plan.liveness {
        for id in body.suspend_points.indices() {
            let live = bit_set::iter_members(liveness.suspend_points.get(id).iter().copied());
            writeln!(out, "  live after suspend point {id}: {}", format_list(live))?;
        }
    }
    for entry in &plan.osr_entries {
        writeln!(out, "  OSR entry at L{}: locals {}", entry.label, format_list(&entry.live))?;
    }
    for dispatch in &plan.save_tree.secondary_dispatches {
        writeln!(out, "  secondary dispatch point L{} before op {}", dispatch.id, dispatch.op)?;
    }
    for (id, block) in plan.save_tree.blocks.iter_enumerated() {
        let parent = if id == 0 { "root".into() } else { format!("parent {}", block.parent) };
        writeln!(
            out,
            "  save block {id} ({parent}, scope L{}): locals {}, suspend points {}",
            block.scope,
            format_list(&block.saves),
            format_list(&block.suspend_points),
        )?;
    }
    Ok(())
}

fn format_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(" "))
}
