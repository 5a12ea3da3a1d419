//! The `wasm-suspend-opt` command: wasm-opt, with the transformer in place of its Asyncify pass.

pub mod binaryen_root;
mod command_line;
mod module_summary;
mod schedule;
mod stage;
mod wasm_opt;

use std::ffi::OsString;
use std::fmt::Write;

use anyhow::{Context, Result};
use clap::Parser;
use wasm_suspend::{Options, Reason, Report};

use self::command_line::CommandLine;
use self::module_summary::summarize_module;
use self::stage::{Artifact, Stage, StageFailure, StageRunner};
use self::wasm_opt::{NESTED_STATUS, NESTED_VARIABLE, run_wasm_opt};
use crate::args::Args;
use crate::binaryen::pass_arguments::set_function_names;
use crate::console::Console;
use crate::host::Host;
use crate::{input, options, output};

/// The exit status of wasm-opt for any error.
const FAILURE_STATUS: u8 = 1;

/// Runs `wasm-suspend-opt` and returns its exit status. `arguments` excludes the program's name.
pub fn run_opt(arguments: impl IntoIterator<Item = OsString>, host: &impl Host) -> u8 {
    if host.get_variable(NESTED_VARIABLE).is_some() {
        return NESTED_STATUS;
    }
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let console = Console::new(host, &[]);
    let result = match CommandLine::parse(&arguments) {
        Some(command) => run_asyncify_command(host, &console, &command).map(|()| 0),
        None => run_wasm_opt(host, &arguments),
    };
    result.unwrap_or_else(|error| match error.downcast_ref() {
        Some(&StageFailure(status)) => status,
        None => {
            console.print_error(&error);
            FAILURE_STATUS
        }
    })
}

fn run_asyncify_command<H: Host>(
    host: &H,
    console: &Console<H>,
    command: &CommandLine,
) -> Result<()> {
    let options = read_options(host, console, command)?;
    let input_path = command.input.as_deref().unwrap_or(output::get_standard_stream_path());
    let source_map = command.input_source_map.as_deref().map(|path| input::read_text(host, path));
    let input = Artifact {
        module: input::read_bytes(host, input_path)?,
        source_map: source_map.transpose()?,
        function_names: None,
    };

    let directory =
        host.create_temporary_directory().context("cannot create a temporary directory")?;
    let runner = StageRunner { host, command, temporary_directory: directory.as_ref() };
    let prepared = schedule::run_early_passes(&runner, input)?;
    let mut artifact = instrument_module(host, console, prepared.artifact, options)
        .with_context(|| input::describe_path(input_path))?;
    if let Some(passes) = prepared.remaining_passes {
        let stage = Stage { is_first: false, is_last: true, is_instrumented: true };
        artifact = runner.run_stage(stage, &artifact, passes)?;
    }

    let mut files = Vec::from_iter(command.output.clone().map(|path| (path, artifact.module)));
    files.extend(command.output_source_map.clone().zip(artifact.source_map.map(Vec::from)));
    output::write_all(host, &files)
}

fn read_options<H: Host>(host: &H, console: &Console<H>, command: &CommandLine) -> Result<Options> {
    for message in command.asyncify_arguments.describe_unknown_keys() {
        console.print_warning(&message);
    }
    let mut flags = command.asyncify_arguments.to_flags()?;
    flags.push("--abi=asyncify".into());
    let mut options = options::read(&Args::try_parse_from(flags)?, host, console)?;
    // Toolchains pass their stock list for every program, including those that never suspend.
    options.asyncify.optional_imports = true;
    Ok(options)
}

fn instrument_module<H: Host>(
    host: &H,
    console: &Console<H>,
    input: Artifact,
    mut options: Options,
) -> Result<Artifact> {
    options.source_map = input.source_map;
    if let Some(names) = &input.function_names {
        set_function_names(&mut options, names.clone());
    }
    let mut output = wasm_suspend::transform(&input.module, &options)?;
    output.report.warnings.iter().for_each(|warning| console.print_warning(warning));
    if let Some(names) = &input.function_names {
        output::write_stdout(host, format_reasons(&output.report, names).as_bytes())?;
    }
    // The transformer names its trap functions even in a module that has no names.
    if summarize_module(&input.module)?.name_section.is_none()
        && let Some(name_section) = summarize_module(&output.wasm)?.name_section
    {
        output.wasm.drain(name_section);
    }
    Ok(Artifact { module: output.wasm, source_map: output.source_map, function_names: None })
}

/// Formats the output of `asyncify-verbose` as Binaryen does. It is empty without that argument.
fn format_reasons(report: &Report, names: &[String]) -> String {
    let mut text = String::new();
    for (function, name) in report.functions.iter().zip(names) {
        let explanation = match function.reason {
            None => continue,
            Some(Reason::Import) => "is an import that can change the state".into(),
            Some(Reason::Listed) => "is in the add-list, add".into(),
            Some(Reason::Calls(callee)) => {
                format!("can change the state due to {}", names[callee as usize])
            }
            Some(_) => "can change the state due to initial scan".into(),
        };
        _ = writeln!(text, "[asyncify] {name} {explanation}");
    }
    text
}
