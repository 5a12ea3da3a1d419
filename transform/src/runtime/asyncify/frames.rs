//! Emits the code that moves a function's locals to and from the buffer.
//!
//! Most functions call helpers for that. Those that `analysis::inline_frames` selects have the loads
//! and stores inline. Both kinds of frame end in the same header, so the dispatcher resumes either.

use smallvec::SmallVec;
use wasmparser::ValType::{self, I32};

use crate::abi::Word;
use crate::object::code::{Code, make_memarg};
use crate::object::symbol::{AsyncifyHelper, Global, WordCounts};
use crate::runtime::asyncify::buffer::{Buffer, HEADER_BYTES};
use crate::runtime::asyncify::references;
use crate::runtime::context::Context;
use crate::runtime::frames::{TypedLocal, emit_from_words, get_word_layout, push_word};
use crate::util::index::FuncIndex;

/// Inline code takes several times the bytes for each local, and adds locals itself.
const MAX_INLINE_LOCALS: usize = 256;
/// Bounds the number of distinct helpers.
const MAX_HELPER_WORDS: WordCounts = WordCounts { wide: 4, narrow: 8 };
/// A helper with `i64` words takes only this many `i32` words as well, for the same reason.
const MAX_MIXED_NARROW_WORDS: u8 = 4;

#[derive(Clone, Copy)]
pub(crate) struct BufferFrames {
    pub buffer: Buffer,
    /// Present if the function has its loads and stores inline.
    pub scratch: Option<ScratchLocals>,
}

#[derive(Clone, Copy)]
pub(crate) struct ScratchLocals {
    pub start: u32,
    pub end: u32,
    pub header: u32,
}

/// Numeric values that are pushed or popped together. The `i64` words come first.
#[derive(Default)]
struct Run {
    counts: WordCounts,
    values: SmallVec<[TypedLocal; 8]>,
}

impl BufferFrames {
    pub fn with_helpers(buffer: Buffer) -> Self {
        Self { buffer, scratch: None }
    }

    /// Starts the body of `function` or of its thunk, with `locals` after the parameters.
    pub fn start_body(
        cx: &Context,
        buffer: Buffer,
        function: FuncIndex,
        locals: impl ExactSizeIterator<Item = ValType>,
    ) -> (Code, Self) {
        let start = cx.module.signature(function).params().len() + locals.len();
        if !cx.plan.inlined[function] || start > MAX_INLINE_LOCALS {
            return (Code::new(locals), Self::with_helpers(buffer));
        }
        let start = start as u32;
        let code = Code::new(locals.chain([buffer.pointer(), buffer.pointer(), I32]));
        let scratch = ScratchLocals { start, end: start + 1, header: start + 2 };
        (code, Self { buffer, scratch: Some(scratch) })
    }

    /// Saves `values`. `closes` also ends the frame: it takes the suspend index from the stack.
    pub fn save(self, cx: &Context, code: &mut Code, values: &[TypedLocal], closes: bool) {
        for &(local, ty) in values {
            if let ValType::Ref(ty) = ty {
                references::emit_save(cx, code.local_get(local), ty);
            }
        }
        let mut runs = self.group_runs(values);
        if closes && runs.is_empty() {
            runs.push(Run::default());
        }
        for (position, run) in runs.iter().enumerate() {
            let closes = closes && position + 1 == runs.len();
            match self.scratch {
                Some(scratch) => self.save_inline(cx, code, scratch, run, closes),
                None => save_by_helper(cx, code, run, closes),
            }
        }
    }

    /// The inverse of [`Self::save`], after the header has been popped.
    pub fn restore(self, cx: &Context, code: &mut Code, values: &[TypedLocal]) {
        for run in self.group_runs(values).iter().rev() {
            match self.scratch {
                Some(scratch) => self.buffer.pop(cx, code, run.counts.bytes(), scratch.start),
                None => _ = code.call(AsyncifyHelper::RestoreWords(run.counts)),
            }
            let mut words = (0..).zip(run.counts.iter_offsets());
            for &(local, ty) in &run.values {
                let word_count = get_word_layout(ty).1.into();
                for (position, (word, offset)) in words.by_ref().take(word_count) {
                    match self.scratch {
                        Some(ScratchLocals { start, .. }) => {
                            code.local_get(start)
                                .load(word, make_memarg(self.buffer.memory, offset));
                        }
                        // The first word is the helper's result.
                        None if position == 0 => {}
                        None => _ = code.get(Global::Transfer(word.ty(), position)),
                    }
                }
                emit_from_words(code, ty);
                code.local_set(local);
            }
        }
        for &(local, ty) in values.iter().rev() {
            if let ValType::Ref(ty) = ty {
                references::emit_restore(cx, code, ty).local_set(local);
            }
        }
    }

    fn save_inline(
        self,
        cx: &Context,
        code: &mut Code,
        ScratchLocals { start, end, header }: ScratchLocals,
        run: &Run,
        closes: bool,
    ) {
        let (buffer, bytes) = (self.buffer, run.counts.bytes());
        buffer.push(cx, code, bytes + if closes { HEADER_BYTES } else { 0 }, [start, end]);
        for ((value, part), (word, offset)) in run.iter_words().zip(run.counts.iter_offsets()) {
            push_word(cx, code.local_get(start), value, part);
            code.store(word, make_memarg(buffer.memory, offset));
        }
        if closes {
            buffer.emit_header_base(code.resume_id()).i32_add().local_set(header);
            code.local_get(start).local_get(header).i32_store(make_memarg(buffer.memory, bytes));
            buffer.record_last_frame(cx, code, end);
        }
    }

    fn group_runs(self, values: &[TypedLocal]) -> SmallVec<[Run; 2]> {
        let fits = |WordCounts { wide, narrow }: WordCounts| match self.scratch {
            Some(_) => wide.max(narrow) < u8::MAX - 1,
            None if wide > 0 => wide <= MAX_HELPER_WORDS.wide && narrow <= MAX_MIXED_NARROW_WORDS,
            None => narrow <= MAX_HELPER_WORDS.narrow,
        };
        let mut runs = SmallVec::<[Run; 2]>::new();
        for expected_word in [Word::I64, Word::I32] {
            for &value in values.iter().filter(|(_, ty)| !ty.is_reference_type()) {
                let (word, count) = get_word_layout(value.1);
                if word != expected_word {
                    continue;
                }
                if !runs.last().is_some_and(|run| fits(run.counts.add(word, count))) {
                    runs.push(Run::default());
                }
                let run = runs.last_mut().expect("a run has been pushed");
                run.counts = run.counts.add(word, count);
                run.values.push(value);
            }
        }
        runs
    }
}

impl Run {
    /// Each word, as a value and the index of its part.
    fn iter_words(&self) -> impl Iterator<Item = (TypedLocal, u8)> {
        self.values
            .iter()
            .flat_map(move |&value| (0..get_word_layout(value.1).1).map(move |part| (value, part)))
    }
}

fn save_by_helper(cx: &Context, code: &mut Code, run: &Run, closes: bool) {
    run.iter_words().for_each(|(value, part)| push_word(cx, code, value, part));
    if closes {
        code.resume_id().call(AsyncifyHelper::CloseFrame(run.counts));
    } else {
        code.call(AsyncifyHelper::SaveWords(run.counts));
    }
}
