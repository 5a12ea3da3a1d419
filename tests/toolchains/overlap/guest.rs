//! See `guest.c`.
use std::hint::black_box;

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    safe fn wait();
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn scribble() -> i32 {
    black_box(&mut [-1; 256])[0]
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn keep(value: i32) -> i32 {
    let mut words = [value; 16];
    black_box(&mut words);
    // The heap is in use across the suspension too.
    let zeros = black_box(vec![0; 20_000]);
    wait();
    black_box(&words).iter().chain(&zeros).sum()
}

#[unsafe(no_mangle)]
pub extern "C" fn deepen(value: i32) -> i32 {
    keep(value) + scribble() + 1
}
