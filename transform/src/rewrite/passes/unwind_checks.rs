//! Decides which unwind check follows each call, and lists the function's suspend points.
//!
//! A callee that suspends sets the state global and returns, so its caller has to test that global.
//! A call becomes a suspend point, which saves a frame, only if the function has work left after
//! it. In `no-return.wat`, `$abort` suspends and then traps:
//!
//! ```text
//! 0: local.get $x; i32.const 12345; i32.ne; if  [L1]
//! 1: call $abort  [unwinds without a frame]
//! ```
//!
//! A call in tail position gets no check at all (`tail-position.wat`): the function returns anyway.
//!
//! Invariant: after a call that may unwind, no code with an effect runs before a check or the
//! function's return. `Body::suspend_points` is in code order.
//!
//! Cost: linear in the calls. A check is a `global.get` and a `br_if`.

use crate::analysis::plan::{CallKind, Plan};
use crate::input::instr::{CallTarget, Instr};
use crate::rewrite::heuristics::MAX_TAIL_POSITION_STEPS;
use crate::rewrite::ir::body::{Body, LabelKind, SuspendPoint, UnwindCheck};
use crate::runtime::context::classify_results;
use crate::util::index::{LabelId, OpIndex};

pub(crate) fn assign_unwind_checks(plan: &Plan, body: &mut Body) {
    // A function that is re-entered to rewind must find a frame of its own.
    let may_omit_frame = !plan.is_reentered(body.function) || plan.has_tail_call[body.function];
    for candidate in 0..body.candidates.len() {
        let (index, innermost) = body.candidates[candidate];
        let Instr::Call(target) = body.ops[index].instr else { continue };
        let call_kind = plan.classify_call(body.function, target);
        // A handler around the call has work left even if the callee does not return.
        let caught = body.label(innermost).catcher.is_some();
        let is_tail = || !caught && is_in_tail_position(body, index);
        let unwind_check = match call_kind {
            CallKind::Plain => continue,
            _ if is_tail() && may_omit_frame => continue,
            CallKind::Checked if !is_tail() => UnwindCheck::Excluded,
            _ if !caught && may_omit_frame && !plan.may_return(target) => UnwindCheck::Frameless,
            _ => {
                let results = classify_results(plan.module, target.ty(plan.module));
                let direct = match target {
                    CallTarget::Function(callee) if plan.inlined[callee] => Some(callee),
                    _ => None,
                };
                body.suspend_points.push(SuspendPoint {
                    scope: body.label(innermost).scope,
                    results,
                    direct,
                });
                let mut label = innermost;
                while !std::mem::replace(&mut body.labels[label].has_suspend_point, true) {
                    label = body.label(label).parent;
                }
                UnwindCheck::SaveFrame
            }
        };
        body.ops[index].unwind_check = unwind_check;
        if !body.unwind_checks.contains(&unwind_check) {
            body.unwind_checks.push(unwind_check);
        }
    }
}

/// Whether all that follows a call is to return its results.
fn is_in_tail_position(body: &Body, call: OpIndex) -> bool {
    let results = body.ops[call].pushes;
    let mut next = call + 1;
    for _ in 0..MAX_TAIL_POSITION_STEPS {
        let op = &body.ops[next];
        let label = match op.instr {
            _ if op.prefix < op.start => return false,
            Instr::Return => LabelId::FUNCTION,
            Instr::End(label) | Instr::Else(label) => label,
            Instr::Br(label) if body.label(label).kind != LabelKind::Loop => label,
            _ => return false,
        };
        if body.label(label).results != results {
            return false;
        }
        if label == LabelId::FUNCTION {
            return true;
        }
        next = body.label(label).end + 1;
    }
    false
}
