//! Runs `fixtures/shim/`, which the JavaScript shim runs too. Its README has the format.

use std::collections::HashMap;
use std::fs;
use std::task::Poll;

use wasm_suspend::Optimize;
use wasm_suspend_wasmtime::{HostFunc, Instance, Step};
use wasmtime::error::Context;
use wasmtime::{ExternRef, Module, Result, Tag, Trap, Val, bail, ensure, format_err};

use crate::support::{ENGINE, TestHost, create_exception, get_shim_error};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");

/// Values are compared in the script's notation.
enum Outcome {
    Suspended(wasm_suspend_wasmtime::Call, String),
    Ended(String),
}

struct Runner {
    /// The data describes the import that was called last.
    host: TestHost<String>,
    instance: Instance,
    calls: HashMap<String, Outcome>,
}

/// Returns the name and the text of each fixture that wasmtime can run.
fn read_fixtures() -> Result<Vec<(String, String)>> {
    let mut fixtures = Vec::new();
    for entry in fs::read_dir(format!("{FIXTURES}/shim"))? {
        let path = entry?.path();
        let text = fs::read_to_string(&path)?;
        let needs_legacy_exceptions = get_script(&text)
            .any(|line| line.starts_with("needs") && line.contains("legacy-exceptions"));
        if path.extension().is_some_and(|it| it == "wat") && !needs_legacy_exceptions {
            fixtures.push((path.file_stem().unwrap().display().to_string(), text));
        }
    }
    ensure!(!fixtures.is_empty(), "found no fixtures");
    Ok(fixtures)
}

fn get_script(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix(";;> "))
}

#[test]
fn fixtures_run_in_each_combination_of_frame_forms() -> Result<()> {
    for (name, text) in read_fixtures()? {
        // Bit N says whether module N uses `multi_memory`.
        for forms in 0..1 << text.matches("\n(module").count() {
            for optimize in [Optimize::Balanced, Optimize::Speed] {
                run_fixture(&text, |host, index, wat| {
                    host.options.optimize = optimize;
                    host.options.multi_memory = forms >> index & 1 == 1;
                    host.compile(wat)
                })
                .with_context(|| format!("{name}, {optimize:?}, forms {forms:b}"))?;
            }
        }
    }
    Ok(())
}

#[test]
fn stored_modules_of_earlier_releases_run() -> Result<()> {
    let mut run_count = 0;
    for (name, text) in read_fixtures()? {
        for release in fs::read_dir(format!("{FIXTURES}/stored"))? {
            let release = release?.path();
            let get_path = |index| release.join(format!("{name}.{index}.wasm"));
            if get_path(0).exists() {
                run_fixture(&text, |_, index, _| Module::from_file(&ENGINE, get_path(index)))
                    .with_context(|| format!("{name} of {}", release.display()))?;
                run_count += 1;
            }
        }
    }
    ensure!(run_count > 0, "found no stored modules");
    Ok(())
}

#[test]
fn a_suspension_through_both_interface_versions_says_to_transform_again() -> Result<()> {
    for name in ["linked-import", "shared-table"] {
        let text = fs::read_to_string(format!("{FIXTURES}/shim/{name}.wat"))?;
        for stored_index in [0, 1] {
            let outcome = run_fixture(&text, |host, index, wat| match index == stored_index {
                true => {
                    Module::from_file(&ENGINE, format!("{FIXTURES}/stored/1/{name}.{index}.wasm"))
                }
                false => host.compile(wat),
            });
            let message = get_shim_error(outcome).to_string();
            assert!(message.contains("versions 1 and 2") && message.contains("again"), "{message}");
        }
    }
    Ok(())
}

/// `get_module` gets the index and the text of each module.
fn run_fixture(
    text: &str,
    get_module: impl Fn(&mut TestHost<String>, usize, &str) -> Result<Module>,
) -> Result<()> {
    let mut host = TestHost::with(&ENGINE, String::new());
    let mut last = None;
    for (index, rest) in text.split("\n(module").skip(1).enumerate() {
        let module = get_module(&mut host, index, &format!("(module{rest}"))?;
        let instance = *last.insert(instantiate(&mut host, &module)?);
        if let Some(name) = rest.strip_prefix(" $").and_then(|it| it.split_whitespace().next()) {
            host.linker.instance(&mut host.store, name, instance)?;
        }
    }
    let instance = last.ok_or_else(|| format_err!("no module"))?;
    let mut runner = Runner { host, instance, calls: HashMap::new() };
    for line in get_script(text) {
        runner.run_line(line).with_context(|| format!("at `{line}`"))?;
    }
    ensure!(runner.calls.values().all(|call| matches!(call, Outcome::Ended(_))), "a call waits");
    ensure!(runner.host.get_frame_bytes() == 0, "frames are left");
    Ok(())
}

fn instantiate(host: &mut TestHost<String>, module: &Module) -> Result<Instance> {
    let mut linker = host.linker.clone();
    for import in module.imports().filter(|import| import.module() == "wait") {
        let name = import.name().to_owned();
        let ty = import.ty().unwrap_func().clone();
        let func = HostFunc::new_stepwise(ty, move |mut caller, params, _| {
            *caller.data_mut() = format_values(&caller, &name, params)?;
            Ok(Poll::Pending)
        });
        linker.func("wait", import.name(), func)?;
    }
    linker.instantiate(&mut host.store, module)
}

