//! The companion returns what was saved, in whatever order coroutines suspend, resume and end.

use anyhow::{Result, ensure};
use wasm_suspend_tests::mock_shim::MockShim;
use wasm_suspend_tests::random::{RandomSource, map_seeds};
use wasmtime::{Engine, Module};

/// Around the sizes at which the helpers and the copying change.
const WORD_COUNTS: [usize; 9] = [0, 1, 2, 3, 14, 15, 60, 1021, 3000];

/// The callee cache, the control words and the rounding to whole pages.
const FIXED_BYTES: usize = 2 << 16;

struct Frame {
    header: i32,
    words: Vec<i32>,
}

#[derive(Default)]
struct Coroutine {
    handle: i32,
    /// The innermost is last.
    frames: Vec<Frame>,
}

impl Coroutine {
    fn count_bytes(&self) -> usize {
        self.frames.iter().map(|frame| 8 + 4 * frame.words.len()).sum()
    }

    fn suspend(&mut self, shim: &mut MockShim<()>, random: &mut RandomSource) -> Result<()> {
        let (mut frames, mut cursor) = (Vec::new(), shim.call::<_, i32>("begin", ())?);
        for _ in 0..random.below(4) {
            let (id, index) = (random.below(1 << 21) as i32, random.below(1 << 10) as i32);
            let first = random.bits() as i32 >> 1;
            let words: Vec<i32> = (first..).take(random.pick(&WORD_COUNTS)).collect();
            cursor = match words[..] {
                [a, b] => shim.call("sf2", (index, cursor, a, b, id))?,
                _ => {
                    words.iter().try_for_each(|&word| shim.call("s1", word))?;
                    shim.call("ef0", (index, id))?
                }
            };
            frames.push(Frame { header: id << 10 | index, words });
        }
        let handle = shim.call("commit", (self.handle, cursor))?;
        ensure!([0, handle].contains(&self.handle), "the handle changed");
        self.handle = handle;
        self.frames.extend(frames.into_iter().rev());
        Ok(())
    }

    /// Returns whether there was a frame.
    fn resume_frame(&mut self, shim: &mut MockShim<()>) -> Result<bool> {
        let (start, end, first): (i32, i32, i64) = shim.call("open", self.handle)?;
        ensure!((end - start) as usize == self.count_bytes(), "wrong segment size");
        let Some(Frame { header, words }) = self.frames.pop() else { return Ok(false) };
        ensure!((first >> 32) as i32 == header, "wrong header");
        shim.call::<_, i64>("rf0", start + first as i32)?;
        for &word in words.iter().rev() {
            ensure!(shim.call::<_, i32>("r1", ())? == word, "wrong word");
        }
        Ok(true)
    }
}

fn frames_are_restored_and_memory_stays_within_three_times_their_peak() -> Result<()> {
    let companion = Module::new(&Engine::default(), wasm_suspend::companion())?;
    let frame_counts = map_seeds(20, |random| {
        let (mut shim, mut frame_count) = (MockShim::new(&companion, ())?, 0);
        // More coroutines than the first handle table has entries.
        let mut coroutines: Vec<Coroutine> = Vec::new();
        coroutines.resize_with(random.pick(&[3, 100]), Coroutine::default);
        let mut peak_bytes = 0;
        for _ in 0..400 {
            let index = random.below(coroutines.len());
            let coroutine = &mut coroutines[index];
            if random.one_in(10) {
                shim.call::<_, ()>("release", std::mem::take(coroutine).handle)?;
            }
            for _ in 0..random.below(4) {
                frame_count += usize::from(coroutine.resume_frame(&mut shim)?);
            }
            coroutine.suspend(&mut shim, random)?;
            peak_bytes = peak_bytes.max(coroutines.iter().map(Coroutine::count_bytes).sum());
        }
        let size = shim.memory.data_size(&shim.store);
        ensure!(size <= 3 * peak_bytes + FIXED_BYTES, "{size} bytes for a peak of {peak_bytes}");
        coroutines.iter().try_for_each(|coroutine| shim.call("release", coroutine.handle))?;
        ensure!(shim.call::<_, i32>("get_used_bytes", ())? == 0, "blocks are left");
        Ok(frame_count)
    })?;
    ensure!(frame_counts.iter().sum::<usize>() > 1000, "few frames were resumed");
    Ok(())
}

wasm_suspend_tests::register_tests![
    frames_are_restored_and_memory_stays_within_three_times_their_peak
];
