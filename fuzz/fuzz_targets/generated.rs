//! Suspending anywhere changes nothing that a host can see.
#![no_main]

use wasm_suspend_tests::differential::{Case, Source};
use wasm_suspend_tests::random::RandomSource;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let random = &mut RandomSource::new(bytes);
    let (source, steps) =
        (random.pick(&[Source::Structured, Source::Smith]), random.between(2, 24));
    if let Ok(case) = Case::generate(random, source, steps) {
        case.check_one().unwrap();
    }
});
