//! One driver sees the same of the original, of this transformer's output and of Binaryen's.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use wasm_suspend::{Abi, Optimize, transform};
use wasm_suspend_tests::differential::{Case, Original, Source};
use wasm_suspend_tests::harness::require;
use wasm_suspend_tests::properties;
use wasm_suspend_tests::random::map_seeds;
use wasm_suspend_tests::structured::{Exceptions, Profile};
use wasm_suspend_tests::tools::{find_tool, run_command};

fn asyncify(wasm_opt: &Path, wasm: &[u8]) -> Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, wasm)?;
    let mut command = Command::new(wasm_opt);
    command.arg(file.path()).args(["--asyncify", "--all-features", "-o"]).arg(file.path());
    run_command(command.env("BINARYEN_CORES", "1"), Duration::from_secs(60))?;
    Ok(std::fs::read(&file)?)
}

fn the_host_sees_the_same() -> Result<()> {
    let wasm_opt = require(find_tool("wasm-opt-121"))?;
    let compared = map_seeds(40, |random| {
        let case = if random.one_in(2) {
            Case::generate(random, Source::Smith, 4)?
        } else {
            // Binaryen refuses or miscompiles these features.
            let (references, gc, tail_calls, exceptions) = (false, false, false, Exceptions::None);
            let profile =
                Profile { references, gc, tail_calls, exceptions, ..Profile::pick(random, 10) };
            Case::structured(random, profile)?
        };
        let Ok(binaryen_output) = asyncify(&wasm_opt, &case.wasm) else { return Ok(false) };
        let Some(original) = Original::run(&case)? else { return Ok(false) };
        let output =
            transform(&case.wasm, &properties::options((Abi::Asyncify, Optimize::Balanced)))?;
        let suspending_imports = output.report.imports;
        let count = original
            .compare(&output.wasm, Abi::Asyncify, suspending_imports.clone())
            .context("ours")?;
        let binaryen_count = original
            .compare(&binaryen_output, Abi::Asyncify, suspending_imports)
            .context("Binaryen's")?;
        ensure!(count == binaryen_count, "{count} suspensions for Binaryen's {binaryen_count}");
        Ok(count > 0)
    })?;
    let count = compared.iter().filter(|&&suspended| suspended).count();
    eprintln!("Binaryen took {count} of {} modules, and agrees", compared.len());
    ensure!(count >= 15, "too few modules were compared");
    Ok(())
}

wasm_suspend_tests::register_tests![the_host_sees_the_same];
