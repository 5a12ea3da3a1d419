#[link(wasm_import_module = "env")]
unsafe extern "C" {
    fn fill(words: *mut u32, count: usize, seed: u32);
}

/// Reads into arrays on the stack, and keeps them on the heap.
#[unsafe(no_mangle)]
pub extern "C" fn sum(seed: u32) -> u32 {
    let mut kept = Vec::new();
    for _ in 0..3 {
        let mut words = [0; 16];
        unsafe { fill(words.as_mut_ptr(), words.len(), seed) };
        kept.extend(words);
    }
    kept.iter().sum()
}
