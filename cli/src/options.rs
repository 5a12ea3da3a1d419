//! From flags to the transformer's options.

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use wasm_suspend::Options;

use crate::args::{Abi, Args, Optimize};
use crate::console::{Console, usage_error};
use crate::host::Host;
use crate::{input, lists};

/// The options that the flags ask for, with the files that they name read.
pub fn read<H: Host>(args: &Args, host: &H, console: &Console<H>) -> Result<Options> {
    reject_unused_flags(args)?;
    let expand = |values| lists::expand_patterns(host, console, values);
    let mut options = Options::default();

    let imports = expand(&args.import)?;
    let narrowed = args.ignore_imports || !imports.is_empty() || !args.exact_import.is_empty();
    options.imports = narrowed.then_some(imports);
    let (pairs, _) = args.exact_import.as_chunks();
    options.exact_imports = pairs.iter().cloned().map(Into::into).collect();
    options.open_tables = args.open_tables;
    options.multi_memory = args.multi_memory;
    options.c_stack.stack_pointer = args.stack_pointer.clone();
    options.c_stack.stack_size = args.stack_size;
    options.c_stack.stack_allocator = args.stack_allocator.clone();
    options.optimize = match args.optimize {
        Optimize::Balanced => wasm_suspend::Optimize::Balanced,
        Optimize::Speed => wasm_suspend::Optimize::Speed,
    };
    options.abi = match args.abi {
        Abi::Suspender => wasm_suspend::Abi::Suspender,
        Abi::Asyncify => wasm_suspend::Abi::Asyncify,
    };

    options.lists.remove = expand(&args.remove)?;
    options.lists.add = expand(&args.add)?;
    options.lists.only = expand(&args.only)?;
    options.lists.propagate_add = args.propagate_add;
    options.lists.ignore_indirect = args.ignore_indirect;
    options.lists.unchecked = args.unchecked;

    options.asyncify.memory = args.memory.clone();
    options.asyncify.secondary_memory = args.secondary_memory;
    options.asyncify.import_globals = args.import_globals;
    options.asyncify.export_globals = args.export_globals;

    let map = args.input_source_map.as_deref();
    options.source_map = map.map(|path| input::read_text(host, path)).transpose()?;
    options.source_map_url = args.output_source_map_url.clone().or_else(|| compute_map_url(args));
    options.explain = args.report.is_some() || !args.why.is_empty() || args.verbose;
    options.threads = args.threads.unwrap_or(0);
    Ok(options)
}

/// The relative URL from the output to its source map, unless the input's own URL still leads there.
fn compute_map_url(args: &Args) -> Option<String> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    let map = args.output_source_map.as_deref()?;
    let output = if args.in_place { args.inputs.first() } else { args.output.as_ref() };
    if args.input_source_map.as_deref() == Some(map) && args.inputs.first() == output {
        return None;
    }
    let directory = args.out_dir.as_deref().or_else(|| output?.parent());
    let path = directory.and_then(|directory| pathdiff::diff_paths(map, directory));
    let path = path.filter(|path| !path.has_root()).or_else(|| map.file_name().map(Into::into))?;
    let segments =
        path.iter().map(|part| percent_encode(part.as_encoded_bytes(), ESCAPED).to_string());
    Some(segments.collect::<Vec<_>>().join("/"))
}

fn reject_unused_flags(args: &Args) -> Result<()> {
    let asyncify_flags = [
        ("--memory", args.memory.is_some()),
        ("--secondary-memory", args.secondary_memory.is_some()),
        ("--import-globals", args.import_globals),
        ("--export-globals", args.export_globals),
    ];
    match asyncify_flags.into_iter().find(|&(_, given)| given && args.abi != Abi::Asyncify) {
        Some((flag, _)) => Err(usage_error(format!("{flag} needs --abi asyncify"))),
        None => Ok(()),
    }
}
