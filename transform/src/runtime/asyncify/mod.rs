//! Binaryen's ABI.
//!
//! Frames go to the guest's buffer as a stack: words, then a four-byte header. The buffer must be
//! empty by the time the import is called again, so rewinding rebuilds the whole native stack. Each
//! frame, from the outermost, restores its locals and calls the dispatcher in place of its callee.
//! Every call that leaves the module saves its arguments, and is repeated.
//!
//! The generated code needs no feature that the input lacks. In particular, no helper has several
//! results: the others are passed in globals.

pub(crate) mod buffer;
mod call_guard;
pub(crate) mod dispatcher;
pub(crate) mod entry;
mod frame_helpers;
pub(crate) mod frames;
mod references;
mod thunks;

use wasmparser::ValType::I32;

use crate::abi::{Conventions, INTRINSIC_EXPORT_PREFIX, Intrinsic, RESUMING, UNWINDING};
use crate::analysis::plan::{FunctionKind, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::object::code::Code;
use crate::object::symbol::{AsyncifyHelper, Global, Helper, Trap};
use crate::options::Asyncify;
use crate::runtime::asyncify::buffer::Buffer;
use crate::runtime::context::{Context, FixedGlobal};
use crate::runtime::definition::{Definition, Export, Signature, make_signature};
use crate::runtime::dispatcher::ResumeEntry;

pub(crate) const CONVENTIONS: Conventions = Conventions {
    has_shim: false,
    has_intrinsics: true,
    rewinds_from_outermost: true,
    saves_every_frame: true,
    strict_patterns: false,
};

pub(crate) fn list_fixed_globals(buffer: Buffer, options: &Asyncify) -> Vec<FixedGlobal> {
    let global = |name, ty, field| FixedGlobal {
        name,
        ty,
        import: options.import_globals.then_some(("env", field)),
    };
    vec![
        global("state", I32, "__asyncify_state"),
        global("data", buffer.pointer(), "__asyncify_data"),
    ]
}

/// Refuses intrinsics of the wrong type, which would make the output invalid.
pub(crate) fn check_intrinsics(plan: &Plan, buffer: Buffer) -> Result<()> {
    for import in plan.module.imported_functions() {
        if let FunctionKind::Intrinsic(intrinsic) = plan.function_kinds[import] {
            let (name, expected) = (intrinsic.name(), intrinsic.ty(buffer.pointer()));
            if *plan.module.signature(import) != expected {
                let message = format!("the import `asyncify.{name}` must have the type {expected}");
                return Err(Error::new(ErrorKind::Invalid, message));
            }
        }
    }
    Ok(())
}

pub(crate) fn list_exports(cx: &Context, buffer: Buffer) -> Vec<(String, Export)> {
    let intrinsic = |intrinsic: Intrinsic| {
        (
            format!("{INTRINSIC_EXPORT_PREFIX}{}", intrinsic.name()),
            Export::Func(Helper::Intrinsic(intrinsic).into()),
        )
    };
    let mut exports = Vec::from(Intrinsic::ALL.map(intrinsic));
    if cx.plan.options.asyncify.export_globals {
        exports.extend(["state", "data"].map(|name| {
            (format!("__asyncify_{name}"), Export::GlobalAt(cx.get_fixed_global(name)))
        }));
    }
    // The host could not reach its buffers otherwise.
    let name = if cx.plan.options.asyncify.secondary_memory.is_some() {
        "asyncify_memory"
    } else {
        "memory"
    };
    if buffer.added.is_some() && cx.module.exports.iter().all(|export| export.name != name) {
        exports.push((name.into(), Export::Memory(buffer.memory)));
    }
    exports
}

pub(crate) fn list_features(cx: &Context, adds_tables: bool) -> Vec<&'static str> {
    let options = &cx.plan.options.asyncify;
    let features = [
        ("mutable-globals", options.import_globals || options.export_globals),
        ("reference-types", adds_tables),
    ];
    features.into_iter().filter_map(|(name, is_used)| is_used.then_some(name)).collect()
}

