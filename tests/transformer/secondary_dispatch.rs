//! A run of suspend points that leave locals unchanged gets a secondary dispatch point, and resumes through it.

use anyhow::{Result, ensure};
use wasm_suspend::{Options, transform};
use wasm_suspend_tests::differential::Case;
use wasmparser::{Operator, Parser, Payload};

const LOCALS: u32 = 8;

/// A function without loops or `if`s that sets its locals, runs `step` twelve times, and adds them up.
fn program(step: &str) -> Result<Vec<u8>> {
    let each = |text: fn(u32) -> String| (0..LOCALS).map(text).collect::<String>();
    Ok(wat::parse_str(format!(
        r#"(import "env" "get" (func $get (result i32))) (memory (export "memory") 1)
           (func (export "run") (result i32) (local {}) {} {} (i32.const 0) {})"#,
        each(|_| "i32 ".into()),
        each(|local| format!("(local.set {local} (i32.add (memory.size) (i32.const {local})))")),
        step.repeat(12),
        each(|local| format!("(i32.mul (i32.const 31)) (i32.add (local.get {local}))")),
    ))?)
}

/// The `if`s on a global in the first function: one at its top, and one for each secondary dispatch point.
fn count_secondary_dispatches(wasm: &[u8]) -> Result<usize> {
    let output = transform(wasm, &Options::default())?.wasm;
    for payload in Parser::new(0).parse_all(&output) {
        let Payload::CodeSectionEntry(body) = payload? else { continue };
        let code = body.get_operators_reader()?.into_iter().collect::<Result<Vec<_>, _>>()?;
        let tests = code.windows(2);
        let tests =
            tests.filter(|it| matches!(it, [Operator::GlobalGet { .. }, Operator::If { .. }]));
        return Ok(tests.count() - 1);
    }
    unreachable!("it has a function")
}

fn unchanged_locals_get_a_dispatch_point() -> Result<()> {
    for step in [
        "(block (local.set 0 (i32.add (call $get) (local.get 0))))",
        "(block (br_if 0 (i32.and (local.get 0) (i32.const 4))) (local.set 0 (call $get)))",
        "(block (try_table (catch_all 0) (local.set 1 (i32.xor (call $get) (local.get 1)))))",
    ] {
        let wasm = program(step)?;
        // Each `try_table` is a dispatch scope with a test of its own.
        let regions = if step.contains("try_table") { 12 } else { 0 };
        assert_eq!(count_secondary_dispatches(&wasm)?, regions + 1, "{step}");
        for seed in 0..4 {
            let statistics = Case { wasm: wasm.clone(), seed }.check()?;
            ensure!(statistics.suspensions > 0, "nothing suspended");
        }
    }
    Ok(())
}

fn locals_that_change_do_not() -> Result<()> {
    let change = |local| format!("(local.set {local} (i32.ctz (local.get {local})))");
    let step =
        format!("(block (drop (call $get))) {}", (0..LOCALS).map(change).collect::<String>());
    assert_eq!(count_secondary_dispatches(&program(&step)?)?, 0);
    Ok(())
}

wasm_suspend_tests::register_tests![
    unchanged_locals_get_a_dispatch_point,
    locals_that_change_do_not
];
