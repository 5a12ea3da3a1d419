//! The specification's test suite passes with probes in every module and suspension in every probe.

mod modules;
mod script;
mod values;

use anyhow::{Context, Result, ensure};
use modules::{Counts, MALFORMED_TEXT, Mode, expect_rejection, prepare};
use script::Script;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use wasm_suspend::Optimize;
use wasm_suspend_tests::harness::require;
use wasm_suspend_tests::node::Node;
use wasm_suspend_tests::run;
use wasm_suspend_tests::tools::{find_tool, run_command};
use wasm_suspend_wasmtime::Linker;
use wasmtime::{Engine, Module};
use wast::{Wast, WastDirective, lexer::Lexer, parser};

const ORPHANED: &str =
    "ran without suspending: a shim cannot reach an instance that failed to start";
/// The assertions that call a function which such an instance left in a table.
const ORPHANS: [(&str, usize); 5] = [
    ("linking.wast", 410),
    ("linking.wast", 423),
    ("linking.wast", 610),
    ("linking0.wast", 42),
    ("linking3.wast", 83),
];
const OUTDATED: &str = "the threads proposal calls several memories or tables invalid";

/// The scripts under `SPEC_TESTSUITE` that use legacy exceptions, or else the others.
fn list_scripts(legacy: bool) -> Result<Vec<PathBuf>> {
    let root = std::env::var("SPEC_TESTSUITE").context("SPEC_TESTSUITE names no test suite")?;
    let (mut pending, mut scripts) = (vec![PathBuf::from(root)], Vec::new());
    while let Some(directory) = pending.pop() {
        for entry in directory.read_dir().with_context(|| directory.display().to_string())? {
            let path = entry?.path();
            if path.is_dir() {
                pending.push(path);
            } else if path.extension() == Some("wast".as_ref())
                && directory.ends_with("legacy") == legacy
            {
                scripts.push(path);
            }
        }
    }
    scripts.sort();
    Ok(scripts)
}

fn run_script(mut script: Script, path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let mut lexer = Lexer::new(&text);
    lexer.allow_confusing_unicode(true);
    let buffer = parser::ParseBuffer::new_with_lexer(lexer)?;
    for directive in parser::parse::<Wast>(&buffer)?.directives {
        let span = directive.span();
        let line = || span.linecol_in(&text).0 + 1;
        if let WastDirective::AssertInvalid {
            message: "multiple memories" | "multiple tables",
            ..
        } = directive
        {
            script.counts.exclude(OUTDATED);
            continue;
        }
        script.suspends = !ORPHANS.iter().any(|&(file, at)| path.ends_with(file) && at == line());
        if !script.suspends {
            script.counts.exclude(ORPHANED);
        }
        script.run(directive).with_context(|| format!("line {}", line()))?;
    }
    Ok(())
}

fn run_on_wasmtime(mode: Mode) -> Result<()> {
    let paths = require(list_scripts(false))?;
    let linker = Linker::new(&Engine::new(&run::config())?)?;
    let spectest = prepare(&wat::parse_str(include_str!("spectest.wat"))?, mode)?;
    let spectest = Module::new(linker.engine(), spectest)?;
    let (mut counts, mut failures) = (Counts::default(), Vec::new());
    for path in &paths {
        let outcome = run_script(Script::new(&linker, &spectest, mode, &mut counts)?, path);
        failures.extend(outcome.err().map(|error| format!("{}: {error:#}", path.display())));
    }
    counts.finish(&format!("{} scripts on wasmtime, {mode:?}", paths.len()))?;
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

fn balanced_on_wasmtime() -> Result<()> {
    run_on_wasmtime(Mode { optimize: Optimize::Balanced, multi_memory: false })
}

fn speed_on_wasmtime() -> Result<()> {
    run_on_wasmtime(Mode { optimize: Optimize::Speed, multi_memory: false })
}

fn multi_memory_on_wasmtime() -> Result<()> {
    run_on_wasmtime(Mode { optimize: Optimize::Balanced, multi_memory: true })
}

/// Transforms the modules of a script that wast2json wrote, and keeps the commands for Node.
fn prepare_commands(script: &Path, mode: Mode, counts: &mut Counts) -> Result<()> {
    let parsed: Value = serde_json::from_slice(&std::fs::read(script)?)?;
    let mut commands = Vec::new();
    for command in parsed["commands"].as_array().context("no commands")? {
        let file = command["filename"].as_str().map(|name| script.with_file_name(name));
        match file {
            Some(_) if command["module_type"] == "text" => counts.exclude(MALFORMED_TEXT),
            Some(file) if command["type"] == "module" => {
                std::fs::write(&file, prepare(&std::fs::read(&file)?, mode)?)?;
                counts.modules += 1;
                commands.push(command);
            }
            Some(file) => expect_rejection(&std::fs::read(file)?, counts)?,
            None => commands.push(command),
        }
    }
    Ok(std::fs::write(script, json!({ "commands": commands }).to_string())?)
}

fn legacy_exceptions_on_node() -> Result<()> {
    let needs = || {
        anyhow::Ok((
            list_scripts(true)?,
            find_tool("wast2json")?,
            [Node::find("node20")?, Node::find("node26")?],
        ))
    };
    let (paths, wast2json, nodes) = require(needs())?;
    let directory = tempfile::tempdir()?;
    let script = directory.path().join("script.json");
    let mut counts = Counts::default();
    for path in &paths {
        for (node, optimize) in
            nodes.iter().flat_map(|node| [(node, Optimize::Balanced), (node, Optimize::Speed)])
        {
            let mut command = Command::new(&wast2json);
            command
                .args(["--enable-exceptions", "--enable-tail-call", "-o"])
                .arg(&script)
                .arg(path);
            run_command(&mut command, Duration::from_secs(60))?;
            let multi_memory = node.modern && optimize == Optimize::Balanced;
            prepare_commands(&script, Mode { optimize, multi_memory }, &mut counts)?;
            let ran = node.run("spec.mjs", &script).with_context(|| path.display().to_string())?;
            counts.assertions += ran["assertions"].as_u64().context("no count")?;
            counts.suspensions += ran["suspensions"].as_u64().context("no count")?;
        }
    }
    counts.finish(&format!("{} legacy scripts, on two Nodes in two modes", paths.len()))
}

wasm_suspend_tests::register_tests![
    balanced_on_wasmtime,
    speed_on_wasmtime,
    multi_memory_on_wasmtime,
    legacy_exceptions_on_node
];
