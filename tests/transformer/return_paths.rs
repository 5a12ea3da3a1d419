//! A function saves a frame only where its callee may return after a suspension, or it has a handler.

use anyhow::Result;
use wasm_suspend::{Options, transform};

/// How many suspend points the caller of a function with this body has.
fn count_caller_suspend_points(body: &str) -> Result<usize> {
    let wasm = wat::parse_str(format!(
        r#"(module
          (import "m" "wait" (func $wait))
          (tag $oops)
          (func $fail (call $wait) (throw $oops))
          (func $callee (param i32) {body})
          (func (export "caller") (result i32) (call $callee (i32.const 1)) (i32.const 2)))"#
    ))?;
    let mut options = Options::default();
    options.explain = true;
    Ok(transform(&wasm, &options)?.report.functions[3].sites)
}

fn a_suspension_that_ends_in_failure_needs_no_frames_above_it() -> Result<()> {
    for body in [
        "(if (local.get 0) (then (call $fail)))",
        "(if (local.get 0) (then (call $wait) (unreachable)))",
        "(if (local.get 0) (then (return)) (else (call $wait) (throw $oops)))",
        "(block (br_if 1 (local.get 0)) (call $wait) (br_table 0 0 (local.get 0))) (unreachable)",
        "(br_if 0 (local.get 0)) (block (try_table (catch_all 0) (call $wait))) (unreachable)",
        "(br_if 0 (local.get 0)) try (call $wait) (unreachable) catch_all (rethrow 0) end",
        "(loop (call $wait) (br 0)) (unreachable)",
    ] {
        assert_eq!(count_caller_suspend_points(body)?, 0, "{body}");
    }
    Ok(())
}

fn any_way_from_a_suspension_to_a_return_needs_them() -> Result<()> {
    for body in [
        "(call $wait) (if (local.get 0) (then (unreachable)))",
        "(call $wait) (if (local.get 0) (then (unreachable)) (else (return))) (unreachable)",
        "(call $wait) (br_if 0 (local.get 0)) (unreachable)",
        "(block (call $wait) (br_table 0 1 0 (local.get 0))) (unreachable)",
        "(loop (br_if 1 (local.get 0)) (call $wait) (br 0)) (unreachable)",
        "(call $wait) (try_table (catch_all 0) (throw $oops)) (unreachable)",
        "(try_table (catch $oops 0) (call $fail)) (unreachable)",
        "try (call $fail) (unreachable) catch $oops (unreachable) catch_all end",
        "try try (call $fail) delegate 0 (unreachable) catch_all end",
        "(return_call $wait)",
    ] {
        assert_eq!(count_caller_suspend_points(body)?, 1, "{body}");
    }
    Ok(())
}

wasm_suspend_tests::register_tests![
    a_suspension_that_ends_in_failure_needs_no_frames_above_it,
    any_way_from_a_suspension_to_a_return_needs_them
];
