use wasm_suspend::Abi;
use wasmparser::{BinaryReader, ProducersSectionReader};

use super::*;

fn producers(annotation: &str) -> Vec<String> {
    let output = transformed(&module(annotation), &Options::default());
    let data = section(&output.wasm, "producers").unwrap();
    let mut all = Vec::new();
    for field in ProducersSectionReader::new(BinaryReader::new(data, 0)).unwrap() {
        let field = field.unwrap();
        let values = field.values.into_iter().map(Result::unwrap);
        all.extend(values.map(|value| format!("{} {} {}", field.name, value.name, value.version)));
    }
    all
}

#[test]
fn we_join_the_producers() {
    let us = concat!("processed-by wasm-suspend ", env!("CARGO_PKG_VERSION"));
    assert_eq!(producers(r#"(@producers (language "C11" ""))"#), ["language C11 ", us]);
    assert_eq!(
        producers(r#"(@producers (processed-by "clang" "21") (processed-by "wasm-suspend" "0"))"#),
        ["processed-by clang 21", us]
    );
}

#[test]
fn a_module_without_these_sections_gets_none() {
    let output = transformed(&module_with(&[]), &Options::default());
    for name in ["producers", "target_features", "build_id"] {
        assert_eq!(section(&output.wasm, name), None);
    }
}

#[test]
fn target_features_admit_what_we_add() {
    let input = module_with(&[("target_features", b"\x02+\x07simd128-\x0freference-types")]);
    let output = transformed(&input, &optimizing(Optimize::Speed));
    let mut reader = BinaryReader::new(section(&output.wasm, "target_features").unwrap(), 0);
    let mut features = WasmFeatures::MVP;
    for _ in 0..reader.read_var_u32().unwrap() {
        assert_eq!(reader.read_u8().unwrap(), b'+');
        features |= match reader.read_string().unwrap() {
            "bulk-memory" => WasmFeatures::BULK_MEMORY,
            "bulk-memory-opt" => WasmFeatures::BULK_MEMORY_OPT,
            "call-indirect-overlong" => WasmFeatures::CALL_INDIRECT_OVERLONG,
            "multivalue" => WasmFeatures::MULTI_VALUE,
            "mutable-globals" => WasmFeatures::MUTABLE_GLOBAL,
            "reference-types" => WasmFeatures::REFERENCE_TYPES,
            "sign-ext" => WasmFeatures::SIGN_EXTENSION,
            "simd128" => WasmFeatures::SIMD,
            other => panic!("the output should not need {other}"),
        };
    }
    assert!(reader.eof() && features.contains(WasmFeatures::SIMD));
    Validator::new_with_features(features).validate_all(&output.wasm).unwrap();
}

#[test]
fn the_build_id_depends_on_the_old_one_and_on_the_output() {
    let id = |old: u8, abi| {
        let input = module_with(&[("build_id", &encoded(&[old; 16][..]))]);
        let mut options = Options::default();
        options.abi = abi;
        section(&transformed(&input, &options).wasm, "build_id").unwrap().to_vec()
    };
    let new = id(1, Abi::Suspender);
    assert_eq!((new[0], new.len()), (16, 17));
    assert_ne!(new[1..], [1; 16]);
    assert_eq!(new, id(1, Abi::Suspender));
    assert_ne!(new, id(2, Abi::Suspender));
    assert_ne!(new, id(1, Abi::Asyncify));
}
