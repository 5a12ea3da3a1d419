//! Lets synchronous WebAssembly wait for asynchronous host calls, on any engine.
//!
//! [`transform`] rewrites a module so that it can save and restore its own stack. The result runs
//! through the npm package `wasm-suspend` or the crate `wasm-suspend-wasmtime`.

mod abi;
mod analysis;
mod custom_sections;
mod error;
mod input;
mod limits;
mod link;
mod object;
mod options;
mod report;
mod rewrite;
mod runtime;
mod scan;
mod util;

pub use analysis::c_stack::CStackReport;
pub use analysis::reason::Reason;
pub use error::{Error, ErrorKind};
pub use options::{Abi, Asyncify, CStackOptions, Lists, Optimize, Options};
pub use report::types::{Cause, FunctionReport, Report};
use runtime::backend::Backend;
use runtime::context::Context;
use scan::summary::FunctionSummary;
use util::parallel::Workers;

use crate::util::index::{FuncIndex, IndexVec};

/// A transformed module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The module.
    pub wasm: Vec<u8>,
    /// Its source map, if [`Options::source_map`] was given.
    pub source_map: Option<String>,
    /// What was done.
    pub report: Report,
}

/// Transforms a binary module.
///
/// ```
/// let input = wat::parse_str(r#"(module
///   (import "env" "sleep" (func $sleep))
///   (func (export "main") (call $sleep) (call $sleep)))"#)?;
/// let mut options = wasm_suspend::Options::default();
/// options.imports = Some(vec!["env.sleep".into()]);
/// let output = wasm_suspend::transform(&input, &options)?;
/// assert_eq!(output.report.instrumented, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn transform(input: &[u8], options: &Options) -> Result<Output, Error> {
    transform_with_progress(input, options, &|_| ())
}

/// As [`transform`], calling `progress` now and then, from any thread, with the fraction done.
pub fn transform_with_progress(
    input: &[u8],
    options: &Options,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Output, Error> {
    analyze(
        input,
        options,
        progress,
        |Analyzed { cx, backend, summaries, workers, mut warnings }| {
            let functions = rewrite::rewrite_functions(cx, backend, summaries, workers)?;
            let mut report = report::build::start_report(cx.plan, &functions);
            let linked = link::link_module(cx, backend, functions)?;
            report::build::add_costs(cx.plan, &linked.offsets, &mut report);
            let sections = &cx.module.custom_sections;
            let custom_sections::Finished { wasm, source_map } =
                custom_sections::add_custom_sections(sections, linked, options, &mut warnings)?;
            if cfg!(debug_assertions) {
                input::validation::assert_valid(&wasm);
            }
            let report = Report { output_bytes: wasm.len(), warnings, ..report };
            Ok(Output { wasm, source_map, report })
        },
    )
}

/// The intermediate representation of each instrumented function, as text. The format is unstable.
#[cfg(feature = "print-ir")]
#[doc(hidden)]
pub fn print_ir(input: &[u8], options: &Options) -> Result<String, Error> {
    analyze(input, options, &|_| (), |it| rewrite::print_functions(it.cx, &it.summaries))
}

/// What the stages before the rewriter produce.
struct Analyzed<'a> {
    cx: &'a Context<'a>,
    backend: Backend,
    summaries: IndexVec<FuncIndex, FunctionSummary>,
    workers: &'a Workers<'a>,
    warnings: Vec<String>,
}

/// Parses, scans and analyses `input`. The results borrow from each other, so they go to `consume`.
fn analyze<T>(
    input: &[u8],
    options: &Options,
    progress: &(dyn Fn(f32) + Sync),
    consume: impl FnOnce(Analyzed) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut warnings = Vec::new();
    let (module, validation) = input::module::parse(input)?;
    let backend = Backend::new(&module, options)?;
    let conventions = backend.conventions();
    input::unsupported::reject_unsupported(&module, conventions)?;
    let sizes = module.defined_functions().map(|it| (it, module.get_body_range(it).len()));
    let workers = &Workers::new(sizes, options.threads, progress);
    let (summary, summaries) = scan::scan_module(&module, validation, workers)?;
    let plan = analysis::analyze_module(
        &module,
        &summary,
        &summaries,
        options,
        conventions,
        &mut warnings,
    )?;
    let tracks_offsets = custom_sections::needs_offsets(&module.custom_sections, options);
    let cx = &backend.create_context(&plan, tracks_offsets)?;
    consume(Analyzed { cx, backend, summaries, workers, warnings })
}

/// The companion module, which owns the frame memory.
///
/// The shims have it built in. A host that may not compile at run time compiles these bytes in
/// advance.
pub fn companion() -> Vec<u8> {
    object::companion::BYTES.to_vec()
}
