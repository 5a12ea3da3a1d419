//! Extreme inputs finish or are rejected, at a cost in proportion to their size.

mod allocator;
mod shapes;

use allocator::Usage;
use anyhow::{Context, Result, bail, ensure};
use std::sync::mpsc;
use std::time::Duration;
use wasm_suspend::{Error, ErrorKind, Options, transform};
use wasm_suspend_tests::differential::Case;
use wasm_suspend_tests::harness::{create_trial, require, run_tests};
use wasm_suspend_tests::node::Node;
use wasm_suspend_tests::properties::{VARIANTS, is_valid, options};

/// Only there to end a test that would not.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Too little for recursion over nested blocks or a chain of calls.
const STACK_BYTES: usize = 512 << 10;
/// How much more ten times the input may cost. Vectors that double can add a factor of two.
const MAX_GROWTH: usize = 20;

type Shape = fn(usize) -> String;

struct Measured {
    output: Result<Vec<u8>, Error>,
    usage: Usage,
}

/// Transforms on a thread of its own, under caps on time, stack and memory.
fn measure(input: &[u8], options: Options) -> Result<Measured> {
    let (sender, receiver) = mpsc::channel();
    let copy = input.to_vec();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let output = transform(&copy, &options).map(|output| output.wasm);
        sender.send(Measured { output, usage: allocator::usage() }).ok();
    })?;
    let measured = receiver.recv_timeout(TIMEOUT).context("the transformer did not finish")?;
    let (peak, size) = (measured.usage.peak as usize, input.len());

    ensure!(peak <= (30 << 20) + 128 * size, "it took {peak} bytes for an input of {size}");
    Ok(measured)
}

/// V8 has limits that the validator has not, such as the length of a `br_table`.
fn check_accepted(output: &[u8]) -> Result<()> {
    ensure!(is_valid(output), "the output is invalid");
    let node = require(Node::find("node26"))?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, output)?;
    node.run("compile.mjs", file.path()).context("Node refuses the output").map(drop)
}

/// The shape transforms at this size, for about ten times the cost of a tenth of it.
fn check_scaling(shape: Shape, size: usize) -> Result<()> {
    let (small, large) = (wat::parse_str(shape(size / 10))?, wat::parse_str(shape(size))?);
    // Between them these have each ABI and each mode.
    for variant in [VARIANTS[0], VARIANTS[3]] {
        let (before, after) =
            (measure(&small, options(variant))?, measure(&large, options(variant))?);
        let (small_output, output) = (before.output?, after.output?);
        check_accepted(&output)?;
        let sizes = (small_output.len(), output.len());
        for (what, (from, to)) in
            [("output", sizes), ("allocation", (before.usage.total, after.usage.total))]
        {
            ensure!(to <= MAX_GROWTH * from, "{what} grew from {from} to {to} bytes");
        }
    }
    Ok(())
}

/// The shape gives an output that engines accept.
fn check_fits(shape: Shape, size: usize) -> Result<()> {
    check_accepted(&measure(&wat::parse_str(shape(size))?, options(VARIANTS[0]))?.output?)
}

/// The shape gives a limit error whose message contains `expected`.
fn check_rejected(shape: Shape, size: usize, expected: &str) -> Result<()> {
    let Err(error) = measure(&wat::parse_str(shape(size))?, options(VARIANTS[0]))?.output else {
        bail!("size {size} was accepted")
    };
    ensure!(
        error.kind() == ErrorKind::Limit && error.message().contains(expected),
        "expected a limit error with `{expected}`: {error}"
    );
    Ok(())
}

/// The shape gives the original's results while it suspends.
fn check_execution(shape: Shape, size: usize) -> Result<()> {
    let case = Case { wasm: wat::parse_str(shape(size))?, seed: 1 };
    ensure!(case.check()?.suspensions > 0, "nothing suspended");
    Ok(())
}

macro_rules! limits {
    ($($shape:ident: $($check:ident($($arg:expr),*)),*;)*) => {
        fn main() {
            run_tests([$(create_trial(stringify!($shape), || {
                $($check(shapes::$shape, $($arg),*)?;)*
                Ok(())
            })),*])
        }
    };
}

limits! {
    additions: check_scaling(60_000), check_execution(6_000);
    calls: check_scaling(100_000), check_execution(300);
    skipped_calls: check_execution(2_100);
    nested_blocks: check_scaling(100_000), check_execution(300);
    nested_loops: check_scaling(20_000), check_execution(50);
    nested_ifs: check_scaling(50_000), check_execution(100);
    nested_try_tables: check_scaling(20_000), check_execution(50);
    nested_legacy_handlers: check_scaling(5_000);
    live_locals: check_scaling(49_000), check_execution(1_500), check_fits(50_000);
    // Liveness takes locals times calls, up to a fixed budget that 16,000 of each nearly use up.
    locals_across_calls: check_scaling(49_000), check_execution(40), check_fits(16_000);
    locals_dying_between_calls: check_scaling(49_000), check_execution(40), check_fits(16_000);
    operands: check_scaling(40_000), check_execution(1_500), check_rejected(60_000, "big");
    operands_under_calls: check_execution(40), check_fits(20_000);
    switch_cases: check_scaling(50_000), check_execution(100);
    functions: check_scaling(50_000), check_execution(100), check_rejected(1_000_000, "functions");
    indirect_types: check_scaling(20_000), check_execution(20);
    parameters: check_scaling(990), check_execution(999), check_rejected(1_000, "wide");
    code_bytes: check_rejected(7_654_321, "big");
}
