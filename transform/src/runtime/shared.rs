//! The helpers that are the same under both ABIs.

use wasmparser::ValType::{I32, I64, V128};
use wasmparser::{AbstractHeapType, CompositeInnerType, HeapType, RefType, ValType};

use crate::abi::Word;
use crate::input::opcode;
use crate::input::types::get_type_index;
use crate::object::code::Code;
use crate::object::symbol::{Global, Helper, Shim, ShimHelper, Symbol, Tag, Trap, Type};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Signature, make_signature};
use crate::runtime::frame_writer::FrameWriter;
use crate::runtime::frames;
use crate::util::index::{LocalIndex, TypeIndex};

pub(crate) fn define_helper(
    cx: &Context,
    writer: FrameWriter,
    helper: Helper,
) -> Option<Definition> {
    Some(match helper {
        Helper::Join => {
            let mut code = Code::new([]);
            code.sink().local_get(0).i64x2_splat().local_get(1).i64x2_replace_lane(1);
            Definition::function("join", make_signature(&[I64, I64], &[V128]), &mut code)
        }
        Helper::StoreResults(ty) => define_store_results(cx, ty),
        Helper::Dummy(ty) => define_dummy(cx, ty),
        Helper::Stub(ty) => {
            let ty = ty.map_or(make_signature(&[], &[]), |ty| Signature::Like(Type::Input(ty)));
            Definition::function("stub", ty, Code::new([]).unreachable())
        }
        Helper::SaveException(tag) => {
            let tag_local = LocalIndex::from_raw(cx.payload(tag).len() as u32);
            let mut code = Code::new([I32]);
            emit_save_host_exception(cx, &mut code);
            writer.save(cx, &mut code, &frames::enumerate_locals(cx.payload(tag)), false);
            code.i32_const(encode_tag(tag)).local_set(tag_local);
            writer.save(cx, &mut code, &[(tag_local, I32)], false);
            Definition::function("save_exception", make_signature(cx.payload(tag), &[]), &mut code)
        }
        Helper::SaveUnknownException => {
            let mut code = Code::new([]);
            emit_save_host_exception(cx, &mut code);
            code.call(Trap::UnknownException);
            Definition::function("save_unknown_exception", make_signature(&[], &[]), &mut code)
        }
        Helper::ThrowSaved => {
            let mut code = Code::new([I32]);
            writer.restore(cx, &mut code, &frames::enumerate_locals(&[I32]), false);
            if cx.tracks_exceptions() {
                code.local_get(0).i32_const(HOST_EXCEPTION).i32_eq().if_();
                code.call(Helper::Restore(Word::I32, 1))
                    .call(Helper::RestoreRef(RefType::EXTERNREF));
                code.call(Shim::ThrowException).end();
            }
            for tag in cx.list_known_tags() {
                code.local_get(0)
                    .i32_const(encode_tag(tag))
                    .i32_eq()
                    .if_()
                    .call(Helper::Throw(tag))
                    .end();
            }
            Definition::function(
                "throw_saved",
                make_signature(&[], &[]),
                code.throw(Tag::Placeholder),
            )
        }
        Helper::Throw(tag) => {
            let locals = cx.payload(tag);
            let mut code = Code::new(locals.iter().copied());
            writer.restore(cx, &mut code, &frames::enumerate_locals(locals), false);
            Definition::function(
                "throw",
                make_signature(&[], &[]),
                code.push_arguments(locals.len()).throw(tag),
            )
        }
        Helper::Trap(trap) => Definition::function(
            name_trap(trap),
            make_signature(&[], &[]),
            Code::new([]).unreachable(),
        ),
        _ => return None,
    })
}

fn name_trap(trap: Trap) -> &'static str {
    match trap {
        Trap::BufferFull => "asyncify_buffer_is_full",
        Trap::Excluded => "unwound_into_a_function_left_out_by_a_list",
        Trap::NoDummy => "cannot_unwind_a_function_whose_result_type_has_no_values",
        Trap::ReplacedCallee => "indirect_callee_returned_while_rewinding_as_its_slot_was_replaced",
        Trap::UnlistedImport => "import_that_is_not_listed_as_suspending_started_an_unwinding",
        Trap::WrongEntry => "function_was_called_while_rewinding_but_the_next_frame_is_not_its_own",
        Trap::StaleReference => "saved_reference_is_gone_as_the_buffer_was_replayed_or_copied",
        Trap::TooManyReferences => "table_of_saved_references_cannot_grow",
        Trap::UnknownException => "cannot_suspend_while_handling_an_exception_of_an_unknown_tag",
    }
}

