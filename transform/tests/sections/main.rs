//! What happens to each custom section.

mod dwarf;
mod hints;
mod layout;
mod names;
mod source_map;
mod toolchain;

use wasm_encoder::{CustomSection, Encode, Section};
use wasm_suspend::{Optimize, Options, Output, transform};
use wasmparser::{Operator, Parser, Payload, Validator, WasmFeatures};

const MODES: [Optimize; 2] = [Optimize::Balanced, Optimize::Speed];

/// Constants from here up mark places in the code, which tests then find in the output.
const MARKER: i32 = 7_000_000;

/// Module fields with a function that does not suspend, and one that does in branches and a loop.
const FIELDS: &str = r#"
  (import "env" "wait" (func $wait (param i32) (result i32)))
  (global $counter (mut i32) (i32.const 0))
  (func $plain (param $a i32) (result i32) (i32.add (local.get $a) (i32.const 7000001)))
  (func $work (export "work") (param $n i32) (result i32) (local $sum i32)
    (local.set $sum (call $wait (i32.const 7000002)))
    (loop $again
      (if $odd (i32.and (local.get $n) (i32.const 7000003))
        (then (local.set $sum (i32.add (local.get $sum) (call $wait (i32.const 7000004)))))
        (else (global.set $counter (call $plain (i32.const 7000005)))))
      (br_if $again (local.tee $n (i32.shr_u (local.get $n) (i32.const 7000006)))))
    (i32.xor (local.get $sum) (i32.const 7000007)))
  (func $last (export "last") (result i32) (i32.const 7000008))"#;

/// [`FIELDS`] and then `more`.
fn module(more: &str) -> Vec<u8> {
    wat::parse_str(format!("(module {FIELDS} {more})")).unwrap()
}

/// [`FIELDS`] with these custom sections, and no others.
fn module_with(sections: &[(&str, &[u8])]) -> Vec<u8> {
    let named = module("");
    let last_standard = payloads(&named).filter_map(|p| p.as_section()).filter(|s| s.0 != 0).last();
    let mut wasm = named[..last_standard.unwrap().1.end as usize].to_vec();
    for &(name, data) in sections {
        CustomSection { name: name.into(), data: data.into() }.append_to(&mut wasm);
    }
    wasm
}

fn optimizing(optimize: Optimize) -> Options {
    let mut options = Options::default();
    options.optimize = optimize;
    options
}

fn transformed(wasm: &[u8], options: &Options) -> Output {
    let output = transform(wasm, options).unwrap();
    Validator::new_with_features(WasmFeatures::all()).validate_all(&output.wasm).unwrap();
    assert!(output.report.instrumented > 0);
    assert!(options.optimize != Optimize::Speed || output.report.twins > 0);
    output
}

fn payloads(wasm: &[u8]) -> impl Iterator<Item = Payload<'_>> {
    Parser::new(0).parse_all(wasm).map(Result::unwrap)
}

fn section<'a>(wasm: &'a [u8], name: &str) -> Option<&'a [u8]> {
    payloads(wasm).find_map(|payload| match payload {
        Payload::CustomSection(custom) if custom.name() == name => Some(custom.data()),
        _ => None,
    })
}

/// Every instruction of a module, with its offset in the file.
fn instructions(wasm: &[u8]) -> Vec<(Operator<'_>, u32)> {
    let mut all = Vec::new();
    for payload in payloads(wasm) {
        if let Payload::CodeSectionEntry(body) = payload {
            let operators = body.get_operators_reader().unwrap().into_iter_with_offsets();
            all.extend(operators.map(Result::unwrap).map(|(op, offset)| (op, offset as u32)));
        }
    }
    all
}

/// The number and offset of every marker.
fn markers(wasm: &[u8]) -> Vec<(u32, u32)> {
    let marker = |(operator, offset)| match operator {
        Operator::I32Const { value } if (MARKER..MARKER + 100).contains(&value) => {
            Some(((value - MARKER) as u32, offset))
        }
        _ => None,
    };
    instructions(wasm).into_iter().filter_map(marker).collect()
}

fn encoded(value: &(impl Encode + ?Sized)) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}

#[track_caller]
fn assert_warned(output: &Output, words: &[&str]) {
    let warnings = &output.report.warnings;
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert!(words.iter().all(|word| warnings[0].contains(word)), "{warnings:?}");
}
