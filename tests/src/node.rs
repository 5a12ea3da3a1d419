//! The differential test on Node, which unlike wasmtime runs legacy exceptions.

use crate::differential::{Case, Statistics};
use crate::properties::{VARIANTS, transform_and_check};
use crate::random::RandomSource;
use crate::structured::{Exceptions, Profile};
use crate::tools::{find_tool, get_checkout_path, run_command};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use wasm_suspend::{Abi, Optimize};

/// A version of Node, with the JavaScript shim built.
pub struct Node {
    program: PathBuf,
    /// Whether it has garbage collection, `exnref` and multiple memories.
    pub modern: bool,
    /// How long a script may take.
    pub timeout: Duration,
}

impl Node {
    /// Finds `node20`, which has no tag for its own exceptions, or `node26`, which has.
    pub fn find(name: &str) -> Result<Self> {
        ensure!(
            get_checkout_path("dist/index.js").exists(),
            "the shim is not built; run scripts/setup"
        );
        Ok(Self {
            program: find_tool(name)?,
            modern: name != "node20",
            timeout: Duration::from_secs(300),
        })
    }

    /// Runs a script of `tests/node` on a file, and parses the JSON that it prints.
    pub fn run(&self, script: &str, file: &Path) -> Result<Value> {
        let mut command = Command::new(&self.program);
        command.arg(get_checkout_path("tests/node").join(script)).arg(file);
        let printed = run_command(&mut command, self.timeout)?;
        serde_json::from_str(&printed).context(printed)
    }

    /// Generates a structured program that this version runs, most often with legacy exceptions.
    pub fn generate(&self, random: &mut RandomSource, steps: usize) -> Result<Case> {
        let profile = Profile::pick(random, steps);
        let exnref = self.modern && random.one_in(4);
        let exceptions = if exnref { Exceptions::Exnref } else { Exceptions::Legacy };
        let gc = profile.gc && self.modern;
        Case::structured(random, Profile { gc, exceptions, javascript: true, ..profile })
    }

    /// Checks every variant of each case, in one process.
    pub fn check(&self, cases: &[Case]) -> Result<Vec<Result<Statistics>>> {
        let directory = tempfile::tempdir()?;
        let mut prepared = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            prepared.push(prepare(case, &directory.path().join(index.to_string()), self.modern));
        }
        let manifest = directory.path().join("cases.json");
        let runnable: Vec<&Value> = prepared.iter().flatten().collect();
        std::fs::write(&manifest, json!(runnable).to_string())?;

        let outcomes = self.run("differential.mjs", &manifest)?;
        let mut outcomes = outcomes.as_array().context("expected a list")?.iter();
        let to_statistics = |prepared: Result<Value>| {
            let is_split = prepared?["twins"] != 0;
            let outcome = outcomes.next().context("an outcome is missing")?;
            let suspensions =
                outcome.as_u64().with_context(|| outcome.as_str().unwrap_or("").to_owned())?;
            let suspending = u64::from(suspensions > 0);
            Ok(Statistics {
                modules: 1,
                suspending,
                suspensions,
                split_count: suspending & u64::from(is_split),
            })
        };
        Ok(prepared.into_iter().map(to_statistics).collect())
    }
}

/// Writes the original and its variants beside `stem`, and describes them.
fn prepare(case: &Case, stem: &Path, has_multi_memory: bool) -> Result<Value> {
    std::fs::write(stem, &case.wasm)?;
    let (mut variants, mut split_count) = (Vec::new(), 0);
    for variant @ (abi, optimize) in VARIANTS {
        let name = format!("{variant:?}");
        let mut options = case.options(variant)?;
        options.multi_memory &= has_multi_memory;
        let output = transform_and_check(&case.wasm, &options);
        let output = output.with_context(|| format!("under {name}"))?;
        let file = stem.with_extension(&name);
        std::fs::write(&file, output.wasm)?;
        split_count += if optimize == Optimize::Balanced { output.report.twins } else { 0 };
        let (asyncify, suspending_imports) = (abi == Abi::Asyncify, output.report.imports);
        variants
            .push(json!({ "name": name, "file": file, "asyncify": asyncify, "suspendingImports": suspending_imports }));
    }
    Ok(
        json!({ "file": stem, "seed": case.seed as u32, "variants": variants, "twins": split_count }),
    )
}