/// Saves the exception and returns, if the `exception` global shows that the host threw it.
fn emit_save_host_exception(cx: &Context, code: &mut Code) {
    if cx.tracks_exceptions() {
        code.global_get(cx.get_fixed_global("exception")).ref_is_null().i32_eqz().if_();
        code.call(ShimHelper::TakeException).call(Helper::SaveRef(RefType::EXTERNREF));
        code.i32_const(HOST_EXCEPTION).call(Helper::Save(Word::I32, 2)).return_().end();
    }
}

/// In a frame, stands where [`encode_tag`] would for an exception that the shim holds.
const HOST_EXCEPTION: i32 = -3;

fn encode_tag(tag: Tag) -> i32 {
    match tag {
        Tag::Input(tag) => tag.raw() as i32,
        Tag::Host => -1,
        Tag::Placeholder => -2,
    }
}

/// Results other than one `i32` pass from frame to frame in numbered 64-bit lanes, from 1.
fn define_store_results(cx: &Context, ty: TypeIndex) -> Definition {
    let results = cx.module.func_type(ty).results();
    let mut code = Code::new([]);
    code.global_get(cx.state).br_if(0);
    let mut lane = 0;
    for value in frames::enumerate_locals(results) {
        let (word, parts) = frames::get_word_layout(value.1);
        for part in 0..parts {
            lane += 1;
            frames::push_word(cx, &mut code, value, part);
            if word == Word::I32 {
                code.i64_extend_i32_u();
            }
            code.set(Global::Lane(lane));
        }
    }
    Definition::function("give", make_signature(results, &[]), &mut code)
}

/// Pushes what [`give`] was given.
pub(crate) fn emit_load_results(code: &mut Code, results: &[ValType]) {
    let mut lane = 0;
    for &ty in results {
        let (word, parts) = frames::get_word_layout(ty);
        for _ in 0..parts {
            lane += 1;
            code.get(Global::Lane(lane));
            if word == Word::I32 {
                code.i32_wrap_i64();
            }
        }
        frames::emit_from_words(code, ty);
    }
}

/// Each dummy is made once, so that nested structs cannot take exponential time.
fn define_dummy(cx: &Context, ty: RefType) -> Definition {
    let mut code = Code::new([]);
    code.get(Global::Dummy(ty)).ref_is_null().if_();
    emit_dummy(cx, &mut code, ty);
    code.set(Global::Dummy(ty)).end().get(Global::Dummy(ty)).ref_as_non_null();
    Definition::function("dummy", make_signature(&[], &[ty.into()]), &mut code)
}

fn emit_dummy(cx: &Context, code: &mut Code, ty: RefType) {
    use AbstractHeapType::{Any, Array, Eq, Exn, Extern, Func, I31, Struct};
    const STRUCT_NEW: &[u8] = &[opcode::GC_PREFIX, opcode::gc::STRUCT_NEW as u8];
    const ARRAY_NEW_FIXED: &[u8] = &[opcode::GC_PREFIX, opcode::gc::ARRAY_NEW_FIXED as u8];
    let empty_array =
        |code: &mut Code, ty| _ = code.raw(ARRAY_NEW_FIXED).symbol(Symbol::Type(ty)).number(0);
    if let Some(index) = get_type_index(ty) {
        return match &cx.module.types[index].composite_type.inner {
            CompositeInnerType::Struct(fields) => {
                let types: Vec<_> =
                    fields.fields.iter().map(|field| field.element_type.unpack()).collect();
                frames::push_dummies(code, &types);
                code.raw(STRUCT_NEW).number(index.raw());
            }
            CompositeInnerType::Array(_) => empty_array(code, Type::Input(index)),
            _ => _ = code.ref_func(Helper::Stub(Some(index))),
        };
    }
    let HeapType::Abstract { ty, .. } = ty.heap_type() else { unreachable!("it has no index") };
    match ty {
        Any | Eq | I31 => _ = code.sink().i32_const(0).ref_i31(),
        Struct => _ = code.raw(STRUCT_NEW).symbol(Symbol::Type(Type::EmptyStruct)),
        Array => empty_array(code, Type::ByteArray),
        Func => _ = code.ref_func(Helper::Stub(None)),
        Extern if cx.conventions.has_shim => _ = code.call(Shim::Extern),
        Extern => _ = code.sink().i32_const(0).ref_i31().extern_convert_any(),
        Exn => _ = code.catch_all_ref(|code| _ = code.throw(Tag::Placeholder)),
        _ => _ = code.call(Trap::NoDummy).unreachable(),
    }
}