fn format_values(store: impl wasmtime::AsContext, head: &str, values: &[Val]) -> Result<String> {
    let words = values.iter().map(|value| {
        Ok(match value {
            Val::I32(it) => format!(" i32:{it}"),
            Val::I64(it) => format!(" i64:{it}"),
            Val::F32(it) => format!(" f32:{}", f32::from_bits(*it)),
            Val::F64(it) => format!(" f64:{}", f64::from_bits(*it)),
            Val::ExternRef(None) => " extern:null".to_owned(),
            Val::ExternRef(Some(it)) => {
                let it = it.to_unrooted(store.as_context())?;
                let number = it.data(store.as_context())?.and_then(|it| it.downcast_ref::<u32>());
                format!(" extern:{}", number.ok_or_else(|| format_err!("unknown externref"))?)
            }
            other => bail!("a script cannot express {other:?}"),
        })
    });
    Ok(head.to_owned() + &words.collect::<Result<String>>()?)
}

impl Runner {
    fn run_line(&mut self, line: &str) -> Result<()> {
        let words: Vec<&str> = line.split_whitespace().collect();
        match words[..] {
            ["needs", ..] => Ok(()),
            ["start", call, export, ref values @ ..] => {
                let (func, params) = (self.get_func(export)?, self.parse_values(values)?);
                let step = func.start(&mut self.host.store, &params);
                self.record_outcome(call, step)
            }
            ["resume", call, ref values @ ..] => {
                let values = self.parse_values(values)?;
                let step = self.take_suspended_call(call)?.resume(&mut self.host.store, values);
                self.record_outcome(call, step)
            }
            ["throw", call, tag, ref values @ ..] => {
                let fields = self.parse_values(values)?;
                let tag =
                    self.instance.get_tag(&mut self.host.store, tag).context("no such tag")?;
                let exception = create_exception(&mut self.host.store, tag, &fields)?;
                let step = self.take_suspended_call(call)?.throw(&mut self.host.store, exception);
                self.record_outcome(call, step)
            }
            ["call", export, ref rest @ ..] => {
                let equals = rest.iter().position(|word| *word == "=").context("no `=`")?;
                let (func, params) = (self.get_func(export)?, self.parse_values(&rest[..equals])?);
                let mut results = vec![Val::I32(0); rest.len() - equals - 1];
                func.call(&mut self.host.store, &params, &mut results)?;
                ensure_equal(
                    &format_values(&self.host.store, "=", &results)?,
                    &rest[equals..].join(" "),
                )
            }
            [verb, call, ref rest @ ..] => {
                let (Outcome::Suspended(_, actual) | Outcome::Ended(actual)) = &self.calls[call];
                ensure_equal(actual, &[&[verb], rest].concat().join(" "))
            }
            _ => bail!("unknown line"),
        }
    }

    fn get_func(&mut self, name: &str) -> Result<wasm_suspend_wasmtime::Func> {
        self.instance.get_func(&mut self.host.store, name).context("no such function")
    }

    fn parse_values(&mut self, words: &[&str]) -> Result<Vec<Val>> {
        let values = words.iter().map(|word| {
            Ok(match word.split_once(':') {
                Some(("i32", it)) => it.parse::<i32>()?.into(),
                Some(("i64", it)) => it.parse::<i64>()?.into(),
                Some(("f32", it)) => it.parse::<f32>()?.into(),
                Some(("f64", it)) => it.parse::<f64>()?.into(),
                Some(("extern", "null")) => Val::null_extern_ref(),
                Some(("extern", it)) => {
                    ExternRef::new(&mut self.host.store, it.parse::<u32>()?)?.into()
                }
                _ => bail!("unknown value `{word}`"),
            })
        });
        values.collect()
    }

    fn take_suspended_call(&mut self, name: &str) -> Result<wasm_suspend_wasmtime::Call> {
        match self.calls.remove(name) {
            Some(Outcome::Suspended(call, _)) => Ok(call),
            _ => bail!("the call is not waiting"),
        }
    }

    fn record_outcome(&mut self, name: &str, step: Result<Step>) -> Result<()> {
        let store = &mut self.host.store;
        let outcome = match step {
            Ok(Step::Suspended(call)) => {
                Outcome::Suspended(call, format!("waits {}", **store.data()))
            }
            Ok(Step::Finished(results)) => {
                Outcome::Ended(format_values(store, "returns", &results)?)
            }
            Err(error) if error.is::<Trap>() => Outcome::Ended("traps".to_owned()),
            Err(error) => {
                let exception = store.take_pending_exception().ok_or(error)?;
                let thrown = exception.tag(&mut *store)?;
                let exports = self.instance.exports(&mut *store).into_iter();
                let mut tags = exports.filter_map(|(name, it)| Some((name, it.into_tag()?)));
                let (tag, _) =
                    tags.find(|(_, tag)| Tag::eq(tag, &thrown, &store)).context("unknown tag")?;
                let fields: Vec<Val> = exception.fields(&mut *store)?.collect();
                Outcome::Ended(format_values(store, &format!("throws {tag}"), &fields)?)
            }
        };
        self.calls.insert(name.to_owned(), outcome);
        Ok(())
    }
}

fn ensure_equal(actual: &str, expected: &str) -> Result<()> {
    ensure!(actual == expected, "got `{actual}`");
    Ok(())
}
