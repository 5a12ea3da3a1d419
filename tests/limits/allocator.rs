//! Counts what each thread allocates. Unlike time, that is the same on every machine.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// Bytes allocated by one thread.
#[derive(Clone, Copy)]
pub struct Usage {
    /// In all, freed or not.
    pub total: usize,
    /// At most at one time.
    pub peak: isize,
    held: isize,
}

thread_local! {
    static USAGE: Cell<Usage> = const { Cell::new(Usage { total: 0, peak: 0, held: 0 }) };
}

/// What this thread has allocated since it started.
pub fn usage() -> Usage {
    USAGE.get()
}

fn count(change: isize) {
    let Usage { total, peak, held } = USAGE.get();
    let held = held + change;
    USAGE.set(Usage { total: total + change.max(0) as usize, peak: peak.max(held), held });
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}
