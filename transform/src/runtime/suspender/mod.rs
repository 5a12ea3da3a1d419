//! The default ABI. `docs/interface.md` describes what it imports and exports.
//!
//! Frames go to a frame memory. The dispatcher resumes them one at a time from the innermost, so
//! outer frames stay saved, and suspending again costs the same at any depth.

pub(crate) mod barrier;
pub(crate) mod c_stack;
mod call_guards;
mod companion;
mod exceptions;
pub(super) mod exports;
mod metadata;
mod resume;

use wasmparser::ValType::{I32, I64};
use wasmparser::{MemoryType, RefType, ValType};

use crate::abi::{Conventions, FAIL_EXCLUDED, IMPORT_MODULE, MARKER};
use crate::analysis::plan::Plan;
use crate::object::code::Code;
use crate::object::symbol::{Helper, Shim, ShimHelper};
use crate::runtime::context::{Context, FixedGlobal};
use crate::runtime::definition::{Definition, Numbering, make_signature};
use crate::runtime::dispatcher::ResumeEntry;

pub(super) const CONVENTIONS: Conventions = Conventions {
    has_shim: true,
    has_intrinsics: false,
    rewinds_from_outermost: false,
    saves_every_frame: false,
    strict_patterns: true,
};

/// The memory that `--multi-memory` adds.
pub(super) const FRAME_MEMORY: MemoryType =
    MemoryType { memory64: false, shared: false, initial: 1, maximum: None, page_size_log2: None };

pub(super) fn list_fixed_globals(plan: &Plan) -> Vec<FixedGlobal> {
    let import = |module, name, ty| FixedGlobal { name, ty, import: Some((module, name)) };
    let mut globals = vec![import(MARKER, "barrier", I32), import(IMPORT_MODULE, "version", I64)];
    if plan.module_summary.uses.legacy_try {
        globals.push(import(IMPORT_MODULE, "exception", ValType::EXTERNREF));
    }
    // An imported state would cost an indirection at every unwind check.
    globals.push(FixedGlobal { name: "state", ty: I32, import: None });
    globals
}

pub(super) fn build_custom_sections(
    cx: &Context,
    numbering: &Numbering,
) -> Vec<(&'static str, Vec<u8>)> {
    vec![("wasm-suspend", metadata::build_json(cx, numbering))]
}

pub(super) fn define_helper(
    cx: &Context,
    helper: Helper,
    resume_entries: &[ResumeEntry],
) -> Definition {
    if let Some(definition) = companion::define_helper(cx, helper) {
        return definition;
    }
    match helper {
        Helper::SaveRef(RefType::EXNREF) => exceptions::define_save_exnref(),
        Helper::RestoreRef(RefType::EXNREF) => exceptions::define_restore_exnref(),
        Helper::SaveRef(ty) => declare_import("save_ref", &[ty.into()], &[I32]),
        Helper::RestoreRef(ty) => declare_import("restore_ref", &[I32], &[ty.into()]),
        Helper::Excluded => {
            let mut code = Code::new([]);
            code.i32_const(FAIL_EXCLUDED).local_get(0).call(Shim::Fail);
            Definition::function("fail_excluded", make_signature(&[I32], &[]), &mut code)
        }
        Helper::FinishResume(results) => resume::define_finish_resume(cx, results),
        Helper::Dispatcher => resume::define_resume(cx, resume_entries),
        Helper::ImportThunk(import) => barrier::define_import_thunk(cx, import),
        Helper::CallGuard { class, ready, tail } => {
            call_guards::define_call_guard(cx, class, ready, tail)
        }
        Helper::GuardSlowPath { class, ready, tail } => {
            call_guards::define_slow_path(cx, class, ready, tail)
        }
        Helper::Shim(import) => declare_shim_import(cx, import),
        Helper::ShimHelper(helper) => define_shim_helper(cx, helper),
        _ => unreachable!("this ABI has no such helper"),
    }
}

fn declare_import(name: &str, params: &[ValType], results: &[ValType]) -> Definition {
    Definition::import(name, make_signature(params, results))
}

fn declare_shim_import(cx: &Context, import: Shim) -> Definition {
    match import {
        Shim::ClassifyImport => declare_import("classify_import", &[I32, I32], &[I32]),
        Shim::ClassifyCallee => declare_import("classify_callee", &[ValType::FUNCREF], &[I32]),
        Shim::SwitchInstance => declare_import("switch_instance", &[], &[]),
        Shim::ThrowIfFailed => declare_import("resume_value", &[], &[]),
        Shim::ResumeValue(results) => declare_import("resume_value", &[], cx.results(results)),
        Shim::SaveThrown => declare_import("save_thrown", &[], &[I32]),
        Shim::ThrowSaved => declare_import("throw_saved", &[I32], &[]),
        Shim::ThrowException => declare_import("throw_exception", &[ValType::EXTERNREF], &[]),
        Shim::Extern => declare_import("extern", &[], &[RefType::EXTERN.into()]),
        Shim::Fail => declare_import("fail", &[I32, I32], &[]),
    }
}

fn define_shim_helper(cx: &Context, helper: ShimHelper) -> Definition {
    match helper {
        ShimHelper::Init => exports::define_init(cx),
        ShimHelper::GetResult(ty) => exports::define_result_getter(cx, ty),
        ShimHelper::GetDummy(import) => exports::define_dummy_getter(cx, import),
        ShimHelper::Throw => exceptions::define_throw(),
        ShimHelper::TakeException => exceptions::define_take_exception(cx),
        ShimHelper::EnterImport => barrier::define_enter_import(cx),
        ShimHelper::LeaveCallee => barrier::define_leave_callee(cx),
        ShimHelper::JoinUnwinding => barrier::define_join_unwinding(cx),
        ShimHelper::BeginUnwinding => unreachable!("it is the companion's"),
        ShimHelper::LookUpSlot(table) => call_guards::define_look_up_slot(cx, table),
        ShimHelper::FindOwnSlots(table) => call_guards::define_find_own_slots(cx, table),
        ShimHelper::EnterStack => c_stack::define_enter(cx),
        ShimHelper::LeaveStack => c_stack::define_leave(cx),
        ShimHelper::SwitchStack => c_stack::define_switch(cx),
        ShimHelper::AllocateStack => c_stack::define_allocate(cx),
        ShimHelper::FailStackOverflow => c_stack::define_fail_overflow(cx),
    }
}
