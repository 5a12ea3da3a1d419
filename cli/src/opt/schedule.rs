//! Decides which passes run before the transformer.
//!
//! wasm-opt optimizes after it instruments, because its instrumentation needs that. The transformer's
//! output does not, and optimizing it takes several times as long as optimizing the input. So the
//! `-O` flags that directly follow `--asyncify` are hoisted above it, unless that would change the
//! meaning of the command:
//!
//! - A function list refers to the functions as they are at `--asyncify`. Nothing that inlines or
//!   merges functions is hoisted then.
//! - A function that calls an intrinsic is not instrumented, whereas its callers and callees are.
//!   Hoisted passes must not move code across those calls.
//! - The optimizer removes a memory that only the instrumentation would have used.

use anyhow::Result;

use super::command_line::Pass;
use super::module_summary::{ModuleSummary, summarize_module};
use super::stage::{Artifact, Stage, StageRunner};
use super::wasm_opt::get_version;
use crate::binaryen::function_names::{assign_names, escape_name};
use crate::host::Host;

/// Passes that have the same effect before and after instrumentation.
const COMMUTING_PASSES: [&str; 9] = [
    "--strip",
    "--strip-debug",
    "--strip-dwarf",
    "--strip-producers",
    "--strip-toolchain-annotations",
    "--translate-to-exnref",
    "--no-inline",
    "--no-full-inline",
    "--no-partial-inline",
];

/// The first version of Binaryen in which each `--no-inline` has its own argument.
const MIN_VERSION_FOR_NO_INLINE: u32 = 119;

/// The transformer's input, and the passes for its output if wasm-opt must run again.
pub struct Prepared<'a> {
    pub artifact: Artifact,
    pub remaining_passes: Option<&'a [Pass]>,
}

/// Runs the passes that precede `--asyncify`, and those that can be hoisted above it.
pub fn run_early_passes<'a>(
    runner: &StageRunner<'a, impl Host>,
    input: Artifact,
) -> Result<Prepared<'a>> {
    let command = runner.command;
    let hoists_pipelines = !command.asyncify_arguments.has_function_list();
    let is_hoistable = |pass: &&Pass| {
        COMMUTING_PASSES.contains(&pass.flag.as_str()) || hoists_pipelines && pass.is_pipeline()
    };
    let hoisted_count = command.passes_after.iter().take_while(is_hoistable).count();
    let (hoisted, remaining) = command.passes_after.split_at(hoisted_count);
    let needs_late_stage = !remaining.is_empty() || command.emit_text || command.output.is_none();
    let remaining_passes = needs_late_stage.then_some(remaining);
    let stage = Stage { is_first: true, is_last: !needs_late_stage, is_instrumented: false };

    if !hoisted.iter().any(Pass::is_pipeline) {
        let passes = [&command.passes_before, hoisted].concat();
        return Ok(Prepared {
            artifact: run_first_stage(runner, stage, &input, &passes)?,
            remaining_passes,
        });
    }

    // The analysis needs the module as it is at `--asyncify`, in binary form.
    let summary = command.passes_before.is_empty().then(|| summarize_module(&input.module).ok());
    let (unoptimized, summary, stage) = match summary.flatten() {
        Some(summary) => (input, summary, stage),
        None => {
            let first_stage = Stage { is_last: false, ..stage };
            let artifact = run_first_stage(runner, first_stage, &input, &command.passes_before)?;
            let summary = summarize_module(&artifact.module)?;
            (artifact, summary, Stage { is_first: false, ..stage })
        }
    };
    if let Some(mut passes) = build_restrictions(runner, &unoptimized, &summary, hoisted)? {
        passes.extend_from_slice(hoisted);
        let artifact = runner.run_stage(stage, &unoptimized, &passes)?;
        if summarize_module(&artifact.module)?.memory_count == summary.memory_count {
            return Ok(Prepared { artifact, remaining_passes });
        }
    }
    let artifact = runner.run_stage(Stage { is_last: false, ..stage }, &unoptimized, &[])?;
    Ok(Prepared { artifact, remaining_passes: Some(&command.passes_after) })
}

/// A dynamically linked module saves its frames in the memory that it imports, so that import must
/// survive even if the module's own code never uses it.
fn run_first_stage(
    runner: &StageRunner<impl Host>,
    stage: Stage,
    input: &Artifact,
    passes: &[Pass],
) -> Result<Artifact> {
    let artifact = runner.run_stage(stage, input, passes)?;
    let has_memory = |artifact: &Artifact| {
        summarize_module(&artifact.module).is_ok_and(|it| it.memory_count > 0)
    };
    let shares_buffers = runner.command.asyncify_arguments.contains("import-globals");
    if !shares_buffers || has_memory(&artifact) || !has_memory(input) {
        return Ok(artifact);
    }
    let restriction = Pass::new("--skip-pass=remove-unused-module-elements");
    runner.run_stage(stage, input, &[&[restriction], passes].concat())
}

/// Returns the flags that make it safe to run `hoisted` first, or `None` if wasm-opt lacks them.
fn build_restrictions(
    runner: &StageRunner<impl Host>,
    input: &Artifact,
    summary: &ModuleSummary,
    hoisted: &[Pass],
) -> Result<Option<Vec<Pass>>> {
    let command = runner.command;
    let has_boundaries = !summary.boundary_functions.is_empty();
    let mut flags = Vec::new();
    // With GC, it turns direct calls into `call_ref`.
    if (has_boundaries || command.asyncify_arguments.contains("ignore-indirect"))
        && (summary.declares_gc || command.has_option(&["--enable-gc", "--all-features", "-all"]))
    {
        flags.push("--skip-pass=merge-similar-functions".to_owned());
    }
    if has_boundaries {
        if get_version(runner.host)? < Some(MIN_VERSION_FOR_NO_INLINE) {
            return Ok(None);
        }
        // A function that never returns normally does return while unwinding.
        flags.push("--skip-pass=optimize-noreturn".to_owned());
        // These end a pipeline, and the next one could inline the new callees that they introduce.
        if hoisted.iter().filter(|pass| pass.is_pipeline()).count() > 1
            || command.has_option(&["--converge", "-c"])
        {
            flags.push("--skip-pass=directize".to_owned());
            flags.push("--skip-pass=duplicate-function-elimination".to_owned());
        }
        let names = assign_names(&input.module)?;
        for name in summary.boundary_functions.iter().filter_map(|&index| names.get(index as usize))
        {
            flags.extend([name, &escape_name(name)].map(|name| format!("--no-inline={name}")));
        }
        flags.dedup();
    }
    Ok(Some(flags.iter().map(|flag| Pass::new(flag)).collect()))
}
