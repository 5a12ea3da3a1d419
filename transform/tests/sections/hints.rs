use wasmparser::{BinaryReader, BranchHintSectionReader, TypeRef};

use super::*;

const HINTS: &str = "metadata.code.branch_hint";

/// Each hinted branch tests a marker. Odd markers are hinted as true, even ones as false.
const HINTED: &str = r#"
  (func (export "hinted") (param i32)
    (drop (call $wait (i32.const 0)))
    i32.const 7000011
    (@metadata.code.branch_hint "\01") if (drop (call $wait (i32.const 0))) end
    i32.const 7000012
    (@metadata.code.branch_hint "\00") if
      (drop (call $wait (i32.const 0)))
    else
      (drop (call $wait (i32.const 1)))
    end
    i32.const 7000013
    (@metadata.code.branch_hint "\01") if nop end
    i32.const 7000014
    (@metadata.code.branch_hint "\00") br_if 0
    (drop (call $wait (i32.const 0))))
  (func (export "unchanged") i32.const 7000015 (@metadata.code.branch_hint "\01") br_if 0)"#;

/// For each hint, the marker that its branch tests and whether it expects that to be true.
fn expectations(wasm: &[u8]) -> Vec<(u32, bool)> {
    let mut body_starts = Vec::new();
    for payload in payloads(wasm) {
        match payload {
            Payload::ImportSection(imports) => {
                let imports = imports.into_imports().map(Result::unwrap);
                body_starts.extend(imports.filter(|i| matches!(i.ty, TypeRef::Func(_))).map(|_| 0));
            }
            Payload::CodeSectionEntry(body) => body_starts.push(body.range().start as u32),
            _ => {}
        }
    }
    let instructions = instructions(wasm);
    let mut found = Vec::new();
    let reader = BinaryReader::new(section(wasm, HINTS).unwrap(), 0);
    for function in BranchHintSectionReader::new(reader).unwrap() {
        let function = function.unwrap();
        for hint in function.hints.into_iter().map(Result::unwrap) {
            let offset = body_starts[function.func as usize] + hint.func_offset;
            let at = instructions.iter().position(|&(_, at)| at == offset).unwrap();
            assert!(matches!(instructions[at].0, Operator::If { .. } | Operator::BrIf { .. }));
            let marker = markers(wasm).into_iter().rfind(|&(_, at)| at < offset).unwrap().0;
            found.push((marker, hint.taken != (instructions[at - 1].0 == Operator::I32Eqz)));
        }
    }
    found
}

#[test]
fn every_copy_of_a_branch_keeps_its_hint() {
    for mode in MODES {
        let wasm = transformed(&module(HINTED), &optimizing(mode)).wasm;
        let hinted = markers(&wasm).into_iter().filter(|&(marker, _)| marker > 10);
        let expected: Vec<_> = hinted.map(|(marker, _)| (marker, marker % 2 == 1)).collect();
        assert!(expected.len() >= if mode == Optimize::Speed { 9 } else { 5 });
        assert_eq!(expectations(&wasm), expected);
    }
}

#[test]
fn hints_stay_before_the_code() {
    let wasm = transformed(&module(HINTED), &Options::default()).wasm;
    let hints = section(&wasm, HINTS).unwrap().as_ptr();
    assert!(hints < &wasm[instructions(&wasm)[0].1 as usize]);
}

#[test]
fn hints_on_nothing_are_left_out() {
    let on_an_import_a_constant_and_no_function = [0, 1, 99].map(|index| [index, 1, 3, 1, 1]);
    let data = [&[3], on_an_import_a_constant_and_no_function.as_flattened()].concat();
    let wasm = transformed(&module_with(&[(HINTS, &data)]), &Options::default()).wasm;
    assert_eq!(expectations(&wasm), []);
}
