//! The commands of `docs/testing.md` work.

use anyhow::{Result, ensure};
use std::process::Command;
use std::time::Duration;
use wasm_suspend_tests::harness::require;
use wasm_suspend_tests::node::Node;
use wasm_suspend_tests::shrink::shrink;
use wasm_suspend_tests::tools::{get_checkout_path, run_command};

/// What follows `prefix` in each line of the page that starts with it.
fn find_commands(prefix: &str) -> Result<Vec<String>> {
    let page = std::fs::read_to_string(get_checkout_path("docs/testing.md"))?;
    let found: Vec<String> =
        page.lines().filter_map(|line| Some(line.strip_prefix(prefix)?.into())).collect();
    ensure!(!found.is_empty(), "the page has no `{prefix}`");
    Ok(found)
}

fn long_runs_work_on_a_few_modules() -> Result<()> {
    for arguments in find_commands("cargo run --bin differential -- --modules ")? {
        if arguments.contains("--node") {
            require(Node::find("node20"))?;
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_differential"));
        command.args(["--modules", "3"]).args(arguments.split(' ').skip(1));
        let printed = run_command(&mut command, Duration::from_secs(300))?;
        ensure!(printed.contains("of which 3 suspended"), printed);
    }
    Ok(())
}

/// `scripts/test` compiles them, and the other tests check their properties.
fn fuzz_targets_exist() -> Result<()> {
    for arguments in find_commands("cargo fuzz run ")? {
        let target = arguments.rsplit(' ').next().unwrap_or_default();
        ensure!(
            get_checkout_path(&format!("fuzz/fuzz_targets/{target}.rs")).exists(),
            "no {target}"
        );
    }
    Ok(())
}

fn shrinking_keeps_only_what_fails() -> Result<()> {
    let wasm = wat::parse_str(
        "(global i32 (i32.const 5))
         (func (block (loop (drop (i32.const 2)) (drop (i64.popcnt (i64.const 3))))))
         (func (drop (f32.const 1)))",
    )?;
    let text = shrink(&wasm, |wasm| wasmprinter::print_bytes(wasm).unwrap().contains("popcnt"))?;
    let gone = ["global", "block", "loop", "f32"].iter().all(|word| !text.contains(word));
    ensure!(text.contains("popcnt") && gone, text);
    Ok(())
}

wasm_suspend_tests::register_tests![
    long_runs_work_on_a_few_modules,
    fuzz_targets_exist,
    shrinking_keeps_only_what_fails
];
