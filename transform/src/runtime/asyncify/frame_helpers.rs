//! The helpers that push a run of words to the buffer, and pop it.

use wasmparser::ValType::I32;

use crate::object::code::{Code, make_memarg};
use crate::object::symbol::{Global, WordCounts};
use crate::runtime::asyncify::buffer::{Buffer, HEADER_BYTES};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, make_signature};

/// Defines `SaveWords`, or `CloseFrame` if `closes`.
pub(super) fn define_save(
    cx: &Context,
    buffer: Buffer,
    counts: WordCounts,
    closes: bool,
) -> Definition {
    let word_types = counts.iter_offsets().map(|(word, _)| word.ty());
    let extra_param = closes.then_some(I32);
    let params: Vec<_> = extra_param.into_iter().chain(word_types).chain(extra_param).collect();
    let [start, end] = [params.len() as u32, params.len() as u32 + 1];

    let mut code = Code::new([buffer.pointer(); 2]);
    buffer.push(
        cx,
        &mut code,
        counts.bytes() + if closes { HEADER_BYTES } else { 0 },
        [start, end],
    );
    for (param, (word, offset)) in (u32::from(closes)..).zip(counts.iter_offsets()) {
        code.local_get(start).local_get(param).store(word, make_memarg(buffer.memory, offset));
    }
    if !closes {
        return Definition::function("save", make_signature(&params, &[]), &mut code);
    }
    let [suspend_index, resume_id] = [0, start - 1];
    buffer.emit_header_base(code.local_get(start).local_get(resume_id));
    code.local_get(suspend_index).i32_add().i32_store(make_memarg(buffer.memory, counts.bytes()));
    buffer.record_last_frame(cx, &mut code, end);
    Definition::function("frame", make_signature(&params, &[]), &mut code)
}

pub(super) fn define_restore(cx: &Context, buffer: Buffer, counts: WordCounts) -> Definition {
    let address = 0;
    let mut code = Code::new([buffer.pointer()]);
    buffer.pop(cx, &mut code, counts.bytes(), address);
    let mut results = Vec::new();
    for (position, (word, offset)) in (0..).zip(counts.iter_offsets()) {
        code.local_get(address).load(word, make_memarg(buffer.memory, offset));
        if position == 0 {
            results.push(word.ty());
        } else {
            code.set(Global::Transfer(word.ty(), position));
        }
    }
    Definition::function("restore", make_signature(&[], &results), &mut code)
}