pub(crate) fn define_helper(
    cx: &Context,
    buffer: Buffer,
    helper: Helper,
    resume_entries: &[ResumeEntry],
) -> Definition {
    match helper {
        Helper::Asyncify(helper) => define_own_helper(cx, buffer, helper, resume_entries),
        Helper::Dispatcher => dispatcher::define_dispatcher(cx, buffer, resume_entries),
        Helper::ImportThunk(function) => {
            thunks::define_suspending_thunk(cx, buffer, function, true)
        }
        Helper::CallGuard { class, tail, .. } => call_guard::define_guard(cx, buffer, class, tail),
        Helper::Intrinsic(intrinsic) => define_intrinsic(cx, buffer, intrinsic),
        Helper::Excluded => Definition::function(
            "left_out",
            make_signature(&[I32], &[]),
            Code::new([]).call(Trap::Excluded),
        ),
        _ => unreachable!("this ABI has no such helper"),
    }
}

fn define_own_helper(
    cx: &Context,
    buffer: Buffer,
    helper: AsyncifyHelper,
    resume_entries: &[ResumeEntry],
) -> Definition {
    use AsyncifyHelper::*;
    match helper {
        SaveWords(shape) => frame_helpers::define_save(cx, buffer, shape, false),
        CloseFrame(shape) => frame_helpers::define_save(cx, buffer, shape, true),
        RestoreWords(shape) => frame_helpers::define_restore(cx, buffer, shape),
        Enter { page_count } => entry::define_enter(cx, buffer, page_count),
        DispatchChunk(chunk) => dispatcher::define_chunk(cx, resume_entries, chunk),
        DispatchWithResults(ty) => dispatcher::define_dispatch_with_results(cx, ty),
        DirectThunk(root) => thunks::define_suspending_thunk(cx, buffer, root, false),
        CheckedImport(import) => thunks::define_checking_thunk(cx, import),
        SaveRef(ty) => references::define_save(cx, buffer, ty),
        RestoreRef { ty, is_optional } => references::define_restore(cx, buffer, ty, is_optional),
        ReserveRef(ty) => references::define_reserve(buffer, ty),
        ReadBits(ty) => references::define_read_bits(ty),
        WriteBits(ty) => references::define_write_bits(ty),
    }
}

fn define_intrinsic(cx: &Context, buffer: Buffer, intrinsic: Intrinsic) -> Definition {
    let mut code = Code::new([]);
    let ty = intrinsic.ty(buffer.pointer());
    emit_intrinsic(cx, buffer, intrinsic, code.push_arguments(ty.params().len()));
    if !ty.params().is_empty() {
        buffer.load_position(cx, &mut code);
        buffer.trap_if_past_end(cx, &mut code);
    }
    Definition::function(intrinsic.name(), Signature::New(ty), &mut code)
}

/// Emits the code of an intrinsic, with its argument on the stack.
pub(crate) fn emit_intrinsic<'a>(
    cx: &Context,
    buffer: Buffer,
    intrinsic: Intrinsic,
    code: &'a mut Code,
) -> &'a mut Code {
    match intrinsic {
        Intrinsic::GetState => code.global_get(cx.state),
        // Binaryen's `--mod-asyncify-*` passes require exactly one `global.set` here.
        Intrinsic::StopUnwind | Intrinsic::StopRewind => code.i32_const(0).global_set(cx.state),
        Intrinsic::StartUnwind | Intrinsic::StartRewind => {
            buffer.clear_last_frame(cx, code);
            let state = if intrinsic == Intrinsic::StartUnwind { UNWINDING } else { RESUMING };
            code.global_set(cx.get_fixed_global("data")).i32_const(state).global_set(cx.state);
            code.i32_const(0).set(Global::SuspendIndex)
        }
    }
}
