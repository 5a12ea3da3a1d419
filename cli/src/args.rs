//! The flags, and their help.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ColorChoice, Parser, ValueEnum, ValueHint};
use clap_complete::Shell;

const LISTS: &str = "Overriding the analysis";
const C_STACK: &str = "The C stack";
const ASYNCIFY: &str = "With --abi asyncify";
const EXPLAINING: &str = "Explanations";
const SOURCE_MAPS: &str = "Source maps";

/// Rewrites a WebAssembly module so that it can wait for asynchronous host calls
#[derive(Debug, Parser)]
#[command(name = "wasm-suspend", version, no_binary_name = true, args_override_self = true)]
#[command(after_long_help = include_str!("help.txt"))]
pub struct Args {
    /// The modules, as wasm or WAT [default: standard input]
    #[arg(value_name = "IN", value_hint = ValueHint::FilePath)]
    pub inputs: Vec<PathBuf>,

    /// Where to write the module; this may be IN [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,

    /// Overwrite each IN
    #[arg(long, requires = "inputs", conflicts_with_all = ["output", "out_dir", "wat"])]
    pub in_place: bool,

    /// Write each module to this directory, under the file name of its IN
    #[arg(long, value_name = "DIR", requires = "inputs", conflicts_with = "output")]
    pub out_dir: Option<PathBuf>,

    /// Write WAT instead of wasm
    #[arg(short = 't', long, conflicts_with = "output_source_map")]
    pub wat: bool,

    /// Imports that may suspend, as module.name [default: all]
    #[arg(long, value_name = "PATTERN")]
    pub import: Vec<String>,

    /// An import that may suspend, where `*`, `.` and `@` have no special meaning
    #[arg(long, num_args = 2, value_names = ["MODULE", "NAME"])]
    pub exact_import: Vec<String>,

    /// Let no import suspend but those named
    #[arg(long)]
    pub ignore_imports: bool,

    /// Let any call through an exported table suspend
    ///
    /// For hosts that put suspending functions there. Implied when all imports may suspend.
    #[arg(long)]
    pub open_tables: bool,

    /// Let the output use a second memory, through which it reaches its frames faster
    #[arg(long)]
    pub multi_memory: bool,

    /// The optimization goal
    #[arg(long, value_name = "GOAL", default_value = "balanced")]
    pub optimize: Optimize,

    /// The interface between the output and its host
    #[arg(long, default_value = "suspender")]
    pub abi: Abi,

    /// Write the companion module, for hosts that may not compile at run time; needs no IN
    #[arg(long, value_name = "FILE")]
    pub companion: Option<PathBuf>,

    /// How many threads to use; the output is the same [default: one per core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,

    /// When to colour messages; `auto` obeys NO_COLOR
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,

    /// Print a completion script
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<Shell>,

    /// Write a Binaryen installation whose bin/wasm-opt is wasm-suspend-opt
    #[arg(long, value_name = "DIR", exclusive = true)]
    pub create_binaryen_root: Option<PathBuf>,

    /// Write JSON on why each function is instrumented and what that cost
    #[arg(long, value_name = "FILE", help_heading = EXPLAINING)]
    pub report: Option<PathBuf>,

    /// Print the shortest call chain from a function to a suspending import
    ///
    /// The module is then written only if there is an --output.
    #[arg(long, value_name = "FUNCTION", help_heading = EXPLAINING)]
    pub why: Vec<String>,

    /// Print the intermediate representation of each instrumented function, and write nothing
    #[cfg(not(target_family = "wasm"))]
    #[arg(long, hide = true)]
    pub print_ir: bool,

    /// Print the summary, and why each function may suspend, to standard error
    #[arg(short, long, help_heading = EXPLAINING)]
    pub verbose: bool,

    /// Print neither the summary nor progress
    #[arg(short, long, help_heading = EXPLAINING)]
    pub quiet: bool,

    /// The input's source map
    #[arg(long, value_name = "FILE", requires = "output_source_map", help_heading = SOURCE_MAPS)]
    pub input_source_map: Option<PathBuf>,

    /// Where to write the output's source map
    #[arg(long, value_name = "FILE", requires = "input_source_map", help_heading = SOURCE_MAPS)]
    pub output_source_map: Option<PathBuf>,

    /// Where the output says that its source map is [default: its path from OUT]
    #[arg(long, value_name = "URL", requires = "output_source_map", help_heading = SOURCE_MAPS)]
    pub output_source_map_url: Option<String>,

    /// The name or index of the global that is the C stack pointer
    #[arg(long, value_name = "GLOBAL", help_heading = C_STACK)]
    pub stack_pointer: Option<String>,

    /// Give each overlapping call a C stack of this size
    #[arg(long, value_name = "BYTES", help_heading = C_STACK)]
    pub stack_size: Option<u64>,

    /// Take those stacks from this function, which works like malloc, or from `memory.grow`
    #[arg(long, value_name = "FUNCTION", help_heading = C_STACK)]
    pub stack_allocator: Option<String>,

    /// Functions never to instrument; unwinding into one traps
    #[arg(long, value_name = "PATTERN", help_heading = LISTS)]
    pub remove: Vec<String>,

    /// Functions to instrument in any case
    #[arg(long, value_name = "PATTERN", help_heading = LISTS)]
    pub add: Vec<String>,

    /// Instrument the callers of the --add functions too
    #[arg(long, help_heading = LISTS)]
    pub propagate_add: bool,

    /// Instrument exactly these functions
    #[arg(long, value_name = "PATTERN", help_heading = LISTS)]
    pub only: Vec<String>,

    /// Assume that indirect calls do not suspend, except in --add and --only functions
    #[arg(long, help_heading = LISTS)]
    pub ignore_indirect: bool,

    /// Leave out the traps that catch a wrong list, which then gives wrong results
    #[arg(long, help_heading = LISTS)]
    pub unchecked: bool,

    /// The exported memory that holds the buffers, where there are several
    #[arg(long, value_name = "NAME", help_heading = ASYNCIFY)]
    pub memory: Option<String>,

    /// Add a memory for the buffers
    #[arg(long, value_name = "PAGES", help_heading = ASYNCIFY)]
    pub secondary_memory: Option<u32>,

    /// Import env.__asyncify_state and env.__asyncify_data, for dynamic linking
    #[arg(long, help_heading = ASYNCIFY)]
    pub import_globals: bool,

    /// Export __asyncify_state and __asyncify_data, for dynamic linking
    #[arg(long, help_heading = ASYNCIFY)]
    pub export_globals: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Optimize {
    /// Small output, with a resume clone of a function only where one copy would be slow
    Balanced,
    /// The least run-time overhead, with a resume clone of every instrumented function
    Speed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Abi {
    /// Through the JavaScript or wasmtime shim
    Suspender,
    /// As the output of `wasm-opt --asyncify` does
    Asyncify,
}

/// The last value given to a flag, for the decisions that come before parsing.
pub fn find_flag_value<'a>(arguments: &'a [OsString], flag: &str) -> Option<&'a str> {
    arguments.iter().enumerate().rev().find_map(|(index, argument)| {
        match argument.to_str()?.strip_prefix(flag)? {
            "" => arguments.get(index + 1)?.to_str(),
            rest => rest.strip_prefix('='),
        }
    })
}
