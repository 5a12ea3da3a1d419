//! Writes the code section, filling in each body's symbols and noting where its instructions went.

use smallvec::SmallVec;
use wasm_encoder::{Encode, SectionId};

use crate::error::Result;
use crate::limits;
use crate::link::layout::Layout;
use crate::object::code::Origin;
use crate::object::offset_map::{BodyMap, OffsetMap};
use crate::object::packed::{PackedCode, RelocationTarget};
use crate::object::symbol::{Func, Symbol};
use crate::rewrite::Rewritten;
use crate::rewrite::passes::pipeline::check_function_limit;
use crate::runtime::context::Context;

/// The section's size is known last, and moving the code to make room would move its offsets.
const SIZE_BYTES: usize = 5;

pub(super) fn write_code_section(
    cx: &Context,
    layout: &Layout,
    functions: Vec<Rewritten>,
    out: &mut Vec<u8>,
) -> Result<OffsetMap> {
    let module = cx.module;
    out.push(SectionId::Code.into());
    out.extend([0; SIZE_BYTES]);
    let old_code = module.sections[SectionId::Code as usize].as_ref();
    let mut offsets = OffsetMap {
        old_code_start: old_code.map_or(0, |range| range.start as u32),
        new_code_start: out.len() as u32,
        bodies: Vec::new(),
    };
    let helpers = || {
        layout.helpers().filter_map(|(helper, definition)| {
            Some((helper, &definition.name, definition.code.as_ref()?))
        })
    };
    let resume_clones =
        functions.iter().filter(|rewritten| rewritten.resume_clone.is_some()).count();
    (functions.len() + resume_clones + helpers().count()).encode(out);

    let mut body = Vec::new();
    for (function, Rewritten { code, resume_clone }) in module.defined_functions().zip(functions) {
        let resume_clone =
            resume_clone.map(|resume_clone| (Func::ResumeClone(function), *resume_clone));
        for (symbol, mut code) in [(Func::Input(function), code)].into_iter().chain(resume_clone) {
            let Origin { mut instructions, inverted, labels, .. } =
                code.origin.take().map_or_else(Origin::default, |origin| *origin);
            apply_relocations(layout, symbol, &code, &mut instructions, &mut body);
            check_function_limit(cx, function, body.len(), limits::BODY_BYTES)?;
            body.encode(out);
            if !cx.maps_bodies() {
                continue;
            }
            let (start, old) = ((out.len() - body.len()) as u32, module.get_body_range(function));
            instructions.iter_mut().for_each(|(_, position)| *position += start);
            offsets.bodies.push(BodyMap {
                old_index: function.raw(),
                new_index: layout.resolve_function(symbol),
                resume_clone: symbol != Func::Input(function),
                old: old.start as u32..old.end as u32,
                new: start..out.len() as u32,
                instructions,
                inverted,
                labels,
            });
        }
    }
    for (helper, name, code) in helpers() {
        apply_relocations(layout, helper.into(), code, &mut [], &mut body);
        limits::check(&format!("the generated function `{name}`"), body.len(), limits::BODY_BYTES)?;
        body.encode(out);
    }

    let start = offsets.new_code_start as usize;
    let size = out.len() - start;
    for (index, byte) in out[start - SIZE_BYTES..start].iter_mut().enumerate() {
        *byte = (size >> (7 * index)) as u8 & 0x7f | if index + 1 < SIZE_BYTES { 0x80 } else { 0 };
    }
    Ok(offsets)
}

/// Puts the finished body into `body`, and moves the positions in `marks` along.
fn apply_relocations(
    layout: &Layout,
    function: Func,
    code: &PackedCode,
    marks: &mut [(u32, u32)],
    body: &mut Vec<u8>,
) {
    body.clear();
    let (mut copied, mut marks) = (0, marks.iter_mut().peekable());
    let mut copy_to = |end: usize, body: &mut Vec<u8>| {
        while let Some((_, position)) = marks.next_if(|(_, position)| (*position as usize) < end) {
            *position += (body.len() - copied) as u32;
        }
        body.extend_from_slice(&code.bytes()[copied..end]);
        copied = end;
    };
    let others: SmallVec<[_; 32]> = code
        .others()
        .map(|other| resolve_symbol(layout, function, layout.get_symbol(other)))
        .collect();
    for (position, target) in code.relocations() {
        copy_to(position, body);
        match target {
            RelocationTarget::Function(callee) => {
                layout.resolve_function(Func::Input(callee)).encode(body)
            }
            RelocationTarget::Other(other) => match others[other] {
                Number::Unsigned(number) => number.encode(body),
                Number::Signed(number) => i64::from(number).encode(body),
            },
        }
    }
    copy_to(code.bytes().len(), body);
}

/// An index, and how it is encoded.
#[derive(Clone, Copy)]
enum Number {
    Unsigned(u32),
    Signed(u32),
}

/// What a symbol stands for in the body of `function`.
fn resolve_symbol(layout: &Layout, function: Func, symbol: Symbol) -> Number {
    match symbol {
        Symbol::Func(function) => Number::Unsigned(layout.resolve_function(function)),
        Symbol::Global(global) => Number::Unsigned(layout.resolve_global(global)),
        Symbol::Table(table) => Number::Unsigned(layout.resolve_table(table)),
        Symbol::Tag(tag) => Number::Unsigned(layout.resolve_tag(tag)),
        Symbol::Type(ty) => Number::Unsigned(layout.resolve_type(ty)),
        Symbol::SignedType(ty) => Number::Signed(layout.resolve_type(ty)),
        Symbol::ResumeId => Number::Signed(layout.get_resume_id(function)),
    }
}
