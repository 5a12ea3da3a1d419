//! Decides where each module is read and written, and refuses choices that would lose data.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::args::Args;
use crate::console::usage_error;
use crate::host::{Host, Stream};
use crate::output::{describe_path, get_standard_stream_path};

/// One module to transform.
pub struct Job<'a> {
    pub input: &'a Path,
    /// `None` if an explanation takes standard output and there is no `--output`.
    pub output: Option<PathBuf>,
}

/// Returns no job if only the companion is requested.
pub fn plan_jobs<'a>(args: &'a Args, host: &impl Host) -> Result<Vec<Job<'a>>> {
    let standard_stream = get_standard_stream_path();
    let why_path = (!args.why.is_empty()).then_some(standard_stream);
    if args.inputs.len() > 1 {
        check_multiple_inputs(args)?;
    }
    let jobs = if args.in_place || args.out_dir.is_some() {
        args.inputs.iter().map(|input| plan_named_job(args, input)).collect::<Result<_>>()?
    } else {
        Vec::from_iter(plan_single_job(args, host)?)
    };

    let has_binary_stdout = args.companion.as_deref() == Some(standard_stream)
        || !args.wat && jobs.iter().any(|job| job.output.as_deref() == Some(standard_stream));
    if has_binary_stdout && host.is_terminal(Stream::Stdout) {
        return Err(usage_error("will not write wasm to a terminal: use -o FILE, or -t for WAT"));
    }

    let module_files = jobs.iter().map(|job| {
        let origin =
            if jobs.len() > 1 { job.input.display().to_string() } else { "--output".into() };
        OutputFile { origin, path: job.output.as_deref(), replaces: Some(job.input) }
    });
    let other_files = [
        (
            "--output-source-map",
            args.output_source_map.as_deref(),
            args.input_source_map.as_deref(),
        ),
        ("--report", args.report.as_deref(), None),
        ("--companion", args.companion.as_deref(), None),
        ("--why", why_path, None),
    ]
    .map(|(flag, path, replaces)| OutputFile { origin: flag.into(), path, replaces });
    check_collisions(&Vec::from_iter(module_files.chain(other_files)))?;
    Ok(jobs)
}

fn check_multiple_inputs(args: &Args) -> Result<()> {
    if !args.in_place && args.out_dir.is_none() {
        return Err(usage_error("several inputs need --in-place or --out-dir DIR"));
    }
    let single_input_flags = [
        ("--report", args.report.is_some()),
        ("--why", !args.why.is_empty()),
        ("--input-source-map", args.input_source_map.is_some()),
    ];
    match single_input_flags.into_iter().find(|&(_, is_given)| is_given) {
        Some((flag, _)) => {
            Err(usage_error(format!("{flag} takes one input, not {}", args.inputs.len())))
        }
        None => Ok(()),
    }
}

fn plan_single_job<'a>(args: &'a Args, host: &impl Host) -> Result<Option<Job<'a>>> {
    let standard_stream = get_standard_stream_path();
    let has_explanation = !args.why.is_empty() || args.report.is_some();
    if args.companion.is_some()
        && args.inputs.is_empty()
        && args.output.is_none()
        && !has_explanation
    {
        return Ok(None);
    }
    if args.inputs.is_empty() && host.is_terminal(Stream::Stdin) {
        return Err(usage_error("no input: name a module, or pipe one in"));
    }
    let is_stdout_free = args.why.is_empty() && args.report.as_deref() != Some(standard_stream);
    Ok(Some(Job {
        input: args.inputs.first().map_or(standard_stream, PathBuf::as_path),
        output: args.output.clone().or_else(|| is_stdout_free.then(|| standard_stream.into())),
    }))
}

/// Plans a job whose output takes its name from the input.
fn plan_named_job<'a>(args: &Args, input: &'a Path) -> Result<Job<'a>> {
    let Some(file_name) = input.file_name().filter(|_| input != get_standard_stream_path()) else {
        let message =
            format!("--in-place and --out-dir need a file name, not `{}`", input.display());
        return Err(usage_error(message));
    };
    let mut output =
        args.out_dir.as_ref().map_or(input.into(), |directory| directory.join(file_name));
    if args.wat {
        output.set_extension("wat");
    } else if args.out_dir.is_some()
        && output.extension().is_some_and(|extension| extension == "wat")
    {
        output.set_extension("wasm");
    }
    Ok(Job { input, output: Some(output) })
}

/// A file that the command may write, and the one input that it may overwrite.
struct OutputFile<'a> {
    /// The flag or the input that it results from.
    origin: String,
    path: Option<&'a Path>,
    replaces: Option<&'a Path>,
}

fn check_collisions(files: &[OutputFile]) -> Result<()> {
    // So that `x` and `./x` are equal.
    let normalize = |path| Path::strip_prefix(path, ".").unwrap_or(path);
    let input_paths: Vec<_> = files.iter().map(|file| file.replaces.map(normalize)).collect();
    let mut origins = HashMap::new();
    for (OutputFile { origin, path, .. }, own_input) in files.iter().zip(&input_paths) {
        let Some(path) = path.map(normalize) else { continue };
        let description = describe_path(path);
        if let Some(other) = origins.insert(path, origin) {
            return Err(usage_error(format!("{other} and {origin} both write {description}")));
        }
        let is_own_input = *own_input == Some(path) || path == get_standard_stream_path();
        if !is_own_input && input_paths.contains(&Some(path)) {
            return Err(usage_error(format!("{origin} would overwrite the input {description}")));
        }
    }
    Ok(())
}
