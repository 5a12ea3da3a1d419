//! What can be checked of a transformation without running it.

use anyhow::{Context, Result, ensure};
use wasm_suspend::{Abi, ErrorKind, Optimize, Options, Output, transform};
use wasmparser::{Operator, Parser, Payload, Validator, WasmFeatures};

/// The features beyond Wasm 2.0, each before those that it builds on.
const OPTIONAL: [WasmFeatures; 12] = [
    WasmFeatures::CUSTOM_PAGE_SIZES,
    WasmFeatures::WIDE_ARITHMETIC,
    WasmFeatures::RELAXED_SIMD,
    WasmFeatures::THREADS,
    WasmFeatures::TAIL_CALL,
    WasmFeatures::MULTI_MEMORY,
    WasmFeatures::MEMORY64,
    WasmFeatures::EXTENDED_CONST,
    WasmFeatures::LEGACY_EXCEPTIONS,
    WasmFeatures::EXCEPTIONS,
    WasmFeatures::GC,
    WasmFeatures::FUNCTION_REFERENCES,
];

/// Both ABIs in both modes.
pub const VARIANTS: [(Abi, Optimize); 4] = [
    (Abi::Suspender, Optimize::Balanced),
    (Abi::Suspender, Optimize::Speed),
    (Abi::Asyncify, Optimize::Balanced),
    (Abi::Asyncify, Optimize::Speed),
];

/// The default options but for the variant, on one thread.
pub fn options((abi, optimize): (Abi, Optimize)) -> Options {
    let mut options = Options::default();
    (options.abi, options.optimize, options.threads) = (abi, optimize, 1);
    options
}

fn validate(wasm: &[u8], features: WasmFeatures) -> Result<()> {
    Validator::new_with_features(features).validate_all(wasm)?;
    Ok(())
}

fn get_all_features() -> WasmFeatures {
    OPTIONAL.into_iter().fold(WasmFeatures::WASM2, WasmFeatures::union)
}

/// Whether a module is valid, given every feature that the transformer must take.
pub fn is_valid(wasm: &[u8]) -> bool {
    validate(wasm, get_all_features()).is_ok()
}

/// Wasm 2.0 plus what the module cannot do without.
fn find_required_features(wasm: &[u8]) -> Result<WasmFeatures> {
    let mut features = get_all_features();
    validate(wasm, features)?;
    for feature in OPTIONAL {
        // The validator lets GC and `return_call_ref` stand alone, which engines do not.
        let implied = match feature {
            WasmFeatures::FUNCTION_REFERENCES => features.contains(WasmFeatures::GC),
            WasmFeatures::TAIL_CALL => {
                contains_operator(wasm, |op| matches!(op, Operator::ReturnCallRef { .. }))?
            }
            _ => false,
        };
        if !implied && validate(wasm, features - feature).is_ok() {
            features -= feature;
        }
    }
    Ok(features)
}

/// Whether a module has such an instruction.
fn contains_operator(wasm: &[u8], predicate: impl Fn(&Operator) -> bool) -> Result<bool> {
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CodeSectionEntry(body) = payload? {
            for operator in body.get_operators_reader()? {
                if predicate(&operator?) {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// Checks that `output` is valid on every engine with Wasm 2.0 that takes `input`.
pub fn check_features(input: &[u8], output: &[u8], options: &Options) -> Result<()> {
    let mut features = find_required_features(input).context("the input is invalid")?;
    if options.multi_memory {
        features |= WasmFeatures::MULTI_MEMORY;
    }
    validate(output, features).context("the output is invalid under the input's features")?;
    let uses_exnref = |wasm| {
        contains_operator(wasm, |op| matches!(op, Operator::TryTable { .. } | Operator::ThrowRef))
    };
    // The validator has one feature for both tags and `try_table`; engines do not.
    if features.contains(WasmFeatures::EXCEPTIONS) && uses_exnref(output)? {
        let text = || wasmprinter::print_bytes(input);
        let needs_exnref = uses_exnref(input)? || text()?.contains("exn");
        ensure!(needs_exnref, "the output has `try_table` or `throw_ref`, and the input has not");
    }
    Ok(())
}

/// Transforms a valid module, and checks the output's features.
pub fn transform_and_check(input: &[u8], options: &Options) -> Result<Output> {
    let output = transform(input, options)?;
    check_features(input, &output.wasm, options)?;
    if options.abi == Abi::Asyncify {
        check_wasm2_features(input, &output.wasm)?;
    }
    Ok(output)
}

/// Checks that `output` needs no feature of Wasm 2.0 that `input` does not.
fn check_wasm2_features(input: &[u8], output: &[u8]) -> Result<()> {
    let features = find_required_features(input)?;
    let implies_reference_types = features.contains(WasmFeatures::FUNCTION_REFERENCES);
    let reference_types = (!implies_reference_types).then_some(WasmFeatures::REFERENCE_TYPES);
    let others = [WasmFeatures::MULTI_VALUE, WasmFeatures::SIGN_EXTENSION, WasmFeatures::SIMD];
    for feature in others.into_iter().chain(reference_types) {
        if validate(input, features - feature).is_ok() {
            validate(output, features - feature).with_context(|| format!("it adds {feature:?}"))?;
        }
    }
    Ok(())
}

/// The property of any bytes: they give an error that fits them, or a valid module. Returns
/// whether they gave a module.
pub fn check_bytes(bytes: &[u8], options: &Options) -> Result<bool> {
    let valid = is_valid(bytes);
    match transform(bytes, options) {
        Ok(output) if valid => check_features(bytes, &output.wasm, options).map(|()| true),
        // The input may use a proposal that is not listed here.
        Ok(output) => validate(bytes, WasmFeatures::all())
            .and_then(|()| validate(&output.wasm, WasmFeatures::all()))
            .map(|()| true),
        Err(error) if valid && error.kind() == ErrorKind::Invalid => {
            Err(error).context("a valid module was rejected")
        }
        Err(_) => Ok(false),
    }
}
