//! The `wasm-suspend` command.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use wasm_suspend::{Options, Report};

use crate::args::Args;
use crate::binaryen::function_names::assign_names;
use crate::binaryen::pass_arguments::set_function_names;
use crate::binaryen::spellings::{Translation, translate_arguments};
use crate::console::Console;
use crate::destinations::{Job, plan_jobs};
use crate::host::Host;
use crate::opt::binaryen_root::create_binaryen_root;
use crate::{input, options, output};

/// Runs `wasm-suspend` and returns its exit status. `arguments` excludes the program's name.
pub fn run(arguments: impl IntoIterator<Item = OsString>, host: &impl Host) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let console = Console::new(host, &arguments);
    match execute_command(arguments, host, &console) {
        Ok(()) => 0,
        Err(error) => console.print_error(&error),
    }
}

fn execute_command<H: Host>(
    arguments: Vec<OsString>,
    host: &H,
    console: &Console<H>,
) -> Result<()> {
    let Translation { arguments, uses_binaryen_names } = translate_arguments(arguments)?;
    let args = match Args::try_parse_from(arguments) {
        Err(help) if !help.use_stderr() => return console.print_help(&help),
        parsed => parsed?,
    };
    if let Some(shell) = args.completions {
        return output::write_stdout(host, &generate_completions(shell));
    }
    if let Some(root) = &args.create_binaryen_root {
        return create_binaryen_root(host, root);
    }

    let jobs = plan_jobs(&args, host)?;
    let options = options::read(&args, host, console)?;
    let mut files =
        Vec::from_iter(args.companion.clone().map(|path| (path, wasm_suspend::companion())));
    let mut reports = Vec::new();
    for job in &jobs {
        let module = input::read_module(host, job.input)?;
        if args.in_place && module.is_text {
            bail!(
                "--in-place would overwrite the WAT source {}\n  help: use --out-dir DIR",
                job.input.display()
            );
        }
        let mut options = options.clone();
        // The transformer gives the better message for an invalid module.
        if uses_binaryen_names && let Ok(names) = assign_names(&module.wasm) {
            set_function_names(&mut options, names);
        }
        #[cfg(not(target_family = "wasm"))]
        if args.print_ir {
            let text = wasm_suspend::print_ir(&module.wasm, &options)?;
            return output::write_stdout(host, text.as_bytes());
        }
        reports.push(transform_module(&args, console, job, &module.wasm, &options, &mut files)?);
    }
    if let Some(directory) = &args.out_dir {
        output::create_directory(host, directory)?;
    }
    output::write_all(host, &files)?;
    for (job, report) in jobs.iter().zip(&reports) {
        console.print_summary(&args, &format_prefix(&args, job), report);
    }
    Ok(())
}

/// Transforms one module, and appends what must be written to `files`.
fn transform_module<H: Host>(
    args: &Args,
    console: &Console<H>,
    job: &Job,
    wasm: &[u8],
    options: &Options,
    files: &mut Vec<(PathBuf, Vec<u8>)>,
) -> Result<Report> {
    let transformed = console
        .run_with_progress(args, |progress| {
            wasm_suspend::transform_with_progress(wasm, options, progress)
        })
        .with_context(|| input::describe_path(job.input))?;
    let report = transformed.report;
    for warning in &report.warnings {
        console.print_warning(&format!("{}{warning}", format_prefix(args, job)));
    }

    files.extend(args.report.clone().map(|path| (path, report.to_json(options).into_bytes())));
    for function in &args.why {
        files.push((output::get_standard_stream_path().into(), report.why(function)?.into_bytes()));
    }
    files.extend(args.output_source_map.clone().zip(transformed.source_map.map(Vec::from)));
    if let Some(path) = job.output.clone() {
        let wasm = transformed.wasm;
        files.push((path, if args.wat { wasmprinter::print_bytes(wasm)?.into() } else { wasm }));
    }
    Ok(report)
}

/// With several inputs, each message starts with the path of its input.
fn format_prefix(args: &Args, job: &Job) -> String {
    if args.inputs.len() > 1 { format!("{}: ", job.input.display()) } else { String::new() }
}

fn generate_completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "wasm-suspend", &mut script);
    script
}
