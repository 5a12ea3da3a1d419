//! Any bytes give an error that fits them, or a valid module that needs no new feature.
#![no_main]

use wasm_suspend_tests::properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The length picks the options, so that any module is a seed as it stands.
    let mut options =
        properties::options(properties::VARIANTS[bytes.len() % properties::VARIANTS.len()]);
    options.explain = bytes.len().is_multiple_of(3);
    properties::check_bytes(bytes, &options).unwrap();
});
