//! The dispatcher, which calls the function that a frame belongs to, with dummy arguments.
//!
//! A frame header is the function's resume id, shifted, plus the suspend index. A function with
//! more suspend points than fit takes several ids. The calls are direct, because wasmtime compiles
//! a trampoline for each function in a table.

use std::ops::Range;

use wasmparser::ValType::I32;

use crate::abi::SUSPEND_INDEX_BITS;
use crate::limits::BR_TABLE;
use crate::object::code::Code;
use crate::object::symbol::{Func, Global, Helper, Type};
use crate::runtime::context::{Context, classify_results};
use crate::runtime::definition::{Definition, make_signature};
use crate::runtime::frames;

/// How many functions of one type are worth a [`group`], and how many fit with labels of one byte.
const MIN_GROUP_SIZE: usize = 5;
const MAX_GROUP_SIZE: usize = 128;

/// What one resume id stands for.
#[derive(Clone, Copy)]
pub(crate) struct ResumeEntry {
    pub function: Func,
    pub ty: Type,
    /// Which of the function's resume ids this is.
    pub page: u32,
}

/// Sets [`Global::SuspendIndex`] from the frame header in the local `header`.
pub(crate) fn emit_set_suspend_index(code: &mut Code, header: u32) {
    code.local_get(header)
        .i32_const((1 << SUSPEND_INDEX_BITS) - 1)
        .i32_and()
        .i32_const(1)
        .i32_add()
        .set(Global::SuspendIndex);
}

/// Resumes the frame whose header is in a local, which it overwrites. `finish` gets to take an `i32`
/// result off the stack, if it is told that there is one.
pub(crate) fn emit_dispatch(
    cx: &Context,
    code: &mut Code,
    resume_entries: &[ResumeEntry],
    header: u32,
    finish: impl Fn(&mut Code, bool),
) {
    let arms = group_arms(resume_entries);
    if arms.is_empty() {
        code.unreachable();
        return;
    }
    emit_set_suspend_index(code, header);
    code.local_get(header).i32_const(SUSPEND_INDEX_BITS as i32).i32_shr_u().local_set(header);
    (0..=arms.len()).for_each(|_| _ = code.block());
    let targets: Vec<u32> =
        (0..).zip(&arms).flat_map(|(at, arm)| arm.clone().map(move |_| at)).collect();
    emit_switch(code, header, &targets);

    for (depth, arm) in (0..arms.len() as u32).rev().zip(&arms) {
        let ResumeEntry { function, ty, page } = resume_entries[arm.start as usize];
        code.end();
        if page > 0 {
            code.get(Global::SuspendIndex)
                .i32_const((page << SUSPEND_INDEX_BITS) as i32)
                .i32_add()
                .set(Global::SuspendIndex);
        }
        let signature = cx.func_type(ty);
        if arm.len() == 1 {
            frames::push_dummies(code, signature.params());
            code.call(function);
        } else {
            code.local_get(header).call(Helper::Group(arm.start, arm.end));
        }
        let input = match ty {
            Type::Input(ty) => ty,
            Type::Guard(class) => cx.plan.indirect.classes[class].ty(cx.module),
            _ => unreachable!("nothing else is resumable"),
        };
        if let Some(ty) = classify_results(cx.module, input) {
            code.call(Helper::StoreResults(ty));
        }
        finish(code, signature.results() == [I32]);
        code.br(depth);
    }
    code.end();
}

/// The resume ids of each arm of the dispatcher.
fn group_arms(resume_entries: &[ResumeEntry]) -> Vec<Range<u32>> {
    let alike = |a: &ResumeEntry, b: &ResumeEntry| {
        a.ty == b.ty && matches!(a.ty, Type::Input(_)) && a.page == 0 && b.page == 0
    };
    let runs = resume_entries.chunk_by(alike).flat_map(|run| run.chunks(MAX_GROUP_SIZE));
    let mut end = 0;
    let arms = runs
        .flat_map(|run| run.chunks(if run.len() < MIN_GROUP_SIZE { 1 } else { MAX_GROUP_SIZE }));
    arms.map(|arm| {
        end += arm.len() as u32;
        end - arm.len() as u32..end
    })
    .collect()
}

/// A `br_table` of any length, on a local.
fn emit_switch(code: &mut Code, local: u32, targets: &[u32]) {
    let mut first = 0;
    for chunk in targets.chunks(BR_TABLE as usize) {
        let end = first + chunk.len() as i32;
        let last = end as usize == targets.len();
        if !last {
            code.local_get(local).i32_const(end).i32_lt_u().if_();
        }
        let depths: Vec<_> = chunk.iter().map(|arm| arm + u32::from(!last)).collect();
        code.local_get(local);
        if first > 0 {
            code.i32_const(first).i32_sub();
        }
        code.br_table(&depths);
        if !last {
            code.end();
        }
        first = end;
    }
}

/// Functions of one type share their dummies, which the branch carries to each call.
pub(crate) fn define_group(
    cx: &Context,
    resume_entries: &[ResumeEntry],
    first: u32,
    end: u32,
) -> Definition {
    let resume_entries = &resume_entries[first as usize..end as usize];
    let Type::Input(ty) = resume_entries[0].ty else { unreachable!("only those are grouped") };
    let (params, results) = (cx.module.func_type(ty).params(), cx.module.func_type(ty).results());
    let mut code = Code::new([]);
    resume_entries.iter().for_each(|_| _ = code.block_of(params, Type::Params(ty)));
    frames::push_dummies(&mut code, params);
    code.local_get(0).i32_const(first as i32).i32_sub().br_table(&Vec::from_iter(0..end - first));
    resume_entries.iter().for_each(|entry| _ = code.end().call(entry.function).return_());
    Definition::function("dispatch_group", make_signature(&[I32], results), &mut code)
}
