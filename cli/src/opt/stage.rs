//! One invocation of wasm-opt for a part of the command's passes.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};

use super::command_line::{CommandLine, Pass, Scope};
use super::wasm_opt::run_wasm_opt;
use crate::binaryen::function_names::parse_symbol_map;
use crate::host::Host;
use crate::{input, output};

/// A module between two stages.
#[derive(Default)]
pub struct Artifact {
    pub module: Vec<u8>,
    pub source_map: Option<String>,
    /// The name of each function inside the wasm-opt process that wrote the module, if requested.
    pub function_names: Option<Vec<String>>,
}

/// The position of a stage among the invocations of wasm-opt.
#[derive(Clone, Copy)]
pub struct Stage {
    pub is_first: bool,
    /// No invocation follows, so this one decides which sections the output has.
    pub is_last: bool,
    /// It runs after the transformer.
    pub is_instrumented: bool,
}

/// wasm-opt exited with this status, and has printed the cause.
#[derive(Debug)]
pub struct StageFailure(pub u8);

impl fmt::Display for StageFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "wasm-opt exited with status {}", self.0)
    }
}

impl std::error::Error for StageFailure {}

pub struct StageRunner<'a, H> {
    pub host: &'a H,
    pub command: &'a CommandLine,
    pub temporary_directory: &'a Path,
}

impl<H: Host> StageRunner<'_, H> {
    pub fn run_stage(&self, stage: Stage, input: &Artifact, passes: &[Pass]) -> Result<Artifact> {
        let (host, command) = (self.host, self.command);
        let [input_path, input_map_path, output_path, output_map_path, symbol_map_path] =
            ["input.wasm", "input.wasm.map", "output.wasm", "output.wasm.map", "symbols.txt"]
                .map(|name| self.temporary_directory.join(name));
        let mut arguments = self.build_arguments(stage, passes);

        arguments.push(input_path.clone().into());
        output::write_file(host, &input_path, &input.module)?;
        if let Some(source_map) = &input.source_map {
            arguments.extend(["--input-source-map".into(), input_map_path.clone().into()]);
            output::write_file(host, &input_map_path, source_map.as_bytes())?;
        }

        let writes_text = stage.is_instrumented && command.emit_text;
        let writes_module = writes_module(command, stage);
        let has_map_output = command.output_source_map.is_some();
        let writes_map = writes_module
            && !writes_text
            && (has_map_output || !stage.is_last && input.source_map.is_some());
        let asyncify = &command.asyncify_arguments;
        let writes_names = !stage.is_instrumented
            && (asyncify.has_function_list() || asyncify.contains("verbose"));
        if writes_text {
            arguments.push("--emit-text".into());
        }
        if writes_module {
            arguments.extend(["--output".into(), output_path.clone().into()]);
        }
        if writes_map {
            arguments.extend(["--output-source-map".into(), output_map_path.clone().into()]);
        }
        if writes_names {
            let mut argument = OsString::from("--symbolmap=");
            argument.push(&symbol_map_path);
            arguments.push(argument);
        }

        let status = run_wasm_opt(host, &arguments)?;
        if status != 0 {
            return Err(StageFailure(status).into());
        }
        let mut artifact = Artifact::default();
        if writes_module {
            artifact.module = host.read_file(&output_path).context("wasm-opt wrote no module")?;
        }
        if writes_map {
            artifact.source_map = Some(input::read_text(host, &output_map_path)?);
        }
        if writes_names {
            let symbol_map = input::read_text(host, &symbol_map_path)?;
            artifact.function_names = Some(parse_symbol_map(&symbol_map)?);
        }
        Ok(artifact)
    }

    /// Returns the passes and options, without the paths.
    fn build_arguments(&self, stage: Stage, passes: &[Pass]) -> Vec<OsString> {
        let command = self.command;
        let mut arguments: Vec<OsString> =
            passes.iter().flat_map(|pass| pass.arguments.iter().cloned()).collect();
        let applies = |scope: Scope| match scope {
            Scope::First => stage.is_first,
            Scope::All => true,
            Scope::Last => stage.is_last,
        };
        let options = command.options.iter().filter(|(scope, _)| applies(*scope));
        arguments.extend(options.map(|(_, option)| option.clone()));
        arguments.push(format!("--optimize-level={}", command.optimize_level).into());
        arguments.push(format!("--shrink-level={}", command.shrink_level).into());

        // Later stages need the names. DWARF that the output will not have would disable passes.
        let keeps_dwarf =
            command.debug_info && !command.has_pass(&["--strip", "--strip-debug", "--strip-dwarf"]);
        if command.debug_info || !stage.is_last {
            arguments.push("--debuginfo".into());
            arguments.extend((!keeps_dwarf).then(|| "--strip-dwarf".into()));
        }
        // That pass also disables the feature, so that no later pass reintroduces it.
        let lowers_sign_extension =
            command.passes_before.iter().any(|pass| pass.flag == "--signext-lowering");
        if lowers_sign_extension && !stage.is_first {
            arguments.push("--disable-sign-ext".into());
        }
        // Suppresses "no passes specified".
        if passes.is_empty() && writes_module(command, stage) {
            arguments.push("--quiet".into());
        }
        arguments
    }
}

/// The final stage of a command without `--output` writes nothing, as wasm-opt would.
fn writes_module(command: &CommandLine, stage: Stage) -> bool {
    !stage.is_instrumented || command.output.is_some()
}
