//! Runs a job per function on several threads, with the same outcome as on one.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::error::Result;
use crate::util::index::{FuncIndex, index_range};

/// Bytes of code that a thread takes at a time.
const BATCH: usize = 32 << 10;
/// Bytes of code that make it worth starting another thread.
const PER_THREAD: usize = 128 << 10;

pub(crate) struct Workers<'a> {
    /// Ranges of function indices.
    batches: Vec<Range<usize>>,
    threads: usize,
    progress: &'a (dyn Fn(f32) + Sync),
}

impl<'a> Workers<'a> {
    /// `sizes` has the size in bytes of each defined function, in order.
    pub fn new(
        sizes: impl Iterator<Item = (FuncIndex, usize)>,
        threads: usize,
        progress: &'a (dyn Fn(f32) + Sync),
    ) -> Self {
        let (mut batches, mut batch_size) = (Vec::<Range<usize>>::new(), BATCH);
        for (function, size) in sizes {
            match batches.last_mut() {
                Some(batch) if batch_size < BATCH => {
                    (batch.end, batch_size) = (batch.end + 1, batch_size + size)
                }
                _ => {
                    batches.push(function.index()..function.index() + 1);
                    batch_size = size;
                }
            }
        }
        let useful = batches.len() * BATCH / PER_THREAD;
        let threads = match threads {
            _ if useful < 2 || cfg!(target_family = "wasm") => 1,
            0 => std::thread::available_parallelism().map_or(1, usize::from).min(useful),
            asked => asked.min(useful),
        };
        Self { batches, threads, progress }
    }

    /// Gives `job`'s results for all defined functions, or its first error. Each thread has an `S`
    /// to reuse. `share` is the part of the whole progress that this stage covers.
    pub fn map<S: Default, T: Send>(
        &self,
        share: Range<f32>,
        job: impl Fn(&mut S, FuncIndex) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // Each result goes straight to its place. Copies would leave holes that the heap keeps.
        let mut all = Vec::new();
        all.resize_with(self.batches.iter().map(Range::len).sum(), || None);
        let mut rest = &mut all[..];
        let results = self.batches.iter().filter_map(|batch| rest.split_off_mut(..batch.len()));
        let done: Vec<_> = results.map(|results| Mutex::new((results, Ok(())))).collect();
        let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            let mut scratch = S::default();
            while !failed.load(Relaxed) {
                let index = next.fetch_add(1, Relaxed);
                let Some(batch) = self.batches.get(index) else { break };
                let (results, status) = &mut *done[index].lock().expect("only we have this batch");
                *status = index_range(batch.clone()).zip(results.iter_mut()).try_for_each(
                    |(function, slot)| {
                        job(&mut scratch, function).map(|result| *slot = Some(result))
                    },
                );
                failed.fetch_or(status.is_err(), Relaxed);
                let fraction = index as f32 / self.batches.len() as f32;
                (self.progress)(share.start + fraction * (share.end - share.start));
            }
        };
        if cfg!(target_family = "wasm") || self.threads == 1 {
            work();
        } else {
            std::thread::scope(|scope| {
                for _ in 1..self.threads {
                    // A thread that cannot start leaves its share to the others.
                    let _ = std::thread::Builder::new().spawn_scoped(scope, work);
                }
                work();
            });
        }
        done.into_iter().try_for_each(|batch| batch.into_inner().expect("the threads ended").1)?;
        Ok(all.into_iter().map(|result| result.expect("no job failed")).collect())
    }
}
