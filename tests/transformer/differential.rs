//! Generated modules behave the same when transformed, in every variant.

use anyhow::{Context, Result, ensure};
use wasm_suspend::transform;
use wasm_suspend_tests::differential::{Case, Original, Source, Statistics};
use wasm_suspend_tests::harness::require;
use wasm_suspend_tests::node::Node;
use wasm_suspend_tests::properties;
use wasm_suspend_tests::random::map_seeds;
use wasm_suspend_tests::structured::Profile;

/// A generator whose modules did not suspend would pass while testing nothing.
fn check_most_suspend(name: &str, all_statistics: Vec<Statistics>) -> Result<Statistics> {
    let mut total = Statistics::default();
    all_statistics.into_iter().for_each(|statistics| total += statistics);
    eprintln!("{name}: {total}");
    ensure!(2 * total.suspending > total.modules, "too few modules suspended");
    Ok(total)
}

fn smith_modules() -> Result<()> {
    let all_statistics =
        map_seeds(60, |random| Case::generate(random, Source::Smith, 16)?.check())?;
    check_most_suspend("wasm-smith", all_statistics).map(drop)
}

fn structured_programs() -> Result<()> {
    let all_statistics =
        map_seeds(40, |random| Case::generate(random, Source::Structured, 10)?.check())?;
    check_most_suspend("structured programs", all_statistics).map(drop)
}

fn interpreter_loops() -> Result<()> {
    let all_statistics = map_seeds(4, |random| {
        let profile = Profile { interpreter: true, ..Profile::pick(random, 4) };
        Case::structured(random, profile)?.check()
    })?;
    ensure!(
        check_most_suspend("interpreter loops", all_statistics)?.split_count > 0,
        "no function was split"
    );
    Ok(())
}

fn legacy_exceptions_on_node() -> Result<()> {
    for name in ["node20", "node26"] {
        let node = require(Node::find(name))?;
        let outcomes = node.check(&map_seeds(60, |random| node.generate(random, 16))?)?;
        let outcomes = outcomes.into_iter().enumerate();
        let all_statistics =
            outcomes.map(|(seed, outcome)| outcome.context(format!("{name}, seed {seed}")));
        check_most_suspend(name, all_statistics.collect::<Result<_>>()?)?;
    }
    Ok(())
}

fn a_wrong_local_is_detected() -> Result<()> {
    let program = |value: u32| {
        wat::parse_str(format!(
            r#"(import "env" "pause" (func $pause)) (memory (export "memory") 1)
               (func (export "run") (result i32) (local i32)
                 (local.set 0 (i32.const {value})) (call $pause) (local.get 0))"#
        ))
    };
    let case = Case { wasm: program(1)?, seed: 0 };
    let original = Original::run(&case)?.context("it ran out")?;
    for variant @ (abi, _) in properties::VARIANTS {
        let other = transform(&program(2)?, &properties::options(variant))?;
        let error = original.compare(&other.wasm, abi, other.report.imports).unwrap_err();
        ensure!(error.to_string().starts_with("the runs differ"), error);
    }
    Ok(())
}

wasm_suspend_tests::register_tests![
    smith_modules,
    structured_programs,
    interpreter_loops,
    legacy_exceptions_on_node,
    a_wrong_local_is_detected
];
