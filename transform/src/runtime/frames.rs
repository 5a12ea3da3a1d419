//! Moves values to and from a frame. Each value is one or two words, and a helper takes a run of
//! words, so a value costs two bytes of code each way.

use smallvec::{SmallVec, smallvec};
use wasmparser::{AbstractHeapType, HeapType, RefType, ValType};

use crate::abi::Word;
use crate::object::code::Code;
use crate::object::symbol::{Global, Helper};
use crate::runtime::context::Context;
use crate::util::index::{LocalIndex, index_range};

/// A local with its type.
pub(crate) type TypedLocal = (LocalIndex, ValType);

/// The first locals, given their types.
pub(crate) fn enumerate_locals(types: &[ValType]) -> Vec<TypedLocal> {
    index_range(0..types.len()).zip(types.iter().copied()).collect()
}

/// Saves values. With `ends_frame` it also takes the suspend index from the stack and ends the frame.
pub(crate) fn save(cx: &Context, code: &mut Code, values: &[TypedLocal], ends_frame: bool) {
    let mut runs = group_runs(values);
    let last = if ends_frame { take_last_run(&mut runs) } else { None };
    let push_words = |code: &mut Code, run: &Run| {
        for &value in &run.values {
            (0..get_word_layout(value.1).1).for_each(|part| push_word(cx, code, value, part));
        }
    };
    for run in &runs {
        push_words(code, run);
        code.call(Helper::Save(run.word, run.count));
    }
    if ends_frame {
        last.iter().for_each(|run| push_words(code, run));
        code.resume_id().call(Helper::Frame(last.map_or(0, |run| run.count)));
        code.global_set(cx.state);
    }
}

/// Saves `values` as a whole frame, if one helper can take them. Returns whether it can.
pub(crate) fn try_save_whole(cx: &Context, code: &mut Code, values: &[TypedLocal]) -> bool {
    let mut runs = group_runs(values);
    let count = take_last_run(&mut runs).map_or(0, |run| run.count);
    if runs.is_empty() {
        code.global_get(cx.state);
        values.iter().for_each(|&value| push_word(cx, code, value, 0));
        code.resume_id().call(Helper::WholeFrame(count)).global_set(cx.state);
    }
    runs.is_empty()
}

/// Undoes [`save`]. `starts_frame` is what `ends_frame` was.
pub(crate) fn restore(cx: &Context, code: &mut Code, values: &[TypedLocal], starts_frame: bool) {
    let mut runs = group_runs(values);
    let pop_words = |code: &mut Code, run: &Run| {
        for &(local, ty) in run.values.iter().rev() {
            emit_from_words(code, ty);
            code.local_set(local);
        }
    };
    if starts_frame {
        let last = take_last_run(&mut runs);
        let count = last.as_ref().map_or(0, |run| run.count);
        code.global_get(cx.state).call(Helper::RestoreFrame(count)).set(Global::NextHeader);
        last.iter().for_each(|run| pop_words(code, run));
    }
    for run in runs.iter().rev() {
        pop_words(code.call(Helper::Restore(run.word, run.count)), run);
    }
}

/// Pushes values that nobody will look at.
pub(crate) fn push_dummies(code: &mut Code, types: &[ValType]) {
    for &ty in types {
        match ty {
            ValType::Ref(ty) if !ty.is_nullable() => code.call(Helper::Dummy(ty)),
            _ => code.push_zero(ty),
        };
    }
}

/// What one helper takes.
struct Run {
    word: Word,
    count: u8,
    values: SmallVec<[TypedLocal; 8]>,
}

/// The `i32` words come last, since the helper that closes a frame takes those.
fn group_runs(values: &[TypedLocal]) -> SmallVec<[Run; 2]> {
    let mut runs = SmallVec::<[Run; 2]>::new();
    for expected in [Word::I64, Word::I32] {
        for &value in values {
            let (word, count) = get_word_layout(value.1);
            match runs.last_mut() {
                _ if word != expected => {}
                Some(run) if run.word == word && run.count + count <= word.max_per_helper() => {
                    run.count += count;
                    run.values.push(value);
                }
                _ => runs.push(Run { word, count, values: smallvec![value] }),
            }
        }
    }
    runs
}

/// Removes the run that the helper for a frame's header takes, if there is one.
fn take_last_run(runs: &mut SmallVec<[Run; 2]>) -> Option<Run> {
    runs.last().is_some_and(|run| run.word == Word::I32).then(|| runs.pop())?
}

/// What a value is saved as.
pub(crate) fn get_word_layout(ty: ValType) -> (Word, u8) {
    match ty {
        ValType::I32 | ValType::F32 => (Word::I32, 1),
        ValType::I64 | ValType::F64 => (Word::I64, 1),
        ValType::V128 => (Word::I64, 2),
        ValType::Ref(_) => (Word::I32, 1),
    }
}

pub(crate) fn push_word(cx: &Context, code: &mut Code, (local, ty): TypedLocal, part: u8) {
    code.local_get(local);
    match ty {
        ValType::I32 | ValType::I64 => {}
        ValType::F32 => _ = code.sink().i32_reinterpret_f32(),
        ValType::F64 => _ = code.sink().i64_reinterpret_f64(),
        ValType::V128 => _ = code.sink().i64x2_extract_lane(part),
        ValType::Ref(ty) if is_bottom(ty) => _ = code.drop().i32_const(0),
        ValType::Ref(ty) => _ = code.call(Helper::SaveRef(cx.module.get_top_type(ty))),
    }
}

/// Turns the words on top of the stack into a value.
pub(crate) fn emit_from_words(code: &mut Code, ty: ValType) {
    match ty {
        ValType::I32 | ValType::I64 => {}
        ValType::F32 => _ = code.sink().f32_reinterpret_i32(),
        ValType::F64 => _ = code.sink().f64_reinterpret_i64(),
        ValType::V128 => _ = code.call(Helper::Join),
        ValType::Ref(ty) => {
            if is_bottom(ty) {
                code.drop().ref_null(ty.heap_type());
            } else {
                code.call(Helper::RestoreRef(ty.nullable()));
            }
            if !ty.is_nullable() {
                code.ref_as_non_null();
            }
        }
    }
}

/// Whether nothing but null can have this type.
fn is_bottom(ty: RefType) -> bool {
    use AbstractHeapType::{NoExn, NoExtern, NoFunc, None};
    matches!(ty.heap_type(), HeapType::Abstract { ty: None | NoFunc | NoExtern | NoExn, .. })
}
