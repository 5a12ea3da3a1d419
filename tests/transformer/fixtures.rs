//! Runs handwritten modules against their transformed forms: the file tests of the generated code,
//! and `fixtures/regressions`, where each file is a module that was once transformed wrongly.
//!
//! A line `;; seed N` adds a seed, and `;; engine NAME` selects a version of Node over wasmtime.

use anyhow::{Result, ensure};
use std::path::Path;
use wasm_suspend_tests::differential::{Case, Statistics};
use wasm_suspend_tests::harness::{Trial, create_trial, require};
use wasm_suspend_tests::node::Node;
use wasm_suspend_tests::tools::get_checkout_path;

pub fn list_tests() -> Vec<Trial> {
    let mut trials = Vec::new();
    for directory in ["fixtures/regressions", "cli/tests/codegen"] {
        for entry in get_checkout_path(directory).read_dir().expect(directory) {
            let path = entry.expect(directory).path();
            if path.extension() == Some("wat".as_ref()) && !imports_intrinsics(&path) {
                let name = format!("fixtures::{directory}/{}", path.file_name().unwrap().display());
                trials.push(create_trial(&name, move || compare_with_original(&path)));
            }
        }
    }
    trials
}

/// Such a module has no meaning until it is transformed. `coroutines.rs` runs some.
fn imports_intrinsics(path: &Path) -> bool {
    std::fs::read_to_string(path).is_ok_and(|text| text.contains(r#"(import "asyncify""#))
}

/// The text that follows `;; key` at the start of a line.
fn find_directive<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(";; ")?.strip_prefix(key)).map(str::trim)
}

fn compare_with_original(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let wasm = wat::parse_str(&text)?;
    let extra_seed = find_directive(&text, "seed ").map(str::parse).transpose()?;
    let cases: Vec<Case> =
        (0..3).chain(extra_seed).map(|seed| Case { wasm: wasm.clone(), seed }).collect();
    let outcomes = match find_directive(&text, "engine ") {
        Some(name) => require(Node::find(name))?.check(&cases)?,
        None => cases.iter().map(Case::check).collect(),
    };
    let all_statistics: Vec<Statistics> = outcomes.into_iter().collect::<Result<_>>()?;
    ensure!(
        all_statistics.iter().any(|statistics| statistics.suspensions > 0),
        "nothing suspended"
    );
    Ok(())
}
